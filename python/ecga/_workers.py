"""Evaluation on an executor. Batches are told in the order asked, so that seeded runs repeat."""

import math
import numbers
import os
import signal
from collections import deque
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from types import TracebackType
from typing import Any, Self

import loky

from ecga import _checks, _core
from ecga._objective import Function, Objective

MAX_WORKERS = 1024
IDLE_SECONDS = 60
TASKS_EACH = 2  # with one waiting, a worker need not idle while an earlier candidate is still out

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


def _capacity(executor: Any) -> int:
    """`Executor` has no public word for its size."""
    if hasattr(executor, "_client"):
        return sum(executor._client.nthreads().values()) or 1
    return int(getattr(executor, "_max_workers", None) or loky.cpu_count())


def _evaluate(fun: Function, constraints: Function | None, candidates: list[Any]) -> tuple[Any, Any]:
    return fun(candidates[0]), None if constraints is None else constraints(candidates[1])


class Pipeline:
    """Keeps workers supplied for one stretch of a run. Leaving it tells every evaluation that finished."""

    def __init__(self, run: _core.Run, objective: Objective, workers: int | Executor, batch_size: int | None) -> None:
        self.run, self.objective = run, objective
        if isinstance(workers, Executor):
            self.key, self.executor, self.size = None, workers, _capacity(workers)
        else:
            self.key, self.size = (os.getpid(), workers), workers
            # Ctrl-C reaches the whole process group, and is this process's to answer.
            self.executor = _idle.pop(self.key, None) or loky.ProcessPoolExecutor(
                workers, timeout=IDLE_SECONDS, initializer=signal.signal, initargs=(signal.SIGINT, signal.SIG_IGN)
            )
        # A given batch_size makes the same run as without workers, so one batch is out at a time.
        self.ways = 1 if batch_size else self.size
        self.depth = 1 if batch_size else self.size * (1 if objective.batch else TASKS_EACH)
        self.task = loky.wrap_non_picklable_objects(partial(_evaluate, objective.fun, objective.constraints), False)
        self.batches: deque[tuple[int, list[tuple[int, Future[Any]]]]] = deque()

    def __enter__(self) -> Self:
        self.run.supersede_all()
        return self

    def busy(self) -> bool:
        return bool(self.batches)

    def step(self) -> None:
        """Hands out what it may, then waits for the oldest batch and tells it."""
        while len(self.batches) < self.depth and self.run.stop() is None and self._submit():
            pass
        if self.run.stop() == "max_time":
            self._cancel()
        if not self.batches:
            self.run.supersede_all()
            return
        for _, future in self.batches[0][1]:
            if not future.cancelled():
                future.result()
        self._tell_oldest()

    def _submit(self) -> bool:
        asked = self.run.ask(self.ways, 1 if self.objective.constraints is None else 2)
        if asked is None:
            return False
        (number, copies), parts = asked, list[tuple[int, Future[Any]]]()
        self.batches.append((number, parts))
        count = len(copies[0])
        share = math.ceil(count * self.ways / self.size) if self.objective.batch else 1
        for first in range(0, count, share):
            rows = slice(first, first + share) if self.objective.batch else first
            parts.append((min(share, count - first), self.executor.submit(self.task, [x[rows] for x in copies])))
        return True

    def _tell_oldest(self) -> None:
        number, parts = self.batches.popleft()
        self.run.tell(number, [(count, future.result() if _succeeded(future) else None) for count, future in parts])

    def _futures(self) -> list[Future[Any]]:
        return [future for _, parts in self.batches for _, future in parts]

    def _cancel(self) -> None:
        for future in reversed(self._futures()):
            future.cancel()

    def __exit__(self, kind: type | None, error: BaseException | None, traceback: TracebackType | None) -> None:
        try:
            if error is not None:
                self._cancel()
            # Only Ctrl-C and the like do not wait for evaluations under way.
            if error is None or isinstance(error, Exception):
                for future in self._futures():
                    with suppress(Exception):
                        future.exception()
            while error is None and self.batches:
                for _, future in self.batches[0][1]:
                    if not future.cancelled():
                        future.result()
                self._tell_oldest()
        except BaseException as later:
            error = later
            raise
        finally:
            while self.batches:
                with suppress(TypeError, ValueError):  # the first error is the one to report
                    self._tell_oldest()
            if self.key is not None and (
                error is not None or _idle.setdefault(self.key, self.executor) is not self.executor
            ):
                self.executor.shutdown(wait=False, kill_workers=True)


def _succeeded(future: Future[Any]) -> bool:
    return future.done() and not future.cancelled() and future.exception() is None
