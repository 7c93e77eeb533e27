"""`ecga tune`."""

from __future__ import annotations

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import ecga
from ecga.cli.options import Algorithm, Target, count

if TYPE_CHECKING:
    from ecga._checks import Direction

_DEFAULT_EVALS = 100
# A timeout also has the command run under a worker, which ends it if this process is killed.
_NO_TIMEOUT = 1e9

_warn = partial(typer.echo, err=True)


def tune(
    space: Annotated[Path, typer.Argument(help="A TOML file of variables.")],
    command: Annotated[list[str], typer.Argument(help="After --, the program and its arguments.")],
    minimize: Annotated[bool, typer.Option("--minimize", help="Lower values are better.")] = False,
    maximize: Annotated[bool, typer.Option("--maximize", help="Higher values are better.")] = False,
    timed: Annotated[bool, typer.Option("--time", help="The value is the running time; implies --minimize.")] = False,
    max_evals: Annotated[
        int | None,
        typer.Option(parser=count, metavar="<count>", help="Runs in all: 100, unless there is --max-time or --watch."),
    ] = None,
    max_time: Annotated[float | None, typer.Option(help="Begin no run after this many seconds.")] = None,
    target: Target = None,
    workers: Annotated[int, typer.Option(help="Runs at once; -1 is one for each core.")] = 1,
    timeout: Annotated[float | None, typer.Option(help="Seconds after which a run is ended, and has failed.")] = None,
    checkpoint: Annotated[Path | None, typer.Option(help="Save here after each run, and go on from here.")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Never stop, and print each new recommendation.")] = False,
    margin: Annotated[float, typer.Option(help="Keep a recommendation until another is better by this much.")] = 0.0,
    report: Annotated[Path | None, typer.Option(help="Write one HTML file about the search.")] = None,
    algorithm: Algorithm = "tracker",
    seed: Annotated[int | None, typer.Option(min=0, help="The same seed and values give the same search.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each result as a JSON object on one line.")] = False,
) -> None:
    """Tune the arguments of any program.

    {name} in an argument is replaced by that variable's value, with no shell. The value of a run is the last number
    that it prints; a non-zero exit status is a failure. The file has a line for each variable:

    \b
    threads = {type = "integer", low = 1, high = 64}
    codec = {type = "categorical", choices = ["lz4", "zstd"]}

    \b
    ecga tune space.toml --minimize -- ./bench -t {threads} --codec {codec}
    """
    from ecga._tuning.command import CommandError
    from ecga._tuning.job import Job, command_for
    from ecga._tuning.space_file import read_space
    from ecga._tuning.summary import Summary
    from ecga.result import Goal

    variables = read_space(space)
    direction = _direction(minimize, maximize, timed)
    _check_outputs(space, checkpoint, report)
    settings: dict[str, Any] = {"algorithm": algorithm, "noisy": timed or None, "margin": margin, "rng": seed}
    optimizer = ecga.Optimizer(variables, direction=direction, **settings)
    job = Job(optimizer, command_for(command, variables, timed, _warn), checkpoint, report)
    job.resume(_warn)
    if max_evals is None and max_time is None and not watch:
        max_evals = _DEFAULT_EVALS
    left = None if max_evals is None else max_evals - job.spent()
    shown = None

    def follow(result: ecga.Result) -> None:
        nonlocal shown
        job.keep_up(result)
        if watch and result.success and (summary := Summary.of(result, direction, job.command)).x != shown:
            shown = summary.x
            typer.echo(summary.json() if as_json else summary.line())

    keywords: dict[str, Any] = {
        "max_evals": left,
        "max_time": max_time,
        "target": target,
        "batch_size": 1 if workers == 1 else None,  # so that each run is saved
        "workers": workers,
        "callback": follow,
        "progress": not watch and os.isatty(2),
        "catch": CommandError,
        "timeout": _NO_TIMEOUT if timeout is None else timeout,
    }
    status = 0
    try:
        with _failures_shown(), _termination_as_interrupt():
            if left is not None and left <= 0:
                goal = None if target is None else Goal(target, direction == "maximize", exact=False)
                result = job.optimizer._result("Spent max_evals.", goal)
            elif watch:
                result = next(job.optimizer.track(job.command, every=2**62, **keywords))
            else:
                result = job.optimizer.run(job.command, **keywords)
    except KeyboardInterrupt as interrupt:
        result, status = job.optimizer._result("Interrupted."), 128 + (interrupt.args or [signal.SIGINT])[0]
    finally:
        job.save()
    summary = Summary.of(result, direction, job.command)
    if as_json or result.x is not None:
        typer.echo(summary.json() if as_json else summary.text())
    job.write_report(result)
    if result.x is None and not status:
        raise ValueError(f"none of the {result.nfev:,} runs gave a value. {result.message}")
    raise typer.Exit(status)


def _direction(minimize: bool, maximize: bool, timed: bool) -> Direction:
    if minimize and maximize:
        raise ValueError("--minimize and --maximize exclude each other")
    if not (minimize or maximize or timed):
        raise ValueError("say which way is better, with --minimize or --maximize; or use --time")
    return "maximize" if maximize else "minimize"


def _check_outputs(space: Path, checkpoint: Path | None, report: Path | None) -> None:
    """Before the first run, and not after the last."""
    taken = {space.resolve(): "the space"}
    for option, path in (("--checkpoint", checkpoint), ("--report", report)):
        if path is None:
            continue
        if (other := taken.setdefault(path.resolve(), option)) != option:
            raise ValueError(f"{option} would overwrite the file of {other}, {path}")
        if path.is_dir():
            raise ValueError(f"{option} must be a file, but {path} is a folder")
        if path.exists() and not path.is_file():
            raise ValueError(f"{option} must be an ordinary file, unlike {path}")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise ValueError(f"{option} cannot be written in {path.parent}")


@contextmanager
def _failures_shown() -> Iterator[None]:
    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            _warn(record.getMessage().replace("CommandError: ", "", 1))

    logger, handler = logging.getLogger("ecga"), Handler()
    logger.setLevel(logging.INFO)
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    def interrupt(number: int, _: object) -> None:
        raise KeyboardInterrupt(number)

    previous = signal.signal(signal.SIGTERM, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)
