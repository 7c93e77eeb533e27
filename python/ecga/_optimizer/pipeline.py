"""Evaluation on an executor. Batches are told in the order asked, so that seeded runs repeat."""

import math
import os
import threading
import time
from collections import deque
from concurrent.futures import FIRST_EXCEPTION, Executor, Future, wait
from contextlib import suppress
from functools import partial
from typing import Any, Self

import loky

from ecga import _core
from ecga._optimizer.objective import Function, Objective


def _evaluate(fun: Function, constraints: Function | None, copies: list[Any], _: bytes) -> tuple[Any, Any]:
    """The last argument is unique, or Dask would answer a repeated point from its cache."""
    return fun(copies[0]), None if constraints is None else constraints(copies[1])


class Pipeline:
    """Keeps workers supplied for one stretch of a run. Leaving it tells every evaluation that finished.

    `load` is the number of batches out for each worker. Without it, one batch at a time is spread over them all.
    """

    def __init__(
        self, run: _core.Run, objective: Objective, executor: Executor, size: int, load: float | None, deadline: float
    ) -> None:
        self.run, self.objective, self.executor, self.size, self.deadline = run, objective, executor, size, deadline
        self.ways, self.depth = (1, 1) if load is None else (size, int(size * load))
        # Each batch's id, and the number of rows in each of its tasks.
        self.batches: deque[tuple[int, dict[Future[Any], int]]] = deque()

    def __enter__(self) -> Self:
        self.run.supersede_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            while error is None and self.batches:
                self._collect()
        except BaseException as later:
            self._salvage(later)
            raise
        if error is not None:
            self._salvage(error)

    def busy(self) -> bool:
        return bool(self.batches)

    def step(self) -> None:
        """Hands out what it may, then tells the oldest batch."""
        while len(self.batches) < self.depth and self.run.stop() is None:
            if asked := self.run.ask(self.ways, 1 if self.objective.constraints is None else 2):
                self._submit(*asked)
            elif self.batches:
                break
            else:
                self.run.supersede_all()
        if self.batches:
            self._collect()

    def _submit(self, number: int, copies: list[Any]) -> None:
        count, tasks = len(copies[0]), dict[Future[Any], int]()
        self.batches.append((number, tasks))
        share = math.ceil(count * self.ways / self.size) if self.objective.batch else 1
        for first in range(0, count, share):
            rows = slice(first, first + share) if self.objective.batch else first
            # Wrapped, lambdas pass through any executor, and Dask does not take a tuple in a candidate for a task.
            task = partial(_evaluate, self.objective.fun, self.objective.constraints, [x[rows] for x in copies])
            future = self.executor.submit(loky.wrap_non_picklable_objects(task, keep_wrapper=False), os.urandom(16))
            tasks[future] = min(share, count - first)

    def _collect(self) -> None:
        tasks = self.batches[0][1]
        seconds = min(self.deadline - time.monotonic(), threading.TIMEOUT_MAX)
        done, late = wait([future for future in tasks if not future.cancelled()], seconds, FIRST_EXCEPTION)
        for future in tasks:
            if future in done:
                future.result()
        if late:
            self._cancel()
            for future in tasks:
                if not future.cancelled():
                    future.result()
        self._tell_oldest()

    def _tell_oldest(self) -> None:
        number, tasks = self.batches.popleft()
        self.run.tell(
            number, [(rows, future.result() if _succeeded(future) else None) for future, rows in tasks.items()]
        )

    def _cancel(self) -> list[Future[Any]]:
        """Withdraws the tasks that have not begun, and returns the others."""
        return [future for _, tasks in reversed(self.batches) for future in reversed(tasks) if not future.cancel()]

    def _salvage(self, error: BaseException) -> None:
        try:
            begun = self._cancel()
            if isinstance(error, Exception):  # Ctrl-C does not wait
                wait(begun)
        finally:
            while self.batches:
                with suppress(TypeError, ValueError):  # the first error is the one to report
                    self._tell_oldest()


def _succeeded(future: Future[Any]) -> bool:
    return future.done() and not future.cancelled() and future.exception() is None
