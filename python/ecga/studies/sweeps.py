"""Sweeps: the problems or algorithms of a study, one for each combination of some factors."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from ecga import algorithms

FACTORS, FAMILY = "factors", "family"


class _Name(str):
    """A name that brings its factors into a study, however the dict that holds it is copied or merged."""

    family: str
    factors: dict[str, Any]


def sweep(base: Any, name: str | None = None, /, **factors: Iterable[Any]) -> dict[str, Any]:
    """The problems or algorithms for every combination of the factors, which become columns of the results.

    Give it to `Study`, alone or merged with other dicts by `|`.

    Args:
        base: A preset's name or settings, in which the factors are replaced; the class of your own algorithm, which
            gets them as keywords after `(n_bits, rng)`; or a function that makes a problem or an algorithm of them.
        name: What the names begin with; by default that of `base`.
        factors: The values of each.
    """
    if not factors:
        raise ValueError("a sweep needs at least one factor, such as population_size=[50, 100]")
    listed = {factor: _levels(factor, values) for factor, values in factors.items()}
    if name is None:
        name = (
            base if isinstance(base, str) else getattr(base, "__name__", type(base).__name__).removeprefix("<lambda>")
        )
    swept: dict[str, Any] = {}
    for values in product(*listed.values()):
        chosen = dict(zip(listed, values, strict=True))
        plain = {factor: _plain(value) for factor, value in chosen.items()}
        key = _Name(label(name, plain))
        key.family, key.factors = name, plain
        if key in swept:
            raise ValueError(f"the values of each factor must differ, but two give {key!r}")
        swept[key] = varied(base, **chosen)
    return swept


def varied(base: Any, /, **factors: Any) -> Any:
    """One member of a sweep."""
    if hasattr(base.func if isinstance(base, partial) else base, "ask"):
        return partial(base, **factors)
    return base(**factors) if callable(base) else replace(algorithms.resolve(base), **factors)


def label(family: str, factors: Mapping[str, Any]) -> str:
    """The name of a member of a sweep."""
    return ", ".join([family] * bool(family) + [f"{factor}={value}" for factor, value in factors.items()])


def description_of(name: str) -> dict[str, Any]:
    """What a study's settings keep of the sweep that a name comes from, if any."""
    return {FAMILY: name.family, FACTORS: name.factors} if isinstance(name, _Name) else {}


def _levels(factor: str, values: Iterable[Any]) -> list[Any]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"{factor} must be a list of values, not {values!r}")
    if not (levels := [value.item() if isinstance(value, np.generic) else value for value in values]):
        raise ValueError(f"{factor} must have at least one value")
    return levels


def _plain(value: object) -> object:
    return value if isinstance(value, int | float | str | None) else getattr(value, "__name__", None) or str(value)
