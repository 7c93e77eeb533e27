"""Runs jobs on local processes or on the user's executor, and hands back each as it finishes."""

import multiprocessing
import os
from collections.abc import Callable, Generator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, as_completed, wait
from functools import partial
from typing import TypeAlias, TypeVar

import loky

from ecga._optimizer.snapshot import Snapshot
from ecga._study_worker import prepare

Key = TypeVar("Key")
Value = TypeVar("Value")
Finished: TypeAlias = Generator[tuple[Key, Future[Value]], None, None]

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def finishing(
    jobs: Mapping[Key, Callable[[], Value]], workers: int | Executor, entrants: Mapping[bytes, object]
) -> Finished[Key, Value]:
    """Each job's key and future, as it ends. `entrants` are the problems and algorithms, by their pickles."""
    if isinstance(workers, Executor):
        return _on_executor(jobs, workers)
    if multiprocessing.current_process().daemon:  # a worker of `multiprocessing.Pool` may start no processes
        return _in_this_process(jobs)
    return _on_processes(jobs, workers, entrants)


def _in_this_process(jobs: Mapping[Key, Callable[[], Value]]) -> Finished[Key, Value]:
    for key, job in jobs.items():
        future: Future[Value] = Future()
        try:
            future.set_result(job())
        except Exception as error:
            future.set_exception(error)
        yield key, future


def _on_executor(jobs: Mapping[Key, Callable[[], Value]], executor: Executor) -> Finished[Key, Value]:
    """Submits every job, and cancels those that are left if the caller stops early."""
    keys: dict[Future[Value], Key] = {}
    try:
        for key, job in jobs.items():
            keys[_submit(executor, job)] = key
        for future in as_completed(keys):
            yield keys.pop(future), future
    finally:
        for future in keys:
            future.cancel()


def _on_processes(
    jobs: Mapping[Key, Callable[[], Value]], count: int, entrants: Mapping[bytes, object]
) -> Finished[Key, Value]:
    """Uses up to `count` new processes, which share the cores.

    Each is a pool of its own, because a pool that loses a process fails all its jobs. None is kept for a later
    study, in which it would run the old code of a module that has since been edited.
    """
    if not jobs:
        return
    count, waiting = min(count, len(jobs)), iter(jobs.items())
    taken = ((pickled, Snapshot(each, variables=True, surroundings=False)) for pickled, each in entrants.items())
    snapshots = {pickled: snapshot.content for pickled, snapshot in taken if snapshot.reaches_modules}
    start = partial(_process, max(1, loky.cpu_count() // count), snapshots)
    pools = [start() for _ in range(count)]
    running: dict[Future[Value], tuple[Key, int]] = {}

    def feed(slot: int) -> None:
        if (entry := next(waiting, None)) is not None:
            running[_submit(pools[slot], entry[1])] = entry[0], slot

    try:
        for slot in range(count):
            feed(slot)
        while running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                key, slot = running.pop(future)
                yield key, future
                if isinstance(future.exception(), BrokenExecutor):
                    pools[slot] = start()
                feed(slot)
    finally:
        for pool in pools:
            pool.shutdown(kill_workers=bool(running))


def _submit(executor: Executor, job: Callable[[], Value]) -> Future[Value]:
    """A broken executor fails the job, and not the study, whose finished runs are still to be collected."""
    try:
        return executor.submit(job)
    except BrokenExecutor as error:
        failed: Future[Value] = Future()
        failed.set_exception(error)
        return failed


def _process(threads: int, snapshots: Mapping[bytes, bytes]) -> loky.ProcessPoolExecutor:
    limits = {name: os.environ.get(name, str(threads)) for name in _THREAD_LIMITS}
    return loky.ProcessPoolExecutor(1, initializer=prepare, initargs=(threads, os.getpid(), snapshots), env=limits)
