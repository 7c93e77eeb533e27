"""One measure, side by side for every algorithm and problem of a study."""

import numpy as np
from matplotlib.axes import Axes

from ecga.plots.style import add_legend, axes, literal, measure_label, open_frame, results_of_study
from ecga.studies import Results
from ecga.studies.intervals import figure
from ecga.studies.results import Measure


def comparison(
    results: Results,
    measure: Measure = "offline_error",
    *,
    max_evals: int | None = None,
    confidence: float = 0.95,
    ax: Axes | None = None,
) -> Axes:
    """Draws `results.summary(...)` as bars with their confidence intervals, grouped by problem.

    The arguments are those of `Results.summary`. A mean that is unknown or infinite is written, without a bar.
    """
    table = results_of_study(results).summary(measure, max_evals=max_evals, confidence=confidence)
    problems, algorithms = list(table["problem"].unique()), list(table["algorithm"].unique())
    ax = axes(ax, (7.0, 1.2 + 0.22 * len(problems) * (len(algorithms) + 1)))
    height, bars = 1 / (len(algorithms) + 1), []
    for place, algorithm in enumerate(algorithms):
        cells = table[table["algorithm"] == algorithm]
        y = cells["problem"].map(problems.index) + (place - (len(algorithms) - 1) / 2) * height
        mean, margin = np.nan_to_num([cells["mean"], cells["high"] - cells["mean"]], posinf=0, neginf=0)
        bars.append(ax.barh(y, mean, height, xerr=margin, error_kw={"linewidth": 0.8}))
        texts = [f"{n} failed" if n else figure(value) for value, n in zip(cells["mean"], cells["failed"], strict=True)]
        ax.bar_label(bars[-1], texts, padding=3, fontsize=8)
    ax.set_yticks(range(len(problems)), map(literal, problems))
    ax.yaxis.set_inverted(True)
    ax.margins(x=0.12)
    ax.set_xlabel(measure_label(measure, max_evals))
    open_frame(ax)
    add_legend(ax, dict(zip(algorithms, bars, strict=True)))
    return ax
