"""Optuna's distributions, as variables and as ranges of values."""

import math
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from ecga.spaces import Categorical, Integer, Real, Variable, When

Numeric = FloatDistribution | IntDistribution


def variable(distribution: BaseDistribution, when: When | None) -> Variable:
    if isinstance(distribution, CategoricalDistribution):
        return Categorical(distribution.choices, when=when)
    if isinstance(distribution, IntDistribution):
        return Integer(distribution.low, distribution.high, log=distribution.log, step=distribution.step, when=when)
    if not isinstance(distribution, FloatDistribution):
        raise TypeError(f"the sampler takes float, int and categorical parameters, not {distribution!r}")
    if distribution.single():
        return Categorical([distribution.low], when=when)
    return Real(distribution.low, distribution.high, log=distribution.log, step=distribution.step, when=when)


def nearest(distribution: BaseDistribution, value: Any) -> Any:
    """The closest value in a range of numbers. A choice is returned as it is."""
    if not isinstance(distribution, Numeric):
        return value
    low, step = distribution.low, distribution.step
    stepped = float(value) if step is None else low + round((value - low) / step) * step
    return min(max(stepped, low), distribution.high)


def holds(distribution: BaseDistribution, value: Any) -> bool:
    try:
        return distribution._contains(distribution.to_internal_repr(value))
    except ValueError:  # of another kind, or no such choice
        return False


def comparable(one: BaseDistribution, other: BaseDistribution) -> bool:
    """Whether they differ at most in their ends and steps."""
    if isinstance(one, Numeric) and isinstance(other, Numeric):
        return (type(one), one.log) == (type(other), other.log)
    return one == other


def spanning(one: BaseDistribution, other: BaseDistribution) -> BaseDistribution:
    """A range that holds two comparable ones."""
    if isinstance(one, IntDistribution) and isinstance(other, IntDistribution):
        step = math.gcd(one.step, other.step, one.low - other.low)
        return IntDistribution(min(one.low, other.low), max(one.high, other.high), one.log, step)
    if isinstance(one, FloatDistribution) and isinstance(other, FloatDistribution):
        first, second = sorted([one, other], key=lambda each: each.low)
        aligned = first.step is not None and first.step == second.step and holds(first, second.low)
        return FloatDistribution(first.low, max(one.high, other.high), one.log, first.step if aligned else None)
    return one
