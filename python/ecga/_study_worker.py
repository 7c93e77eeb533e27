"""All that a study's workers run. It stands apart from `ecga.studies` so that they need not import pandas."""

import pickle
import signal
from collections.abc import Mapping
from typing import Any

from ecga._optimizer import generators
from ecga._optimizer.processes import end_when_orphaned
from ecga._optimizer.snapshot import restore
from ecga.model import set_threads
from ecga.problems import DynamicProblem, Problem
from ecga.simulation import simulate
from ecga.trace import Trace

# In a local worker: by the pickle of a problem or an algorithm, a snapshot that has yet to be restored; and the random
# generators of those that have been, each with the state that it came in.
_snapshots: dict[bytes, bytes] = {}
_generators: list[tuple[generators.Source, bytes]] = []


def run(pickled_problem: bytes, pickled_algorithm: bytes, seed: int, options: dict[str, Any], attempt: str) -> Trace:
    """One run, on its own copies, so that no state can pass between runs.

    `attempt` only makes the call unique: Dask answers one that it has seen before with the same result, or error.
    """
    for pickled in _snapshots.keys() & {pickled_problem, pickled_algorithm}:
        _generators.extend((each, generators.state(each)) for each in restore(_snapshots[pickled], at_home=False)[1])
        del _snapshots[pickled]
    for generator, state in _generators:  # or every worker would draw the same numbers from a module's generator
        generators.reseed(generator, generators.seed(state, seed))
    source, algorithm = pickle.loads(pickled_problem), pickle.loads(pickled_algorithm)
    problem = source if isinstance(source, Problem | DynamicProblem) else source(seed)
    return simulate(problem, algorithm, rng=seed, **options)


def prepare(threads: int, parent: int, snapshots: Mapping[bytes, bytes]) -> None:
    """Gives a local worker its share of the cores and the user's modules, and ends it if the study is killed."""
    _snapshots.update(snapshots)
    set_threads(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the study answers Ctrl-C, by ending its workers
    end_when_orphaned(parent)
