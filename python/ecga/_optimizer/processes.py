"""Our own worker processes. Each takes one task at a time, so that one can be ended without harm to the others."""

import math
import multiprocessing.process
import os
import pickle
import signal
import sys
import threading
import time
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from multiprocessing import Pipe, util
from multiprocessing.connection import Connection
from types import ModuleType

import cloudpickle
import psutil
from loky.backend import get_context

from ecga._optimizer.tasks import Parcel, Reply, portable

IDLE_SECONDS = 60
PULSE = 0.5  # seconds between looks at whether the other process lives

_NAME = "ecga-worker"
_BEGUN = b""

# Processes that no run is using, by the process that started them.
_idle: dict[int, list["Process"]] = {}
_idle_lock = threading.Lock()


class Process:
    """A worker, which is started when it is needed and again after it has gone."""

    def __init__(self) -> None:
        self._child: _Child | None = None
        self._lock = threading.Lock()
        self._ended = self._busy = False
        self.modules: dict[str, object] = {}  # the caller's, when the process was last used

    def call(self, parcel: Parcel, timeout: float | None) -> bytes:
        """The task's pickled reply. The timeout counts from the evaluation's beginning, and not from the imports'."""
        with self._lock:
            if self._ended:
                raise BrokenProcessPool("the worker was ended")
            fresh, self._busy = self._child is None, True
            child = self._child = self._child or _Child()
        try:
            child.pipe.send_bytes(pickle.dumps(parcel.task if child.holds == parcel.task.name else parcel.whole()))
            child.holds, answer = None, child.receive(None)
        except (EOFError, OSError):
            # One that left long ago may have passed its id on to a stranger.
            error = self._lose(child, kill=child.handle.is_running())
            if fresh:
                raise error from None
            return self.call(parcel, timeout)  # it had left while idle
        if answer != _BEGUN:
            raise pickle.loads(answer)
        child.holds = parcel.task.name
        try:
            answer = child.receive(timeout)
        except TimeoutError:
            self._lose(child)
            return pickle.dumps(Reply("caught", text=f"no answer within the timeout of {timeout:g} s"))
        except (EOFError, OSError):
            return pickle.dumps(Reply("raised", error=self._lose(child)))
        self._busy = False
        return answer

    def _lose(self, child: "_Child", *, kill: bool = True) -> BrokenProcessPool:
        with self._lock:
            if kill:
                _kill(child.handle)
            self._child = None
        child.process.join()
        child.close()
        return BrokenProcessPool(f"a worker process ended unexpectedly, with exit code {child.process.exitcode}")

    def end(self) -> None:
        """Ends it for good. One that is in a task is killed, with its children. Any thread may call this."""
        with self._lock:
            self._ended = True
            if not self._busy:
                self.dismiss()
            elif self._child is not None:
                _kill(self._child.handle)

    def dismiss(self) -> None:
        """Lets an idle worker flush its files and leave."""
        if self._child is not None:
            self._child.close()
            self._child = None


class _Child:
    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        self.process = get_context("loky").Process(target=_serve, name=_NAME, args=(theirs, os.getpid()))
        with theirs:
            self.process.start()
        self.handle = psutil.Process(self.process.pid)
        self.holds: bytes | None = None  # the name of its snapshot
        # Unlike `atexit`, this also runs in a child of `multiprocessing`, before that waits for its own children.
        self.close = util.Finalize(self, _close, (self.pipe,), exitpriority=20)

    def receive(self, seconds: float | None) -> bytes:
        deadline = time.monotonic() + (math.inf if seconds is None else seconds)
        while not self.pipe.poll(max(0, min(deadline - time.monotonic(), PULSE))):
            if not self.process.is_alive() and not self.pipe.poll():  # its children may hold the pipe open
                raise EOFError
            if time.monotonic() >= deadline:
                raise TimeoutError
        return self.pipe.recv_bytes()


def _close(pipe: Connection) -> None:
    with pipe, suppress(OSError):
        pipe.send_bytes(pickle.dumps(None))


def _kill(process: psutil.Process) -> None:
    """The tree holds the descendants that have left the group, and the group those whose parents have gone."""
    descendants = []
    with suppress(psutil.Error):
        descendants = process.children(recursive=True)
        if process.pid != os.getpid():
            process.kill()  # first, or it could answer with its children's fate
    for descendant in descendants:
        with suppress(psutil.Error):
            descendant.kill()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)


def _serve(pipe: Connection, parent: int) -> None:
    # Ctrl-C is the parent's to answer.
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    else:
        os.setsid()
        os.set_inheritable(pipe.fileno(), False)
    end_when_orphaned(parent)
    with suppress(EOFError, OSError):
        while pipe.poll(IDLE_SECONDS) and (task := pickle.loads(pipe.recv_bytes())):
            try:
                answer = task(begin=lambda: pipe.send_bytes(_BEGUN))
            except Exception as error:
                error.add_note("This happened in a worker process, as it loaded the objective.")
                answer = cloudpickle.dumps(portable(error))
            print(end="", flush=True)  # what the objective printed would be lost if the process were ended
            pipe.send_bytes(answer)


def end_when_orphaned(parent: int) -> None:
    """Has this process and its children end soon after `parent` is killed."""

    def watch(first: int) -> None:
        while os.getppid() == first and psutil.pid_exists(parent):
            time.sleep(PULSE)
        _kill(psutil.Process())
        os._exit(1)

    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()


def _disown() -> None:
    """After a plain fork, `multiprocessing` would try at exit to wait for the parent's workers."""
    children = vars(multiprocessing.process)["_children"]
    children -= {child for child in children if child.name == _NAME}


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown)


def borrow(count: int) -> list[Process]:
    """Kept processes where there are some, unless a module that they may hold has been reloaded or replaced."""
    with _idle_lock:
        idle = _idle.setdefault(os.getpid(), [])
        taken, idle[:] = idle[:count], idle[count:]
    modules = _modules()
    for process in taken:
        if any(modules.get(name) is not spec for name, spec in process.modules.items()):
            process.dismiss()
    processes = taken + [Process() for _ in range(count - len(taken))]
    for process in processes:
        process.modules = modules
    return processes


def give_back(processes: list[Process]) -> None:
    modules = _modules() | processes[0].modules
    for process in processes:
        process.modules = modules
    with _idle_lock:
        _idle.setdefault(os.getpid(), [])[:0] = processes


def _modules() -> dict[str, object]:
    """Each module's spec, which a reload replaces. An ordinary look-up would load a lazy module."""
    modules = [item for item in sys.modules.copy().items() if isinstance(item[1], ModuleType)]
    return {name: object.__getattribute__(module, "__dict__").get("__spec__") for name, module in modules}
