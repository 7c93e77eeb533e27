"""The runs of the reproduction, what is measured on them, and the parts of the report."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from ecga.problems.arrays import Floats
from ecga.reproduction.experiments import Cell, Scale
from ecga.reproduction.verdicts import Check, Claim, at_most, lower, means
from ecga.studies import Results
from ecga.studies.intervals import figure, mean_interval, written
from ecga.trace import Trace

Measure: TypeAlias = Callable[[Trace], float]

INVISIBLE = 0.01
"""The sources judge by eye from plots, in which a gap of this share of the height does not show."""

COMPETITIVE = 0.05
"""The share of the optimum by which an algorithm may trail its rival. A trap's attractor trails by 17% or more."""


class Table(NamedTuple):
    """A caption, and rows of text of which the first is the heading."""

    caption: str
    rows: Sequence[Sequence[str]]


class Section(NamedTuple):
    """A part of the report. `figures` are the names of files in `figures/`."""

    title: str
    text: str
    claims: Sequence[Claim]
    figures: Sequence[str]
    tables: Sequence[Table] = ()


def mean_error(trace: Trace) -> float:
    """Over all generations."""
    return float(trace.error.mean())


def relative_error(trace: Trace) -> float:
    """The mean error, in per cent of the optimum."""
    return 100 * mean_error(trace) / float(trace.optimum.mean())


def final_error(trace: Trace, first_epoch: int = 1) -> float:
    """The mean error just before a change, leaving out the epochs that are no response to one."""
    return float(trace.before_change[first_epoch:, 1].mean())


def first_error(trace: Trace) -> float:
    """The mean error in the first generation after a change."""
    return float(trace.error[1:][np.diff(trace.epoch) > 0].mean())


class Data:
    """The traces of all studies, and the checks that can be made on them."""

    def __init__(self, runs: int, scale: Scale) -> None:
        self.runs, self.scale = runs, scale
        self._traces: dict[str, dict[str, list[Trace]]] = {}

    def add(self, results: Results) -> None:
        """Takes in a study. A run that two studies share is the same run, recorded more fully by the later."""
        for problem in results.settings["problems"]:
            self._traces.setdefault(problem, {}).update(results.traces(problem))

    def traces(self, problem: Cell | str, algorithm: str) -> list[Trace]:
        """One for each seed."""
        return self._traces[str(problem)][algorithm]

    def values(self, problem: Cell | str, algorithm: str, measure: Measure = mean_error) -> Floats:
        """One for each seed."""
        return np.array([measure(trace) for trace in self.traces(problem, algorithm)])

    def beats(self, cell: Cell | str, winner: str, loser: str, measure: Measure = mean_error) -> Check:
        """Whether a measure is lower for one algorithm than for another."""
        return lower(str(cell), {name: self.values(cell, name, measure) for name in (winner, loser)})

    def competitive(self, cell: Cell, algorithm: str, rival: str) -> Check:
        """Whether an algorithm's mean error is not much above its rival's."""
        errors = {name: self.values(cell, name) for name in (algorithm, rival)}
        margin = COMPETITIVE * self.optimum(cell, algorithm)
        evidence = f"{means(errors)}; {figure(margin)} more is allowed"
        return Check(str(cell), evidence, at_most(errors[algorithm], errors[rival] + margin))

    def recovers(self, cell: Cell, algorithm: str, error: Measure = final_error) -> Check:
        """Whether an algorithm gets back to the optimum before the next change."""
        errors, allowed = self.values(cell, algorithm, error), INVISIBLE * self.optimum(cell, algorithm)
        evidence = f"{algorithm} ends {written(mean_interval(errors))} short; {figure(allowed)} is allowed"
        return Check(str(cell), evidence, at_most(errors, allowed))

    def optimum(self, problem: Cell | str, algorithm: str) -> float:
        """Its mean over a run."""
        return float(self.traces(problem, algorithm)[0].optimum.mean())
