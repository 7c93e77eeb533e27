"""What an optimiser has learned of its variables."""

from matplotlib.axes import Axes

from ecga import _checks
from ecga.explanation import Explanation
from ecga.plots.style import add_legend, axes, literal


def explanation(explained: Explanation, *, top: int = 12, ax: Axes | None = None) -> Axes:
    """Draws the `top` most important variables of `Optimizer.explain()`, and half as many of the interactions."""
    if not isinstance(explained, Explanation):
        raise TypeError(f"explained must come from Optimizer.explain, not be a {type(explained).__name__}")
    alone = explained.importance.head(_checks.integer("top", top))
    pairs = explained.interactions.head(top // 2)
    names = [*alone.index, *(f"{first} & {second}" for first, second in zip(pairs["first"], pairs.second, strict=True))]
    ax = axes(ax, (7.0, 1.2 + 0.28 * len(names)))
    entries = {"importance": ax.barh(range(len(alone)), alone, color="C0")}
    if len(pairs):
        entries["interaction"] = ax.barh(range(len(alone), len(names)), pairs.strength, color="C1")
        add_legend(ax, entries)
    ax.set_yticks(range(len(names)), [literal(name) for name in names])
    ax.set(xlabel="Effect on the value", ylim=(len(names) - 0.5, -0.5))
    return ax
