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


class Chain:
    """Random tables over `size` categorical variables each, of which each begins `step` variables after the last."""

    def __init__(self, variables, levels, size, step, seed=0):
        self.rng, self.space = np.random.default_rng(seed), ecga.Categorical(range(levels), size=variables)
        self.groups = np.arange(0, variables - size + 1, step)[:, None] + np.arange(size)
        self.tables, self.places = self.rng.random((len(self.groups), levels**size)), levels ** np.arange(size)[::-1]
        self.overlap = levels ** (size - step)

    def __call__(self, x):
        return self.tables[np.arange(len(self.tables)), x[self.groups] @ self.places].sum()

    def optima(self):
        """The greatest value for each pattern of the first variables, as many as two tables share."""
        best = np.zeros(self.overlap)
        for table in self.tables[::-1]:
            best = (table.reshape(-1, self.overlap) + best).reshape(self.overlap, -1).max(axis=1)
        return best

    @property
    def optimum(self):
        return self.optima().max()


class Clauses:
    """The number of satisfied clauses of three bits. A hidden assignment satisfies all of them."""

    def __init__(self, bits, clauses, seed=0):
        self.rng, self.bits, self.optimum = np.random.default_rng(seed), bits, clauses
        self.hidden, self.signs = self.rng.random(bits) < 0.5, self.rng.random((clauses, 3)) < 0.5
        self.groups = self.rng.random((clauses, bits)).argsort(axis=1)[:, :3]
        self.move(0)

    def __call__(self, x):
        return np.count_nonzero((x[self.groups] == self.signs).any(axis=1))

    def move(self, flips):
        self.hidden ^= self.rng.permutation(self.bits) < flips
        broken = (self.hidden[self.groups] != self.signs).all(axis=1)
        self.signs[broken, self.rng.integers(3, size=broken.sum())] ^= True


class Couplings:
    """Blocks in which every pair of bits is coupled. A move alters every coupling a little."""

    def __init__(self, blocks, size, seed=0):
        self.rng, self.bits = np.random.default_rng(seed), blocks * size
        self.couplings = self.rng.normal(size=(blocks, size, size))

    def __call__(self, x):
        blocks = x.reshape(len(self.couplings), -1) * 1.0
        return np.einsum("bi,bij,bj", blocks, self.couplings, blocks)

    def move(self, share):
        self.couplings += share * self.rng.normal(size=self.couplings.shape)

    @property
    def optimum(self):
        size = self.couplings.shape[1]
        patterns = (np.arange(1 << size)[:, None] >> np.arange(size) & 1) * 1.0
        return ((patterns @ self.couplings) * patterns).sum(axis=2).max(axis=1).sum()


def tracker(bits, **options):
    return ecga.Optimizer(bits, direction="maximize", **{"rng": 0} | options)


def cost(optimizer, objective, target, budget, **options):
    """The evaluations that it takes to reach the target; infinite if the budget does not suffice."""
    before = optimizer.result().nfev
    result = optimizer.run(objective, target=target - 1e-9, max_evals=budget, **options)
    return result.nfev - before if result.fun >= target - 1e-9 else np.inf
