import gc
import pickle
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from subjects import Log, each_kind, ones, optimizer

import ecga

WORTH = np.random.default_rng(0).random(60)


def five(x):
    return abs(x.sum(axis=-1) - 5)


@each_kind
@pytest.mark.parametrize("way", [{}, {"batch": True}, {"batch_size": 7}, {"workers": 2}])
def test_the_objective_sees_only_allowed_points_at_no_cost(algorithm, way):
    seen = []
    with ThreadPoolExecutor(2) as pool:
        result = ecga.maximize(
            lambda x: seen.extend(np.atleast_2d(x)) or x @ WORTH,
            60,
            known_constraints=five,
            **way | ({"workers": pool} if "workers" in way else {}),
            **{"algorithm": algorithm, "x0": np.ones(60), "detect": True, "max_evals": 120, "rng": 0},
        )
    assert (len(seen), result.nfev, five(np.array(seen)).max(), five(result.x), result.maxcv) == (120, 120, 0, 0, 0)


def test_five_of_sixty_are_chosen_in_few_evaluations():
    best = np.sort(WORTH)[-5:].sum() - 1e-9
    runs = [
        ecga.maximize(WORTH.dot, 60, known_constraints=five, target=best, max_evals=2000, rng=seed) for seed in range(5)
    ]
    assert max(run.nfev for run in runs) < 300


def test_a_known_capacity_is_packed_well():
    for seed in range(3):
        profit, weight = np.random.default_rng(seed).integers(1, 100, (2, 60))
        limit = {"known_constraints": lambda x, weight=weight: x @ weight - 800}
        result = ecga.maximize(profit.dot, 60, **limit, max_evals=500, rng=seed)
        assert result.fun >= 0.98 * ecga.problems.knapsack(profit, weight, 800).optimum


def test_an_equality_among_numbers_holds_through_ask_and_tell():
    opt = optimizer(space={name: ecga.Integer(0, 1000) for name in "abc"}, direction="minimize")
    for _ in range(150):
        batch = opt.ask(2, known_constraints=lambda x: [sum(x.values()) - 1000, 1000 - sum(x.values())])
        assert {sum(x.values()) for x in batch} == {1000}
        opt.tell(batch, [abs(x["a"] - 200) + abs(x["b"] - 700) for x in batch])
    assert opt.result().fun <= 5


def repeated(x):
    return len(x) - len(set(x.tolist()))


@pytest.mark.parametrize(
    ("space", "most"), [(ecga.Categorical(range(20), size=20), 1100), (ecga.Integer(0, 19, size=20), 2200)]
)
def test_a_hidden_permutation_is_found(space, most):
    for seed in range(3):
        hidden = np.random.default_rng(seed).permutation(20)
        limits = {"known_constraints": repeated, "target": 20, "max_evals": most}
        assert ecga.maximize(lambda x, hidden=hidden: (x == hidden).sum(), space, **limits, rng=seed).success


def test_a_long_permutation_needs_no_starting_point():
    space = ecga.Categorical(range(100), size=100)
    assert repeated(ecga.maximize(np.argmax, space, known_constraints=repeated, max_evals=3, rng=0).x) == 0


def test_they_may_change_between_calls():
    opt = optimizer()
    opt.run(ones, max_evals=200)
    opt.ask(3)
    opt.observe(np.ones(24), 99)
    for most in (4, 9, 2):
        log, opt = Log(ones), pickle.loads(pickle.dumps(opt))
        result = opt.run(log, known_constraints=lambda x, most=most: x.sum() - most, max_evals=150)
        assert (max(log.values), result.fun, result.changes) == (most, most, [])
    assert opt.run(ones, max_evals=200).fun == 24
    assert opt.run(ones, known_constraints=five, target=5, max_evals=50).x.sum() == 5


def test_they_hold_together_with_max_moves():
    opt, deployed, seen = optimizer(space=60), np.arange(60) < 5, []
    opt.stay_near(deployed, max_moves=2)
    result = opt.run(lambda x: seen.append(x) or x @ WORTH, known_constraints=five, max_evals=300)
    assert {(x.sum(), (x != deployed).sum()) for x in seen} == {(5, 0), (5, 2)}
    assert result.fun == pytest.approx(WORTH[:5].sum() - WORTH[:5].min() + WORTH[5:].max())


@each_kind
@pytest.mark.parametrize("violation", [1, np.nan])
def test_finding_nothing_allowed_is_an_error_that_loses_nothing(algorithm, violation):
    opt, checks = optimizer(algorithm), []
    with pytest.raises(ValueError, match="no point that known_constraints allow"):
        opt.run(ones, known_constraints=lambda x: checks.append(0) or violation, max_evals=10)
    assert len(checks) < 11_000
    assert opt.run(ones, known_constraints=five, max_evals=10).fun == 5


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        (lambda opt: 1 / 0, ZeroDivisionError, "division"),
        (lambda opt: True, TypeError, "not True or False"),
        (lambda opt: None, TypeError, "known_constraints must return"),
        (lambda opt: opt.result(), RuntimeError, "middle of a step"),
    ],
)
def test_an_error_in_them_comes_through(fault, error, message):
    opt, calls = optimizer(), iter(range(10**6))
    with pytest.raises(error, match=message):
        opt.run(ones, known_constraints=lambda x: fault(opt) if next(calls) == 90 else five(x), max_evals=500)
    log = Log(ones)
    opt.run(log, known_constraints=five, max_evals=30)
    assert log.values == [5] * 30


def test_they_do_not_keep_their_optimiser_alive():
    opt = optimizer()
    opt.ask(known_constraints=lambda x, opt=opt: 0)
    reference = weakref.ref(opt)
    del opt
    gc.collect()
    assert reference() is None
