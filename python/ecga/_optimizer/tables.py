"""The pandas tables that `observe` takes, and that `history` and `explain` give, in the user's names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ecga._layout import Layout
from ecga._optimizer.service import declared
from ecga._points import is_pandas
from ecga.explanation import Explanation

if TYPE_CHECKING:
    import pandas as pd

    from ecga import _core


class Tables:
    """Their own columns give way to variables of the same name, by taking an underscore."""

    def __init__(self, space: Layout, context: Layout | None) -> None:
        self.space, self.context = space, context
        self.taken = {each.name for layout in (space, context) if layout for each in layout.declarations}

    def _own(self, name: str) -> str:
        return self._own(f"{name}_") if name in self.taken else name

    def history(self, history: _core.History) -> pd.DataFrame:
        import pandas as pd

        columns = self.space.columns(history.points, history.unknown)
        if self.context is not None and history.contexts is not None:
            columns |= self.context.columns(history.contexts)
        columns[self._own("value")] = history.values
        columns |= {f"{self._own('constraint')}[{index}]": each for index, each in enumerate(history.constraints.T)}
        columns |= {self._own("epoch"): history.epoch, self._own("logged"): history.logged}
        return pd.DataFrame(columns, pd.Index(history.time))

    def explanation(self, found: _core.Explanation, maximize: bool) -> Explanation:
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
