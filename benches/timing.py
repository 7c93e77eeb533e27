"""The clock of the benchmarks."""

import time
import timeit
from collections.abc import Callable


def fastest(work: Callable[[], object], repeats: int = 5) -> float:
    """The least wall time of several calls, in seconds."""
    return min(timeit.repeat(work, "gc.enable()", repeat=repeats, number=1))


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time of a call, in the fastest of three rounds that are each long enough to measure."""
    timer = timeit.Timer(work, timer=time.process_time)
    calls = max(1, int(0.03 / max(timer.timeit(1), 1e-5)))
    return min(timer.repeat(3, calls)) / calls
