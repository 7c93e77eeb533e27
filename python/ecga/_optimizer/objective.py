"""The kinds of objective: a Python function, a built-in problem, or a problem of the `ioh` package."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

from ecga import _checks
from ecga._core import Landscape
from ecga._layout import Layout

Function: TypeAlias = Callable[[Any], Any]

_IOH = "ioh.iohcpp.problem"


@dataclass(frozen=True)
class Objective:
    """What to call. `native`, if there is one, stands for both functions."""

    fun: Function
    constraints: Function | None
    batch: bool
    native: Landscape | None = None
    local: bool = False  # it must be called in this process


def _is(value: object, module: str, name: str) -> bool:
    """An `isinstance` that imports nothing: without its module, no instance can exist."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_ioh(value: object) -> bool:
    return any(_is(value, _IOH, f"{kind}SingleObjective") for kind in ("Integer", "Real"))


def declared(fun: Any) -> tuple[int, str] | None:
    """The number of variables and the direction of a problem that knows its own."""
    if _is(fun, "ecga.problems.dynamic", "DynamicProblem"):
        raise TypeError("a changing problem is not an objective: give it to ecga.simulate, or use problem.at(epoch)")
    if _is(fun, "ecga.problems.problem", "Problem"):
        return fun.n_bits, fun.direction
    if _is_ioh(fun):
        return fun.meta_data.n_variables, "maximize" if fun.meta_data.optimization_type.name == "MAX" else "minimize"
    return None


def adapt(fun: Any, constraints: Function | None, batch: bool, layout: Layout, direction: str) -> Objective:
    """Checks an objective against the optimiser that is to call it."""
    known = declared(fun)
    _checks.function("fun", fun)
    if constraints is not None:
        _checks.function("constraints", constraints)
    if known is None:
        return Objective(fun, constraints, batch)
    if known[1] != direction:
        raise ValueError(f"direction must be {known[1]!r} for this problem, not {direction!r}")
    if _is_ioh(fun) and layout.names is not None and len(layout.variables) == known[0]:
        return Objective(partial(_by_position, fun, batch), constraints, batch, local=True)
    if _is(fun, _IOH, "RealSingleObjective"):
        raise ValueError(f"space must be a dict of {known[0]} Real variables for this problem")
    if not layout.plain or layout.bits != known[0]:
        raise ValueError(f"space must be this problem's {known[0]} bits, not {layout.space!r:.80}")
    if _is_ioh(fun):
        return Objective(fun, constraints, batch, local=True)
    if not fun.constrained:
        return Objective(fun, constraints, batch, fun.native if constraints is None else None)
    if constraints is not None:
        raise ValueError("constraints must be None, since this problem brings its own")
    return Objective(fun, fun.violation, batch, fun.native)


def _by_position(fun: Function, batch: bool, x: Any) -> Any:
    return fun([list(point.values()) for point in x] if batch else list(x.values()))
