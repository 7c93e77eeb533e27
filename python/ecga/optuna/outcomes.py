"""What a finished trial says of its point."""

import math
from collections import deque
from statistics import median

from optuna.trial import FrozenTrial, TrialState

_COMPARED = 50  # enough complete trials for a steady median, and few enough to be recent


class Outcomes:
    def __init__(self, maximize: bool) -> None:
        self.maximize = maximize
        self.complete: deque[FrozenTrial] = deque(maxlen=_COMPARED)
        self.constraint_names: list[str] = []
        self.constrained_since = 0  # the trial that first set the newest; earlier ones may have broken it

    def add(self, trial: FrozenTrial) -> None:
        if trial.state == TrialState.COMPLETE:
            self.complete.append(trial)
            if new := [name for name in trial.constraints if name not in self.constraint_names]:
                self.constraint_names, self.constrained_since = self.constraint_names + new, trial.number

    def value(self, trial: FrozenTrial) -> float:
        """A pruned trial gets its last report plus what complete ones gained from there; at best their median."""
        if trial.state == TrialState.COMPLETE:
            return float(trial.values[0])
        if trial.state != TrialState.PRUNED or (step := trial.last_step) is None:
            return math.nan
        if not trial.constraints.keys() >= set(self.constraint_names):  # it may well have broken one
            return math.nan
        gains = (each.values[0] - each.intermediate_values.get(step, math.nan) for each in self.complete)
        known, last = [gain for gain in gains if math.isfinite(gain)], trial.intermediate_values[step]
        if not known or math.isnan(last):
            return math.nan
        worse = min if self.maximize else max
        return float(worse(last + median(known), median(each.values[0] for each in self.complete)))

    def rank(self, trial: FrozenTrial) -> tuple[float, float]:
        """Lower is better."""
        violation = sum(max(each, 0) for each in trial.constraints.values())
        return violation, -self.value(trial) if self.maximize else self.value(trial)

    def constraints(self, trials: list[FrozenTrial]) -> list[list[float]] | None:
        """As in Optuna, a constraint that a trial did not set is met."""
        if not self.constraint_names:
            return None
        return [[each.get(name, 0.0) for name in self.constraint_names] for each in (t.constraints for t in trials)]
