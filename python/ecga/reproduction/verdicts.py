"""Claims, the checks that they rest on, and the rules that turn runs into a verdict."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

import numpy as np

from ecga.problems.arrays import Floats
from ecga.studies.intervals import mean_interval, written

FEWEST_RUNS = 6
"""Fewer decide nothing: even if they all agree, a sign test does not reach the 5% level."""


class Answer(IntEnum):
    """Whether something holds. The least of several is their conjunction, and the greatest their disjunction."""

    NO = -1
    OPEN = 0
    YES = 1

    @property
    def opposite(self) -> "Answer":
        """Its negation."""
        return Answer(-self)

    @property
    def mark(self) -> str:
        """Its sign in the report."""
        return "✗?✓"[self + 1]


class Check(NamedTuple):
    """What was measured in one case, and whether it agrees with a claim."""

    case: str
    evidence: str
    answer: Answer

    def __str__(self) -> str:
        return f"{self.answer.mark} {self.case}: {self.evidence}"

    def negated(self) -> "Check":
        """The same evidence, for the opposite claim."""
        return self._replace(answer=self.answer.opposite)


@dataclass(frozen=True)
class Claim:
    """A statement, how it is tested, and the outcome in each case. `readings` are ours, of a vague statement."""

    statement: str
    test: str
    checks: Sequence[Check]
    readings: Sequence["Claim"] = ()

    @property
    def tally(self) -> str:
        """How many cases have each answer."""
        counts = Counter(check.answer for check in self.checks)
        return ", ".join(f"{counts[answer]} {answer.mark}" for answer in sorted(counts, reverse=True)) or "none"

    @property
    def examples(self) -> list[Check]:
        """The last case with each answer; cases run from small to large."""
        last = {check.answer: check for check in self.checks}
        return [last[answer] for answer in sorted(last, reverse=True)]

    @property
    def verdict(self) -> Literal["reproduced", "partly", "not reproduced", "inconclusive"]:
        """Inconclusive as long as an open case could change it."""
        answers = {check.answer for check in self.checks}
        if answers >= {Answer.YES, Answer.NO}:
            return "partly"
        if answers == {Answer.YES}:
            return "reproduced"
        return "not reproduced" if answers == {Answer.NO} else "inconclusive"


def positive(values: Floats, chosen_from: int = 1) -> Answer:
    """Whether a mean over runs is above zero, by its 95% interval.

    If the data chose this comparison from several, the interval is widened by Bonferroni's correction.
    """
    if len(values) < FEWEST_RUNS:
        return Answer.OPEN
    interval = mean_interval(values, 1 - 0.05 / chosen_from)
    return Answer.YES if interval.low > 0 else Answer.NO if interval.high <= 0 else Answer.OPEN


def at_most(values: Floats, bound: Floats | float) -> Answer:
    """Whether a mean over runs does not exceed a bound, which may differ from run to run."""
    return positive(values - bound).opposite


def lower(case: str, samples: Mapping[str, Floats]) -> Check:
    """Whether each sample is lower than the next, seed by seed."""
    return Check(case, means(samples), min(map(positive, np.diff(list(samples.values()), axis=0))))


def means(samples: Mapping[str, Floats]) -> str:
    """Each sample's name, mean and margin."""
    return "; ".join(f"{name} {written(mean_interval(values))}" for name, values in samples.items())
