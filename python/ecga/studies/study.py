"""What a study is, and how it is run."""

import traceback
import warnings
from collections.abc import Callable, Collection, Iterable, Mapping
from concurrent.futures import CancelledError, Executor
from contextlib import closing, nullcontext
from dataclasses import asdict
from functools import partial
from itertools import product
from os import PathLike
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

import ecga
from ecga import _study_worker
from ecga._optimizer import pools
from ecga.algorithms import Algorithm, resolve
from ecga.simulation.options import Extra
from ecga.studies import arguments, rows, store
from ecga.studies.arguments import AnyProblem, Source
from ecga.studies.fingerprint import fingerprint
from ecga.studies.results import Results
from ecga.studies.workers import on_executor, on_processes
from ecga.trace import Trace

MAX_RUNS = 1_000_000


class Study:
    """Every algorithm on every problem with every seed.

    A run is `ecga.simulate(problem, algorithm, rng=seed, ...)` on a fresh copy of the problem. The other arguments
    are those of `ecga.simulate`.

    Args:
        problems: One, a list, or a dict by name. In a dict, a problem may be a function that makes one of a seed.
        algorithms: One, a list, or a dict by name, of presets' names or settings.
        seeds: The seeds, or how many to count from 0.

    Attributes:
        settings: All that decides the results, as plain data.
    """

    def __init__(
        self,
        problems: AnyProblem | Iterable[AnyProblem] | Mapping[str, Source],
        algorithms: Algorithm | Iterable[Algorithm] | Mapping[str, Algorithm],
        seeds: int | Iterable[int] = 30,
        *,
        generations: int | None = None,
        max_evals: int | None = None,
        generation_size: int = 5000,
        notify: bool = True,
        record: Collection[Extra] = (),
    ) -> None:
        sources = arguments.named("problems", problems, arguments.problem_name)
        self._algorithms = {
            name: resolve(a) for name, a in arguments.named("algorithms", algorithms, arguments.algorithm_name).items()
        }
        self._seeds = arguments.seeds(seeds, MAX_RUNS // (len(sources) * len(self._algorithms)))
        self._options = arguments.options(generations, max_evals, generation_size, notify, record)
        examples = {name: arguments.example(name, source, self._seeds[0]) for name, source in sources.items()}
        self._pickles = {name: arguments.pickled(name, source) for name, source in sources.items()}
        self.settings: dict[str, Any] = {
            "version": ecga.__version__,
            "problems": {
                name: {"description": repr(examples[name]), "fingerprint": fingerprint(source)}
                for name, source in sources.items()
            },
            "algorithms": {name: {"kind": type(a).__name__, **asdict(a)} for name, a in self._algorithms.items()},
            "seeds": self._seeds,
            **self._options,
        }

    def run(
        self,
        out: str | PathLike[str] | None = None,
        *,
        workers: int | Executor | None = None,
        progress: bool | str = True,
    ) -> Results:
        """Does the runs that are not yet done. One that fails is warned of, and listed in `Results.failures`.

        Args:
            out: A folder that keeps each run as it finishes. Run the study again on it to resume, and to retry
                failures. A folder that holds a different study is refused.
            workers: A number of local processes, by default one for each core, or any executor.
            progress: Show a progress bar on standard error; a string is its label.
        """
        workers = pools.checked(-1 if workers is None else workers) or 1
        with nullcontext() if out is None else store.claim(Path(out), self.settings) as folder:
            tables, failures = [folder.runs if folder else rows.NO_RUNS], []
            jobs = self._jobs(set(rows.keys(tables[0])))
            finished = on_executor(jobs, workers) if isinstance(workers, Executor) else on_processes(jobs, workers)
            with closing(finished), _bar(progress if jobs else False) as bar:
                label, done = progress if isinstance(progress, str) else "Study", len(tables[0])
                task = bar.add_task(label, total=done + len(jobs), completed=done)
                for key, future in finished:
                    if (error := CancelledError() if future.cancelled() else future.exception()) is not None:
                        failures.append(key._asdict() | _described(error))
                    else:
                        tables.append(rows.encode(key, future.result()))
                        if folder:
                            folder.add(tables[-1])
                    bar.advance(task)
            contents = _ordered(store.Contents(self.settings, store.join(tables), failures))
            if folder:
                folder.publish(contents)
        if failures:
            first = "{algorithm} on {problem}, seed {seed}: {error}".format_map(contents.failures[0])
            warnings.warn(f"{len(failures)} runs failed; see Results.failures. The first: {first}", stacklevel=2)
        return Results(contents)

    def _jobs(self, done: set[rows.Key]) -> dict[rows.Key, Callable[[], Trace]]:
        run = partial(_study_worker.run, options=self._options)
        return {
            key: partial(run, self._pickles[key.problem], self._algorithms[key.algorithm], key.seed)
            for key in _keys(self.settings)
            if key not in done
        }


def load_study(folder: str | PathLike[str]) -> Results:
    """Opens the results in a study's folder, finished or not, without its problems and without running any code."""
    return Results(_ordered(store.read(Path(folder))))


def _keys(settings: dict[str, Any]) -> Iterable[rows.Key]:
    return map(rows.Key._make, product(settings["problems"], settings["algorithms"], settings["seeds"]))


def _ordered(contents: store.Contents) -> store.Contents:
    """In the order of the study's definition, whatever the order of finishing."""
    found = {key: row for row, key in enumerate(rows.keys(contents.runs))}
    failed = {tuple(failure[name] for name in rows.Key._fields): failure for failure in contents.failures}
    keys = list(_keys(contents.settings))
    runs = contents.runs.take([found[key] for key in keys if key in found]) if found else contents.runs
    return contents._replace(runs=runs, failures=[failed[key] for key in keys if key in failed and key not in found])


def _bar(shown: bool | str) -> Progress:
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    return Progress(*columns, console=Console(stderr=True), disable=not shown, refresh_per_second=4)


def _described(error: BaseException) -> dict[str, str]:
    return {"error": f"{type(error).__name__}: {error}", "traceback": "".join(traceback.format_exception(error))}
