"""`ecga solve`."""

import json
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

import typer

import ecga
from ecga.cli.options import Algorithm, Target, count

Format: TypeAlias = Literal["maxsat", "maxcut", "qubo", "knapsack"]

_FORMATS: dict[str, Format] = {
    ".cnf": "maxsat",
    ".wcnf": "maxsat",
    ".gset": "maxcut",
    ".mc": "maxcut",
    ".rudy": "maxcut",
    ".sparse": "qubo",
    ".kp": "knapsack",
}
_DEFAULT_EVALS = 1_000_000
_TEXT = """\
problem      {file} ({format}, {n_bits} bits, {direction})
value        {fun:.12g}
violation    {maxcv:.12g}
evaluations  {nfev:,}
stopped      {message}
solution     {bits}"""


def solve(
    file: Annotated[Path, typer.Argument(help="The instance; it may be compressed (.gz, .bz2, .xz).")],
    format: Annotated[
        Format | None, typer.Option("--format", "-f", help=f"Needed unless the name has one of {' '.join(_FORMATS)}.")
    ] = None,
    max_evals: Annotated[
        int | None,
        typer.Option(
            "--max-evals", "--budget", parser=count, metavar="<count>", help="A million, unless there is a --max-time."
        ),
    ] = None,
    max_time: Annotated[float | None, typer.Option(help="A limit in seconds.")] = None,
    target: Target = None,
    algorithm: Algorithm = "tracker",
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same search.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as one JSON object.")] = False,
) -> None:
    """Solve a MAX-SAT, MAX-CUT, QUBO or knapsack file.

    Ctrl-C stops the search and prints the best solution so far.
    """
    from ecga import problems

    file.stat()  # a missing file is the cause to report, whatever its name
    problems.files.refuse_archive(file)
    format = format or _format_of(file)
    problem = getattr(problems, f"read_{format}")(file)
    optimizer = ecga.Optimizer(problem.n_bits, direction=problem.direction, algorithm=algorithm, detect=False, rng=seed)
    budget = _DEFAULT_EVALS if max_evals is None and max_time is None else max_evals
    status = 0
    try:
        result = optimizer.run(problem, max_evals=budget, max_time=max_time, target=target)
    except KeyboardInterrupt:
        result, status = optimizer.result(), 130
    if not result.nfev:
        raise ValueError("the search stopped before its first evaluation")
    report = {
        "file": str(file),
        "format": format,
        "n_bits": problem.n_bits,
        "direction": problem.direction,
        "fun": result.fun,
        "success": result.success,
        "maxcv": result.maxcv,
        "nfev": result.nfev,
        "message": result.message,
        "x": [int(bit) for bit in result.x],
    }
    typer.echo(json.dumps(report) if as_json else _TEXT.format(**report, bits="".join(map(str, report["x"]))))
    raise typer.Exit(status)


def _format_of(file: Path) -> Format:
    for suffix in reversed(file.suffixes):
        if suffix.lower() in _FORMATS:
            return _FORMATS[suffix.lower()]
    raise ValueError(f"the name {file.name} does not tell its format; add --format maxsat, maxcut, qubo or knapsack")
