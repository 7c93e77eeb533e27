from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from ecga import Categorical, Integer, Study, measures, problems, schedules, simulate
from ecga.schedules import Clock


def recorded(problem, **options):
    """The trace of a random search, and all that it was told."""
    events = []

    class Search:
        def __init__(self, n_bits, rng):
            self.ask = lambda: rng.integers(2, size=(4, n_bits))

        def tell(self, x, values):
            events.append((x, values))

        def changed(self):
            events.append("changed")

    return simulate(problem, Search, rng=0, **options), events


@pytest.mark.parametrize(("direction", "sign"), [("maximize", 1), ("minimize", -1)])
def test_higher_is_better_and_the_measures_are_of_its_evaluations(direction, sign):
    problem = problems.from_function(lambda x: sign * x.sum(), 12, direction=direction, optimum=sign * 12)
    trace, events = recorded(schedules.cyclic([problem], 3), generations=6)
    assert events.pop(3) == "changed"
    assert all(np.array_equal(x.sum(axis=1), values) for x, values in events)
    best = np.maximum.accumulate(np.reshape([values for _, values in events], (2, 12)), axis=1)
    assert measures.offline_error(trace) == pytest.approx(12 - best.mean())
    assert trace.best.tolist() == (sign * best.ravel()[3::4]).tolist()
    assert trace.diversity.mean() == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("notify", [True, False])
def test_changes_and_the_budget_fall_inside_a_generation(notify):
    levels = schedules.by_epoch(
        lambda epoch: problems.from_function(lambda x: epoch, 3, direction="maximize"), Clock([6, 12], "evaluations")
    )
    trace, events = recorded(levels, max_evals=18, notify=notify)
    expected = [[0] * 4, [0, 0, 1, 1], "changed", [1] * 4, "changed", [2] * 4]
    told = [event if event == "changed" else event[1].tolist() for event in events]
    assert told == [event for event in expected if notify or event != "changed"]
    assert trace.nfev.tolist() == [4, 8, 12, 16, 18]


def test_it_sees_the_noise_and_is_scored_without():
    trace, events = recorded(problems.noisy(problems.onemax(30), 10), max_evals=400)
    x, seen = map(np.concatenate, zip(*events, strict=True))
    assert np.std(seen - x.sum(axis=1)) == pytest.approx(10, rel=0.15)
    assert trace.best[-1] == x.sum(axis=1).max() < 30 < seen.max()


def test_its_generator_is_not_that_of_a_problem_with_the_same_seed():
    hidden = problems.onemax(40).flipped(np.random.default_rng(0).integers(2, size=40))
    assert measures.best_so_far(recorded(hidden, generations=1)[0], [1]) > 8


def test_what_fails_or_is_infeasible_is_worst_unless_it_takes_violations():
    told, rows = [], np.tril(np.ones((3, 3)))
    problem = problems.from_function(
        lambda x: [np.nan, 2, 3][x.sum() - 1], 3, direction="maximize", constraints=lambda x: x.sum() - 2.5
    )
    for tell in (
        lambda x, values: told.append(values),
        lambda x, values, violations: told.extend([values, violations]),
    ):
        trace = simulate(problem, lambda n, rng, tell=tell: SimpleNamespace(ask=lambda: rows, tell=tell), generations=1)
        assert trace.best.tolist() == [2]
    assert np.array(told).tolist() == [[-np.inf, 2, -np.inf], [-np.inf, 2, 3], [np.inf, 0, 0.5]]


def test_it_may_ask_for_bits_or_for_points_of_the_space_and_report_linkage():
    space = {"n": Integer(0, 9), "kind": Categorical(["a", "b", "c"])}
    problem = problems.from_function(lambda x: x["n"] + (x["kind"] == "c"), space, direction="maximize", optimum=10)

    class Named:
        def __init__(self, space, rng):
            self.ask = lambda: [{"n": space["n"].high, "kind": "c"}]

        def tell(self, x, values):
            assert (x, values) == ([{"n": 9, "kind": "c"}], [10])

        def linkage(self):
            return [{1, 0}]

    assert simulate(problem, Named, generations=1).linkage == [[[0, 1]]]
    assert recorded(problem, max_evals=400)[0].error[-1] == 0
    with ThreadPoolExecutor(1) as pool:
        results = Study(problem, [Named, "tracker"], 2, max_evals=40).run(workers=pool, progress=False)
    assert results.compare("Named")["difference"][0] >= 0 == results.summary()["mean"][0]


def asking(rows):
    return lambda n_bits, rng: SimpleNamespace(ask=lambda: rows, tell=lambda x, values: None)


@pytest.mark.parametrize(
    ("algorithm", "error", "cause"),
    [
        (asking(np.ones(5)), ValueError, r"what ask returns must have shape \(rows, 5\)"),
        (asking(np.full((1, 5), 0.5)), ValueError, "only 0 and 1"),
        (asking(np.ones((0, 5))), ValueError, "at least one candidate"),
        (asking(None)(5, None), TypeError, "must be the class"),
        (lambda n_bits: None, TypeError, r"must take \(n_bits, rng\)"),
        (lambda n_bits, rng: None, TypeError, "needs the method ask"),
    ],
)
def test_mistakes_are_named(algorithm, error, cause):
    with pytest.raises(error, match=cause):
        simulate(problems.onemax(5), algorithm)
