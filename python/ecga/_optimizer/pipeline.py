"""Evaluation on several workers: what is handed out when, and in which order it is told."""

import math
import time
from collections import deque
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Self

from ecga import _core
from ecga._optimizer.failures import Failures
from ecga._optimizer.objective import Returned
from ecga._optimizer.pools import RECOUNT, Job, Pool


class Pipeline:
    """Keeps workers supplied for one stretch of a run. Leaving it tells every evaluation that finished.

    `load` is the number of batches out for each worker. Without it, one batch at a time is spread over them all.
    A seeded run tells its batches in the order asked, so that it repeats; any other tells them as they come.
    """

    def __init__(self, run: _core.Run, pool: Pool, failures: Failures, load: float | None, deadline: float) -> None:
        self.run, self.pool, self.failures, self.load, self.deadline = run, pool, failures, load, deadline
        self.objective, self.ordered = pool.objective, run.seeded
        self.batches: dict[int, list[Job]] = {}
        self.unanswered: dict[int, int] = {}  # the number of jobs, for each batch that has any
        self.waiting = deque[Job]()
        self.out: dict[Future[Any], Job] = {}
        self.done = SimpleQueue[Future[Any]]()
        self.unevaluated = 0  # rows that were charged to the budget in vain

    def __enter__(self) -> Self:
        self.run.supersede_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            while error is None and self.batches:
                self.step(ask=False)
        except BaseException as later:
            self._salvage(later)
            raise
        if error is not None:
            self._salvage(error)

    def busy(self) -> bool:
        return bool(self.batches)

    def step(self, *, ask: bool = True) -> None:
        """Hands out what it may, then tells one batch."""
        size = 0
        while True:
            # A question changes the optimiser, so their number must not depend on timing.
            if ask and size != (size := self.pool.size()):
                self._ask(size)
            if not self.batches:
                return None
            self._hand_out()
            for number in self.batches:
                if number not in self.unanswered:
                    return self._tell(number)
                if self.ordered:
                    break
            self._receive()

    def _ask(self, size: int) -> None:
        ways, depth = (1, 1) if self.load is None else (size, int(size * self.load))
        while len(self.batches) < depth and self.run.stop() is None:
            if asked := self.run.ask(ways, self.objective.copies):
                self._split(*asked, size / ways)
                self._hand_out()
            elif self.batches:
                break
            else:
                self.run.supersede_all()

    def _split(self, number: int, copies: list[Any], workers: float) -> None:
        count = len(copies[0])
        share = math.ceil(count / workers) if self.objective.batch else 1
        jobs = self.batches[number] = []
        for first in range(0, count, share):
            rows = slice(first, first + share) if self.objective.batch else first
            jobs.append(Job(number, range(count)[first : first + share], [x[rows] for x in copies]))
        self.unanswered[number] = len(jobs)
        self.waiting += jobs

    def _hand_out(self) -> None:
        while self.waiting and len(self.out) < self.pool.room() and (left := self.deadline - time.monotonic()) > 0:
            job = self.waiting.popleft()
            future = self.pool.submit(job, time.time() + left)
            self.out[future] = job
            future.add_done_callback(self.done.put)
        if time.monotonic() >= self.deadline:
            self._withdraw()

    def _withdraw(self) -> None:
        """Takes back the jobs that have not begun."""
        self.waiting += [self.out.pop(future) for future in list(self.out)[::-1] if self.pool.withdraw(future)]
        while self.waiting:
            self._settle(self.waiting.pop(), None)

    def _receive(self) -> None:
        """Takes one answer, if it comes soon."""
        try:
            future = self.done.get(timeout=RECOUNT)
        except Empty:
            return
        if (job := self.out.pop(future, None)) is None:
            return
        reply = self.pool.open(job, future.result())
        if reply.status == "unknown":
            self.waiting.appendleft(job)
            return
        if reply.error is not None:
            excused = isinstance(reply.error, Exception) and self.run.excuses(job.batch, job.rows.start, job.rows.stop)
            if not (excused or isinstance(reply.error, self.objective.catch)):
                raise reply.error
        if reply.status in ("caught", "raised"):
            reply.returned = self.failures.note(reply.error or reply.text, len(job.rows)), None
        self._settle(job, reply.returned)

    def _settle(self, job: Job, returned: Returned | None) -> None:
        job.returned = returned
        self.unanswered[job.batch] -= 1
        if not self.unanswered[job.batch]:
            del self.unanswered[job.batch]

    def _tell(self, number: int) -> None:
        parts = [(len(job.rows), job.returned) for job in self.batches.pop(number)]
        self.unevaluated += sum(rows for rows, returned in parts if returned is None)
        self.run.tell(number, parts)

    def _salvage(self, error: BaseException) -> None:
        """The first error is the one to report. Ctrl-C does not wait."""
        try:
            self._withdraw()
            while self.out and (isinstance(error, Exception) or not self.done.empty()):
                with suppress(Exception):
                    self._receive()
        finally:
            for future in self.out:
                future.cancel()
            for number in list(self.batches):
                with suppress(TypeError, ValueError):
                    self._tell(number)
