"""One optimiser, kept in step with one study's storage."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from optuna.distributions import BaseDistribution
from optuna.samplers import RandomSampler
from optuna.study import Study
from optuna.trial import FrozenTrial, TrialState

from ecga.optimizer import Optimizer
from ecga.optuna import ranges
from ecga.optuna.outcomes import Outcomes
from ecga.optuna.parameters import Parameters
from ecga.result import Batch

_RANDOM_TRIALS = 6  # these show most branches of an objective, each of which would later be a change of space


def draw(seed: int, study: Study, trial: FrozenTrial, name: str, distribution: BaseDistribution) -> Any:
    """A random value that depends on the trial's number, so that processes with one seed do not repeat each other."""
    (state,) = np.random.SeedSequence([seed, trial.number, zlib.crc32(name.encode())]).generate_state(1)
    return RandomSampler(int(state)).sample_independent(study, trial, name, distribution)


class Located(NamedTuple):
    trial: FrozenTrial
    point: dict[str, Any]


class Search:
    """Tells the optimiser of the trials that it asked for, and lets it observe all others."""

    def __init__(self, maximize: bool, seed: int) -> None:
        self.maximize, self.seed = maximize, seed
        self.parameters, self.outcomes = Parameters(), Outcomes(maximize)
        self.optimizer: Optimizer | None = None
        self.asked: dict[int, Batch] = {}  # by the trial's number
        self.observed: dict[bytes, FrozenTrial] = {}  # by point; each may answer one request for that point
        self.listed = 0
        self.unfinished: list[int] = []

    def update(self, study: Study, trials: list[FrozenTrial]) -> None:
        """Takes in the trials that have finished since the last call."""
        news = [trials[number] for number in [*self.unfinished, *range(self.listed, len(trials))]]
        self.listed, self.unfinished = len(trials), [each.number for each in news if not each.state.is_finished()]
        finished, before = _finished(news), (self.parameters.outline(), len(self.outcomes.constraint_names))
        for trial in finished:
            self.parameters.add(trial)
            self.outcomes.add(trial)
        if finished:
            self.parameters.infer_conditions()
        moved = self.parameters.outline() != before[0]
        # An optimiser's constraints are fixed in number, and what it learned around a point now out of range misleads.
        if len(self.outcomes.constraint_names) != before[1] or (moved and self._out_of_range()):
            self.optimizer, self.asked = None, {}
        if self.optimizer is not None:
            self._pass_on(study, self.optimizer, finished, moved)
        elif self.parameters.by_name and self.listed - len(self.unfinished) >= _RANDOM_TRIALS:
            self._start(self._located(study, _finished(trials[self.outcomes.constrained_since :])))

    def _out_of_range(self) -> bool:
        best = (self.optimizer and self.optimizer.result().x) or {}
        return not all(ranges.holds(self.parameters.by_name[name].searched, value) for name, value in best.items())

    def _start(self, located: list[Located]) -> None:
        complete = [each for each in located if each.trial.state == TrialState.COMPLETE]
        best = min(complete, key=lambda each: self.outcomes.rank(each.trial), default=None)
        self.optimizer = Optimizer(
            self.parameters.space(),
            direction="maximize" if self.maximize else "minimize",
            x0=best and best.point,  # or it would open with a random one
            rng=[self.seed, self.listed],
        )
        self.observed.clear()
        self._observe(self.optimizer, located)

    def _pass_on(self, study: Study, optimizer: Optimizer, finished: list[FrozenTrial], moved: bool) -> None:
        others = []
        for trial in finished:
            batch = self.asked.pop(trial.number, None)
            # A value that was moved into a narrower range still answers for the candidate: it would be moved again.
            if batch is None or (moved and not trial.params.keys() <= batch[0].keys()):
                others.append(trial)
            else:
                self._tell(optimizer, batch, trial)
        if moved:
            optimizer.set_space(self.parameters.space())
            self.asked.clear()  # they belong to the old space, and will be observed in the new one
            self.observed.clear()
        self._observe(optimizer, self._located(study, others))

    def _tell(self, optimizer: Optimizer, batch: Batch, trial: FrozenTrial) -> None:
        optimizer.tell(batch, [self.outcomes.value(trial)], self.outcomes.constraints([trial]))

    def _located(self, study: Study, trials: list[FrozenTrial]) -> list[Located]:
        """Those within the present ranges. What a trial never asked for had no effect on it, so any value will do."""
        searched, located = {name: each.searched for name, each in self.parameters.by_name.items()}, []
        for trial in trials:
            if trial.params and all(ranges.holds(searched[name], value) for name, value in trial.params.items()):
                unused = [name for name in searched if name not in trial.params]
                point = {name: draw(self.seed, study, trial, name, searched[name]) for name in unused}
                point |= {name: ranges.nearest(searched[name], value) for name, value in trial.params.items()}
                located.append(Located(trial, point))
        return located

    def _observe(self, optimizer: Optimizer, located: list[Located]) -> None:
        if not located:
            return
        trials, points = [each.trial for each in located], [each.point for each in located]
        optimizer.observe(points, list(map(self.outcomes.value, trials)), self.outcomes.constraints(trials))
        rows = zip(optimizer._layout.encode(points), trials, strict=True)
        self.observed |= {row.tobytes(): trial for row, trial in rows if trial.state == TrialState.COMPLETE}

    def ask(self, number: int) -> None:
        """Chooses a trial's point, if the optimiser has one to give."""
        while self.optimizer is not None and number not in self.asked and len(batch := self.optimizer.ask(1)):
            # It checks the best points that it has observed. Else every process would run each of them again.
            point = self.optimizer._layout.encode(batch[0]).tobytes()
            if (trial := self.observed.pop(point, None)) is None:
                self.asked[number] = batch
            else:
                self._tell(self.optimizer, batch, trial)

    def point(self, number: int) -> dict[str, Any]:
        return self.asked[number][0] if number in self.asked else {}


def _finished(trials: list[FrozenTrial]) -> list[FrozenTrial]:
    """In the order of their numbers, since the clocks of several machines need not agree."""
    return [each for each in trials if each.state.is_finished()]
