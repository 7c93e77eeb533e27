"""The executor behind `workers`. Pools of processes are kept between runs, since they are slow to start."""

import numbers
import os
import signal
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from typing import Any

import loky

from ecga import _checks

MAX_WORKERS = 1024
IDLE_SECONDS = 60

# Pools that no run is using, by the process that started them and their size.
_idle: dict[tuple[int, int], Any] = {}


def checked(workers: Any) -> int | Executor | None:
    """One worker is this process; -1 is one for each core."""
    if isinstance(workers, Executor):
        return workers
    if isinstance(workers, bool) or not isinstance(workers, numbers.Integral):
        raise TypeError(f"workers must be a count or a concurrent.futures.Executor, not {workers!r:.80}")
    count = loky.cpu_count() if workers == -1 else _checks.integer("workers", workers, 1, MAX_WORKERS)
    return count if count > 1 else None


@contextmanager
def borrowed(workers: int | Executor) -> Iterator[tuple[Executor, int]]:
    """An executor and its number of workers. An exception ends our own pool, with whatever it is still running."""
    if isinstance(workers, Executor):
        yield workers, _size(workers)
        return
    key = os.getpid(), workers
    # Ctrl-C reaches the whole process group, and is this process's to answer.
    pool = _idle.pop(key, None) or loky.ProcessPoolExecutor(
        workers, timeout=IDLE_SECONDS, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
    )
    kept = False
    try:
        yield pool, workers
        kept = _idle.setdefault(key, pool) is pool
    finally:
        if not kept:
            pool.shutdown(wait=False, kill_workers=True)


def _size(executor: Any) -> int:
    """`Executor` has no public word for it. Dask's has a client; the others keep `_max_workers`."""
    if hasattr(executor, "_client"):
        return sum(executor._client.nthreads().values()) or 1
    return int(getattr(executor, "_max_workers", None) or loky.cpu_count())
