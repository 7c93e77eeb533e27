"""What holds for every algorithm."""

import copy
import math
import pickle

import numpy as np
import pytest
from subjects import Log, drive, every_algorithm, ones, optimizer, small, summary, trap

import ecga

pytestmark = every_algorithm


@pytest.mark.parametrize("budget", [1, 7, 60, 61, 500])
def test_budgets_are_exact_and_count_per_call(algorithm, budget):
    opt, log = optimizer(algorithm), Log(trap)
    for call in (1, 2):
        result = opt.run(log, max_evals=budget)
        assert result.nfev == len(log.values) == call * budget
        assert result.fun == max(log.values) == trap(result.x)


def test_it_beats_random_search_and_mirrors_in_the_other_direction(algorithm):
    algorithm, high, low = small(algorithm, 200), Log(ones), Log(lambda x: -ones(x))
    best = ecga.maximize(high, 40, algorithm=algorithm, max_evals=3000, rng=1)
    worst = ecga.minimize(low, 40, algorithm=algorithm, max_evals=3000, rng=1)
    assert best.fun == -worst.fun >= 36  # 3,000 random points reach about 31
    assert high.rows == low.rows


def test_the_seed_decides_the_run(algorithm):
    logs = [Log(trap) for _ in range(3)]
    for log, seed in zip(logs, (5, np.random.default_rng(5), 6), strict=True):
        optimizer(algorithm, rng=seed).run(log, max_evals=400)
    assert logs[0].rows == logs[1].rows != logs[2].rows


@pytest.mark.parametrize("size", [1, 8, 100])
def test_every_way_of_calling_makes_the_same_run(algorithm, size):
    problem = ecga.problems.dynamic_trap(k=4, blocks=6, cycle=5).at(0)
    told, single, batched = Log(problem), Log(problem), Log(problem)
    opt = optimizer(algorithm)
    while left := 500 - len(told.rows):
        drive(opt, told, 1, min(size, left))
    limits = {"max_evals": 500, "batch_size": size}
    results = [
        optimizer(algorithm).run(single, **limits),
        optimizer(algorithm).run(batched, batch=True, **limits),
        optimizer(algorithm).run(problem, **limits),
    ]
    assert single.rows == batched.rows == told.rows
    assert [summary(result) for result in results] == [summary(opt.result())] * 3


def test_threads_do_not_change_the_run(algorithm):
    problem, results = ecga.problems.dynamic_trap(k=5, blocks=20, cycle=5).at(0), []
    for threads in (1, 2):
        ecga.set_threads(threads)
        results.append(summary(optimizer(small(algorithm, 3000), 100).run(problem, max_evals=12_000)))
    assert results[0] == results[1]


def test_pausing_does_not_disturb_a_run(algorithm):
    whole, tracked = Log(trap), Log(trap)
    optimizer(algorithm, detect=False).run(whole, max_evals=500)
    counts = [result.nfev for result in optimizer(algorithm, detect=False).track(tracked, every=97, max_evals=500)]
    assert counts == [97, 194, 291, 388, 485, 500]
    assert tracked.rows == whole.rows


def test_a_notified_change_leaves_no_stale_value(algorithm):
    opt = optimizer(algorithm)
    before = opt.run(lambda x: 100 + ones(x), max_evals=300)
    opt.notify_change()
    pending = opt.result()
    assert math.isnan(pending.fun)
    assert not pending.success
    after = opt.run(ones, max_evals=1)
    assert np.array_equal(after.x, before.x)
    assert (after.fun, after.changes, after.success) == (before.fun - 100, [300], True)


def test_a_change_is_noticed_and_only_then(algorithm):
    opt = optimizer(algorithm)
    assert opt.run(lambda x: 100 + ones(x), max_evals=1000).changes == []
    result = opt.run(lambda x: -ones(x), max_evals=1000)
    assert len(result.changes) == 1
    assert 1000 < result.changes[0] <= 1150
    assert result.fun == -ones(result.x)


def test_batches_come_back_in_any_order(algorithm):
    opt, log, order = optimizer(algorithm), Log(trap), np.random.default_rng(0)
    for _ in range(30):
        batches = [opt.ask(7) for _ in range(4)]
        assert len(batches[0]) > 0
        for index in order.permutation(4):
            opt.tell(batches[index], log(batches[index].x) if len(batches[index]) else [])
    assert (opt.result().nfev, opt.result().fun) == (len(log.values), max(log.values))


def test_a_batch_from_before_a_change_is_counted_but_not_believed(algorithm):
    opt = optimizer(algorithm)
    opt.run(ones, max_evals=100)
    old = opt.ask(5)
    opt.notify_change()
    opt.tell(old, [1000.0] * len(old))
    result = opt.run(ones, max_evals=100)
    assert (result.nfev, result.fun) == (200 + len(old), ones(result.x))


@pytest.mark.parametrize("direction", ["maximize", "minimize"])
def test_failures_are_counted_never_best_and_no_change(algorithm, direction):
    chance = np.random.default_rng(0)
    log = Log(lambda x: math.nan if x[0] or chance.random() < 0.1 else ones(x))
    result = optimizer(algorithm, direction=direction).run(log, max_evals=1000)
    assert result.n_failed == np.isnan(log.values).sum() > 0
    assert result.fun == (np.nanmax if direction == "maximize" else np.nanmin)(log.values)
    assert result.changes == []


def test_it_starts_from_the_given_points(algorithm):
    points, log = np.random.default_rng(0).random((3, 24)) < 0.5, Log(ones)
    optimizer(algorithm, x0=points).run(log, max_evals=3)
    assert log.rows == [point.tobytes() for point in points]


def test_it_reaches_feasibility_from_an_infeasible_start(algorithm):
    opt = optimizer(algorithm, x0=np.ones(24, bool))
    result = opt.run(ones, constraints=lambda x: ones(x) - 4, max_evals=3000)
    assert (result.success, result.maxcv, result.fun) == (True, 0, 4)


@pytest.mark.parametrize("spent", [0, 1, 59, 333])
def test_copies_resume_exactly_with_batches_outstanding(algorithm, spent, tmp_path):
    opt = optimizer(algorithm)
    drive(opt, trap, spent, 1)
    held = [opt.ask(3), opt.ask(3)]
    opt.save(tmp_path / "state")
    runs = []
    for each in (ecga.Optimizer.load(tmp_path / "state"), pickle.loads(pickle.dumps(opt)), copy.deepcopy(opt), opt):
        log = Log(trap)
        each.tell(held[1], trap(held[1].x) if len(held[1]) else [])
        each.run(log, max_evals=200)
        log.fun = lambda x: trap(~x)
        runs.append((summary(each.run(log, max_evals=400)), log.rows))
    assert runs[0] == runs[1] == runs[2] == runs[3]


@pytest.mark.parametrize("bits", [1, 2, 63, 64, 65, 130])
def test_any_length_works(algorithm, bits):
    result = optimizer(algorithm, bits).run(ones, max_evals=200)
    assert (result.x.shape, result.x.dtype, result.fun) == ((bits,), bool, ones(result.x))
    assert {bit for group in result.linkage for bit in group} <= set(range(bits))
