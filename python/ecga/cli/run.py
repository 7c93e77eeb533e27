"""`ecga run`."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeAlias

import typer

if TYPE_CHECKING:
    from ecga.problems import DynamicProblem
    from ecga.studies import Results

ProblemName: TypeAlias = Literal["trap", "modified", "switching", "parabola"]

_ALGORITHMS = ["tracker,dcga1,dcga2,uga,ecga-rtr"]
_IMAGES = (".png", ".svg", ".pdf")


def run(
    problem: Annotated[ProblemName, typer.Option("--problem", "-p", help="One of the 2004 paper's.")] = "trap",
    size: Annotated[int, typer.Option("--size", "--bits", min=1, help="The number of bits.")] = 60,
    k: Annotated[int, typer.Option("--k", min=2, help="Bits in a block of the dynamic trap.")] = 5,
    cycle: Annotated[int, typer.Option(min=1, help="Generations between changes.")] = 10,
    algorithms: Annotated[
        list[str], typer.Option("--algorithms", "--algorithm", "-a", help="Presets, separated by commas.")
    ] = _ALGORITHMS,
    generations: Annotated[int, typer.Option(min=1, help="The length of a run.")] = 40,
    population: Annotated[int, typer.Option(min=16, help="Evaluations in a generation.")] = 5000,
    runs: Annotated[int, typer.Option(min=1, help="Runs of each algorithm.")] = 5,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the first run.")] = 0,
    out: Annotated[
        Path,
        typer.Option("--out", "--output", "-o", help="The plot (.png, .svg, .pdf), or a folder for plot and data."),
    ] = Path("ecga-run.png"),
) -> None:
    """Compare algorithms on a changing problem.

    Prints a table and writes a plot.
    """
    if out.suffix and out.suffix.lower() not in _IMAGES and not out.is_dir():
        raise ValueError(f"--out must end in {', '.join(_IMAGES)} or be a folder, not {out}")
    folder, image = (None, out) if out.suffix.lower() in _IMAGES else (out, out / "plot.png")
    dynamic = _problem(problem, size, k, cycle)
    names = [name.strip() for listed in algorithms for name in listed.split(",")]

    from ecga.algorithms import with_population

    settings = {name: with_population(name, population) for name in names}

    from ecga.studies import Study  # slow, so only once the arguments have passed

    study = Study(dynamic, settings, range(seed, seed + runs), generations=generations, generation_size=population)
    image.parent.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"\d+ runs failed")  # an error below
        results = study.run(folder, progress="Running")
    if len(results.failures):
        raise ValueError(f"{results.failures['algorithm'][0]} failed: {results.failures['error'][0]}")
    title = f"{dynamic.name}: {dynamic.n_bits} bits, changing {dynamic.clock}"
    _print_table(results, title)
    _save_plot(results, title, image)
    typer.echo(f"Wrote {image}")


def _problem(name: ProblemName, size: int, k: int, cycle: int) -> DynamicProblem:
    from ecga import problems

    unit = {"trap": k, "modified": 4, "switching": 12, "parabola": 10}[name]
    if size % unit:
        raise ValueError(f"--size must be a multiple of {unit} for the {name} problem, not {size}")
    match name:
        case "trap":
            return problems.dynamic_trap(k, size // unit, cycle)
        case "modified":
            return problems.modified_trap(size // unit, cycle)
        case "switching":
            return problems.switching_trap(size, cycle)
        case "parabola":
            return problems.moving_parabola(cycle, variables=size // unit)


def _print_table(results: Results, title: str) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    from ecga.studies.intervals import figure, mean_interval, written

    count = len(results.settings["seeds"])
    caption = f"Means of {count} runs, with 95% intervals" if count > 1 else "One run each"
    table = Table("algorithm", title=title, caption=caption, box=box.SIMPLE_HEAD)
    for heading in ("offline error", "error before change", "changes recovered", "evaluations"):
        table.add_column(heading, justify="right")
    for algorithm, runs in results.table.groupby("algorithm", sort=False):
        errors = (written(mean_interval(runs[name])) for name in ("offline_error", "error_before_change"))
        recovered = 1 - runs["never_recovered"].mean()
        table.add_row(str(algorithm), *errors, figure(100 * recovered, "%"), figure(runs["evaluations"].mean()))
    Console().print(table)


def _save_plot(results: Results, title: str, image: Path) -> None:
    from matplotlib.figure import Figure

    from ecga.plots import best_over_time

    figure = Figure(figsize=(8, 4), layout="constrained")
    best_over_time(results, ax=figure.subplots()).set_title(title)
    figure.savefig(image, dpi=150)
