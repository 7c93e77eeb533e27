"""Plots of runs, traces and studies. Each draws on the matplotlib axes given, or on new ones, and returns them."""

from ecga.plots.comparison import comparison
from ecga.plots.explanation import explanation
from ecga.plots.linkage import linkage_matrix, linkage_over_time
from ecga.plots.over_time import best_over_time, error_over_time
from ecga.plots.run import history
from ecga.plots.sweep import against

__all__ = [
    "against",
    "best_over_time",
    "comparison",
    "error_over_time",
    "explanation",
    "history",
    "linkage_matrix",
    "linkage_over_time",
]
