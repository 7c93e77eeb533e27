"""A problem of the `ioh` package, with its bounds and constraints."""

from collections.abc import Callable, Mapping
from numbers import Real as Number
from typing import Any

import numpy as np

from ecga._layout import Layout
from ecga.spaces import Binary, Integer, Real, Space, Variable


def space(problem: Any) -> Space:
    """Bits if that is what its bounds allow; else an array, or `x0`, `x1` and so on where the bounds differ."""
    lows, highs = np.asarray(problem.bounds.lb), np.asarray(problem.bounds.ub)
    bounds = list(zip(lows.tolist(), highs.tolist(), strict=True))
    kind = Real if lows.dtype.kind == "f" else Integer
    if len(set(bounds)) > 1:
        return {f"x{index}": kind(low, high) for index, (low, high) in enumerate(bounds)}
    return len(bounds) if kind is Integer and bounds[0] == (0, 1) else kind(*bounds[0], size=len(bounds))


def functions(
    problem: Any, constraints: Callable[[Any], Any] | None, batch: bool, layout: Layout
) -> tuple[Callable[[Any], Any], Callable[[Any], Any] | None]:
    """The objective and the constraints: the problem's own, and then the caller's."""
    _check(problem, layout)
    own = [problem.constraints[index] for index in range(problem.constraints.n())]
    violations: list[list[float]] = []  # the problem computes them as it evaluates, and holds only the latest

    def value(x: Any) -> float:
        point = (np.hstack(list(x.values())) if isinstance(x, Mapping) else np.ravel(x)).tolist()
        found: float = problem(point)
        # A graph problem's violation is its load, whether or not that is too much.
        violations.append(
            [abs(each.violation()) if each.violation() and each.compute_violation(point) else 0.0 for each in own]
        )
        return found

    def fun(x: Any) -> Any:
        violations.clear()
        return [value(point) for point in x] if batch else value(x)

    def margins(x: Any) -> Any:
        found = np.array(violations if batch else violations[0])
        if constraints is None:
            return found
        given = np.asarray(constraints(x))
        if given.dtype == bool:
            return given  # to be refused
        return np.hstack([found, given.reshape(len(found), -1) if batch else given])

    return fun, margins if own else constraints


def _check(problem: Any, layout: Layout) -> None:
    """Named variables are taken in order, and may cover a part of the bounds. Bits must be all there is."""
    expected = space(problem)
    lows, highs = np.asarray(problem.bounds.lb), np.asarray(problem.bounds.ub)
    whole = lows.dtype.kind != "f"
    ranges = np.repeat([_range(variable, whole) for variable in layout.variables], layout.sizes, axis=0)
    fits = len(ranges) == len(lows) and (ranges[:, 0] >= lows).all() and (ranges[:, 1] <= highs).all()
    if not fits or (layout.plain and not isinstance(expected, int)) or any(each.when for each in layout.variables):
        shown = f"{expected} bits" if isinstance(expected, int) else f"{expected!r:.200}"
        raise ValueError(f"space must be this problem's {shown}, or variables within that, not {layout.space!r:.200}")


def _range(variable: Variable, whole: bool) -> tuple[float, float]:
    """The least and the greatest value; NaN if some are not of the problem's kind."""
    if isinstance(variable, Binary):
        return 0, 1
    values = (variable.low, variable.high) if isinstance(variable, Integer | Real) else variable.choices
    if all(isinstance(value, int | np.integer if whole else Number) for value in values):
        return min(values), max(values)
    return np.nan, np.nan
