import itertools
import threading
from functools import partial

import numpy as np
import pandas as pd
import pytest
from small import ALGORITHMS, Inline, run, study

from ecga import ECGA, Integer, load_study, problems, schedules, simulate


def new_runs(folder, **arguments):
    run(
        study(**{"algorithms": ALGORITHMS["restart"], "seeds": 3, "generations": 4} | arguments),
        folder,
        workers := Inline(),
    )
    return workers.submitted


def own(fun, space=20, **options):
    return {"own": problems.from_function(fun, space, direction="maximize", **options)}


def test_only_new_runs_are_made_and_none_is_lost(tmp_path):
    trap = {"trap": problems.dynamic_trap(3, 6, 3)}
    steps = [
        ({"problems": trap, "algorithms": {"rtr": ALGORITHMS["rtr"]}, "seeds": [2]}, 1, 1),
        ({"problems": trap, "seeds": 2}, 4, 5),
        ({"seeds": 1}, 2, 7),
        ({}, 9, 16),
        ({"seeds": [3]}, 0, 16),
    ]
    for arguments, new, stored in steps:
        results = run(study(**arguments), tmp_path, workers := Inline())
        pd.testing.assert_frame_equal(results.table, run(study(**arguments)).table)
        assert (workers.submitted, len(load_study(tmp_path).table)) == (new, stored)


def test_what_has_no_finished_run_may_be_mended(tmp_path):
    with pytest.warns(UserWarning, match="runs failed"):
        new_runs(tmp_path, problems=own(lambda x: 1 / 0) | {"sound": problems.onemax(5)})
    assert new_runs(tmp_path, problems=own(np.sum) | {"sound": problems.onemax(5)}) == 3


def with_attribute(scale):
    def objective(x):
        return objective.scale * x.sum()

    objective.scale = scale
    return own(objective)


def of_a_file(path, scale, sd=0):
    path.write_text(str(scale))
    generator = np.random.default_rng()
    return own(lambda x: float(path.read_text()) * x.sum() + generator.normal(0, sd))


CHANGES = {
    "attribute": lambda path, n: with_attribute(n),
    "file": of_a_file,
    "file under noise": partial(of_a_file, sd=1),
    "small under noise": lambda path, n: own(lambda x: x.sum() + n / 1e3 + np.random.default_rng().normal()),
    "noise of a function": lambda path, n: own(lambda x: x.sum() + n * x[0], true=np.sum),
    "noise": lambda path, n: {"own": problems.noisy(problems.onemax(9), n)},
    "large level": lambda path, n: own(lambda x: 1e9 + n * x[:4].sum()),
    "at the optimum": lambda path, n: own(lambda x: x.sum() + n * x.all(), 8),
    "constraint": lambda path, n: own(np.sum, constraints=lambda x: x.sum() - 7 - n),
    "optimum": lambda path, n: own(np.sum, optimum=20 * n),
    "linkage": lambda path, n: own(np.sum, linkage=[[0, n]]),
    "space": lambda path, n: own(lambda x: 0, {"n": Integer(n, 7)}),
    "clock": lambda path, n: {"own": problems.dynamic_trap(3, 3, [1, 1 + n])},
    "later epoch": lambda path, n: {"own": schedules.xor(problems.onemax(30), 0.3, 2, rng=n)},
    "later seed": lambda path, n: {"own": lambda seed: problems.onemax(20).shuffled(n * seed, flip=True)},
    "one clause": lambda path, n: {"own": problems.maxsat([[1, 2, 3, 4, 5, 6], [7, -20]], [n, 1])},
}


@pytest.mark.parametrize("make", CHANGES.values(), ids=CHANGES)
def test_a_changed_objective_is_refused_and_an_unchanged_one_resumes(tmp_path, make):
    assert [new_runs(tmp_path, problems=make(tmp_path / "data", 1)) for _ in range(2)] == [3, 0]
    with pytest.raises(ValueError, match="'own' has changed"):
        new_runs(tmp_path, problems=make(tmp_path / "data", 2))


def test_an_edit_that_touches_few_points_is_found_by_repeating_a_run(tmp_path):
    new_runs(tmp_path, problems=own(lambda x: x.sum()))
    assert new_runs(tmp_path, problems=own(lambda bits: np.count_nonzero(bits))) == 0
    with pytest.raises(ValueError, match="does not repeat"):
        new_runs(tmp_path, problems=own(lambda x: x.sum() + 5 * (x.sum() == 13 and x[:3].all() and not x[-1])))


def test_data_that_differ_at_one_point_of_one_run_are_refused(tmp_path):
    def with_bonus(row, label=""):
        return own(lambda x: x.sum() + 50 * np.array_equal(x, row) + 0 * len(label))

    seen, never = [], np.full(20, 2)
    simulate(own(lambda x: seen.append(x) or x.sum())["own"], ALGORITHMS["restart"], generations=4, rng=2)
    new_runs(tmp_path, problems=with_bonus(never))
    with pytest.raises(ValueError, match="data differ, and not every stored run"):
        new_runs(tmp_path, problems=with_bonus(seen[21]))
    # Data that do not matter cost one repeat of each run.
    assert [new_runs(tmp_path, problems=with_bonus(never, "new"), seeds=4) for _ in range(2)] == [3 + 1, 0]


def test_state_that_does_not_change_the_values_does_not_matter(tmp_path):
    def logging(log):
        return own(lambda x: log.append(1) or x.sum())

    new_runs(tmp_path, problems=logging([]))
    assert new_runs(tmp_path, problems=logging([1, 1]), seeds=4) == 1


def test_an_objective_that_drifts_with_its_calls_resumes(tmp_path):
    def drifting():
        calls = itertools.count()
        return own(lambda x: x.sum() + next(calls))

    assert [new_runs(tmp_path, problems=drifting()) for _ in range(2)] == [3, 0]


def test_a_function_of_the_seed_may_make_what_cannot_be_copied(tmp_path):
    def make(seed):
        lock = threading.Lock()
        return own(lambda x: x.sum() + seed + lock.locked())["own"]

    assert [new_runs(tmp_path, problems={"own": make}, seeds=seeds) for seeds in ([0, 1], [1, 2], [5])] == [2, 1, 1]


class Biased:
    def __init__(self, n_bits, rng, share=0.5, note=""):
        self.ask = lambda: rng.random((10, n_bits)) < share

    def tell(self, x, values):
        pass


def test_an_algorithm_of_ones_own_is_refused_once_it_behaves_otherwise(tmp_path):
    again = partial(new_runs, tmp_path, problems=problems.onemax(20))
    assert [again(algorithms={"own": make}) for make in (Biased, Biased, partial(Biased, note="same"))] == [3, 0, 0]
    for other in (partial(Biased, share=0.7), ECGA(20, 2)):
        with pytest.raises(ValueError, match="'own' has other settings or code"):
            again(algorithms={"own": other})
