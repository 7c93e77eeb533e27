"""One call for an objective that does not change."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, TypedDict, Unpack

from ecga._optimizer.objective import Catch, Function, declared
from ecga.algorithms import Algorithm
from ecga.optimizer import Optimizer
from ecga.result import Result
from ecga.spaces import Space

if TYPE_CHECKING:
    from concurrent.futures import Executor


class _Settings(TypedDict, total=False):
    algorithm: Algorithm
    detect: bool
    noisy: bool | None
    x0: Any
    margin: float
    rng: Any


class Keywords(_Settings, total=False):
    """The keywords of `Optimizer` and of `Optimizer.run`."""

    max_evals: int | None
    max_time: float | None
    target: float | None
    batch: bool
    batch_size: int | None
    constraints: Function | None
    known_constraints: Function | None
    workers: int | Executor | None
    callback: Callable[[Result], Any] | None
    progress: bool
    catch: Catch
    timeout: float | None


def maximize(fun: Function, space: Space | None = None, **keywords: Unpack[Keywords]) -> Result:
    """Finds the highest value of `fun`.

    Args:
        fun: The objective, which is taken as static: `detect` is false unless given.
        space: A number of bits, a variable or a dict of variables. A built-in or `ioh` problem brings its own.
        **keywords: Those of `Optimizer` (`algorithm`, `detect`, `noisy`, `x0`, `margin`, `rng`) and of
            `Optimizer.run` (`max_evals`, `max_time`, `target`, `batch`, `batch_size`, `constraints`,
            `known_constraints`, `workers`, `callback`, `progress`, `catch`, `timeout`). Any other is an error.
    """
    return _solve("maximize", fun, space, dict(keywords))


def minimize(fun: Function, space: Space | None = None, **keywords: Unpack[Keywords]) -> Result:
    """Finds the lowest value of `fun`. The arguments are those of `maximize`."""
    return _solve("minimize", fun, space, dict(keywords))


def _solve(
    direction: Literal["maximize", "minimize"], fun: Function, space: Space | None, keywords: dict[str, Any]
) -> Result:
    for name in keywords.keys() - Keywords.__annotations__.keys():
        raise TypeError(f"{direction}() takes no keyword {name!r}; it takes {', '.join(Keywords.__annotations__)}")
    if space is None:
        if (known := declared(fun)) is None:
            raise TypeError(f"{direction}() needs a space: a number of bits, a variable or a dict of variables")
        space = known[0]
    keywords.setdefault("detect", False)
    settings = {name: keywords.pop(name) for name in _Settings.__annotations__ if name in keywords}
    return Optimizer(space, direction=direction, **settings).run(fun, **keywords)
