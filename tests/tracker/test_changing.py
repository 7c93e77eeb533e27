import numpy as np
import pytest
from boxes import Clauses, Couplings, Tables, Traps, cost, tracker

import ecga


def trained(box, evaluations=20_000):
    opt = tracker(box.bits)
    assert opt.run(box, max_evals=evaluations).fun == pytest.approx(box.optimum)
    return opt


def recovery(opt, box):
    opt.notify_change()
    spent = cost(opt, box, box.optimum, 10_000)
    opt.run(box, max_evals=5000)
    return spent


def test_recovery_takes_less_than_an_evaluation_for_each_bit():
    box = Traps(100)
    opt, earlier = trained(box), []
    for flips, most in (1, 60), (50, 200), (250, 460), (450, 420), (500, 240), (100, 420):
        earlier.append(box.peak)
        box.move(flips)
        assert recovery(opt, box) <= most
    box.peak = box.peak ^ np.isin(np.arange(500), box.groups[::20, :3])
    assert recovery(opt, box) <= 90
    for box.peak in earlier[3], earlier[5], earlier[0]:
        assert recovery(opt, box) <= 4


@pytest.mark.parametrize("notified", [True, False])
def test_the_last_of_many_short_epochs_are_repaired_like_the_first(notified):
    problem, rng, opt = ecga.problems.trap(5, 60).shuffled(0, flip=True), np.random.default_rng(0), tracker(300)
    opt.run(problem, max_evals=8000)
    costs = []
    for _ in range(200):
        problem = problem.flipped(rng.permutation(300) < 4)
        if notified:
            opt.notify_change()
        results = opt.track(problem, every=25, max_evals=500)
        costs.append(25 * sum(problem(result.x) < problem.optimum for result in results))
    assert np.mean(costs[-50:]) <= 75
    assert max(costs) <= 300


@pytest.mark.parametrize("bits", [400, 2000])
def test_the_cost_of_repairing_overlapping_groups_follows_the_change(bits):
    problem = ecga.problems.trap(5, bits // 4, overlap=1, ring=True).shuffled(0, flip=True)
    opt, rng = tracker(bits), np.random.default_rng(0)
    assert cost(opt, problem, problem.optimum, 40 * bits) < np.inf
    opt.run(problem, max_evals=1000)
    for _ in range(3):
        problem = problem.flipped(rng.permutation(bits) < 10)
        opt.notify_change()
        assert cost(opt, problem, problem.optimum, 5000) <= 750
        opt.run(problem, max_evals=500)


@pytest.mark.parametrize(("box", "change", "most"), [(Clauses(60, 255), 12, 120), (Couplings(4, 12), 0.3, 80)])
def test_dense_interactions_are_repaired_by_the_old_model_long_before_it_is_measured_again(box, change, most):
    opt, costs = trained(box, 10_000), []
    for _ in range(13):
        box.move(change)
        opt.notify_change()
        costs.append(cost(opt, box, box.optimum, 3000))
        opt.run(box, max_evals=2500)
    assert np.median(costs[1:]) <= most


def test_links_that_no_longer_hold_are_forgotten():
    box = Traps(12)
    opt = trained(box, 4000)
    box.groups[:4] = box.rng.permutation(box.groups[:4].ravel()).reshape(4, 5)
    result = opt.run(box, max_evals=3000)
    assert (result.linkage, len(result.changes)) == (box.linkage, 1)


@pytest.mark.parametrize("seed", range(5))
def test_a_better_optimum_elsewhere_is_found_though_the_old_one_keeps_its_value(seed):
    box = Tables(15, seed=seed)
    opt = trained(box, 3000)
    box.tables[3, box.tables[3].argmax() ^ 15] = 2
    result = opt.run(box, max_evals=2000)
    assert (result.fun, len(result.changes)) == (pytest.approx(box.optimum), 1)
    assert result.linkage == sorted(np.sort(box.groups).tolist())


@pytest.mark.parametrize("algorithm", ["tracker", ecga.ECGA(population_size=500, on_change="restart")])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_that_depends_on_the_batch_is_no_change(algorithm, dtype):
    rng = np.random.default_rng(0)
    weights = rng.normal(size=200).astype(dtype)
    result = tracker(200, algorithm=algorithm).run(lambda x: rng.permutation(x * weights).sum(), max_evals=10_000)
    assert (result.changes, (result.x == (weights > 0)).mean() > 0.9) == ([], True)


@pytest.mark.parametrize("scale", [lambda y: y * 1e-18, lambda y: y + 1e9, np.float32])
def test_a_change_is_noticed_soon_at_any_scale(scale):
    box, opt = Traps(10), tracker(50)
    opt.run(lambda x: scale(box(x)), max_evals=3000)
    box.move(1)
    result = opt.run(lambda x: scale(box(x)), max_evals=200)
    assert (len(result.changes), box(result.x)) == (1, box.optimum)
    assert result.changes[0] <= 3050


@pytest.mark.parametrize("objective", [Traps(8), lambda x: np.sin(x @ np.arange(40.0) ** 2)])
@pytest.mark.parametrize("batch_size", [1, 8, 100])
def test_probes_take_at_most_a_twentieth(objective, batch_size):
    seen = set()

    def recorded(x):
        seen.add(x.tobytes())
        return objective(x)

    for result in tracker(40).track(recorded, every=100, max_evals=5000, batch_size=batch_size):
        assert (result.changes, len(seen) >= 0.95 * result.nfev) == ([], True)


@pytest.mark.parametrize("noisy", [None, True])
@pytest.mark.parametrize("batch_size", [1, 8])
def test_under_noise_the_recommendation_and_its_value_are_estimates(noisy, batch_size):
    box, rng, opt = Traps(10, 4), np.random.default_rng(0), tracker(40, noisy=noisy)
    for changes in range(3):
        result = opt.run(lambda x: box(x) + rng.normal(0, 0.5), max_evals=8000, batch_size=batch_size)
        assert (box(result.x), len(result.changes)) == (box.optimum, changes)
        assert result.fun == pytest.approx(box.optimum, abs=0.5)
        box.move(4)


@pytest.mark.parametrize("algorithm", ["tracker", ecga.ECGA(population_size=200, tournament_size=4)])
def test_maximize_notices_noise_and_reports_no_lucky_draw(algorithm):
    rng = np.random.default_rng(0)
    result = ecga.maximize(lambda x: x.sum() + rng.normal(), 20, algorithm=algorithm, max_evals=20_000, rng=0)
    assert (result.x.sum(), result.fun) == (20, pytest.approx(20, abs=0.8))


@pytest.mark.parametrize(("every", "seed"), [*((1, seed) for seed in range(8)), (5, 0), (50, 0), (500, 0)])
def test_slow_drift_is_followed(every, seed):
    phases, clock = np.random.default_rng(seed).uniform(0, 2 * np.pi, 60), 0

    def weights():
        return np.sin(phases + 0.0005 * (clock - clock % every))

    def objective(x):
        nonlocal clock
        clock += 1
        return x @ weights()

    errors = [
        weights().clip(0).sum() - result.x @ weights()
        for result in tracker(60, rng=seed).track(objective, every=97, max_evals=10_000)
    ]
    assert np.mean(errors[20:]) < 0.1


def test_a_few_moved_bits_are_found_without_trying_each():
    box, opt = Traps(600, 1), tracker(600)
    opt.run(box, max_evals=2000)
    for _ in range(3):
        box.move(6)
        opt.notify_change()
        assert cost(opt, box, box.optimum, 2000) < 200
        opt.run(box, max_evals=1500)


def test_a_moving_capacity_is_found_again_in_a_few_dozen_evaluations():
    rng = np.random.default_rng(0)
    weights, profits = rng.integers(1, 100, (2, 60))
    best = np.zeros(weights.sum() + 1)
    for weight, profit in zip(weights, profits, strict=True):
        best[weight:] = np.maximum(best[weight:], best[:-weight] + profit)
    opt, costs = tracker(60), []
    for capacity in (1500, 700, 2000, 1100):
        opt.notify_change()
        limit = {"constraints": lambda x, capacity=capacity: x @ weights - capacity}
        costs.append(cost(opt, lambda x: x @ profits, best[capacity], 1000, **limit))
        opt.run(lambda x: x @ profits, max_evals=500, **limit)
    assert costs[0] <= 1000
    assert max(costs[1:]) <= 40
