"""Problems from the usual instance files."""

import os
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TypeAlias, TypeVar

from ecga import _core
from ecga.problems import combinatorial
from ecga.problems.problem import Problem

FilePath: TypeAlias = str | os.PathLike[str]
Parsed = TypeVar("Parsed")

MAX_FILE_SIZE = 500_000_000
_OPENERS = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}


def read_maxsat(path: FilePath) -> Problem:
    """Reads DIMACS CNF, or WCNF with a top weight, without one, or in the `h` form of 2022.

    The problem minimises the weight of the unsatisfied soft clauses. Hard clauses are constraints, and the
    violation is the number of them that are unsatisfied. Variable `v` is bit `v - 1`.

    Raises:
        ValueError: The file is malformed, truncated or too large. The message gives the line and the cause.
    """
    return replace(combinatorial.from_negations(*_parse(path, _core.parse_maxsat)), name=Path(path).name)


def read_maxcut(path: FilePath) -> Problem:
    """Reads a graph in the Gset or rudy format: `vertices edges`, then a row `from to weight` for each edge.

    The problem maximises the weight of the cut. Vertex `v` is bit `v - 1`.

    Raises:
        ValueError: The file is malformed, truncated or too large. The message gives the line and the cause.
    """
    vertices, ends, weights = _parse(path, _core.parse_maxcut)
    return replace(combinatorial.maxcut(ends.reshape(-1, 2), weights, n_bits=vertices), name=Path(path).name)


def read_knapsack(path: FilePath) -> Problem:
    """Reads a knapsack: the number of items, the capacity, then a row `profit weight` for each item.

    The problem maximises the profit, and the violation is the weight above the capacity.

    Raises:
        ValueError: The file is malformed, truncated or too large. The message gives the line and the cause.
    """
    return replace(combinatorial.knapsack(*_parse(path, _core.parse_knapsack)), name=Path(path).name)


def _parse(path: FilePath, parser: Callable[[str], Parsed]) -> Parsed:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a str or a path, not {type(path).__name__}")
    text = _text(Path(path))
    try:
        return parser(text)
    except ValueError as error:
        raise ValueError(f"{path}, {error}") from None


def _text(path: Path) -> str:
    too_large = ValueError(f"{path} holds more than the limit of {MAX_FILE_SIZE:,} bytes")
    if path.stat().st_size > MAX_FILE_SIZE:
        raise too_large
    opener = import_module(_OPENERS.get(path.suffix.lower(), "io")).open
    # Comments come in any encoding, and stray bytes elsewhere are reported by line.
    with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
        try:
            text: str = file.read(MAX_FILE_SIZE + 1)
        except Exception as error:  # each decompressor has its own errors
            raise ValueError(f"{path} cannot be read: {error}") from error
    if len(text) > MAX_FILE_SIZE:
        raise too_large
    return text
