"""Rank statistics of paired runs. They take costs: lower is better, and an infinite one is simply the worst."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ecga.problems.arrays import Floats


class PairedTest(NamedTuple):
    """`better` is the direction of the difference, whether or not it is significant."""

    p_value: float
    effect_size: float
    better: bool


def paired_test(costs: Floats, baseline: Floats) -> PairedTest:
    """Wilcoxon's two-sided signed-rank test, and Vargha and Delaney's A: the chance of beating the baseline."""
    from scipy import stats  # slow to import, and of no use to those who only run or plot

    if np.isnan([costs, baseline]).any():
        return PairedTest(math.nan, math.nan, False)
    with np.errstate(invalid="ignore"):
        gains = np.where(costs == baseline, 0, baseline - costs)
    signed_ranks = np.sign(gains) * stats.rankdata(np.abs(gains))  # finite, and in the same order
    p_value = stats.wilcoxon(signed_ranks).pvalue if gains.any() else 1.0
    count = len(costs)
    beaten = stats.rankdata(np.concatenate([baseline, costs]))[:count].sum() - count * (count + 1) / 2
    differing = gains[gains != 0]
    better = np.sign(differing) @ stats.rankdata(np.abs(differing)) > 0
    return PairedTest(float(p_value), float(beaten / count**2), bool(better))


def holm(p_values: ArrayLike) -> Floats:
    """Holm's correction for testing all of them. Unknown ones stay so, and do not count."""
    raw = np.asarray(p_values, dtype=np.float64)
    order, corrected = np.argsort(raw), np.empty_like(raw)
    remaining = np.count_nonzero(~np.isnan(raw)) - np.arange(len(raw))
    corrected[order] = np.minimum(np.maximum.accumulate(raw[order] * remaining), 1)
    return corrected


def friedman(costs: Floats) -> tuple[Floats, float]:
    """The mean rank of each column over the rows, from 1 for the best, and the p-value of their being equal."""
    from scipy import stats

    ranks = stats.rankdata(costs, axis=1)
    if np.isnan(ranks).any() or (ranks == ranks[:, :1]).all():
        p_value = math.nan if np.isnan(ranks).any() else 1.0
    elif ranks.shape[1] == 2:  # where Friedman's test is the sign test
        wins, losses = (int((ranks[:, 0] == rank).sum()) for rank in (1, 2))
        p_value = stats.binomtest(wins, wins + losses).pvalue
    else:
        p_value = stats.friedmanchisquare(*ranks.T).pvalue
    return ranks.mean(axis=0), float(p_value)
