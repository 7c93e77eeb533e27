"""A static problem: built in and evaluated natively, or a user's own function."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ecga import _checks, _core
from ecga.problems import arrays
from ecga.problems.arrays import MAX_BITS, Bits, Direction, Floats, Positions, Seed
from ecga.problems.formula import Caching, Formula
from ecga.problems.function import Function


@dataclass(frozen=True, eq=False, repr=False)
class Problem(Caching):
    """A static objective over bit strings, with its direction and constraints.

    The functions of `ecga.problems` make problems; they are immutable, and they pickle.

    Attributes:
        name: A short description, for tables and legends.
        direction: `"maximize"` or `"minimize"`.
    """

    name: str
    direction: Direction
    # The source is given `(x ^ _mask)[_positions]`.
    _source: Formula | Function
    _positions: Positions
    _mask: Bits

    def __repr__(self) -> str:
        return f"<Problem {self.name}: {self.direction}, {self.n_bits} bits>"

    def __call__(self, x: ArrayLike) -> Any:
        """The value of one row as a `float`, or the values of a 2-D array's rows as an array."""
        return self._measure(x, 0)

    def violation(self, x: ArrayLike) -> Any:
        """By how much a row, or each row of a 2-D array, breaks the constraints in all; 0 if it is feasible."""
        return self._measure(x, 1)

    def evaluate(self, rows: ArrayLike) -> tuple[Floats, Floats]:
        """The values and the violations of a 2-D array's rows."""
        return self._compiled.evaluate(arrays.bits("rows", rows, self.n_bits, 2))

    @property
    def n_bits(self) -> int:
        """The length of a candidate."""
        return len(self._mask)

    @property
    def optimum(self) -> float | None:
        """The best feasible value, or `None` if it is unknown."""
        return self._source.optimum

    @property
    def worst(self) -> float:
        """What `simulate` scores while nothing feasible is held: a bound on the values, or else an infinity."""
        if self._source.worst is not None:
            return self._source.worst
        return -np.inf if self.direction == "maximize" else np.inf

    @property
    def constrained(self) -> bool:
        """Whether there are constraints."""
        return self._source.constrained

    @property
    def linkage(self) -> list[list[int]] | None:
        """The true groups of interacting bits, which may overlap; `None` if a user's function declares none."""
        if (scopes := self._source.scopes()) is None:
            return None
        positions = self._positions.tolist()
        groups = {tuple(sorted({positions[bit] for bit in scope})) for scope in scopes}
        groups = {group for group in groups if len(group) > 1}
        alone = set(range(self.n_bits)).difference(*groups)
        return sorted([*map(list, groups), *([bit] for bit in alone)])

    @property
    def native(self) -> _core.Landscape | None:
        """The compiled form that optimisers evaluate without Python; `None` for a user's function."""
        return self._compiled if isinstance(self._compiled, _core.Landscape) else None

    def flipped(self, mask: ArrayLike) -> Self:
        """The problem `f(x ^ mask)`."""
        return replace(self, _mask=self._mask ^ arrays.bits("mask", mask, self.n_bits, 1))

    def permuted(self, positions: ArrayLike) -> Self:
        """The problem `f(x[positions])`: bit `i` moves to `positions[i]`."""
        moves = arrays.integers("positions", positions, 0, self.n_bits - 1).astype(np.uint32)
        if not np.array_equal(np.sort(moves), np.arange(self.n_bits)):
            raise ValueError(f"positions must hold each of 0 to {self.n_bits - 1} once")
        return replace(self, _positions=moves[self._positions], _mask=self._mask[np.argsort(moves)])

    def shuffled(self, rng: Seed = None, *, flip: bool = False) -> Self:
        """The problem with its bits in random positions and, with `flip`, about half of them inverted."""
        generator = arrays.generator(rng)
        moved = replace(self.permuted(generator.permutation(self.n_bits)), name=f"shuffled {self.name}")
        return moved.flipped(generator.random(self.n_bits) < 0.5) if _checks.flag("flip", flip) else moved

    def with_optimum(self, optimum: float) -> Self:
        """The problem with an optimum that is known from elsewhere, so that errors can be measured."""
        value, source = _checks.number("optimum", optimum, finite=True), self._source
        known = replace(source, best=value) if isinstance(source, Formula) else replace(source, optimum=value)
        return replace(self, _source=known)

    @cached_property
    def _compiled(self) -> _core.Landscape | _core.Function:
        return self._source.compile(self._positions, self._mask)

    @cached_property
    def _separately(self) -> tuple[_core.Landscape | _core.Function, ...]:
        """One evaluator for values and one for violations, so that neither calls the other's function."""
        if isinstance(self._source, Formula):
            return self._compiled, self._compiled
        build = partial(self._source.compile, self._positions, self._mask)
        return build(violations=False), build(values=False)

    def _measure(self, x: ArrayLike, which: int) -> float | Floats:
        rows, evaluate = arrays.bits("x", x, self.n_bits, 1, 2), self._separately[which].evaluate
        return float(evaluate(rows[None])[which][0]) if rows.ndim == 1 else evaluate(rows)[which]


def assemble(name: str, n_bits: int, direction: Direction, source: Formula | Function) -> Problem:
    """Makes the problem that gives candidates to `source` as they are."""
    count = _checks.integer("n_bits", n_bits, 1, MAX_BITS)
    positions, mask = np.arange(count, dtype=np.uint32), np.zeros(count, dtype=bool)
    return Problem(name, arrays.checked_direction(direction), source, positions, mask)


def from_function(
    fun: Callable[[Bits], Any],
    n_bits: int,
    *,
    direction: Direction,
    batch: bool = False,
    constraints: Callable[[Bits], Any] | None = None,
    optimum: float | None = None,
    worst: float | None = None,
    linkage: Iterable[ArrayLike] | None = None,
    name: str | None = None,
) -> Problem:
    """Makes a problem of your own function, for schedules, `simulate` and studies.

    Args:
        fun: Takes a `bool` array of `n_bits` and returns a number.
        n_bits: The length of a candidate.
        direction: `"maximize"` or `"minimize"`.
        batch: `fun` and `constraints` take a 2-D array with candidates in rows, and answer for each row.
        constraints: Returns one or more numbers, all at most 0 where a candidate is feasible.
        optimum: The best feasible value, if it is known. Errors cannot be measured without it.
        worst: What `simulate` scores while nothing feasible is held; by default infinitely bad.
        linkage: The groups of bits that interact, if they are known. Algorithms are not shown them.
        name: A short description; by default the function's name.
    """
    _checks.function("fun", fun)
    if constraints is not None:
        _checks.function("constraints", constraints)
    last = _checks.integer("n_bits", n_bits, 1, MAX_BITS) - 1
    groups = None if linkage is None else [arrays.integers("linkage", group, 0, last).tolist() for group in linkage]
    bound = None if worst is None else _checks.number("worst", worst)
    source = Function(fun, constraints, _checks.flag("batch", batch), None, bound, groups)
    problem = assemble(name or str(getattr(fun, "__name__", type(fun).__name__)), n_bits, direction, source)
    return problem if optimum is None else problem.with_optimum(optimum)
