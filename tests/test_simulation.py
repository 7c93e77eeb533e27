import pickle
from dataclasses import replace

import numpy as np
import pytest

from ecga import Categorical, Integer, Real, measures, minimize, problems, schedules, simulate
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


@pytest.mark.parametrize("name", ["dcga1", "dcga2", "ecga-restart", "uga"])
@pytest.mark.parametrize("notify", [True, False])
def test_a_discarded_point_earns_no_credit(name, notify):
    # Only the level changes, so the old best is still the optimum.
    calls = []

    def environment(epoch):
        def fun(x):
            calls.append(x.copy())
            return x.sum() + 100 * epoch

        return problems.from_function(fun, 40, direction="maximize", optimum=40 + 100 * epoch)

    changing = schedules.by_epoch(environment, Clock([4000], "evaluations"))
    trace = simulate(changing, small(name), max_evals=4100, notify=notify, rng=0)
    assert measures.error_so_far(trace, [4000]) == 0
    if notify and name != "uga":
        own = np.maximum.accumulate(np.sum(calls[4001:4100], axis=1))
        assert measures.error_so_far(trace, range(4001, 4101)).tolist() == [40 - own[0], *(40 - own)]
        assert trace.error[-1] == 40 - own[-1] > 5
    else:  # the converged population is still there
        assert measures.error_so_far(trace, [4100]) == 0


def test_a_point_that_is_still_held_keeps_its_credit():
    changing = schedules.cyclic([problems.onemax(20)], Clock(6000, "evaluations"))
    for name in ("ecga-rtr", "tracker"):
        trace = simulate(changing, small(name), max_evals=6010, rng=0)
        assert measures.evaluations_to_recover(trace).tolist() == [1]


@pytest.mark.parametrize("algorithm", ["tracker", small("dcga2"), small("ecga-rtr")], ids=["tracker", "restart", "rtr"])
@pytest.mark.parametrize("own", [False, True])
def test_noise_is_seen_but_not_scored(algorithm, own):
    exact, generator = problems.onemax(30), np.random.default_rng(0)
    noisy = problems.noisy(exact, 3)
    if own:
        noisy = problems.from_function(
            lambda x: x.sum() + generator.normal(0, 3), 30, direction="maximize", true=np.sum, optimum=30
        )
    with_noise, without = (
        simulate(schedules.xor(problem, 0.2, 3, rng=0), algorithm, generations=6, generation_size=100, rng=0)
        for problem in (noisy, exact)
    )
    values = np.concatenate([with_noise.best, with_noise.progress.best])
    assert set(values) <= set(range(10, 31))
    assert measures.offline_error(with_noise) > measures.offline_error(without)


def test_each_run_draws_the_noise_from_its_own_seed():
    noisy = problems.noisy(problems.dynamic_trap(3, 4, 2), 2.0)
    first, again = (simulate(noisy, small("uga"), generations=4, rng=1) for _ in range(2))
    assert pickle.dumps(first) == pickle.dumps(again)
    values = problems.noisy(problems.noisy(problems.onemax(5), 3), 4, rng=0)(np.ones((4000, 5)))
    assert (values.mean(), values.std()) == pytest.approx((5, 5), abs=0.25)
    assert noisy.at(1).native is None
    assert noisy.at(1).noiseless(np.ones(12)) == noisy.at(1).optimum


@pytest.mark.parametrize("algorithm", ["tracker", small("uga")], ids=["tracker", "uga"])
def test_a_value_beyond_the_optimum_is_an_error(algorithm):
    for problem in (problems.onemax(30).with_optimum(10), problems.parabola(0).with_optimum(1e5)):
        with pytest.raises(ValueError, match="beyond its stated optimum"):
            simulate(problem, algorithm, max_evals=500, rng=0)
    rounded = problems.from_function(lambda x: 0.1 + 0.2, 4, direction="maximize", optimum=0.3)
    assert simulate(rounded, algorithm, max_evals=10, rng=0).error.tolist() == [0]


@pytest.mark.parametrize(("direction", "target"), [("maximize", 18), ("maximize", "optimum"), ("minimize", 3)])
def test_a_target_ends_the_run(direction, target):
    seen, optimum = [], 20 if direction == "maximize" else 0
    problem = problems.from_function(
        lambda x: seen.append(x.sum()) or seen[-1], 20, direction=direction, optimum=optimum
    )
    trace = simulate(problem, small("uga"), target=target, rng=0)
    goal = optimum if target == "optimum" else target
    first = 1 + np.argmax(np.array(seen) >= goal if direction == "maximize" else np.array(seen) <= goal)
    assert trace.summary()["evaluations_to_target"] == first > trace.nfev[-1] - 200
    assert measures.evaluations_to_target(trace, 21 if direction == "maximize" else -1) == np.inf


@pytest.mark.parametrize("batch", [False, True])
def test_a_problem_may_have_named_variables(batch):
    space = {"n": Integer(0, 9), "rate": Real(0, 1), "kind": Categorical(["a", "b", "c"])}

    def environment(epoch):
        def cost(x):
            return abs(x["n"] - 3 - epoch) + x["rate"] + (x["kind"] != "b")

        return problems.from_function(
            cost, space, direction="minimize", batch=batch, optimum=0, constraints=lambda x: x["n"] - 8
        )

    changing = schedules.by_epoch(environment, Clock(400, "evaluations"))
    assert simulate(changing, max_evals=800, rng=0).before_change[:, 1] == pytest.approx([0, 0], abs=0.01)
    point = {"n": 9, "rate": 0.5, "kind": "b"}
    assert (changing.space, changing.at(1)(point), changing.at(1).violation([point]).tolist()) == (space, 5.5, [1])
    assert minimize(changing.at(0), max_evals=400, rng=0).x["n"] == 3
    with pytest.raises(ValueError, match="only bit strings"):
        changing.at(0).shuffled()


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
        ({"target": "best"}, ValueError, "target must be"),
        ({"problem": problems.maxcut([[0, 1]]), "target": "optimum"}, ValueError, "needs a known optimum"),
        ({"rng": "seed"}, TypeError, "rng"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        simulate(**{"problem": problems.onemax(5), **arguments})
