"""A scenario in time: it evaluates candidates, changes at irregular moments and keeps the score."""

from itertools import islice

import numpy as np
from scenarios import Scenario

EPOCHS = 10
LEAST_BUDGET = 20_000
WARM_UP = 0.2
"""The share of the budget that is not scored."""


class World:
    def __init__(self, scenario: Scenario, seed: int) -> None:
        self.bits, self.noise, self.rng = scenario.bits, scenario.noise, np.random.default_rng([seed, 1])
        epochs = max(EPOCHS, LEAST_BUDGET // scenario.period)
        self.epochs = list(islice(scenario.epochs(np.random.default_rng([seed, 2])), epochs))
        self.lengths = np.ceil(scenario.period * (0.25 + self.rng.exponential(0.75, epochs))).astype(int).tolist()
        self.epoch_at = np.repeat(np.arange(epochs), self.lengths)
        self.budget, self.spent = len(self.epoch_at), 0
        self.errors = np.empty(self.budget)
        self.recommended = np.zeros(epochs)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        epochs, values = self.epoch_at[self.spent : self.spent + len(x)], np.empty(len(x))
        for epoch in range(epochs[0], epochs[-1] + 1):
            (objective, optimum), rows = self.epochs[epoch], epochs == epoch
            values[rows] = objective(x[rows])
            self.errors[self.spent : self.spent + len(x)][rows] = optimum - values[rows]
        self.spent += len(x)
        return values + self.rng.normal(0, self.noise, len(x)) if self.noise else values

    def recommend(self, x: np.ndarray) -> None:
        """Scores a recommendation; the last of each epoch counts."""
        epoch = self.epoch_at[self.spent - 1]
        objective, optimum = self.epochs[epoch]
        self.recommended[epoch] = optimum - objective(x[None])[0]

    def error(self) -> float:
        """The offline error or, if worse, that of the recommendations."""
        assert self.spent == self.budget
        epochs = np.split(self.errors, np.cumsum(self.lengths)[:-1])
        offline, start = (
            np.concatenate([np.minimum.accumulate(errors) for errors in epochs]),
            int(WARM_UP * self.budget),
        )
        return max(offline[start:].mean(), self.recommended[self.epoch_at[start] :].mean())
