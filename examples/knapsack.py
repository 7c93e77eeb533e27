"""Keeps a knapsack well packed while its capacity changes unannounced."""

import numpy as np
from numpy.typing import NDArray

import ecga

ITEMS = 80


class Knapsack:
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.weights = self.rng.integers(10, 100, ITEMS)
        self.profits = self.weights + self.rng.integers(-9, 30, ITEMS)
        self.resize()

    def resize(self) -> None:
        self.capacity = int(self.weights.sum() * self.rng.uniform(0.2, 0.7))

    def profit(self, packed: NDArray[np.bool_]) -> float:
        return float(packed @ self.profits)

    def overweight(self, packed: NDArray[np.bool_]) -> float:
        return float(packed @ self.weights - self.capacity)


if __name__ == "__main__":
    knapsack = Knapsack(seed=0)
    optimizer = ecga.Optimizer(ITEMS, direction="maximize", rng=0)
    for result in optimizer.track(knapsack.profit, constraints=knapsack.overweight, every=2000, max_evals=12_000):
        print(f"capacity {knapsack.capacity}, weight {result.x @ knapsack.weights}, profit {result.fun:.0f}")
        knapsack.resize()  # the optimiser is not told
