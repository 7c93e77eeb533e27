"""One call of `run` or `track`: its limits, its callback and its progress bar."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from ecga import _checks, _core
from ecga._optimizer.objective import Objective
from ecga.algorithms import Tracker
from ecga.result import Result

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from ecga.optimizer import Optimizer

SLICE = 0.02  # seconds of native work between looks at signals and at other threads

MESSAGES = {
    None: "Running.",
    "target": "Reached the target.",
    "exhausted": "Evaluated every point of the space.",
    "max_evals": "Spent max_evals.",
    "max_time": "Spent max_time.",
    "callback": "Stopped by the callback.",
}


@dataclass
class Options:
    """The keywords of `Optimizer.run`, checked."""

    max_evals: int | None
    max_time: float | None
    target: float | None
    batch_size: int | None
    workers: "int | Executor | None"
    callback: Callable[[Result], Any] | None
    progress: bool

    def __post_init__(self) -> None:
        if self.max_evals is not None:
            self.max_evals = _checks.integer("max_evals", self.max_evals)
        if self.max_time is not None:
            self.max_time = _checks.number("max_time", self.max_time, 0)
        if self.target is not None:
            self.target = _checks.number("target", self.target)
        if self.batch_size is not None:
            self.batch_size = _checks.integer("batch_size", self.batch_size)
        if self.callback is not None:
            _checks.function("callback", self.callback)
        if self.workers is not None:
            from ecga._optimizer.pools import checked

            self.workers = checked(self.workers)
        _checks.flag("progress", self.progress)


class Run:
    """Advances an optimiser by stretches. Between two of them, no evaluation is under way."""

    def __init__(self, optimizer: "Optimizer", objective: Objective, options: Options, *, finite: bool) -> None:
        if options.workers is not None and objective.local:
            raise ValueError("workers must be None for an ioh problem, whose state and logger live in this process")
        self.optimizer, self.objective, self.options = optimizer, objective, options
        self.workers = None if objective.native else options.workers
        one_by_one = self.workers is not None and not objective.batch and options.batch_size is None
        size = 1 if one_by_one else options.batch_size
        self.core = _core.Run(optimizer._core, optimizer._layout.codec, options.target, finite, size, objective.batch)
        self.left = self.total = options.max_evals or _checks.MAX_COUNT
        self.stop: str | None = None
        self.show: Callable[[int], None] | None = None

    @contextmanager
    def started(self) -> Iterator[None]:
        self.deadline = time.monotonic() + (math.inf if self.options.max_time is None else self.options.max_time)
        with ExitStack() as stack:
            if self.options.progress:
                from ecga._optimizer.progress import bar

                self.show = stack.enter_context(bar(self.optimizer, self.options.max_evals))
            yield

    def advance(self, evaluations: int) -> Result:
        """Makes `evaluations` more, or fewer at a limit, which then stands in `stop`."""
        allowed = min(evaluations, self.left)
        with self.optimizer._running:
            self.core.allow(allowed, max(0.0, self.deadline - time.monotonic()))
            if self.workers is None:
                self._loop(self._serial_step(), allowed)
            else:
                self._loop_on(self.workers, allowed)
            self.left -= allowed - self.core.budget
            stop = self.stop or self.core.stop()
            if stop == "max_evals" and self.left:
                stop = "max_time" if time.monotonic() >= self.deadline else None
            self.stop = stop
            missed = self.options.target is not None and stop not in (None, "target")
            return self.optimizer._result(MESSAGES[stop], self.options.target if missed else None)

    def stretches(self, evaluations: int) -> Iterator[Result]:
        with self.started():
            while self.stop is None:
                yield self.advance(evaluations)

    def _serial_step(self) -> Callable[[], None]:
        seconds = SLICE if self.options.callback is None else 0.0
        if self.objective.native is not None:
            return partial(self.core.solve, self.objective.native, seconds)
        return partial(self.core.call, self.objective.fun, self.objective.constraints, seconds)

    def _loop_on(self, workers: "int | Executor", allowed: int) -> None:
        from ecga._optimizer.pipeline import Pipeline
        from ecga._optimizer.pools import borrowed

        # Spare tasks keep a worker busy while an earlier one is still out. The tracker gets few, since each is
        # chosen without the answers to the others. A fixed batch size makes the same run as without workers.
        load = None if self.options.batch_size else 1.25 if isinstance(self.optimizer.algorithm, Tracker) else 2
        with borrowed(workers) as pool, Pipeline(self.core, self.objective, *pool, load, self.deadline) as pipeline:
            self._loop(pipeline.step, allowed, pipeline.busy)

    def _loop(self, step: Callable[[], None], allowed: int, busy: Callable[[], bool] = lambda: False) -> None:
        callback = self.options.callback
        while self.stop is None and (self.core.stop() is None or busy()):
            step()
            if self.show is not None:
                self.show(self.total - self.left + allowed - self.core.budget)
            if callback is not None:
                result = self.optimizer._result(MESSAGES[None])
                try:
                    callback(result)
                except StopIteration:
                    self.stop = "callback"
