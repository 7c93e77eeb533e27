"""Confidence intervals of means."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from ecga.problems.arrays import Floats
from ecga.studies import arguments


class Interval(NamedTuple):
    """A mean and the ends of its interval."""

    mean: Floats
    low: Floats
    high: Floats


def mean_interval(samples: ArrayLike, confidence: float = 0.95) -> Interval:
    """Student's interval, along the first axis. No sample is dropped; a single one gives NaN ends."""
    arguments.confidence(confidence)
    values = np.asarray(samples, dtype=np.float64)
    count = len(values)
    with np.errstate(invalid="ignore", divide="ignore"):
        mean = values.sum(axis=0) / count
        variance = np.square(values - mean).sum(axis=0) / (count - 1)
        margin = stdtrit(count - 1, (1 + confidence) / 2) * np.sqrt(variance / count)
        return Interval(mean, mean - margin, mean + margin)


def figure(value: float | Floats, unit: str = "") -> str:
    """A number for people to read: three significant digits, or its whole part; a dash if it is unknown."""
    number = float(value)
    if np.isnan(number):
        return "-"
    return (f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}") + unit


def written(interval: Interval) -> str:
    """A mean with its margin, if it has one."""
    margin = float(interval.high - interval.mean) if np.isfinite(interval.high) else 0.0
    rounding = 1e-12 * abs(float(interval.mean))  # equal values do not sum exactly
    return f"{figure(interval.mean)} ± {figure(float(f'{margin:.2g}'))}" if margin > rounding else figure(interval.mean)
