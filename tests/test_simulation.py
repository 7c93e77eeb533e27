import pickle
from dataclasses import replace

import numpy as np
import pytest

from ecga import problems, schedules, simulate
from ecga.algorithms import ECGA, PRESETS
from ecga.schedules import Clock


def small(name):
    settings = PRESETS[name]
    return replace(settings, population_size=200, tournament_size=4) if isinstance(settings, ECGA) else settings


def rising(cycle, direction="maximize", calls=None):
    """Every point is worth its epoch, so a stale value shows."""

    def environment(epoch):
        def fun(x):
            if calls is not None:
                calls.extend([epoch] * len(x))
            return np.full(len(x), epoch)

        return problems.from_function(fun, 30, direction=direction, batch=True, optimum=epoch)

    return schedules.by_epoch(environment, cycle)


def test_a_restart_loses_the_optimum_at_each_change_and_finds_it_again():
    trace = simulate(problems.dynamic_trap(4, 6, 10), "dcga2", generations=30, rng=0)
    assert trace.epoch.tolist() == [0] * 10 + [1] * 10 + [2] * 10
    assert (trace.optimum == 30).all()
    assert trace.error == pytest.approx(30 - trace.best)
    assert (trace.error[[0, 10, 20]] > 0).all()
    assert (trace.error[[9, 19, 29]] == 0).all()
    assert trace.diversity[[0, 10]] == pytest.approx(0.5, abs=0.001)
    assert trace.diversity[[9, 19]].tolist() == [0, 0]
    assert trace.linkage[10] == problems.trap(4, 6).linkage
    assert trace.linkage_match[[9, 10]].tolist() == [0, 1]


def test_errors_are_positive_when_minimising():
    trace = simulate(problems.moving_parabola(3), small("dcga1"), generations=6, rng=0)
    assert trace.optimum.tolist() == [problems.parabola(generation // 3).optimum for generation in range(6)]
    assert trace.error == pytest.approx(trace.best - trace.optimum)
    assert (trace.error > 0).all()


@pytest.mark.parametrize("algorithm", [*map(small, PRESETS), replace(small("ecga-rtr"), on_change="ignore")])
@pytest.mark.parametrize("notify", [True, False])
@pytest.mark.parametrize("cycle", [2, [1, 4], Clock(130, "evaluations"), Clock(700, "evaluations")], ids=str)
def test_a_recorded_value_is_never_stale(algorithm, notify, cycle):
    # When minimising, any value from an earlier epoch would look better.
    trace = simulate(rising(cycle, "minimize"), algorithm, generations=6, generation_size=200, notify=notify, rng=0)
    assert len(trace.best) == 6
    assert trace.epoch[-1] > 0
    assert trace.best.tolist() == trace.optimum.tolist() == trace.epoch.tolist()


@pytest.mark.parametrize(
    ("name", "spent"),
    [("dcga1", [200, 200, 401, 200]), ("dcga2", [200, 200, 201, 200]), ("ecga-rtr", [400, 200, 401, 200])],
)
def test_a_change_costs_what_the_response_evaluates_and_one_for_the_incumbent(name, spent):
    calls = []
    trace = simulate(rising(2, calls=calls), small(name), generations=4, rng=0)
    assert np.diff(trace.nfev, prepend=0).tolist() == spent
    assert calls == np.repeat([0, 0, 1, 1], spent).tolist()


def test_changes_timed_in_evaluations_come_exactly_on_time():
    calls = []
    clock = Clock([1, 150, 151, 777], "evaluations")
    trace = simulate(rising(clock, calls=calls), "tracker", max_evals=1001, generation_size=300, rng=0)
    assert calls == [clock.epoch(evaluation) for evaluation in range(1001)]
    assert (trace.nfev.tolist(), trace.epoch.tolist()) == ([300, 600, 900, 1001], [3, 3, 4, 4])
    assert trace.before_change[:, 0].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("max_evals", [1, 199, 200, 450])
def test_the_budget_is_exact(max_evals):
    assert simulate(problems.trap(4, 5), small("ecga"), max_evals=max_evals, rng=0).nfev[-1] == max_evals


@pytest.mark.parametrize("name", ["tracker", "dcga1", "ecga-srtr-blind"])
def test_a_function_gives_the_same_run_as_the_native_problem(name):
    native = problems.trap(4, 5).shuffled(0)
    wrapped = problems.from_function(native, 20, direction="maximize", batch=True, optimum=25, linkage=native.linkage)
    first, second, other = (
        simulate(schedules.xor(problem, 0.3, 2, rng=1), small(name), generations=6, generation_size=150, rng=seed)
        for problem, seed in [(native, 0), (wrapped, 0), (native, 1)]
    )
    assert pickle.dumps(first) == pickle.dumps(second) != pickle.dumps(other)


def test_an_unknown_optimum_gives_no_error():
    trace = simulate(problems.maxcut([[0, 1], [1, 2]]), small("ecga"), generations=2, record=(), rng=0)
    assert trace.best.tolist() == [2, 2]
    assert np.isnan([trace.optimum, trace.error]).all()
    assert trace.diversity is trace.linkage is trace.linkage_match is None


def test_an_infeasible_population_scores_the_worst_value():
    knapsack = schedules.moving_capacity(problems.knapsack(np.ones(60), np.ones(60), 0), [60, 2], 3)
    trace = simulate(knapsack, small("dcga2"), generations=4, rng=0)
    assert (trace.best[3], trace.optimum[3], trace.error[3]) == (0, 2, 2)
    failing = problems.from_function(lambda x: np.nan, 5, direction="minimize", optimum=0)
    assert simulate(failing, small("ecga"), max_evals=300, rng=0).error.tolist() == [np.inf, np.inf]


def test_the_objectives_exception_comes_through():
    with pytest.raises(ZeroDivisionError):
        simulate(problems.from_function(lambda x: 1 / 0, 5, direction="maximize"), generations=1)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"problem": np.sum}, TypeError, "from_function"),
        ({"algorithm": "dcga3"}, ValueError, "algorithm must be"),
        ({"generations": 0}, ValueError, "generations must be at least 1"),
        ({"max_evals": 1.5}, TypeError, "max_evals must be an integer"),
        ({"record": "linkage"}, ValueError, "record must be"),
        ({"rng": "seed"}, TypeError, "rng"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        simulate(**{"problem": problems.onemax(5), **arguments})
