"""All that a study's workers run. It stands apart from `ecga.studies` so that they need not import pandas."""

import pickle
import signal
from typing import Any

from ecga._optimizer.processes import end_when_orphaned
from ecga.model import set_threads
from ecga.problems import DynamicProblem, Problem
from ecga.simulation import simulate
from ecga.trace import Trace


def run(pickled_problem: bytes, pickled_algorithm: bytes, seed: int, options: dict[str, Any], attempt: str) -> Trace:
    """One run, on its own copies, so that no state can pass between runs.

    `attempt` only makes the call unique: Dask answers one that it has seen before with the same result, or error.
    """
    source, algorithm = pickle.loads(pickled_problem), pickle.loads(pickled_algorithm)
    problem = source if isinstance(source, Problem | DynamicProblem) else source(seed)
    return simulate(problem, algorithm, rng=seed, **options)


def prepare(threads: int, parent: int) -> None:
    """Keeps a local worker to its share of the cores, and ends it if the study is killed."""
    set_threads(threads)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the study answers Ctrl-C, by ending its workers
    end_when_orphaned(parent)
