"""The ECGA as its papers describe it, in plain NumPy: the oracle of the tests and the baseline of the benchmarks."""

import itertools

import numpy as np

ROUNDING = 1e-7


def group_length(rows, group):
    """A group's share of the description length, in bits."""
    counts = np.bincount(rows[:, group] @ (1 << np.arange(len(group))))
    shares = counts[counts > 0] / len(rows)
    return np.log2(len(rows) + 1) * (2 ** len(group) - 1) - len(rows) * np.sum(shares * np.log2(shares))


def description_length(rows, groups):
    return sum(group_length(rows, group) for group in groups)


def learn(rows):
    """The greedy search. It remembers the gains of pairs that a merge leaves alone, as every implementation does."""
    rows = np.asfortranarray(rows, dtype=np.int64)
    lengths = {(bit,): group_length(rows, [bit]) for bit in range(rows.shape[1])}

    def gains_of(pairs):
        gains = {(a, b): lengths[a] + lengths[b] - group_length(rows, a + b) for a, b in pairs}
        return {pair: gain for pair, gain in gains.items() if gain > ROUNDING}

    gains = gains_of(itertools.combinations(lengths, 2))
    while gains:
        highest = max(gains.values())
        a, b = min(pair for pair, gain in gains.items() if gain > highest - ROUNDING)
        del lengths[a], lengths[b]
        merged = tuple(sorted(a + b))
        lengths[merged] = group_length(rows, merged)
        gains = {pair: gain for pair, gain in gains.items() if a not in pair and b not in pair}
        gains |= gains_of(sorted([merged, other]) for other in lengths if other != merged)
    return sorted(map(list, lengths))


def select(rows, values, tournament_size, rng):
    entrants = np.concatenate([rng.permutation(len(rows)) for _ in range(tournament_size)]).reshape(len(rows), -1)
    return rows[entrants[np.arange(len(rows)), values[entrants].argmax(axis=1)]]


def shuffle(rows, groups, rng):
    offspring = np.empty_like(rows)
    for group in groups:
        offspring[:, group] = rng.permutation(rows[:, group])
    return offspring


def trap5(rows):
    ones = rows.reshape(len(rows), -1, 5).sum(axis=2)
    return np.where(ones == 5, 6, 5 * (4 - ones) / 4).sum(axis=1)


def run(objective, bits, population_size, generations, rng, tournament_size=16, learn=learn):
    """Returns the best value of each generation."""
    rows, best = rng.random((population_size, bits)) < 0.5, []
    for _ in range(generations):
        values = objective(rows)
        best.append(values.max())
        selected = select(rows, values, tournament_size, rng)
        rows = shuffle(selected, learn(selected), rng)
    return np.array(best)
