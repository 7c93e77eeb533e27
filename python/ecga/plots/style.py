"""What the plots share."""

from matplotlib.axes import Axes


def axes(ax: Axes | None, size: tuple[float, float] = (7.0, 4.0)) -> Axes:
    """The given axes, or those of a new figure."""
    if ax is None:
        from matplotlib import pyplot  # slow to import, and of no use to those who bring their own figure

        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise TypeError(f"ax must be one matplotlib Axes, not {type(ax).__name__}")
    return ax


def literal(text: object) -> str:
    """A name as it is written: matplotlib would read what stands between dollar signs as a formula."""
    return str(text).replace("$", r"\$")
