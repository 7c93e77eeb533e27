"""One measure, side by side for every algorithm and problem of a study."""

import numpy as np
from matplotlib.axes import Axes

from ecga.plots.style import axes, literal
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
    if not isinstance(results, Results):
        raise TypeError(f"results must come from Study.run or load_study, not be a {type(results).__name__}")
    table = results.summary(measure, max_evals=max_evals, confidence=confidence)
    problems, algorithms = list(table["problem"].unique()), list(table["algorithm"].unique())
    ax = axes(ax, (7.0, 1.2 + 0.22 * len(problems) * (len(algorithms) + 1)))
    height, bars = 1 / (len(algorithms) + 1), []
    for place, algorithm in enumerate(algorithms):
        cells = table[table["algorithm"] == algorithm]
        y = cells["problem"].map(problems.index) + (place - (len(algorithms) - 1) / 2) * height
        mean, margin = np.nan_to_num([cells["mean"], cells["high"] - cells["mean"]], posinf=0, neginf=0)
        bars.append(ax.barh(y, mean, height, xerr=margin, error_kw={"linewidth": 0.8}))
        ax.bar_label(bars[-1], [figure(value) for value in cells["mean"]], padding=3, fontsize=8)
    ax.set_yticks(range(len(problems)), map(literal, problems))
    ax.yaxis.set_inverted(True)
    ax.margins(x=0.12)
    name = measure if isinstance(measure, str) else getattr(measure, "__name__", "measure")
    ax.set_xlabel(name.replace("_", " ").capitalize() + (f" at {max_evals:,.0f} evaluations" if max_evals else ""))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(bars, map(literal, algorithms), frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    return ax
