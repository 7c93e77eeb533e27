"""The report of `ecga tune`, as one HTML page that needs no other file."""

import base64
import io
import math
import shlex
from collections.abc import Callable
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ecga import plots
from ecga._core import __version__
from ecga._tuning.command import Command, spelt
from ecga._tuning.summary import Summary
from ecga.optimizer import Optimizer
from ecga.result import Result

MAX_RUNS = 500  # rows of the table of runs
MAX_COLUMNS = 100  # and variables in it


def render(optimizer: Optimizer, command: Command, result: Result) -> str:
    loader = PackageLoader("ecga._tuning", ".")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    templates.filters["shell"] = shlex.join
    summary = Summary.of(result, optimizer.direction, command)
    context = {"version": __version__, "command": command, "summary": summary, "space": optimizer.space}
    labels = {"xlabel": "Run", "ylabel": "Seconds" if command.timed else "Value"}
    course = _image(lambda ax: plots.history(optimizer, ax=ax).set(**labels))
    page = templates.get_template("report.html.jinja")
    return page.render(context | _explained(optimizer), course=course, runs=_table(_runs(optimizer)))


def _explained(optimizer: Optimizer) -> dict[str, Any]:
    try:
        found = optimizer.explain()
    except ValueError:  # no run has succeeded, or there are too many variables
        return {"effects": None}
    effects = _image(lambda ax: plots.explanation(found, ax=ax))
    return {"effects": effects, "runners_up": _table(found.runners_up.iloc[:, -MAX_COLUMNS:])}


def _image(draw: Callable[[Axes], object], height: float = 3.6) -> str:
    """A plot as the `src` of an image."""
    figure, file = Figure(figsize=(9, height), layout="constrained"), io.BytesIO()
    draw(figure.subplots())
    figure.savefig(file, format="png", dpi=130)
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _runs(optimizer: Optimizer) -> pd.DataFrame:
    """The latest first, each with its number and its value before its variables."""
    history = optimizer.history()[: -MAX_RUNS - 1 : -1]
    labels = optimizer._layout.labels
    values = ["failed" if math.isnan(value) else value for value in history.iloc[:, len(labels)]]
    first = pd.DataFrame({"run": history.index + 1, "value": values}, history.index)
    return pd.concat([first, history[labels[:MAX_COLUMNS]]], axis=1)


def _table(frame: pd.DataFrame) -> list[list[str]]:
    """Rows of text, the headings first."""
    rows: list[Any] = [frame.columns, *frame.itertuples(index=False)]
    return [[_cell(value) for value in row] for row in rows]


def _cell(value: Any) -> str:
    if not isinstance(value, list) and pd.isna(value):
        return ""
    return f"{value:.9g}" if isinstance(value, float) else " ".join(spelt(value))
