import json

import numpy as np
import pandas as pd
import pytest
from small import ALGORITHMS, Inline, run, study

import ecga
from ecga import ECGA, Study, problems, schedules


def test_a_run_is_simulate_with_its_seed(tmp_path):
    run(study(seeds=[7, 3], record=["linkage", "diversity"]), tmp_path)
    results = ecga.load_study(tmp_path)
    expected = ecga.simulate(problems.dynamic_trap(3, 6, 3), ALGORITHMS["rtr"], generations=9, rng=3)
    stored = results.traces("trap")["rtr"][1]
    np.testing.assert_equal(vars(stored.progress), vars(expected.progress))
    np.testing.assert_equal(vars(stored) | {"progress": None}, vars(expected) | {"progress": None, "samples": None})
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
