"""Tables for a notebook."""

from collections.abc import Mapping
from html import escape
from itertools import islice

_ROWS = 40
_WIDTH = 300  # characters of a cell


def table(rows: Mapping[str, object]) -> str:
    """Names and values, both as text. A mapping among the values is a table of its own."""
    cells = [f"<tr><th>{escape(name)}</th><td>{_cell(value)}</td></tr>" for name, value in islice(rows.items(), _ROWS)]
    more = [f"<tr><th></th><td>and {len(rows) - _ROWS:,} more</td></tr>"] * (len(rows) > _ROWS)
    return f"<table>{''.join(cells + more)}</table>"


def _cell(value: object) -> str:
    if isinstance(value, Mapping):
        return table({str(name): each for name, each in value.items()})
    return escape(f"{value:.6g}" if isinstance(value, float) else f"{value!s:.{_WIDTH}}")
