import itertools
import math
import subprocess
import sys
import time

import numpy as np
import pytest
from subjects import Log, each_kind, ones, optimizer, small, trap

import ecga


@each_kind
def test_a_run_stops_at_the_evaluation_that_reaches_the_target(algorithm):
    log = Log(ones)
    result = ecga.maximize(log, 24, algorithm=algorithm, target=19, rng=0)
    assert result.success
    assert max(log.values[:-1]) < 19 <= log.values[-1] == result.fun


def test_a_missed_target_is_no_success():
    result = ecga.minimize(ones, 24, target=-1, max_evals=100)
    assert not result.success
    assert "target was not reached" in result.message


@each_kind
def test_a_target_met_in_an_earlier_call_is_checked_again(algorithm):
    opt = optimizer(algorithm, 12)
    spent = opt.run(ones, target=10).nfev
    assert opt.run(ones, target=10).nfev == spent + 1
    result = opt.run(lambda x: ones(x) - 100, target=10, max_evals=50)
    assert result.fun == ones(result.x) - 100


@each_kind
def test_the_deadline_is_looked_at_between_evaluations(algorithm):
    result = optimizer(algorithm).run(lambda x: time.sleep(0.02) or 0, max_time=0.05)
    assert result.nfev <= 3
    assert "max_time" in result.message


def test_a_native_run_ends_at_its_deadline():
    problem = ecga.problems.dynamic_trap(k=5, blocks=20, cycle=5).at(0)
    assert "max_time" in ecga.maximize(problem, max_time=0.05).message


def test_a_callback_sees_every_batch_and_stops_the_run():
    seen = []

    def callback(result):
        seen.append(result.nfev)
        if len(seen) == 3:
            raise StopIteration

    result = optimizer(small("ecga")).run(ones, batch_size=5, callback=callback)
    assert (seen, result.nfev, result.message) == ([5, 10, 15], 15, "Stopped by the callback.")


def test_an_exhausted_space_ends_run_but_not_track():
    opt = optimizer(space=4)
    result = opt.run(ones, max_evals=1000)
    assert (result.fun, result.message) == (4, "Evaluated every point of the space.")
    assert result.nfev <= 16 + 4  # every point, and the repeats that show the counts to be exact
    last = list(itertools.islice(opt.track(lambda x: -ones(x), every=50), 4))[-1]
    assert (last.nfev, last.fun) == (result.nfev + 200, 0)


@pytest.mark.parametrize("batch", [False, True])
def test_pauses_leave_the_trackers_run_unchanged(batch):
    whole, tracked = Log(trap), Log(trap)
    optimizer().run(whole, max_evals=7000, batch=batch)
    list(optimizer().track(tracked, every=97, max_evals=7000, batch=batch))
    assert whole.rows == tracked.rows


@pytest.mark.parametrize("batch", [False, True])
def test_only_the_statistical_model_minds_how_a_run_is_split(batch):
    whole, split = Log(trap), Log(trap)
    first, second = (optimizer(ecga.Tracker(without=("bayesian",))) for _ in range(2))
    first.run(whole, max_evals=7000, batch=batch)
    for _ in range(1000):
        second.run(split, max_evals=7, batch=batch)
    assert whole.rows == split.rows


def test_track_yields_a_limit_once():
    assert [result.nfev for result in optimizer().track(ones, every=50, max_evals=100)] == [50, 100]


def test_track_checks_its_arguments_at_once():
    with pytest.raises(ValueError, match="every"):
        optimizer().track(ones, every=0)


def test_candidates_are_fresh_boolean_arrays():
    kept = []
    optimizer().run(lambda x: kept.append(x) or 0, max_evals=3)
    optimizer().run(lambda x: kept.append(x) or [0], max_evals=1, batch=True)
    assert [(x.dtype, x.shape) for x in kept] == [(bool, (24,))] * 3 + [(bool, (1, 24))]
    assert not any(np.shares_memory(a, b) for a, b in itertools.combinations(kept, 2))


def test_the_objective_may_use_the_optimiser(tmp_path):
    opt = optimizer()

    def objective(x):
        if opt.result().nfev == 30:
            opt.notify_change()
            opt.save(tmp_path / "state")
        return ones(x)

    assert opt.run(objective, max_evals=60).changes == [30]
    assert ecga.Optimizer.load(tmp_path / "state").run(ones, max_evals=10).nfev == 40


def test_progress_goes_to_standard_error(capsys):
    optimizer().run(ones, max_evals=123, progress=True)
    out, err = capsys.readouterr()
    assert (out, "123/123" in err) == ("", True)


def test_a_built_in_problem_brings_its_space_direction_and_constraints():
    problem = ecga.problems.knapsack([6, 5, 4], [4, 3, 2], 5)
    assert ecga.maximize(problem, max_evals=50, rng=0).x.tolist() == [False, True, True]
    with pytest.raises(ValueError, match="direction must be 'maximize'"):
        ecga.minimize(problem, max_evals=5)
    with pytest.raises(ValueError, match="space must be this problem's 3 bits"):
        ecga.maximize(problem, 4, max_evals=5)
    with pytest.raises(ValueError, match="brings its own"):
        ecga.maximize(problem, constraints=ones, max_evals=5)
    with pytest.raises(TypeError, match=r"problem\.at"):
        ecga.maximize(ecga.problems.dynamic_trap(k=4, blocks=2, cycle=5), max_evals=5)


@pytest.mark.parametrize("batch", [False, True])
def test_a_problem_made_of_a_function_calls_it_once_an_evaluation(batch):
    log = Log(ones)
    problem = ecga.problems.from_function(log, 12, direction="maximize", constraints=lambda x: ones(x) - 3)
    result = ecga.maximize(problem, max_evals=300, batch=batch, rng=0)
    assert (len(log.values), result.fun) == (300, 3)


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"max_evals": None}, ValueError, "needs a limit"),
        ({"max_evals": 0}, ValueError, "max_evals must be at least 1"),
        ({"max_evals": 2.5}, TypeError, "max_evals must be an integer"),
        ({"max_evals": 10**30}, ValueError, "max_evals must be from"),
        ({"max_time": -1}, ValueError, "max_time"),
        ({"target": math.nan}, ValueError, "target"),
        ({"batch": 8}, TypeError, "batch must be True or False"),
        ({"batch_size": -1}, ValueError, "batch_size"),
        ({"workers": 0}, ValueError, "workers"),
        ({"workers": "many"}, TypeError, "workers"),
        ({"callback": 3}, TypeError, "callback"),
        ({"constraints": [trap]}, TypeError, "constraints must be callable"),
        ({"algorithm": "cma"}, ValueError, "algorithm must be .* tracker"),
        ({"algorithm": ecga.ECGA(population_size=2_000_000), "space": 10_000}, ValueError, "population_size"),
        ({"margin": -1}, ValueError, "margin"),
        ({"noisy": "yes"}, TypeError, "noisy"),
        ({"rng": -1}, ValueError, "rng"),
        ({"rng": "seed"}, TypeError, "rng"),
        ({"space": 0}, ValueError, "space"),
        ({"space": 10**12}, ValueError, "space.* 1,000,000"),
        ({"space": None}, TypeError, "needs a space"),
        ({"space": [(0, 1)]}, TypeError, "space"),
        ({"fun": 3}, TypeError, "fun must be callable"),
        ({"maxevals": 3}, TypeError, "no keyword 'maxevals'"),
    ],
)
def test_a_bad_argument_is_named(keywords, error, message):
    with pytest.raises(error, match=message):
        ecga.maximize(**{"fun": ones, "space": 8, "max_evals": 10} | keywords)


def test_the_direction_must_be_given_and_spelled_out():
    with pytest.raises(TypeError, match="direction"):
        ecga.Optimizer(8)
    with pytest.raises(ValueError, match="'maximize' or 'minimize'"):
        ecga.Optimizer(8, direction="max")


def test_optimising_loads_nothing_heavier_than_numpy():
    program = """
import sys, ecga
assert "numpy" not in sys.modules
ecga.maximize(sum, 8, max_evals=20)
assert not {"pandas", "scipy", "matplotlib", "rich", "loky", "typer"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_track_names_a_keyword_that_it_does_not_take():
    with pytest.raises(TypeError, match=r"track\(\) takes no keyword 'n_trials'; it takes max_evals"):
        ecga.Optimizer(4, direction="maximize").track(sum, n_trials=5)
