"""Classic combinatorial problems: QUBO, Ising models, MAX-CUT, weighted MAX-SAT and the knapsack."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ecga import _checks
from ecga._checks import Direction
from ecga.problems import arrays, exact
from ecga.problems.arrays import MAX_BITS, Floats, Positions
from ecga.problems.formula import Formula, Terms
from ecga.problems.problem import Problem, assemble


class Knapsack(Formula):
    """A formula whose limit is a capacity, which a schedule may move."""


def qubo(matrix: ArrayLike, *, direction: Direction = "minimize") -> Problem:
    """Optimises `x @ matrix @ x` for a square matrix, which need not be symmetric."""
    square = _square("matrix", matrix)
    upper = np.triu(square) + np.tril(square, -1).T
    terms = Terms.over(np.argwhere(upper), upper[upper != 0])
    return assemble(f"QUBO {len(square)}", len(square), direction, Formula((terms,)))


def ising(couplings: ArrayLike, fields: ArrayLike | None = None) -> Problem:
    """Minimises the energy `-sum(J[i, j] * s[i] * s[j] for i < j) - sum(h[i] * s[i])`, where `s = 2 * x - 1`.

    Args:
        couplings: J, symmetric or triangular, with a zero diagonal. Each pair counts once.
        fields: h; zero by default.
    """
    square = _square("couplings", couplings)
    above, below = np.triu(square, 1), np.tril(square, -1).T
    if square.diagonal().any() or (above.any() and below.any() and not np.allclose(above, below, rtol=1e-9, atol=0)):
        raise ValueError("couplings must be symmetric or triangular, with a zero diagonal")
    upper = above if above.any() else below
    biases = _one_each("fields", fields, len(square), "spin", default=0.0)
    # s[i] * s[j] = 1 - 2 * (x[i] ^ x[j]) and s[i] = 2 * x[i] - 1; a term without literals is a constant.
    bonds = Terms.over(np.argwhere(upper), 2 * upper[upper != 0], parity=True)
    spins = Terms.over(np.argwhere(biases), -2 * biases[biases != 0])
    constant = Terms.over(np.empty((1, 0)), biases.sum() - upper.sum())
    return assemble(f"Ising {len(square)}", len(square), "minimize", Formula((bonds, spins, constant)))


def maxcut(edges: ArrayLike, weights: ArrayLike | None = None, *, n_bits: int | None = None) -> Problem:
    """Maximises the weight of the edges whose ends differ.

    Args:
        edges: Pairs of vertices, counted from 0.
        weights: One for each edge; 1 by default.
        n_bits: The number of vertices; by default they end with the last one used.
    """
    ends = arrays.integers("edges", edges, 0, arrays.most_bits(n_bits) - 1, dimensions=2)
    if ends.shape[1] != 2:
        raise ValueError(f"edges must be pairs of vertices, not of shape {ends.shape}")
    cut = Terms.over(ends, _one_each("weights", weights, len(ends), "edge", default=1.0), parity=True)
    length = n_bits or int(ends.max(initial=0)) + 1
    return assemble(f"MAX-CUT {length}", length, "maximize", Formula((cut,)))


def maxsat(
    clauses: Iterable[Sequence[int]],
    weights: ArrayLike | None = None,
    *,
    hard: Iterable[Sequence[int]] = (),
    n_bits: int | None = None,
) -> Problem:
    """Minimises the weight of the unsatisfied clauses.

    Args:
        clauses: Lists of literals as in DIMACS: `v` means that bit `v - 1` is one, and `-v` that it is zero.
        weights: One for each of `clauses`, at least 0; 1 by default.
        hard: Clauses that must hold. The violation is the number that do not.
        n_bits: The number of variables; by default they end with the last one used.
    """
    soft, most = list(clauses), arrays.most_bits(n_bits)
    every = [*soft, *hard]
    signed = arrays.integers("clauses", [literal for clause in every for literal in clause], -most, most)
    if not signed.all():
        raise ValueError("clauses must not hold 0: variables are counted from 1")
    costs = _not_negative("weights", _one_each("weights", weights, len(soft), "clause", default=1.0))
    return from_negations(
        n_bits or int(np.abs(signed).max(initial=1)),
        (2 * (np.abs(signed) - 1) + (signed > 0)).astype(np.uint32),
        np.array([len(clause) for clause in every], dtype=np.uint32),
        np.append(costs, np.full(len(every) - len(soft), np.inf)),
    )


def from_negations(n_bits: int, negations: Positions, lengths: Positions, weights: Floats) -> Problem:
    """MAX-SAT from the terms that hold when clauses do not. A clause of infinite weight is hard."""
    hard = np.isinf(weights)
    in_hard = np.repeat(hard, lengths)
    cost = Terms(negations[~in_hard], lengths[~hard], weights[~hard])
    broken = (Terms(negations[in_hard], lengths[hard], np.ones(hard.sum())),) if hard.any() else ()
    return assemble(f"MAX-SAT {n_bits}", n_bits, "minimize", Formula((cost,), broken, worst=float(cost.weights.sum())))


def knapsack(profits: ArrayLike, weights: ArrayLike, capacity: float) -> Problem:
    """Maximises the profit of the chosen items. The violation is their weight above `capacity`."""
    gains = _not_negative("profits", arrays.floats("profits", profits, 1))
    count = _checks.integer("the length of profits", len(gains), 1, MAX_BITS)
    loads = _not_negative("weights", _one_each("weights", weights, count, "item", default=np.nan))
    items = np.arange(count)[:, None]
    formula = Knapsack((Terms.over(items, gains),), (Terms.over(items, loads),), worst=0.0)
    return with_capacity(assemble(f"knapsack {count}", count, "maximize", formula), capacity)


def with_capacity(problem: Problem, capacity: float) -> Problem:
    """The same knapsack with another capacity."""
    formula = problem._source
    if not isinstance(formula, Knapsack):
        raise TypeError(f"problem must be a knapsack, not {problem!r}")
    limit, weights = _checks.number("capacity", capacity, 0.0, finite=True), formula.load[0].weights
    if (weights != np.floor(weights)).any():
        # Sums of fractions are rounded, yet 0.1 and 0.2 must fit in 0.3.
        limit *= 1 + (len(weights) + 1) * float(np.finfo(float).eps)
    return replace(problem, _source=replace(formula, limit=limit, best=exact.best_load))


def _square(name: str, matrix: ArrayLike) -> Floats:
    square = arrays.floats(name, matrix, 2)
    if square.shape[0] != square.shape[1] or not square.size:
        raise ValueError(f"{name} must be square and not empty, not of shape {square.shape}")
    return square


def _one_each(name: str, values: ArrayLike | None, count: int, owner: str, default: float) -> Floats:
    array = arrays.floats(name, np.full(count, default) if values is None else values, 1)
    if len(array) != count:
        raise ValueError(f"{name} must have one number for each {owner}: {count}, not {len(array)}")
    return array


def _not_negative(name: str, values: Floats) -> Floats:
    if (values < 0).any():
        raise ValueError(f"{name} must be at least 0, not {values.min():g}")
    return values
