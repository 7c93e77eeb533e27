"""A finished run as a row of an Arrow table: its names, its measures, and its whole trace."""

from collections.abc import Iterator
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ecga.trace import Progress, Trace

_FLOATS, _COUNTS = pa.large_list(pa.float64()), pa.large_list(pa.int64())
_PROGRESS = dict.fromkeys(["start", "length", "epoch"], _COUNTS) | dict.fromkeys(["best", "optimum", "error"], _FLOATS)
_TRACE = pa.struct(
    dict.fromkeys(["best", "optimum", "error", "diversity", "linkage_match", "before_change"], _FLOATS)
    | dict.fromkeys(["epoch", "nfev"], _COUNTS)
    | {"linkage": pa.large_list(pa.large_list(pa.large_list(pa.int32())))}
    | {f"progress_{name}": kind for name, kind in _PROGRESS.items()}
)


class Key(NamedTuple):
    """What tells one run of a study from another."""

    problem: str
    algorithm: str
    seed: int


NO_RUNS = pa.schema(
    {"problem": pa.string(), "algorithm": pa.string(), "seed": pa.int64(), "trace": _TRACE}
).empty_table()


def encode(key: Key, trace: Trace) -> pa.Table:
    """The one row of a run."""
    nested = vars(trace) | {f"progress_{name}": steps for name, steps in vars(trace.progress).items()}
    nested["before_change"] = trace.before_change.ravel()
    measures = trace.summary()
    schema = pa.schema([*NO_RUNS.schema, *((name, pa.float64()) for name in measures)])
    return pa.Table.from_pylist([key._asdict() | measures | {"trace": nested}], schema)


def keys(runs: pa.Table) -> list[Key]:
    """The key of each row."""
    return list(map(Key, *(runs[name].to_pylist() for name in Key._fields)))


def traces(runs: pa.Table) -> Iterator[Trace]:
    """The trace of each row."""
    nested = runs["trace"].combine_chunks()
    columns = {field.name: _entries(nested.field(field.name)) for field in nested.type}
    for values in zip(*columns.values(), strict=True):
        row = dict(zip(columns, values, strict=True))
        progress = Progress(**{field.name: row.pop(f"progress_{field.name}") for field in fields(Progress)})
        yield Trace(progress=progress, before_change=row.pop("before_change").reshape(-1, 2), **row)


def _entries(lists: pa.Array) -> list[Any]:
    if pa.types.is_nested(lists.type.value_type):
        return list(lists.to_pylist())
    return [None if entry is None else np.array(entry) for entry in lists.to_numpy(zero_copy_only=False)]
