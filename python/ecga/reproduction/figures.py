"""The figures of the report."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from ecga.plots import best_over_time, error_over_time, linkage_over_time
from ecga.plots.style import open_frame
from ecga.reproduction import experiments
from ecga.reproduction.evidence import Data
from ecga.reproduction.experiments import (
    CYCLES,
    DCGA,
    ENVIRONMENTS,
    INFORMATIVE,
    OF_2004,
    PARABOLA,
    RESTART,
    RIVALS,
    RTR,
    SIZES_2004,
    SIZES_2008,
    Cell,
)
from ecga.reproduction.questions import after_first_round
from ecga.studies.intervals import mean_interval

_WIDTH = 10.0


def file_name(name: str) -> str:
    """The file of a figure, in `figures/`."""
    return f"{name.replace(' ', '-')}.png"


def save_all(data: Data, folder: Path) -> None:
    """Draws every figure into a folder."""
    folder.mkdir(exist_ok=True)
    for name, figure in _figures(data):
        figure.savefig(folder / file_name(name), dpi=130)


def _figures(data: Data) -> Iterator[tuple[str, Figure]]:
    for family, sizes in SIZES_2004.items():
        yield f"2004 {family}", _parabola(data) if family == PARABOLA else _by_size(data, family, sizes, OF_2004)
    for family, sizes in SIZES_2008.items():
        yield f"2008 {family}", _by_size(data, family, sizes, experiments.of_2008(family))
    yield "informative model", _informative_model(data)
    yield "recurring environments", _recurring_environments(data)
    yield "tracker", _tracker(data, ["trap-5", "trap-5 under XOR"])
    yield "tracker on other problems", _tracker(data, [experiments.MODIFIED, experiments.SWITCHING, PARABOLA])


def _grid(title: str, rows: int, columns: int, height: float, **sharing: Any) -> tuple[Figure, Any]:
    figure = Figure(figsize=(_WIDTH, 0.5 + rows * height), layout="constrained")
    figure.suptitle(title[0].upper() + title[1:], fontweight="bold")
    return figure, figure.subplots(rows, columns, squeeze=False, **sharing)


def _with_legend(figure: Figure, ax: Axes) -> Figure:
    handles, labels = ax.get_legend_handles_labels()
    entries = dict(zip(labels, handles, strict=True))
    ordered = sorted(entries, key=lambda label: label in ("optimum", "change"))
    figure.legend([entries[label] for label in ordered], ordered, loc="outside right center", frameon=False)
    return figure


def _by_size(data: Data, family: str, sizes: Sequence[int], algorithms: Sequence[str]) -> Figure:
    figure, axes = _grid(family, len(algorithms), len(CYCLES), 2.1, sharex=True, sharey=True)
    for row, algorithm in zip(axes, algorithms, strict=True):
        for ax, cycle in zip(row, CYCLES, strict=True):
            curves = {c.extent: data.traces(c, algorithm) for c in (Cell(family, size, cycle) for size in sizes[::-1])}
            best_over_time(curves, legend=False, ax=ax).set_title(f"{algorithm}, cycle {cycle}", fontsize=10)
            ax.label_outer()
    return _with_legend(figure, axes[0, 0])


def _parabola(data: Data) -> Figure:
    figure, axes = _grid(PARABOLA, 1, len(CYCLES), 3.2, sharey=True)
    for ax, cell in zip(axes[0], experiments.cells(PARABOLA), strict=True):
        error_over_time({name: data.traces(cell, name) for name in OF_2004}, legend=False, ax=ax)
        ax.set_title(f"cycle {cell.cycle}", fontsize=10)
        ax.set_yscale("symlog")
        ax.label_outer()
    axes[0, 0].set_ylim(bottom=0)
    return _with_legend(figure, axes[0, 0])


def _informative_model(data: Data) -> Figure:
    figure, axes = _grid("trap-5 with 20 blocks", 2, len(CYCLES), 2.8, sharex=True, sharey="row")
    for (top, bottom), cycle in zip(axes.T, CYCLES, strict=True):
        cell = Cell("trap-5", 20, cycle)
        best_over_time({name: data.traces(cell, name) for name in (*DCGA, INFORMATIVE)}, legend=False, ax=top)
        top.set_title(f"cycle {cycle}", fontsize=10)
        linkage_over_time(data.traces(cell, "dcga1")[0], ax=bottom)
        bottom.set_title("groups in one run of dcga1; white is unlinked", fontsize=10)
    for ax in axes.flat:
        ax.label_outer()
    return _with_legend(figure, axes[0, 0])


def _recurring_environments(data: Data) -> Figure:
    figure, axes = _grid("recurring environments", 2, len(RTR), 2.8, sharex=True, sharey="row")
    ladder = data.scale.ladder
    for row, final in zip(axes, (False, True), strict=True):
        for ax, name in zip(row, RTR, strict=True):
            curves = {experiments.recurring(count): (count, name) for count in ENVIRONMENTS}
            for label, (count, algorithm) in (curves | {RESTART: (ENVIRONMENTS[0], RESTART)}).items():
                errors = [after_first_round(data, count, algorithm, size, final=final) for size in ladder]
                mean, low, high = mean_interval(list(zip(*errors, strict=True)))
                style = "k--" if algorithm == RESTART else ".-"
                ax.errorbar(ladder, mean, (mean - low, high - mean), fmt=style, label=label, linewidth=1.2)
            ax.set(xscale="log", xlabel="Population", ylabel="Error before a change" if final else "Mean error")
            ax.set_title(name, fontsize=10)
            ax.set_xticks(ladder)
            ax.minorticks_off()
            ax.xaxis.set_major_formatter(ScalarFormatter())
            open_frame(ax)
            ax.label_outer()
    return _with_legend(figure, axes[0, 0])


def _tracker(data: Data, problems: Sequence[str]) -> Figure:
    figure, axes = _grid("the tracker and the published algorithms", len(problems), 1, 2.4, sharex=True)
    for (ax,), problem in zip(axes, problems, strict=True):
        curves = {name: data.traces(problem, name) for name in ("tracker", *RIVALS)}
        error_over_time(curves, x="evaluations", legend=False, ax=ax).set_title(problem, fontsize=10)
        ax.lines[0].set(linewidth=1.8, zorder=3, clip_on=False)
        ax.set_yscale("symlog" if problem == PARABOLA else "linear")
        ax.set_ylim(bottom=0)
        ax.label_outer()
    return _with_legend(figure, axes[0, 0])
