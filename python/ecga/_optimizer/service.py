"""The arguments of `observe`, `set_context` and `stay_near`, and the tables of `history` and `explain`, in the user's names."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ecga import _checks
from ecga._layout import Layout
from ecga._points import is_pandas
from ecga.explanation import Explanation

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

    from ecga import _core


def context_layout(context: Any, space: Layout) -> Layout | None:
    if context is None:
        return None
    if not isinstance(context, Mapping):
        raise TypeError(f"context must be a dict of named variables, not {context!r:.80}")
    try:
        layout = Layout(context)
    except (TypeError, ValueError) as error:
        raise type(error)(f"context is declared as a space is, and {error}") from None
    check_apart(space, layout)
    return layout


def check_apart(space: Layout, context: Layout | None) -> None:
    for name in {each.name for each in space.declarations}.intersection((context and context.names) or ()):
        raise ValueError(f"{name!r} is in both space and context")


def declared(context: Layout | None) -> Layout:
    if context is None:
        raise ValueError("this optimizer has no context; declare one with Optimizer(..., context={name: variable})")
    return context


def one_point(layout: Layout, point: Any, label: str) -> NDArray[np.bool_]:
    rows = layout.encode(point, label)
    if len(rows) != 1:
        raise ValueError(f"{label} must be one point, not {len(rows)}")
    return rows


def costs(layout: Layout, cost: Any) -> list[float]:
    """The cost of each of the core's variables."""
    if isinstance(cost, Mapping) or (is_pandas(cost, "Series") and layout.names is not None):
        given, names = dict(cost), [each.name for each in layout.declarations]
        for name in given.keys() - names:
            raise ValueError(f"cost names {name!r}, which is no variable of the space")
        parts = [(f"cost[{name!r}]", given.get(name, 0.0)) for name in names]
    elif layout.names is not None and np.ndim(cost) == 1 and len(cost) == len(layout.names):
        parts = [(f"cost[{index}]", each) for index, each in enumerate(cost)]
    else:
        return _spread("cost", cost, sum(layout.sizes))
    return [
        each for (label, part), size in zip(parts, layout.sizes, strict=True) for each in _spread(label, part, size)
    ]


def _spread(label: str, cost: Any, size: int) -> list[float]:
    if isinstance(cost, str) or not isinstance(cost, Iterable):
        return [_checks.number(label, cost, 0, finite=True)] * size
    if len(listed := list(cost)) != size:
        raise ValueError(f"{label} must be one number, or one for each of {size:,} variables, not {len(listed):,}")
    return [_checks.number(f"{label}[{index}]", each, 0, finite=True) for index, each in enumerate(listed)]


class Table:
    """The columns of a history. Its own give way to variables of the same name, by taking an underscore."""

    def __init__(self, space: Layout, context: Layout | None) -> None:
        self.space, self.context = space, context
        self.taken = {each.name for layout in (space, context) if layout for each in layout.declarations}

    def _own(self, name: str) -> str:
        return self._own(f"{name}_") if name in self.taken else name

    def write(self, history: _core.History) -> pd.DataFrame:
        import pandas as pd

        columns = self.space.columns(history.points, history.unknown)
        if self.context is not None and history.contexts is not None:
            columns |= self.context.columns(history.contexts)
        columns[self._own("value")] = history.values
        columns |= {f"{self._own('constraint')}[{index}]": each for index, each in enumerate(history.constraints.T)}
        columns |= {self._own("epoch"): history.epoch, self._own("logged"): history.logged}
        return pd.DataFrame(columns, pd.Index(history.time))

    def explain(self, found: _core.Explanation, maximize: bool) -> Explanation:
        import pandas as pd

        names: list[Any] = self.space.labels
        if self.space.names is None and self.space.declarations[0].size is not None:
            names = list(range(len(names)))
        importance = pd.Series(found.importance, pd.Index(names, name="variable"), name="importance")
        pairs = pd.DataFrame(
            [[names[first], names[second]] for first, second in found.pairs], columns=["first", "second"]
        )
        means = found.predictions.means
        loss = (means[0] - means[1:]) * (1 if maximize else -1)
        rivals = {"value": means[1:], "std": found.predictions.deviations[1:], "loss": loss}
        touched = pd.Series([[names[variable] for variable in variables] for variables in found.touched], dtype=object)
        return Explanation(
            importance.sort_values(ascending=False, kind="stable"),
            pairs.assign(strength=found.strengths),
            pd.DataFrame(
                self.space.columns(found.points[1:]) | {self._own(name): each for name, each in rivals.items()}
            ),
            pd.DataFrame({"nfev": np.array(found.changed_at, int), "size": found.sizes, "variables": touched}),
        )

    def read(self, points: Any, values: Any, constraints: Any, contexts: Any) -> tuple[Any, Any, Any, Any]:
        """The arguments of `observe` as the core takes them. What a table holds need not be given again."""
        if points is None:
            raise TypeError("points must be a point, several, or a pandas table, not None")
        rows = self.space.encode(points, "points")
        if is_pandas(points, "DataFrame"):
            if constraints is None:
                stem = self._own("constraint")
                constraints = [
                    name for index in range(points.shape[1]) if (name := f"{stem}[{index}]") in points
                ] or None
            values = _columns(points, self._own("value") if values is None else values, "values")
            constraints = _columns(points, constraints, "constraints")
            if contexts is None and self.context and any(_holds(points, each) for each in self.context.declarations):
                contexts = points
        elif values is None:
            raise TypeError("values must be given, unless points is a table with a column of them")
        elif len(rows) == 1 and np.isscalar(values):
            values, constraints = [values], None if constraints is None else [constraints]
        return (
            rows,
            values,
            constraints,
            None if contexts is None else declared(self.context).encode(contexts, "contexts"),
        )


def _holds(table: pd.DataFrame, variable: Any) -> bool:
    return variable.name in table or f"{variable.name}[0]" in table


def _columns(table: pd.DataFrame, given: Any, label: str) -> Any:
    """The columns that `given` names, or itself if it is no names."""
    names = [given] if isinstance(given, str) else given
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        return given
    for name in names:
        if name not in table:
            raise ValueError(f"points has no column {name!r} for the {label}, only {list(table.columns)!r:.200}")
    return table[given]
