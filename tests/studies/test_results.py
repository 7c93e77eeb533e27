import numpy as np
import pytest
from scipy import stats
from small import run, study

from ecga import measures, problems
from ecga.studies.intervals import mean_interval, written


@pytest.fixture(scope="module")
def results():
    return run(study(seeds=8))


def errors(results, algorithm):
    return results.table.query(f"problem == 'trap' and algorithm == '{algorithm}'")["offline_error"].to_numpy()


def test_summary_gives_students_interval(results):
    row = results.summary(confidence=0.9).query("problem == 'trap' and algorithm == 'rtr'").iloc[0]
    expected = stats.ttest_1samp(errors(results, "rtr"), 0).confidence_interval(0.9)
    assert (row["low"], row["high"], row["runs"]) == pytest.approx((*expected, 8))


def test_compare_is_a_paired_test(results):
    row = results.compare("restart").iloc[0]
    expected = stats.ttest_rel(errors(results, "rtr"), errors(results, "restart"))
    assert (row["problem"], row["algorithm"]) == ("trap", "rtr")
    assert (row["low"], row["high"]) == pytest.approx(expected.confidence_interval())
    assert row["significant"] == (expected.pvalue < 0.05)


def test_equal_evaluations_count_the_same_part_of_every_run(results):
    assert results.table["evaluations"].nunique() > 1
    trace = results.traces("trap")["rtr"][2]
    by_evaluation = measures.error_so_far(trace, np.arange(1, 301))
    assert results.values("offline_error", max_evals=300)["trap", "rtr", 2] == pytest.approx(by_evaluation.mean())
    assert results.values("error_so_far", max_evals=300)["trap", "rtr", 2] == by_evaluation[-1]
    with pytest.raises(ValueError, match="every run must reach"):
        results.summary(max_evals=int(results.table["evaluations"].max()))


def test_a_measure_may_be_a_function(results):
    np.testing.assert_allclose(results.values(lambda trace: trace.error.mean()), results.table["mean_error"])


def test_runs_that_never_recover_are_not_dropped():
    hopeless = run(study(problems=problems.dynamic_trap(5, 20, 3)))
    assert hopeless.summary("evaluations_to_recover")["mean"].tolist() == [np.inf, np.inf]


def test_an_unknown_optimum_gives_no_error():
    unknown = run(study(problems=problems.from_function(np.sum, 8, direction="maximize"), generations=2))
    with pytest.raises(ValueError, match=r"offline_error is unknown.*offline_performance"):
        unknown.summary()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda results: results.summary("speed"), "measure must be one of"),
        (lambda results: results.summary("mean_error", max_evals=10), "with max_evals"),
        (lambda results: results.summary(confidence=95), "confidence"),
        (lambda results: results.compare("tracker"), "baseline must be one of 'restart', 'rtr'"),
        (lambda results: results.traces(), "problem must be one of 'trap', 'parabola'"),
    ],
)
def test_bad_arguments(results, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(results)


@pytest.mark.parametrize(
    ("samples", "text"),
    [([1, 2, 3], "2 ± 2.5"), ([1234.5], "1,234"), ([4, 4], "4"), ([1, np.inf], "inf"), ([1, np.nan], "-")],
)
def test_how_intervals_are_written(samples, text):
    assert written(mean_interval(samples)) == text
