import pickle

import numpy as np
import pytest

import ecga
from ecga import problems

GENERATOR = np.random.default_rng(0)
WEIGHTS = GENERATOR.random(70)
ROWS = GENERATOR.random((300, 70)) < 0.5


def weighted_sum(x):
    return x @ WEIGHTS


def too_many(x):
    return x.sum(axis=-1) - 35


KINDS = {
    "trap": problems.trap(7, 10),
    "nk": problems.nk(70, 9, rng=0),
    "ising": problems.ising(np.triu(GENERATOR.normal(size=(70, 70)), 1), WEIGHTS),
    "maxsat": problems.maxsat([[1, -70], [3]], hard=[[-2, 65], [66]]),
    "knapsack": problems.knapsack(WEIGHTS, WEIGHTS[::-1], 17),
    "function": problems.from_function(weighted_sum, 70, direction="maximize", constraints=too_many, linkage=[[0, 9]]),
}
each_kind = pytest.mark.parametrize("problem", KINDS.values(), ids=KINDS)


@each_kind
def test_a_row_has_one_value_in_any_batch(problem):
    alone = [problem(row) for row in ROWS]
    assert {type(value) for value in alone} == {float}
    for count in (0, 1, 5, 6, 31, 32, 33, 257, 300):
        assert problem(ROWS[:count]).tolist() == alone[:count]
    assert problem(np.asfortranarray(ROWS)).tolist() == problem(ROWS.astype(int).tolist()).tolist() == alone


def test_threads_do_not_change_values():
    rows, values = np.tile(ROWS, (20, 1)), []
    for threads in (1, 2):
        ecga.set_threads(threads)
        values.append(KINDS["ising"](rows))
    assert np.array_equal(*values)
    assert np.array_equal(values[0], np.tile(KINDS["ising"](ROWS), 20))


@each_kind
def test_flips_and_permutations_compose(problem):
    first, second, (inner, outer) = GENERATOR.permutation(70), GENERATOR.permutation(70), ROWS[:2]
    moved = problem.flipped(inner).permuted(first).flipped(outer).permuted(second)
    assert np.array_equal(moved.evaluate(ROWS), problem.evaluate((ROWS[:, second] ^ outer)[:, first] ^ inner))
    assert moved.linkage == sorted(sorted(second[first[group]].tolist()) for group in problem.linkage)
    assert moved.optimum == problem.optimum


def test_shuffling_scatters_the_blocks_and_may_hide_the_optimum():
    trap, ones = problems.trap(5, 4), np.ones(20)
    assert trap.shuffled(1).linkage == trap.shuffled(1).linkage != trap.linkage
    assert trap.shuffled(1)(ones) == 24 > trap.shuffled(1, flip=True)(ones)


@each_kind
def test_a_problem_pickles_the_same_before_and_after_use(problem):
    copy = pickle.loads(pickle.dumps(problem))
    before = pickle.dumps(copy)
    assert np.array_equal(copy.evaluate(ROWS), problem.evaluate(ROWS))
    assert copy.optimum == problem.optimum
    assert pickle.dumps(copy) == before


def test_a_problem_keeps_its_own_copy_of_arguments():
    profits = np.array([1.0, 2.0])
    knapsack = problems.knapsack(profits, [1, 1], 2)
    profits[:] = 0
    assert knapsack([1, 1]) == 3


@pytest.mark.parametrize("batch", [False, True])
def test_a_function_that_overwrites_its_argument_harms_nothing(batch):
    def careless(x):
        value = weighted_sum(x)
        x[:] = True
        return value

    def both(x):
        return np.stack([too_many(x), -np.ones(x.shape[:-1])], axis=-1)

    problem, rows = (
        problems.from_function(careless, 70, direction="minimize", batch=batch, constraints=both),
        ROWS.copy(),
    )
    assert problem(rows) == pytest.approx(ROWS @ WEIGHTS)
    assert np.array_equal(problem.violation(rows), np.maximum(ROWS.sum(axis=1) - 35, 0))
    assert np.array_equal(rows, ROWS)
    assert (problem.name, problem.native, problem.optimum, problem.linkage) == ("careless", None, None, None)


def test_the_objective_and_the_constraints_are_each_called_once_an_evaluation():
    calls = []

    def fun(x):
        calls.append("fun")
        return x.sum()

    def constraints(x):
        calls.append("constraints")
        return [x.sum() - 3, x[:5].sum() - 1]

    problem = problems.from_function(fun, 20, direction="maximize", constraints=constraints)
    assert ecga.maximize(problem, 20, max_evals=50, rng=0).nfev == 50
    assert calls == ["fun", "constraints"] * 50
    assert problem.violation(np.ones(20)) == 17 + 4


def test_bad_rows_and_bad_returns_are_explained():
    trap = problems.trap(3, 1)
    with pytest.raises(ValueError, match=r"x must have shape \(3,\) or \(rows, 3\), not \(4,\)"):
        trap([1, 1, 1, 1])
    with pytest.raises(ValueError, match="only 0 and 1"):
        trap([1, -1, 1])
    with pytest.raises(ValueError, match="each of 0 to 2 once"):
        trap.permuted([0, 0, 1])
    with pytest.raises(ValueError, match="one real number for each row"):
        problems.from_function(np.sum, 3, direction="maximize", batch=True)([1, 0, 1])
    with pytest.raises(TypeError, match="None"):
        problems.from_function(lambda x: None, 3, direction="maximize")([1, 0, 1])
