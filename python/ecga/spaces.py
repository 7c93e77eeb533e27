"""The kinds of variable. A space is a number of bits, one variable, or a dict of named variables."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from ecga import _checks
from ecga._core import MAX_BITS

MAX_REAL_BITS = 52


@dataclass(frozen=True)
class Binary:
    """`n` switches, decoded as a `bool` array; without `n`, one switch, decoded as a `bool`.

    The switches are separate decisions: how they interact is left to be learned.
    """

    n: int | None = None

    def __post_init__(self) -> None:
        if self.n is not None:
            object.__setattr__(self, "n", _checks.integer("n, the number of bits,", self.n, 1, MAX_BITS))


@dataclass(frozen=True)
class Integer:
    """An `int` from `low` to `high`, both included."""

    low: int
    high: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", _checks.integer("low", self.low, -(2**63)))
        object.__setattr__(self, "high", _checks.integer("high", self.high, self.low))


@dataclass(frozen=True)
class Real:
    """A `float` on an even grid of `2 ** bits` points from `low` to `high`, both included."""

    low: float
    high: float
    bits: int = 16

    def __post_init__(self) -> None:
        object.__setattr__(self, "low", _checks.number("low", self.low, finite=True))
        object.__setattr__(self, "high", _checks.number("high", self.high, finite=True))
        object.__setattr__(self, "bits", _checks.integer("bits", self.bits, 1, MAX_REAL_BITS))
        if self.high <= self.low:
            raise ValueError(f"high must be above low, {self.low}, not {self.high}")


@dataclass(frozen=True, init=False)
class Categorical:
    """One of `choices`, decoded as the very object that was given."""

    choices: tuple[Any, ...]

    def __init__(self, choices: Iterable[Any]) -> None:
        # A set's order differs between processes, so seeded runs would not repeat.
        if isinstance(choices, str | bytes | set | frozenset) or not isinstance(choices, Iterable):
            raise TypeError(f"choices must be a list or another ordered collection, not {type(choices).__name__}")
        object.__setattr__(self, "choices", tuple(choices))
        if not self.choices:
            raise ValueError("choices must hold at least one value")

    def __deepcopy__(self, memo: object) -> "Categorical":
        return self  # a copied optimiser still hands out the original objects


Variable: TypeAlias = Binary | Integer | Real | Categorical
Space: TypeAlias = int | Variable | Mapping[str, Variable]
