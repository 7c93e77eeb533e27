"""The progress bar of a run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

INTERVAL = 0.2  # seconds between looks at the best value


@contextmanager
def bar(best: Callable[[], float], total: int | None) -> Iterator[Callable[[int], None]]:
    """Draws on standard error, and gives a function that takes the number of evaluations made."""
    columns = BarColumn(), MofNCompleteColumn(), "evaluations", TimeElapsedColumn(), "best {task.fields[best]:.6g}"
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as progress:
        task, due = progress.add_task("", total=total, best=best()), 0.0

        def show(evaluations: int) -> None:
            nonlocal due
            progress.update(task, completed=evaluations)
            if time.monotonic() >= due:
                progress.update(task, best=best())
                due = time.monotonic() + INTERVAL

        yield show
        progress.update(task, best=best())
