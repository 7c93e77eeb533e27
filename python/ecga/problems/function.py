"""A user's own function, as the source of a problem."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ecga import _core
from ecga.problems.arrays import Bits, Floats, Positions
from ecga.spaces import Space


@dataclass(frozen=True, eq=False)
class Function:
    """An objective and its constraints, with what the user knows about them."""

    fun: Callable[[Any], Any]
    constraints: Callable[[Any], Any] | None
    batch: bool
    optimum: float | None
    worst: float | None
    groups: list[list[int]] | None
    true: Callable[[Any], Any] | None = None  # `fun` without its noise
    space: Space | None = None  # unless it is plain bits

    @property
    def constrained(self) -> bool:
        return self.constraints is not None

    def scopes(self) -> list[list[int]] | None:
        return self.groups

    def at_points(self, points: list[Any], *, violations: bool) -> Floats:
        """The values or violations of points just as they are, which need not lie on the space's grid."""
        function = self.constraints if violations else self.fun
        if function is None:
            return np.zeros(len(points))
        answers = np.array(function(points) if self.batch else list(map(function, points)), dtype=np.float64)
        return np.maximum(answers, 0).sum(axis=tuple(range(1, answers.ndim))) if violations else answers

    def compile(
        self, codec: _core.Codec, positions: Positions, mask: Bits, values: bool = True, violations: bool = True
    ) -> _core.Function:
        """What is not asked for is not called, since it may be costly or have effects."""
        fun, constraints = self.fun if values else None, self.constraints if violations else None
        return _core.Function(fun, constraints, self.batch, codec, positions, mask)
