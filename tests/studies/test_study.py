import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from small import ALGORITHMS, Inline, run, study

import ecga
from ecga import ECGA, Study, problems, schedules
from ecga.studies import smallest_population, sweep


def test_a_run_is_simulate_with_its_seed(tmp_path):
    run(study(seeds=[7, 3], record=["linkage", "diversity"]), tmp_path)
    results = ecga.load_study(tmp_path)
    expected = ecga.simulate(problems.dynamic_trap(3, 6, 3), ALGORITHMS["rtr"], generations=9, rng=3)
    stored = results.traces("trap")["rtr"][1]
    np.testing.assert_equal(vars(stored.progress), vars(expected.progress))
    np.testing.assert_equal(vars(stored) | {"progress": None}, vars(expected) | {"progress": None})
    row = results.table.query("problem == 'trap' and algorithm == 'rtr' and seed == 3").iloc[0]
    np.testing.assert_equal(row[list(expected.summary())].to_dict(), expected.summary())
    assert json.loads(row["settings"])["replacement"] == "rtr"
    assert row["version"] == ecga.__version__


def test_the_tables_are_tidy_and_in_the_order_given():
    results = run(study(seeds=[5, 1]))
    keys = [[problem, name, seed] for problem in ("trap", "parabola") for name in ALGORITHMS for seed in (5, 1)]
    assert results.table[["problem", "algorithm", "seed"]].to_numpy().tolist() == keys
    assert results.history["generation"].tolist() == list(range(9)) * 8
    by_run = results.history.groupby(["problem", "algorithm", "seed"], sort=False)["error"].mean()
    np.testing.assert_allclose(by_run, results.table["mean_error"])


def test_a_problem_may_be_made_of_each_seed():
    sized = {"onemax": lambda seed: problems.onemax(10 + seed)}
    assert [trace.optimum[0] for trace in run(study(problems=sized)).traces()["rtr"]] == [10, 11, 12, 13]


@pytest.mark.parametrize(
    "problem", [problems.onemax(8), problems.dynamic_trap(3, 2, problems.Clock(50, "evaluations"))]
)
def test_without_a_limit_unlike_algorithms_get_equal_evaluations(problem):
    unlike = {"small": ECGA(10, 2), "large": ECGA(30, 2)}
    assert set(run(Study(problem, unlike, 1, generation_size=5)).table["evaluations"]) == {500}
    assert Study(problem, ["tracker", "dcga2"]).settings["max_evals"] is None
    assert Study(problems.dynamic_trap(3, 2, 5), unlike).settings["max_evals"] is None


def test_a_target_gives_a_column_and_stays_with_the_traces(tmp_path):
    fewest = problems.from_function(np.sum, 20, direction="minimize")
    run(study(problems=fewest, target=3), tmp_path)
    results = ecga.load_study(tmp_path)
    assert results.table["evaluations_to_target"].between(1, 400).all()
    assert (
        results.values(ecga.measures.evaluations_to_target).tolist() == results.table["evaluations_to_target"].tolist()
    )


def test_the_factors_of_sweeps_are_columns(tmp_path):
    sizes = sweep(problems.onemax, n_bits=np.array([8, 12]))
    algorithms = sweep(ALGORITHMS["rtr"], "rtr", population_size=[20, 40], variation=["sample"]) | {
        "plain": ECGA(20, 2)
    }
    run(study(problems=sizes, algorithms=algorithms, seeds=1, generations=None, max_evals=100), tmp_path)
    results = ecga.load_study(tmp_path)
    assert results.table["algorithm"][1] == "rtr, population_size=40, variation=sample"
    assert json.loads(results.table["settings"][1])["population_size"] == 40
    for table in (results.table, results.summary(), results.history.query("generation == 0")):
        assert table["n_bits"].tolist() == [8] * 3 + [12] * 3
        np.testing.assert_equal(table["population_size"].tolist(), [20, 40, np.nan] * 2)
    with pytest.raises(TypeError, match="population_size must be a list"):
        sweep("ecga", population_size=50)


def test_bisection_finds_the_smallest_reliable_population():
    class Enough:
        def __init__(self, n_bits, rng, population_size):
            self.rows = np.full((population_size, n_bits), population_size >= 37)

        def ask(self):
            return self.rows

        def tell(self, x, values):
            pass

    find = partial(smallest_population, workers=Inline(), progress=False)
    assert find(problems.onemax(5), Enough, 2, tolerance=0, generations=1).population_size == 37
    with pytest.raises(ValueError, match="no population up to 30 is reliable"):
        find(problems.onemax(5), Enough, 1, limit=30, generations=1)
    found = find(problems.trap(4, 5), "ecga", 5, generations=15)
    unreliable = found.trials.query("not reliable")
    assert (unreliable["successes"] < 5).all()
    assert 0.9 * found.population_size <= unreliable["population_size"].max() < found.population_size < 600


def test_problems_and_algorithms_name_themselves():
    settings = Study(problems.onemax(8), ["tracker", ECGA(population_size=50)], 1).settings
    assert list(settings["problems"]) == [problems.onemax(8).name]
    assert list(settings["algorithms"]) == ["tracker", "ECGA(population_size=50)"]


def test_a_failure_is_reported_spares_the_others_and_is_retried(tmp_path):
    outage = tmp_path / "outage"
    outage.touch()

    def environment(epoch):
        if epoch and outage.exists():
            raise RuntimeError("no licence")
        return problems.onemax(8)

    flaky = study(problems={"flaky": schedules.by_epoch(environment, 3), "sound": problems.onemax(8)}, seeds=2)
    with pytest.warns(UserWarning, match="4 runs failed.*restart on flaky, seed 0: RuntimeError: no licence"):
        results = run(flaky, tmp_path)
    assert results.table["problem"].tolist() == ["sound"] * 4
    assert "in environment" in results.failures["traceback"][0]
    pd.testing.assert_frame_equal(ecga.load_study(tmp_path).failures, results.failures)

    outage.unlink()
    retried = run(flaky, tmp_path, workers := Inline())
    assert (workers.submitted, len(retried.table), len(retried.failures)) == (4, 8, 0)


def test_a_study_in_which_all_runs_fail_says_so():
    broken = problems.from_function(lambda x: 1 / 0, 8, direction="maximize")
    with pytest.warns(UserWarning, match="ZeroDivisionError"):
        results = run(study(problems=broken))
    assert results.table.empty
    assert results.history.empty
    with pytest.raises(ValueError, match="no run of this study has finished"):
        results.summary()


@pytest.mark.parametrize(
    ("changes", "error", "cause"),
    [
        ({"problems": []}, ValueError, "problems must not be empty"),
        ({"problems": sum}, TypeError, "from_function"),
        ({"problems": {"f": lambda x: x.sum()}}, TypeError, "from_function"),
        ({"problems": {1: problems.onemax(4)}}, TypeError, "names of problems"),
        ({"problems": [problems.dynamic_trap(3, 2, 5), problems.dynamic_trap(3, 2, 9)]}, ValueError, "two problems"),
        ({"algorithms": ["dcga3"]}, ValueError, "algorithm must be"),
        ({"seeds": 0}, ValueError, "seeds"),
        ({"seeds": 10**9}, ValueError, "seeds"),
        ({"seeds": range(10**12)}, ValueError, "seeds"),
        ({"seeds": [1, 1]}, ValueError, "different"),
        ({"seeds": [-1]}, ValueError, "seed"),
        ({"generations": 0}, ValueError, "generations"),
        ({"record": "linkage"}, ValueError, "record"),
    ],
)
def test_bad_arguments_are_refused_before_any_run(changes, error, cause):
    with pytest.raises(error, match=cause):
        study(**changes)


@pytest.mark.parametrize("workers", [0, "all"])
def test_bad_workers_are_refused(workers):
    with pytest.raises((TypeError, ValueError), match="workers"):
        study().run(workers=workers)
