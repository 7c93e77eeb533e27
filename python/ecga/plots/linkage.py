"""The linkage that an algorithm has learned."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from ecga import _checks
from ecga.plots.style import axes, literal, tick_whole_numbers
from ecga.problems import arrays
from ecga.trace import Groups, Trace

MAX_BITS = 5000
_MOST_NAMES = 25  # that fit along an axis


def linkage_matrix(linkage: Trace | Iterable[Iterable[int | str]], *, ax: Axes | None = None) -> Axes:
    """Draws which pairs of bits or variables share a group.

    Args:
        linkage: Groups of bits or names, such as `result.linkage`. For a trace, a pair's shade is the share of
            the generations in which it was linked.
        ax: Where to draw.
    """
    models, names = (_recorded(linkage), []) if isinstance(linkage, Trace) else _numbered(linkage)
    size = _checks.integer("the number of bits in a linkage matrix", _bits(models), 1, MAX_BITS)
    shares = np.zeros((size, size), dtype=np.float32)
    for groups in models:
        linked = np.eye(size, dtype=bool)
        for group in groups:
            if len(group) > 1:
                linked[np.ix_(group, group)] = True
        shares += linked
    ax = axes(ax, (5.0, 4.2))
    image = ax.imshow(shares / len(models), cmap="Blues", vmin=0, vmax=1)
    if isinstance(linkage, Trace):
        ax.figure.colorbar(image, ax=ax, label="Share of generations linked")
    if not names:
        return _labelled(ax, "Bit")
    ticks = range(0, size, -(-size // _MOST_NAMES))
    ax.set_xticks(ticks, [literal(names[tick]) for tick in ticks], rotation=90)
    ax.set_yticks(ticks, [literal(names[tick]) for tick in ticks])
    return ax


def linkage_over_time(trace: Trace, *, ax: Axes | None = None) -> Axes:
    """Draws each generation's groups: bits of a group share a colour, and unlinked bits are white.

    A bit in several groups takes the colour of the largest. Colours repeat after 20 groups.

    Args:
        trace: A run that recorded its linkage.
        ax: Where to draw.
    """
    models = _recorded(trace)
    colours = np.full((_bits(models), len(models)), np.nan)
    # A group is known by its lowest bit. Those of the longest-lived groups are told apart first.
    leaders, counts = np.unique([min(g) for groups in models for g in groups if len(g) > 1], return_counts=True)
    rank = {leader: place % 20 for place, leader in enumerate(leaders[np.argsort(-counts, kind="stable")].tolist())}
    for generation, groups in enumerate(models):
        for group in sorted((group for group in groups if len(group) > 1), key=len):
            colours[group, generation] = rank[min(group)]
    ax = axes(ax)
    ax.imshow(colours, cmap=colormaps["tab20"], vmin=-0.5, vmax=19.5, aspect="auto", interpolation="nearest")
    for last in np.flatnonzero(np.diff(trace.epoch)).tolist():
        ax.axvline(last + 0.5, color="black", linewidth=0.7)
    return _labelled(ax, "Generations")


def _recorded(trace: Trace) -> list[Groups]:
    if not isinstance(trace, Trace):
        raise TypeError(f"trace must be a Trace, from ecga.simulate or Results.traces, not {type(trace).__name__}")
    if trace.linkage is None:
        raise ValueError("this run did not record its linkage; pass record=['linkage']")
    return trace.linkage


def _numbered(groups: Iterable[Iterable[Any]]) -> tuple[list[Groups], list[str]]:
    """One model of positions, and the name at each position if the groups hold names."""
    if not isinstance(groups, Iterable):
        raise TypeError(f"linkage must be a Trace or groups of bits, not {type(groups).__name__}")
    listed = [list(group) for group in groups]
    names = list(dict.fromkeys(each for group in listed for each in group if isinstance(each, str)))
    places = {name: place for place, name in enumerate(names)}
    if all(isinstance(each, str) for group in listed for each in group):
        return [[[places[name] for name in group] for group in listed]], names
    return [[arrays.integers("a group of linkage", group, 0, arrays.MAX_BITS).tolist() for group in listed]], []


def _bits(models: list[Groups]) -> int:
    return 1 + max((max(group, default=0) for groups in models for group in groups), default=0)


def _labelled(ax: Axes, x: str) -> Axes:
    ax.set(xlabel=x, ylabel="Bit")
    tick_whole_numbers(ax.xaxis)
    tick_whole_numbers(ax.yaxis)
    return ax
