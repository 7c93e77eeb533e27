"""Objectives and algorithms that the optimiser's tests share."""

from dataclasses import replace

import numpy as np
import pytest

import ecga
from ecga.algorithms import PRESETS, resolve

POPULATION = 60


def small(algorithm, size=POPULATION):
    """An algorithm with a population that suits a quick test."""
    settings = resolve(algorithm)
    if isinstance(settings, ecga.ECGA):
        return replace(settings, population_size=size, tournament_size=min(4, settings.tournament_size))
    return settings


every_algorithm = pytest.mark.parametrize("algorithm", [pytest.param(small(name), id=name) for name in PRESETS])
each_kind = pytest.mark.parametrize(
    "algorithm", [pytest.param(small(name), id=name) for name in ("tracker", "dcga1", "ecga-rtr")]
)


def optimizer(algorithm="tracker", space=24, direction="maximize", rng=0, **settings):
    return ecga.Optimizer(space, direction=direction, algorithm=algorithm, rng=rng, **settings)


def ones(x):
    return x.sum(axis=-1)


def trap(x):
    counts = x.reshape(*x.shape[:-1], -1, 4).sum(axis=-1)
    return np.where(counts == 4, 4.0, 3.0 - counts).sum(axis=-1)


class Log:
    """Keeps every candidate and value that passes through an objective."""

    def __init__(self, fun):
        self.fun, self.rows, self.values = fun, [], []

    def __call__(self, x):
        value = self.fun(x)
        self.rows.extend(row.tobytes() for row in np.atleast_2d(x))
        self.values.extend(np.atleast_1d(value).tolist())
        return value


def summary(result):
    return result.x.tobytes(), result.fun, result.nfev, result.nit, result.linkage, result.changes, result.n_failed


def drive(opt, fun, rounds, size):
    for _ in range(rounds):
        batch = opt.ask(size)
        opt.tell(batch, fun(batch.x))
