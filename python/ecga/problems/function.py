"""A user's own function, as the source of a problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ecga import _core
from ecga.problems.arrays import Bits, Positions


@dataclass(frozen=True, eq=False)
class Function:
    """An objective and its constraints, with what the user knows about them."""

    fun: Callable[[Bits], Any]
    constraints: Callable[[Bits], Any] | None
    batch: bool
    optimum: float | None
    worst: float | None
    groups: list[list[int]] | None

    @property
    def constrained(self) -> bool:
        return self.constraints is not None

    def scopes(self) -> list[list[int]] | None:
        return self.groups

    def compile(self, positions: Positions, mask: Bits, values: bool = True, violations: bool = True) -> _core.Function:
        """What is not asked for is not called, since it may be costly or have effects."""
        fun, constraints = self.fun if values else None, self.constraints if violations else None
        return _core.Function(fun, constraints, self.batch, positions, mask)
