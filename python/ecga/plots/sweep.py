"""A measure against a factor of a sweep."""

from numbers import Real

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from ecga._checks import one_of
from ecga.plots.style import add_legend, axes, literal, measure_label, open_frame, results_of_study, words
from ecga.studies.results import Measure, Results, factors_of
from ecga.studies.sweeps import FACTORS, FAMILY, label

# Levels that span this ratio are set on a logarithmic axis, and up to this many each get a tick.
_LOGARITHMIC, _MOST_TICKS = 8, 10


def against(
    results: Results,
    factor: str,
    measure: Measure = "offline_error",
    *,
    max_evals: int | None = None,
    confidence: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draws a measure's mean and interval against a factor of `ecga.studies.sweep`, with a line for all else.

    What is not part of that sweep is drawn as a level line. The other arguments are those of `Results.summary`.
    """
    if not (factors := factors_of(results_of_study(results).settings)):
        raise ValueError("this study has no factors; make its problems or algorithms with ecga.studies.sweep")
    part, level_of = factors[one_of("factor", factor, factors)]
    table = results.summary(measure, max_evals=max_evals, confidence=confidence)
    levels = list(dict.fromkeys(level_of.values()))
    numeric = all(isinstance(level, Real) and not isinstance(level, bool) for level in levels)
    place = {name: level if numeric else levels.index(level) for name, level in level_of.items()}
    table = table.assign(
        _x=table[part].map(place), _line=_line_names(results, table, part, factor.removeprefix(f"{part}_"), factor)
    )
    ax, entries = axes(ax), {}
    for number, (name, line) in enumerate(table.sort_values("_x", kind="stable").groupby("_line", sort=False)):
        x, mean, low, high = (line[column].to_numpy(dtype=float) for column in ("_x", "mean", "low", "high"))
        color = f"C{number}"
        if np.isnan(x).all():
            entries[str(name)] = ax.axhline(mean[0], color=color, linestyle="--", linewidth=1.1)
        else:
            (entries[str(name)],) = ax.plot(x, mean, "o-", color=color, linewidth=1.3, markersize=4)
            ax.vlines(x, low, high, color=color, linewidth=1)
    if numeric and 0 < _LOGARITHMIC * min(levels) <= max(levels):
        ax.set_xscale("log")
    if not numeric or len(levels) <= _MOST_TICKS:
        ax.set_xticks(
            levels if numeric else range(len(levels)),
            [f"{level:,g}" if numeric else literal(level) for level in levels],
        )
        ax.xaxis.set_minor_locator(NullLocator())
    ax.set(xlabel=words(factor), ylabel=measure_label(measure, max_evals))
    open_frame(ax)
    if len(entries) > 1:
        add_legend(ax, entries)
    return ax


def _line_names(results: Results, table: pd.DataFrame, swept: str, *factor: str) -> list[str]:
    """Each row's problem and algorithm without the factor, as far as they differ between rows."""
    columns = []
    for part in ("problem", "algorithm"):
        names = {}
        for name, entry in results.settings[f"{part}s"].items():
            factors = entry.get(FACTORS, {})
            others = {key: value for key, value in factors.items() if key not in factor}
            names[name] = label(entry[FAMILY], others) or "sweep" if part == swept and others != factors else name
        columns.append(table[part].map(names))
    telling = [column for column in columns if column.nunique() > 1] or columns[:1]
    return [": ".join(parts) for parts in zip(*telling, strict=True)]
