"""What goes to a worker, what the worker does with it, and what comes back."""

import io
import math
import os
import pickle
import platform
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import cloudpickle

from ecga._optimizer import generators
from ecga._optimizer.generators import Source
from ecga._optimizer.objective import Objective, Returned, describe
from ecga._optimizer.snapshot import Snapshot, restore

SMALL = 100_000  # bytes of a snapshot that cost about as much to make and send as the rest of a task
REUSE = 10  # a larger one serves this many times as long as it took to make, which bounds its share of the time

_loaded = threading.local()  # in a worker, the latest snapshot


class RemoteError(Exception):
    """Shows the traceback of an exception in a worker."""


@dataclass
class Reply:
    """`late` and `unknown` mean that nothing was evaluated: the run's time was up, or the snapshot was not there."""

    status: Literal["returned", "caught", "raised", "late", "unknown"]
    returned: Returned | None = None
    error: BaseException | None = None
    text: str = ""  # why it failed, or its traceback
    drawn: list[int] = field(default_factory=list)  # the generators that it used


def evaluate(objective: Objective, copies: list[Any], deadline: float) -> Reply:
    """`copies` holds the candidates once for each function. The deadline is by the wall clock."""
    if time.time() >= deadline:
        return Reply("late")
    try:
        values = objective.fun(copies[0])
        return Reply("returned", (values, None if objective.constraints is None else objective.constraints(copies[1])))
    except objective.catch as error:
        return Reply("caught", text=describe(error))
    except BaseException as error:
        return Reply("raised", error=error)


@dataclass(frozen=True, repr=False)  # Dask names a task by its repr
class Task:
    """An evaluation in another process. It is plain data, so that any executor can send it."""

    name: bytes  # of the snapshot
    content: bytes | None
    candidates: bytes
    seeds: list[int]
    deadline: float
    origin: tuple[str, int]

    def __call__(self, _: object = None, begin: Callable[[], None] = lambda: None) -> bytes:
        """Gives a pickled reply. The first argument may be made unique, or Dask could answer from its cache."""
        at_home = self.origin == _here()
        if getattr(_loaded, "name", None) != self.name:
            if self.content is None:
                return pickle.dumps(Reply("unknown"))
            _loaded.name = None
            (_loaded.objective, _loaded.choices), _loaded.sources = restore(self.content, at_home=at_home)
            _loaded.name = self.name
        copies = [_CandidateUnpickler(io.BytesIO(self.candidates)).load() for _ in range(_loaded.objective.copies)]
        everyones = generators.global_sources()
        sources = list(enumerate(everyones + _loaded.sources))
        if at_home or threading.current_thread() is not threading.main_thread():
            del sources[: len(everyones)]  # other tasks are drawing from them
        for index, source in sources:
            generators.reseed(source, self.seeds[index])
        begin()
        # Another machine's clock may be off.
        reply = evaluate(_loaded.objective, copies, self.deadline if self.origin[0] == platform.node() else math.inf)
        reply.drawn = [index for index, source in sources if generators.was_used(source, self.seeds[index])]
        if reply.error is not None:
            reply.text, reply.error = "".join(traceback.format_exception(reply.error)), portable(reply.error)
        try:
            return bytes(cloudpickle.dumps(reply))
        except Exception:
            error = TypeError(f"fun and constraints must return numbers, not {reply.returned!r:.80}")
            return pickle.dumps(Reply("raised", error=error))


def portable(error: BaseException) -> BaseException:
    """The error, or a stand-in if it would not unpickle, as when its class has arguments of its own."""
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return RuntimeError(describe(error))
    return error


def _here() -> tuple[str, int]:
    return platform.node(), os.getpid()


class _CandidatePickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Refers to the snapshot's choices, which keeps them the very objects that the objective knows."""

    positions: dict[int, int]

    def persistent_id(self, value: object) -> int | None:
        return self.positions.get(id(value))


class _CandidateUnpickler(pickle.Unpickler):
    def persistent_load(self, position: int) -> Any:
        return _loaded.choices[position]


@dataclass
class Parcel:
    """A task, with the snapshot that it may have left out."""

    task: Task
    snapshot: Snapshot

    def whole(self) -> Task:
        return replace(self.task, content=self.snapshot.content)


class Packer:
    """Makes the tasks of one run, each with the objective's latest state, and opens their replies."""

    def __init__(self, objective: Objective, *, variables: bool, surroundings: bool) -> None:
        self.objective, self.scope = objective, {"variables": variables, "surroundings": surroundings}
        self.run = os.urandom(16)  # what an objective changed in a worker must not reach a later run
        self.count = 0
        self.choices: list[Any] = []
        self.positions: dict[int, int] = {}
        self.snapshot: Snapshot | None = None
        self.expiry = 0.0
        self.states: list[bytes] = []  # of the global generators, which are slow to read
        self.drawn: dict[int, Source] = {}

    def begin(self, choices: list[Any]) -> None:
        """Starts a stretch, in which the variables have these `choices`."""
        self.choices = [choice for choice in choices if type(choice) not in (str, int, float, bool, type(None))]
        self.positions = {id(choice): position for position, choice in enumerate(self.choices)}
        self.snapshot, self.states = None, []

    def outdate(self) -> None:
        """Says that the user's code has run, and may have changed the objective."""
        self.expiry, self.states = 0.0, []

    def end(self) -> None:
        """Moves on the generators that the workers used, as a plain loop would have."""
        while self.drawn:
            generators.advance(self.drawn.popitem()[1])

    def pack(self, candidates: Any, deadline: float) -> Parcel:
        start = time.monotonic()
        if self.snapshot is None or len(self.snapshot.content) <= SMALL or start >= self.expiry:
            try:
                latest = Snapshot((self.objective, self.choices), **self.scope)
            except Exception as error:
                raise pickle.PicklingError(
                    f"workers and timeout evaluate in other processes, but the objective cannot be pickled: {error}"
                ) from error
            if self.snapshot is None or latest.content != self.snapshot.content:
                self.snapshot = latest
            self.expiry = start + REUSE * (time.monotonic() - start)
        snapshot, file = self.snapshot, io.BytesIO()
        pickler = _CandidatePickler(file)
        pickler.positions = self.positions
        pickler.dump(candidates)
        self.count += 1
        self.states = self.states or list(map(generators.state, generators.global_sources()))
        seeds = [
            generators.seed(state, self.count) for state in [*self.states, *map(generators.state, snapshot.sources)]
        ]
        content = snapshot.content if len(snapshot.content) <= SMALL else None
        return Parcel(Task(self.run + snapshot.digest, content, file.getvalue(), seeds, deadline, _here()), snapshot)

    def open(self, parcel: Parcel, answer: bytes) -> Reply:
        reply: Reply = pickle.loads(answer)
        sources = generators.global_sources() + parcel.snapshot.sources
        self.drawn |= {id(sources[index]): sources[index] for index in reply.drawn}
        if reply.error is not None and reply.text:
            reply.error.__cause__ = RemoteError(f"\n\n{reply.text}")
        return reply
