"""Claims, the checks that they rest on, and the rule that turns checks into a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from ecga.problems.arrays import Floats
from ecga.reproduction.experiments import Cell, Scale
from ecga.studies import Results
from ecga.studies.intervals import figure, mean_interval, written
from ecga.trace import Trace

Measure: TypeAlias = Callable[[Trace], float]

RECOVERED = 0.01
"""An algorithm recovers if its mean error just before a change is at most this share of the optimum."""


class Check(NamedTuple):
    """What was measured in one case, and whether it agrees with a claim."""

    case: str
    evidence: str
    holds: bool

    def __str__(self) -> str:
        return f"{'✓' if self.holds else '✗'} {self.case}: {self.evidence}"


@dataclass(frozen=True)
class Claim:
    """A statement, how it is tested, and the outcome in each case."""

    statement: str
    test: str
    checks: Sequence[Check]

    @property
    def held(self) -> int:
        """The number of cases in which it holds."""
        return sum(check.holds for check in self.checks)

    @property
    def examples(self) -> list[Check]:
        """The last case in which it holds and the last in which it fails; cases run from small to large."""
        return list({check.holds: check for check in self.checks}.values())

    @property
    def verdict(self) -> Literal["reproduced", "partly", "not reproduced", "untested"]:
        """Reproduced if it holds in every case, and not if it holds in none."""
        if not self.checks:
            return "untested"
        return "not reproduced" if not self.held else "reproduced" if self.held == len(self.checks) else "partly"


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

    def recovers(self, cell: Cell, algorithm: str) -> Check:
        """Whether an algorithm gets back to the optimum before the next change."""
        errors, allowed = self.values(cell, algorithm, final_error), self.allowed(cell, algorithm)
        evidence = f"{algorithm} ends an epoch {written(mean_interval(errors))} short; {figure(allowed)} is allowed"
        return Check(str(cell), evidence, bool(errors.mean() <= allowed))

    def allowed(self, problem: Cell | str, algorithm: str) -> float:
        """The error that counts as recovered."""
        return RECOVERED * float(self.traces(problem, algorithm)[0].optimum.mean())


def lower(case: str, samples: dict[str, Floats]) -> Check:
    """Whether each sample is lower than the next, by the 95% interval of their differences, seed by seed."""
    gaps = mean_interval(np.diff(list(samples.values()), axis=0).T)
    least = np.where(np.isnan(gaps.low), gaps.mean, gaps.low)  # a single run has no interval
    return Check(case, means(samples), bool((least > 0).all()))


def means(samples: dict[str, Floats]) -> str:
    """Each sample's name, mean and margin."""
    return "; ".join(f"{name} {written(mean_interval(values))}" for name, values in samples.items())
