"""One call of `ecga tune`: its command, and the files that it keeps up."""

import json
import re
import shutil
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ecga import _core, _files
from ecga._layout import Layout
from ecga._optimizer import checkpoint, description
from ecga._tuning.command import Command
from ecga.optimizer import Optimizer
from ecga.result import Result
from ecga.spaces import Variable

REPORT_SECONDS = 60  # between two writings of the report while a run goes on


def command_for(
    arguments: list[str], space: Mapping[str, Variable], timed: bool, warn: Callable[[str], None]
) -> Command:
    """Refuses a program that is not there, and a misspelt placeholder. Other braces belong to the program."""
    declarations = Layout(space).declarations
    mentioned = {label for argument in arguments for label in re.findall(r"\{([^{}]+\[\d+\])\}", argument)}
    elements = {label: each.name for each in declarations for label in each.labels() if label in mentioned}
    command = Command(arguments, [*space, *elements], timed)
    used = {elements.get(label, label) for argument in arguments for label, _ in command.placeholder.findall(argument)}
    used |= {name for variable in space.values() for name in variable.when or ()}
    unused = [name for name in space if name not in used]
    for argument in arguments:
        rest = command.placeholder.sub("_", argument)
        stray = re.search(r"\{\s*[^\W\d][\w.-]*(\[\d+\])?\s*\}", rest)
        if stray and (unused or re.fullmatch(r"([\w.-]+=|-\w)?" + re.escape(stray[0]), rest)):
            raise ValueError(
                f"{stray[0]} in the command is none of the variables {', '.join(space):.200}; "
                "to pass it as it is, double its braces"
            )
    if len(unused) == len(space):
        raise ValueError(f"the command uses no variable: put {{{unused[0]}}} where its value belongs")
    if unused:
        warn(f"Warning: the command does not use {', '.join(unused)}.")
    if not command.placeholder.search(arguments[0]) and shutil.which(arguments[0]) is None:
        hint = "; there is no shell, so give its arguments one by one" if " " in arguments[0] else ""
        raise ValueError(f"the command {arguments[0]!r} was not found, or is not executable{hint}")
    return command


@dataclass
class Job:
    """`since` is the count of evaluations at which this command took over from another."""

    optimizer: Optimizer
    command: Command
    checkpoint: Path | None
    report: Path | None
    since: int = 0
    reported: float = field(default_factory=time.monotonic)

    def resume(self, warn: Callable[[str], None]) -> None:
        """Takes up the checkpoint, if there is one yet."""
        if self.checkpoint is None or not self.checkpoint.exists():
            return
        fresh, stored = self.optimizer, dict[str, Any]()

        def recover(text: str) -> tuple[Layout, None]:
            stored.update(json.loads(text))
            return description.layout_of(stored, fresh.space, True, "the space"), None

        try:
            _core.Optimizer.parse(checkpoint.read(self.checkpoint), recover)
        except ValueError as error:
            raise ValueError(f"{self.checkpoint}: {str(error).partition('. To change the space')[0]}") from None
        self.optimizer = Optimizer.load(self.checkpoint, fresh.space)
        if self.optimizer.direction != fresh.direction:
            raise ValueError(f"{self.checkpoint} was made with --{self.optimizer.direction}")
        self.since = stored.get("since", 0)
        if stored.get("command") != [self.command.arguments, self.command.timed]:
            warn(f"Warning: {self.checkpoint} was made with another command, so its points are measured anew.")
            self.optimizer.notify_change()
            self.since = self.optimizer.result().nfev

    def spent(self) -> int:
        return self.optimizer.result().nfev - self.since

    def save(self) -> None:
        """An ordinary checkpoint, whose description also says what was measured."""
        if self.checkpoint is not None:
            described = json.loads(description.describe(self.optimizer._layout))
            described |= {"command": [self.command.arguments, self.command.timed], "since": self.since}
            _files.replace(self.checkpoint, self.optimizer._core.dump(json.dumps(described)))

    def write_report(self, result: Result) -> None:
        if self.report is not None:
            from ecga._tuning.report import render

            _files.replace(self.report, render(self.optimizer, self.command, result).encode(errors="replace"))
        self.reported = time.monotonic()

    def keep_up(self, result: Result) -> None:
        """Called after each evaluation."""
        self.save()
        if time.monotonic() >= self.reported + REPORT_SECONDS:
            self.write_report(result)
