"""The smallest population that reliably reaches a target."""

import math
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ecga import _checks
from ecga.algorithms import ECGA, MAX_POPULATION
from ecga.measures import Target
from ecga.simulation.custom import AnyAlgorithm, resolve
from ecga.studies.entrants import Source
from ecga.studies.study import Study
from ecga.studies.sweeps import varied


@dataclass(frozen=True, eq=False)
class Sizing:
    """What `smallest_population` found.

    Attributes:
        population_size: The smallest reliable one that was tried.
        evaluations: The mean number with which its successful runs reached the target.
        trials: A row for each size, in the order tried: `population_size`, `successes`, `evaluations` and `reliable`.
    """

    population_size: int
    evaluations: float
    trials: pd.DataFrame = field(repr=False)


def smallest_population(
    problem: Source,
    algorithm: AnyAlgorithm = "ecga",
    seeds: int | range | list[int] = 30,
    *,
    target: Target = "optimum",
    reliability: float = 1.0,
    tolerance: float = 0.1,
    limit: int = 2**17,
    workers: int | Executor | None = None,
    progress: bool = True,
    **options: Any,
) -> Sizing:
    """Doubles the population until it is reliable, and then bisects.

    Args:
        problem: A problem, or a function that makes one of a seed.
        algorithm: A published algorithm's name or settings, or a class of your own that takes `population_size=`.
        seeds: The runs at each size, as for `Study`.
        target: What a run must reach.
        reliability: The share of the runs that must.
        tolerance: Stop when an unreliable size lies within this share of the reliable one.
        limit: The largest size to try.
        workers: As for `Study.run`.
        progress: Show a progress bar for each size.
        options: The other keywords of `Study`, such as `generations`.

    Raises:
        ValueError: Even `limit` is not reliable, or a run failed.
    """
    resolved = algorithm if callable(algorithm) else resolve(algorithm)
    if not callable(resolved) and not isinstance(resolved, ECGA):
        raise ValueError("the tracker has no population size to find")
    if not 0 < _checks.number("reliability", reliability) <= 1:
        raise ValueError(f"reliability must be above 0 and at most 1, not {reliability}")
    gap = _checks.number("tolerance", tolerance, 0)
    least = max(2, resolved.tournament_size, resolved.window or 0) if isinstance(resolved, ECGA) else 2
    most = _checks.integer("limit", limit, least, MAX_POPULATION)
    trials: dict[int, dict[str, Any]] = {}

    def reliable(size: int) -> bool:
        study = Study(
            {"problem": problem}, {"algorithm": varied(resolved, population_size=size)}, seeds, target=target, **options
        )
        results = study.run(workers=workers, progress=progress and f"Population {size:,}")
        if len(results.failures):
            raise ValueError(f"a run with a population of {size} failed: {results.failures['error'][0]}")
        spent = results.table["evaluations_to_target"]
        reached = spent[np.isfinite(spent)]
        enough = len(reached) >= math.ceil(round(reliability * len(spent), 9))
        trials[size] = {
            "population_size": size,
            "successes": len(reached),
            "evaluations": reached.mean(),
            "reliable": enough,
        }
        return enough

    low, high = least - 1, least
    while not reliable(high):
        if high == most:
            raise ValueError(
                f"no population up to {most:,} is reliable; raise limit, or give the runs more generations"
            )
        low, high = high, min(2 * high, most)
    while high - low > max(1, gap * high):
        middle = (low + high) // 2
        low, high = (low, middle) if reliable(middle) else (middle, high)
    return Sizing(high, float(trials[high]["evaluations"]), pd.DataFrame(trials.values()))
