"""`ecga reproduce`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer


def reproduce(
    out: Annotated[Path, typer.Option("--out", "-o", help="The folder for the data, the figures and report.html.")],
    runs: Annotated[
        int, typer.Option(min=1, help="Runs of each algorithm on each problem; too few decide nothing.")
    ] = 30,
    workers: Annotated[int | None, typer.Option(min=1, help="Processes; by default one for each core.")] = None,
) -> None:
    """Repeat both publications' experiments, and judge each claim.

    If it is stopped, the same command goes on where it left off.
    """
    from ecga import reproduction

    verdicts = Counter(claim.verdict for claim in reproduction.reproduce(out, runs, workers=workers))
    typer.echo("Claims: " + ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    typer.echo(f"Wrote {out / 'report.html'}")
