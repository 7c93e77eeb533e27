"""Small black boxes for the tracker's tests."""

import numpy as np

import ecga


class Traps:
    """Shuffled traps whose optimum is `peak`. Change `peak` or `groups` to change the objective."""

    def __init__(self, blocks, size=5, seed=0):
        self.rng, self.size, self.bits = np.random.default_rng(seed), size, blocks * size
        self.groups, self.peak = self.rng.permutation(self.bits).reshape(blocks, size), self.rng.random(self.bits) < 0.5
        self.table, self.optimum = np.array([*range(size - 1, -1, -1), size], dtype=float), float(self.bits)

    def __call__(self, x):
        return self.table[(x == self.peak)[..., self.groups].sum(axis=-1)].sum(axis=-1)

    def move(self, flips):
        self.peak = self.peak ^ (self.rng.permutation(self.bits) < flips)

    @property
    def linkage(self):
        return sorted(np.sort(self.groups).tolist())


class Tables:
    """Shuffled random tables, which have no symmetry to exploit."""

    def __init__(self, blocks, size=4, seed=0):
        self.rng, self.bits = np.random.default_rng(seed), blocks * size
        self.groups, self.tables = (
            self.rng.permutation(self.bits).reshape(blocks, size),
            self.rng.random((blocks, 2**size)),
        )

    def __call__(self, x):
        return self.tables[np.arange(len(self.tables)), x[self.groups] @ (1 << np.arange(self.groups.shape[1]))].sum()

    @property
    def optimum(self):
        return self.tables.max(axis=1).sum()


def tracker(bits, **options):
    return ecga.Optimizer(bits, direction="maximize", **{"rng": 0} | options)


def cost(optimizer, objective, target, budget, **options):
    """The evaluations that it takes to reach the target; infinite if the budget does not suffice."""
    before = optimizer.result().nfev
    result = optimizer.run(objective, target=target - 1e-9, max_evals=budget, **options)
    return result.nfev - before if result.fun >= target - 1e-9 else np.inf
