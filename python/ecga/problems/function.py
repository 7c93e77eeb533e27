"""A user's own function, as the source of a problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ecga.problems.arrays import Bits, Floats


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

    def evaluate(self, rows: Bits) -> tuple[Floats, Floats]:
        values = self._call("fun", self.fun, rows)
        if values.shape != (len(rows),):
            raise ValueError(f"fun must return one number for each candidate; {len(rows)} gave shape {values.shape}")
        if self.constraints is None:
            return values, np.zeros(len(rows))
        excess = self._call("constraints", self.constraints, rows)
        if excess.shape[:1] != (len(rows),):
            raise ValueError(f"constraints must return a row for each candidate; {len(rows)} gave shape {excess.shape}")
        return values, excess.max(axis=tuple(range(1, excess.ndim)), initial=0.0)

    def _call(self, name: str, function: Callable[[Bits], Any], rows: Bits) -> Floats:
        returned = np.asarray(function(rows.copy()) if self.batch else [function(row) for row in rows.copy()])
        if returned.dtype.kind not in "biuf":
            raise TypeError(f"{name} must return real numbers, not {returned.flat[0]!r}")
        return returned.astype(np.float64)
