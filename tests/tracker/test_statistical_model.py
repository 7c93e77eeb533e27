"""What the statistical model does for a run. Each bound is on a mean over seeds, and near today's figure."""

import numpy as np
import pytest

import ecga

CHOICES = {f"v{index}": ecga.Categorical(range(4)) for index in range(10)}
SEEDS = range(3)


def regret(space, cost, measure, evaluations, seed, *, without=(), size=1, delay=0):
    """The mean `cost(levels, time)` of the recommendation over the second half of a run; the best is 0."""
    opt = ecga.Optimizer(space, direction="minimize", algorithm=ecga.Tracker(without=without), rng=seed)
    rng, out, regrets = np.random.default_rng([seed, 1]), [], []
    for time in range(0, evaluations, size):
        batch = opt.ask(size)
        out.append((batch, [measure(cost(np.array(list(x.values())), time), rng) for x in batch]))
        if len(out) > delay:
            opt.tell(*out.pop(0))
        if time >= evaluations // 2:
            regrets.append(cost(np.array(list(opt.result().x.values())), time))
    return np.mean(regrets)


def tables(cells):
    """The sum of a cell of each row of `cells(time)`, above the least."""
    return lambda x, time: (cells(time)[np.arange(10), x] - cells(time).min(axis=1)).sum()


FIRST, SECOND = np.random.default_rng(0).random((2, 10, 4))
STILL = tables(lambda time: FIRST)
NOISES = {
    "gaussian": lambda cost, rng: cost + rng.normal(0, 0.2),
    "heavy-tailed": lambda cost, rng: cost + 0.1 * rng.standard_t(1.5),
    "multiplicative": lambda cost, rng: np.exp(2 * cost) * rng.lognormal(0, 0.3),
    "count": lambda cost, rng: rng.poisson(20 + 30 * cost),
    "outliers": lambda cost, rng: cost + rng.normal(0, 0.1) - 50 * (rng.random() < 0.03),
}


@pytest.mark.parametrize("noise", NOISES)
def test_a_few_hundred_noisy_evaluations_come_near_the_optimum(noise):
    assert np.mean([regret(CHOICES, STILL, NOISES[noise], 300, seed) for seed in SEEDS]) < 0.1  # 3.5 at random


def test_drift_is_followed_far_better_than_without_the_model():
    drifting = tables(lambda time: np.cos(time / 400) * FIRST + np.sin(time / 400) * SECOND)
    regrets = [
        np.mean([regret(CHOICES, drifting, NOISES["gaussian"], 600, seed, without=without) for seed in SEEDS])
        for without in ((), ("bayesian",))
    ]
    assert regrets[0] < 0.3
    assert regrets[1] > 2.5 * regrets[0]


def test_a_level_that_wanders_does_not_move_the_optimum():
    walk = np.random.default_rng(1).normal(0, 0.1, 1000).cumsum()

    def wandering():
        levels = iter(walk)
        return lambda cost, rng: cost + next(levels) + rng.normal(0, 0.05)

    assert np.mean([regret(CHOICES, STILL, wandering(), 300, seed) for seed in SEEDS]) < 0.05


def test_a_regime_that_comes_back_is_not_learned_again():
    def alternating(period):
        return tables(lambda time: (FIRST, SECOND)[time // period % 2])

    def quiet(cost, rng):
        return cost + rng.normal(0, 0.05)

    assert np.mean([regret(CHOICES, alternating(120), quiet, 720, seed) for seed in SEEDS]) < 0.35


@pytest.mark.parametrize("options", [{"size": 8}, {"delay": 32}], ids=["batches", "late"])
def test_batches_and_late_results_serve_as_well(options):
    assert np.mean([regret(CHOICES, STILL, NOISES["gaussian"], 400, seed, **options) for seed in SEEDS]) < 0.1


@pytest.mark.parametrize("seed", SEEDS)
def test_an_exact_and_a_noisy_constraint_both_hold(seed):
    rng, space = np.random.default_rng(seed), {name: ecga.Integer(0, 20) for name in "abc"}

    def limits(x):
        return [x["a"] + x["b"] - 25, x["c"] - 12.5 + rng.normal(0, 0.5)]

    result = ecga.maximize(lambda x: 2 * x["a"] + x["b"] + x["c"], space, constraints=limits, max_evals=300, rng=seed)
    assert (result.x, result.success) == ({"a": 20, "b": 5, "c": 12}, True)


def test_trials_keep_out_of_a_region_that_fails():
    space, failed = {"x": ecga.Real(0, 1), "y": ecga.Real(0, 1)}, 0
    for seed in range(6):
        opt = ecga.Optimizer(space, direction="minimize", rng=seed)
        result = opt.run(lambda p: np.nan if p["x"] > 0.5 else (p["x"] - 0.3) ** 2 + (p["y"] - 0.6) ** 2, max_evals=60)
        failed += opt.history().value[20:].isna().sum()
        assert result.fun < 1e-3
    assert failed < 52  # 120 at random


def test_a_start_deep_in_a_region_that_fails_is_soon_left():
    space, start, waits = {name: ecga.Real(0, 1) for name in "abcd"}, dict.fromkeys("abcd", 1.0), []
    for seed in range(10):
        opt = ecga.Optimizer(space, direction="minimize", x0=start, rng=seed)
        opt.run(lambda x: np.nan if x["a"] + x["b"] > 0.8 else x["c"], max_evals=25)
        waits.append(opt.history().value.isna().cummin().sum())
    assert np.mean(waits) < 8
