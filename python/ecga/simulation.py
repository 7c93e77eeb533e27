"""Runs an algorithm on a changing problem, and records how well it follows."""

import math
from collections.abc import Collection
from typing import Literal, TypeAlias, get_args

import numpy as np

from ecga import _checks, _core, algorithms
from ecga.algorithms import ECGA, Algorithm, Settings
from ecga.measures import linkage_match
from ecga.optimizer import Optimizer
from ecga.problems.arrays import Bits, Seed
from ecga.problems.dynamic import Clock, DynamicProblem, cyclic
from ecga.problems.problem import Problem
from ecga.trace import Groups, Progress, Trace, shortfall

Extra: TypeAlias = Literal["diversity", "linkage"]

_ENDLESS = _checks.MAX_COUNT


def simulate(
    problem: DynamicProblem | Problem,
    algorithm: Algorithm = "tracker",
    *,
    generations: int | None = None,
    max_evals: int | None = None,
    generation_size: int = 5000,
    notify: bool = True,
    record: Collection[Extra] = ("diversity", "linkage"),
    rng: Seed = None,
) -> Trace:
    """Runs an algorithm on a problem as it changes, and records every generation.

    Args:
        problem: From `ecga.problems` or `ecga.schedules`. A static one never changes.
        algorithm: A preset's name, or settings such as `ecga.ECGA(...)`.
        generations: How many to run; 100 if neither limit is given.
        max_evals: Stop after exactly this many evaluations. A generation that is cut short is recorded by the
            optimiser's recommendation.
        generation_size: The evaluations in a generation of the tracker. Other algorithms have their own.
        notify: Tell the algorithm of each change; otherwise it must detect them. The blind presets do neither.
        record: Which of `"diversity"` and `"linkage"` to record; long runs are lighter without.
        rng: Whatever `numpy.random.default_rng` takes.
    """
    if isinstance(problem, Problem):
        problem = cyclic([problem], Clock(()), name=problem.name)
    if not isinstance(problem, DynamicProblem):
        raise TypeError(
            f"problem must come from ecga.problems or ecga.schedules, not {problem!r}; "
            "ecga.problems.from_function makes one of a function"
        )
    if isinstance(record, str) or not set(record) <= set(get_args(Extra)):
        raise ValueError(f"record must be a collection of 'diversity' and 'linkage', not {record!r}")
    budget = _ENDLESS if max_evals is None else _checks.integer("max_evals", max_evals)
    default = 100 if max_evals is None else _ENDLESS
    count = _checks.integer("generations", default if generations is None else generations)
    size = _checks.integer("generation_size", generation_size)
    run = _Run(problem, algorithms.resolve(algorithm), _checks.flag("notify", notify), record, rng)
    while len(run.best) < count and run.spent < budget:
        run.generation(size, budget)
    return run.trace()


class _Run:
    """One optimiser, the clock that it runs under, and the record so far."""

    def __init__(self, problem: DynamicProblem, settings: Settings, notify: bool, record: Collection[Extra], rng: Seed):
        self.problem, self.clock, self.record = problem, problem.clock, record
        self.generational = isinstance(settings, ECGA)
        response = settings.on_change if isinstance(settings, ECGA) else None
        self.notify, detect = notify and response != "blind", not notify and response != "blind"
        self.restarts = response in ("restart", "last-model", "last-informative-model")
        # Whether values from before a change can outlive the generation in which it came.
        survivors = not isinstance(settings, ECGA) or settings.replacement != "all"
        self.keeps_stale = survivors and (detect or response == "ignore")
        optimizer = Optimizer(problem.n_bits, direction=problem.direction, algorithm=settings, detect=detect, rng=rng)
        self.core = _core.Simulation(optimizer._core)
        self.spent, self.completed = 0, 0
        self.last_completion = 0  # in evaluations
        self.epochs: list[tuple[int, float, float]] = []  # the first evaluation, optimum and worst value of each
        self.best: list[float] = []
        self.ends: list[tuple[int, int]] = []  # the epoch and the evaluations made, at each generation's end
        self.diversity: list[float] = []
        self.linkage: list[Groups] = []
        self.matches: list[float] = []
        self.enter(0)

    def enter(self, epoch: int) -> None:
        self.epoch, self.static = epoch, self.problem.at(epoch)
        optimum = self.static.optimum
        self.epochs.append((self.spent, math.nan if optimum is None else optimum, self.static.worst))
        self.true_linkage = self.static.linkage if "linkage" in self.record else None
        if epoch:
            self.core.change(self.notify)

    def generation(self, size: int, budget: int) -> None:
        """Runs one generation, in a slice for each epoch that it meets, and records it."""
        number, began = len(self.best), self.spent
        stop, goal = (budget, self.completed + 1) if self.generational else (min(budget, began + size), _ENDLESS)
        by_evaluations = self.clock.unit == "evaluations"
        while self.spent < stop and self.completed < goal:
            if (self.spent if by_evaluations else number) >= self.clock.end(self.epoch):
                if self.restarts and self.epochs[-1][0] >= began:
                    break  # a whole epoch was too short for this generation, which would restart for ever
                self.enter(self.epoch + 1)
            until = int(min(stop, self.clock.end(self.epoch))) if by_evaluations else stop
            self.spent, self.completed = self.core.advance(self.static._compiled, until, goal)
        stale = self.epoch > 0 and self.keeps_stale
        if self.completed < goal:
            rows, value, violation = self.core.recommendation()
            trusted = (self.notify or not self.epoch) and not stale and violation == 0
            self.best.append(value if trusted else self.remeasure(rows))
        else:
            stale |= self.epochs[-1][0] > self.last_completion
            self.best.append(self.remeasure(self.core.population()) if stale else self.core.population_best())
            self.last_completion = self.spent
        self.ends.append((self.epoch, self.spent))
        self.record_extras()

    def remeasure(self, rows: Bits) -> float:
        """The best feasible value of rows whose stored values may be stale. The algorithm is not shown it."""
        values, violations = self.static.evaluate(rows)
        best = np.fmax if self.problem.direction == "maximize" else np.fmin
        return float(best.reduce(values[violations == 0], initial=math.nan))

    def record_extras(self) -> None:
        if "diversity" in self.record:
            self.diversity.append(self.core.diversity())
        if "linkage" in self.record:
            groups = self.core.linkage()
            unchanged = bool(self.linkage) and groups == self.linkage[-1]
            self.linkage.append(self.linkage[-1] if unchanged else groups)
            if unchanged and self.ends[-2][0] == self.epoch:
                self.matches.append(self.matches[-1])
            else:
                self.matches.append(math.nan if self.true_linkage is None else linkage_match(groups, self.true_linkage))

    def trace(self) -> Trace:
        firsts, optima, worst = map(np.array, zip(*self.epochs, strict=True))
        epoch, nfev = map(np.array, zip(*self.ends, strict=True))
        best = np.where(np.isnan(self.best), worst[epoch], self.best)
        error = shortfall(best, optima[epoch], self.problem.direction)

        starts, values = self.core.improvements()
        of_step = np.searchsorted(firsts, starts, side="right") - 1
        values = np.where(np.isnan(values), worst[of_step], values)
        errors = shortfall(values, optima[of_step], self.problem.direction)
        progress = Progress(starts, np.diff(starts, append=self.spent), values, optima[of_step], errors, of_step)

        by_evaluations = self.clock.unit == "evaluations"
        whole = np.arange(self.clock.epoch(self.spent if by_evaluations else len(best)))
        *series, epochs = (values, errors, of_step) if by_evaluations else (best, error, epoch)
        return Trace(
            best=best,
            optimum=optima[epoch],
            error=error,
            epoch=epoch,
            nfev=nfev,
            diversity=np.array(self.diversity) if self.diversity else None,
            linkage=self.linkage or None,
            linkage_match=np.array(self.matches) if self.matches else None,
            progress=progress,
            before_change=np.column_stack(series)[np.searchsorted(epochs, whole, side="right") - 1],
        )
