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
    assert np.mean([regret(CHOICES, STILL, NOISES[noise], 300, seed) for seed in range(8)]) < 0.1  # 3.5 by chance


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


def rates_by_choice(seed):
    """Five reals whose best values lie inside their ranges; the first has another for each value of a choice."""
    rng = np.random.default_rng(seed)
    best, rates, handicaps = rng.uniform(0.2, 0.8, 4), rng.uniform(0.2, 0.8, 3), rng.permutation([0, 0.03, 0.06])
    space = {"kind": ecga.Categorical(range(3)), "rate": ecga.Real(0, 1), "rest": ecga.Real(0, 1, size=4)}
    return (
        space,
        lambda x: 3 * (x["rate"] - rates[x["kind"]]) ** 2 + np.square(x["rest"] - best).sum() + handicaps[x["kind"]],
    )


def tuned(seed, evaluations, size=1, without=()):
    space, cost = rates_by_choice(seed)
    opt = ecga.Optimizer(space, direction="minimize", algorithm=ecga.Tracker(without=without), rng=seed)
    for _ in range(evaluations // size):
        batch = opt.ask(size)
        opt.tell(batch, [cost(x) for x in batch])
    return opt.result().fun


@pytest.mark.parametrize(("evaluations", "size", "most"), [(20, 1, 0.065), (60, 1, 0.006), (40, 8, 0.022)])
def test_six_settings_are_tuned_in_a_few_dozen_evaluations(evaluations, size, most):
    assert np.mean([tuned(seed, evaluations, size) for seed in range(12)]) < most  # 0.9 at random


def test_a_first_batch_is_spread_over_the_space():
    first, *others = ecga.Optimizer(ecga.Real(0, 1, size=10), direction="minimize", rng=0).ask(8)
    assert others[0] == pytest.approx(0.5, abs=0.01)
    assert all((other != first).sum() >= 8 for other in others)


def test_an_environment_that_comes_back_under_noise_is_recalled_at_once():
    waits = []
    for seed in SEEDS:
        rng, opt = np.random.default_rng(seed), ecga.Optimizer(30, direction="maximize", rng=seed)
        targets = rng.random((3, 30)) < 0.5
        for target in np.tile(targets, (2, 1)):
            opt.run(lambda x, target=target, rng=rng: (x == target).sum() + rng.normal(0, 0.3), max_evals=150)
        waits += list(
            (opt.history().filter(regex=r"^x").to_numpy()[-450:].reshape(3, 150, 30) != targets[:, None])
            .any(2)
            .cumprod(1)
            .sum(1)
        )
    assert np.mean(waits) < 15
