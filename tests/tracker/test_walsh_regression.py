"""The regression on random points, with the statistical model left out for speed."""

import numpy as np
import pytest
from boxes import Chain, tracker

import ecga

REGRESSION = ecga.Tracker(without=("bayesian",))


def noisy_chain(seed, noise):
    box, rng = Chain(46, 2, 4, 3, seed), np.random.default_rng([seed, 1])
    return box, lambda x: box(x) + noise(rng)


NOISES = {
    "gaussian": lambda rng: rng.normal(0, 0.05),
    "heavy-tailed": lambda rng: 0.04 * rng.standard_t(3),
    "outliers": lambda rng: rng.normal(0, 0.05) - 30 * (rng.random() < 0.02),
    "failures": lambda rng: rng.normal(0, 0.05) if rng.random() < 0.95 else np.nan,
}


@pytest.mark.parametrize("noise", NOISES.values(), ids=list(NOISES))
def test_a_noisy_chain_is_solved_and_then_repaired_in_a_few_hundred_evaluations(noise):
    errors = []
    for seed in range(4):
        box, objective = noisy_chain(seed, noise)
        opt = tracker(46, algorithm=REGRESSION, rng=seed)
        errors.append(box.optimum - box(opt.run(objective, max_evals=5000).x))
        box.tables[[3, 8, 12]] = box.rng.random((3, 16))
        errors.append(box.optimum - box(opt.run(objective, max_evals=600).x))
    assert np.mean(errors) < 0.03


@pytest.mark.parametrize(("unit", "offset"), [(1e-60, 0), (1e60, 0), (1, 1e9)])
def test_units_do_not_matter(unit, offset):
    box, objective = noisy_chain(0, NOISES["gaussian"])
    opt = tracker(46, algorithm=REGRESSION, noisy=True)
    assert box.optimum - box(opt.run(lambda x: offset + unit * objective(x), max_evals=5000).x) < 0.05


def test_sampling_dies_down_where_the_objective_is_no_sum_of_small_terms():
    rng, points = np.random.default_rng(0), []

    def scrambled(x):
        points.append(x.sum())
        return 5.0 * x.sum() + 3 * (x @ np.arange(30) ** 3 % 7) + rng.normal()

    ecga.maximize(scrambled, 30, max_evals=20_000, algorithm=ecga.Tracker(without=("bayesian", "pyramid")), rng=0)
    far = np.less(points, 20)
    assert far[:1000].mean() > 0.25
    assert far[-5000:].mean() < 0.08  # 0.04 to 0.07 over ten seeds
