import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ecga import problems

ROWS = np.array(list(itertools.product([False, True], repeat=8)))
MATRIX = np.random.default_rng(0).normal(size=(8, 8)).round(1)
CLAUSES = st.lists(st.lists(st.integers(-8, 8).filter(bool), max_size=4), max_size=8)
quick = settings(derandomize=True, max_examples=40, deadline=None)


def test_qubo_is_the_quadratic_form():
    qubo = problems.qubo(MATRIX)
    assert qubo(ROWS) == pytest.approx([x @ MATRIX @ x for x in ROWS.astype(float)])
    assert (qubo.direction, qubo.optimum) == ("minimize", None)


@pytest.mark.parametrize("form", [lambda upper: upper, lambda upper: upper.T, lambda upper: upper + upper.T])
def test_ising_counts_each_pair_once(form):
    upper, fields = np.triu(MATRIX, 1), MATRIX.diagonal()
    assert problems.ising(form(upper), fields)(ROWS) == pytest.approx(
        [-s @ upper @ s - fields @ s for s in 2 * ROWS - 1]
    )


def test_maxcut_sums_the_cut_edges_and_ignores_loops():
    edges, weights = np.random.default_rng(0).integers(8, size=(900, 2)), np.resize([1, 1, -2.5], 900)
    assert problems.maxcut(edges, weights)(ROWS) == pytest.approx(
        (ROWS[:, edges[:, 0]] != ROWS[:, edges[:, 1]]) @ weights
    )
    assert problems.maxcut([[0, 2], [1, 1]], n_bits=4).linkage == [[0, 2], [1], [3]]


@quick
@given(soft=CLAUSES, hard=CLAUSES)
def test_maxsat_weighs_broken_soft_clauses_and_counts_hard_ones(soft, hard):
    weights = np.arange(len(soft)) % 3
    maxsat = problems.maxsat(soft, weights, hard=hard, n_bits=8)

    def broken(x, clauses):
        return [not any(x[abs(literal) - 1] == (literal > 0) for literal in clause) for clause in clauses]

    assert maxsat(ROWS).tolist() == [np.dot(broken(x, soft), weights) for x in ROWS]
    assert maxsat.violation(ROWS).tolist() == [sum(broken(x, hard)) for x in ROWS]
    assert (maxsat.constrained, maxsat.worst) == (bool(hard), weights.sum())


@quick
@given(
    items=st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=8, max_size=8), room=st.integers(0, 150)
)
def test_knapsack_matches_brute_force(items, room):
    profits, weights = np.array(items).T
    knapsack = problems.knapsack(profits, weights, room)
    assert np.array_equal(knapsack(ROWS), ROWS @ profits)
    assert np.array_equal(knapsack.violation(ROWS), np.maximum(ROWS @ weights - room, 0))
    assert knapsack.optimum == (ROWS @ profits)[ROWS @ weights <= room].max()


def test_fractions_that_fill_a_knapsack_exactly_fit():
    assert problems.knapsack([1, 1], [0.1, 0.2], 0.3).violation([1, 1]) == 0
    assert problems.knapsack([1, 1], [0.1, 0.2], 0.3).optimum == 2
    assert problems.knapsack([1, 1], [0.1, 0.2], 0.2999999999).violation([1, 1]) > 0
    assert problems.knapsack([1, 1], [2**52, 1], 2**52).violation([1, 1]) == 1


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: problems.qubo(np.ones((2, 3))), "matrix must be square"),
        (lambda: problems.ising([[0, 1], [2, 0]]), "symmetric or triangular"),
        (lambda: problems.ising([[0, 1], [1, 0]], [1]), "fields must have one number for each spin"),
        (lambda: problems.maxcut([[0, 1, 5]]), "pairs of vertices"),
        (lambda: problems.maxcut([[0, -1]]), "edges must hold integers from 0"),
        (lambda: problems.maxsat([[1, 0]]), "must not hold 0"),
        (lambda: problems.maxsat([[1]], [-1]), "weights must be at least 0"),
        (lambda: problems.knapsack([1, 2], [1], 3), "weights must have one number for each item"),
        (lambda: problems.knapsack([1], [1], -3), "capacity must be"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
