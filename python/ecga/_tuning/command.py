"""A program as an objective."""

import os
import re
import shlex
import signal
import subprocess
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np

from ecga._tuning.output import last_number

TAIL = 1 << 20  # bytes at the end of a program's output that are read


class CommandError(Exception):
    """The program gave no value."""


@dataclass(frozen=True)
class Command:
    """Its `arguments` hold `{label}` for the variables and their elements, which `labels` lists."""

    arguments: list[str]
    labels: list[str]
    timed: bool

    @property
    def placeholder(self) -> re.Pattern[str]:
        """Group 1 is a label, and group 2 one in double braces, which stands for itself."""
        label = "|".join(map(re.escape, self.labels))
        return re.compile(rf"\{{({label})\}}|\{{(\{{(?:{label}|\w+)\}})\}}")

    def fill(self, point: Mapping[str, Any]) -> list[str]:
        """The arguments at a point. Those of an inactive variable are left out."""
        words, placeholder = dict(_words(point)), self.placeholder
        filled: list[str] = []
        for before, argument in zip(["", *self.arguments], self.arguments, strict=False):
            whole = placeholder.fullmatch(argument)
            if whole and whole[1] in words:
                filled += words[whole[1]]
            elif whole and whole[1]:
                if re.fullmatch(r"--?[^\W\d][\w.-]*", before):  # its option
                    filled.pop()
            elif " " in argument or all(label in words for label, _ in placeholder.findall(argument) if label):
                filled.append(placeholder.sub(lambda found: found[2] or " ".join(words.get(found[1], ())), argument))
        return filled

    def __call__(self, point: Mapping[str, Any]) -> float:
        arguments = self.fill(point)
        # Files, unlike pipes, are not waited for while something that the program started holds them open.
        with TemporaryFile() as output, TemporaryFile() as errors:
            printed = subprocess.DEVNULL if self.timed else output
            try:
                start = time.perf_counter()
                status = subprocess.call(arguments, stdin=subprocess.DEVNULL, stdout=printed, stderr=errors)
                seconds = time.perf_counter() - start
            except OSError as error:
                raise CommandError(f"{arguments[0]} could not be started: {error.strerror}") from None
            if status == 0 and (value := seconds if self.timed else last_number(_tail(output))) is not None:
                return value
            complaint = "".join(f": {line:.200}" for line in _tail(errors).strip().splitlines()[-1:])
        raise CommandError(f"{shlex.join(arguments):.200} {_ending(status)}{complaint}")


def _ending(status: int) -> str:
    with suppress(ValueError):
        return f"was ended by {signal.Signals(-status).name}"
    return f"exited with status {status}" if status else "printed no number on its standard output"


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL))
    return file.read(TAIL).decode(errors="replace")


def _words(point: Mapping[str, Any]) -> Iterator[tuple[str, list[str]]]:
    for name, value in point.items():
        if isinstance(value, np.ndarray):
            elements = [spelt(element) for element in value.tolist()]
            yield name, [",".join(map(" ".join, elements))]
            yield from ((f"{name}[{index}]", element) for index, element in enumerate(elements))
        else:
            yield name, spelt(value)


def spelt(value: Any) -> list[str]:
    """A list is several arguments, or none."""
    return [
        str(word).lower() if isinstance(word, bool | np.bool_) else str(word)
        for word in (value if isinstance(value, list) else [value])
    ]
