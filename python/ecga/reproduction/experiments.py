"""Every study of the reproduction."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ecga import problems, schedules
from ecga.algorithms import ECGA, Settings, with_population
from ecga.problems import Clock, DynamicProblem
from ecga.studies import Study

CYCLES = (5, 10)
BLOCKS = (5, 10, 15, 20)
TRAPS = ("trap-3", "trap-4", "trap-5")
MODIFIED, SWITCHING, PARABOLA = "modified trap", "switching trap", "moving parabola"

SIZES_2004 = dict.fromkeys([*TRAPS, MODIFIED], BLOCKS) | {SWITCHING: tuple(range(12, 85, 12)), PARABOLA: (10,)}
SIZES_2008 = dict.fromkeys([*TRAPS[1:], MODIFIED], BLOCKS) | {SWITCHING: (24, 48, 72, 96)}

DCGA = ("dcga1", "dcga2")
OF_2004 = (*DCGA, "uga")
RTR = ("ecga-rtr", "ecga-srtr")
BLIND = ("ecga-rtr-blind", "ecga-srtr-blind")
RESTART, INFORMATIVE = "ecga-restart", "dcga1-informative"
RIVALS = (*OF_2004, "ecga-niching", *RTR)

ENVIRONMENTS = (2, 4, 8, 16, 32)
RECURRING_CYCLE = 5
TRACKED_EPOCHS = 6


@dataclass(frozen=True)
class Scale:
    """The size of the experiments. The defaults are those of the publications."""

    population: int = 5000
    generations: int = 100

    @property
    def ladder(self) -> list[int]:
        """The populations tried on recurring environments."""
        return [self.population // 20 * 2**step for step in range(6)]

    @property
    def period(self) -> int:
        """The evaluations in ten generations of a restarting algorithm."""
        return 10 * self.population


class Cell(NamedTuple):
    """One problem of the publications."""

    family: str
    size: int
    cycle: int

    @property
    def extent(self) -> str:
        """The size, with its unit."""
        return f"{self.size} { {SWITCHING: 'bits', PARABOLA: 'variables'}.get(self.family, 'blocks') }"

    def __str__(self) -> str:
        return f"{self.family}, {self.extent}, cycle {self.cycle}"

    def problem(self) -> DynamicProblem:
        """Builds it."""
        if self.family in TRAPS:
            return problems.dynamic_trap(3 + TRAPS.index(self.family), self.size, self.cycle)
        if self.family == PARABOLA:
            return problems.moving_parabola(self.cycle, variables=self.size)
        return (problems.modified_trap if self.family == MODIFIED else problems.switching_trap)(self.size, self.cycle)


def cells(
    *families: str, cycles: Iterable[int] = CYCLES, sizes: Mapping[str, tuple[int, ...]] = SIZES_2004
) -> list[Cell]:
    """The problems of some families, the largest last."""
    return [Cell(family, size, cycle) for family in families for cycle in cycles for size in sizes[family]]


def of_2008(family: str) -> tuple[str, ...]:
    """The algorithms that the slides run on a family of problems."""
    return (RESTART, *RTR, *(() if family in TRAPS else BLIND))


def recurring(environments: int) -> str:
    """The name of the problem with so many recurring environments."""
    return f"{environments} environments"


def sized(algorithm: str, population: int) -> str:
    """The name of an algorithm on a rung of the ladder."""
    return f"{algorithm}, population {population}"


def tracked(scale: Scale) -> dict[str, Any]:
    """The problems on which the tracker meets the published algorithms, timed in evaluations."""
    clock = Clock(scale.period, "evaluations")
    largest = (cells(family)[-1] for family in (TRAPS[-1], MODIFIED, SWITCHING, PARABOLA))
    return {cell.family: cell.problem().timed(clock) for cell in largest} | {"trap-5 under XOR": partial(_xor, clock)}


def studies(runs: int, scale: Scale) -> dict[str, Study]:
    """The studies by the names of their folders."""

    def study(chosen: list[Cell], algorithms: Iterable[str], **options: Any) -> Study:
        settings = {name: _settings(name, scale.population) for name in algorithms}
        return Study({str(c): c.problem() for c in chosen}, settings, runs, generations=scale.generations, **options)

    def ladder(environments: int, algorithms: Iterable[str]) -> Study:
        settings = {sized(name, size): _settings(name, size) for name in algorithms for size in scale.ladder}
        generations = max(scale.generations, 2 * environments * RECURRING_CYCLE)
        return Study(
            {recurring(environments): partial(_recurring, environments)}, settings, runs, generations=generations
        )

    def at_equal_evaluations(algorithms: Iterable[str]) -> Study:
        settings = {name: _settings(name, scale.population) for name in algorithms}
        budget = TRACKED_EPOCHS * scale.period
        return Study(tracked(scale), settings, runs, max_evals=budget, generation_size=scale.population)

    return {
        "2004-dynamic-traps": study(cells(*TRAPS), OF_2004),
        "2004-modified-trap": study(cells(MODIFIED), OF_2004),
        "2004-switching-trap": study(cells(SWITCHING), OF_2004),
        "2004-moving-parabola": study(cells(PARABOLA), OF_2004, record=["diversity"]),
        "2008-function-1": study(cells(*TRAPS[1:]), of_2008(TRAPS[-1])),
        "2008-functions-2-and-3": study(cells(MODIFIED, SWITCHING, sizes=SIZES_2008), of_2008(MODIFIED)),
        "last-model": study([Cell(TRAPS[-1], BLOCKS[-1], cycle) for cycle in CYCLES], ["dcga1"], record=["linkage"]),
        "informative-model": study(cells(TRAPS[-1]), [INFORMATIVE]),
        **{f"recurring-{count}": ladder(count, RTR) for count in ENVIRONMENTS},
        "recurring-restart": ladder(ENVIRONMENTS[0], [RESTART]),  # it forgets, so their number is nothing to it
        "equal-evaluations-published": at_equal_evaluations(RIVALS),
        "equal-evaluations-tracker": at_equal_evaluations(["tracker"]),
    }


def _settings(name: str, population: int) -> Settings:
    return with_population(ECGA(on_change="last-informative-model") if name == INFORMATIVE else name, population)


def _recurring(environments: int, seed: int) -> DynamicProblem:
    trap = problems.trap(4, 10)
    masks = np.random.default_rng([seed, environments]).random((environments, trap.n_bits)) < 0.5
    return schedules.cyclic(map(trap.flipped, masks), RECURRING_CYCLE, name=recurring(environments))


def _xor(clock: Clock, seed: int) -> DynamicProblem:
    generator = np.random.default_rng([seed, 1])
    return schedules.xor(problems.trap(5, 20).shuffled(generator, flip=True), 0.3, clock, rng=generator)
