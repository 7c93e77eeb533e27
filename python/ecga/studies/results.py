"""The results of a study: tables, traces and comparisons."""

import json
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property, partial
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from ecga import _checks, measures
from ecga.studies import rows
from ecga.studies.intervals import mean_interval
from ecga.studies.store import Contents
from ecga.trace import Trace

Measure: TypeAlias = str | Callable[[Trace], float]

_KEYS = list(rows.Key._fields)
_BY_GENERATION = ("nfev", "epoch", "best", "optimum", "error", "diversity", "linkage_match")
_AT_EQUAL_EVALUATIONS: dict[str, Callable[[int, Trace], float]] = {
    "offline_error": lambda limit, trace: measures.offline_error(trace, limit),
    "offline_performance": lambda limit, trace: measures.offline_performance(trace, limit),
    "error_so_far": lambda limit, trace: measures.error_so_far(trace, [limit])[0],
    "best_so_far": lambda limit, trace: measures.best_so_far(trace, [limit])[0],
}


class Results:
    """What `Study.run` and `load_study` return.

    Attributes:
        table: A row for each finished run: `problem`, `algorithm`, `seed`, the measures of
            `ecga.measures.summary`, the algorithm's `settings` as JSON, and the `version` of ecga.
        failures: A row for each run that failed: `problem`, `algorithm`, `seed`, `error` and `traceback`.
        settings: Those of the study.
    """

    def __init__(self, contents: Contents) -> None:
        self._runs = contents.runs
        self.settings: dict[str, Any] = contents.settings
        self.failures = pd.DataFrame(contents.failures, columns=[*_KEYS, "error", "traceback"])
        self.table: pd.DataFrame = contents.runs.drop_columns("trace").to_pandas()
        algorithms = {name: json.dumps(settings) for name, settings in self.settings["algorithms"].items()}
        self.table["settings"] = self.table["algorithm"].map(algorithms)
        self.table["version"] = self.settings["version"]

    def __repr__(self) -> str:
        planned = np.prod([len(self.settings[part]) for part in ("problems", "algorithms", "seeds")])
        return f"<Results of {len(self._runs)} runs out of {planned}; {len(self.failures)} failed>"

    @cached_property
    def history(self) -> pd.DataFrame:
        """A row for each generation of each run, with the columns of its `Trace` that were recorded."""
        traces = list(self._traces.values())
        lengths = [len(trace.best) for trace in traces]
        keys = pd.DataFrame(list(self._traces), columns=_KEYS)
        table = keys.loc[keys.index.repeat(lengths)]
        table["generation"] = table.groupby(level=0).cumcount()
        for name in _BY_GENERATION:
            if traces and getattr(traces[0], name) is not None:
                table[name] = np.concatenate([getattr(trace, name) for trace in traces])
        return table.reset_index(drop=True)

    def traces(self, problem: str | None = None) -> dict[str, list[Trace]]:
        """Each algorithm's traces on a problem, in the order of the seeds. The only problem need not be named."""
        problems = self.settings["problems"]
        chosen = _one_of(
            "problem", next(iter(problems)) if problem is None and len(problems) == 1 else problem, problems
        )
        found = defaultdict(list)
        for key, trace in self._traces.items():
            if key.problem == chosen:
                found[key.algorithm].append(trace)
        return dict(found)

    def values(self, measure: Measure = "offline_error", *, max_evals: int | None = None) -> "pd.Series[float]":
        """A measure of every run, indexed by problem, algorithm and seed.

        Args:
            measure: A measure in `table`, or a function of a `Trace`.
            max_evals: Compare at equal evaluations, by counting only so many of each run. The measure is then
                `"offline_error"`, `"offline_performance"`, `"error_so_far"` or `"best_so_far"`.
        """
        if not self._runs:
            raise ValueError("no run of this study has finished; see Results.failures")
        runs = self._runs.drop_columns("trace").to_pandas().set_index(_KEYS)
        if max_evals is not None:
            limit = _checks.integer("max_evals, which every run must reach,", max_evals, 1, int(runs.evaluations.min()))
            name = _one_of("with max_evals, measure", measure, _AT_EQUAL_EVALUATIONS)
            measure = partial(_AT_EQUAL_EVALUATIONS[name], limit)
        if callable(measure):
            return pd.Series([float(measure(trace)) for trace in self._traces.values()], runs.index)
        values: pd.Series[float] = runs[_one_of("measure", measure, runs.columns)]
        if values.isna().all():
            known = ", ".join(runs.dropna(axis="columns", how="all").columns)
            raise ValueError(
                f"{measure} is unknown in every run (it needs an optimum, a change or record=); use {known}"
            )
        return values

    def summary(
        self, measure: Measure = "offline_error", *, max_evals: int | None = None, confidence: float = 0.95
    ) -> pd.DataFrame:
        """The `mean` of a measure over `runs`, from `low` to `high`, for each problem and algorithm.

        The interval is Student's. `measure` and `max_evals` are as in `values`.
        """
        return _intervals(self.values(measure, max_evals=max_evals), "mean", confidence)

    def compare(
        self,
        baseline: str,
        measure: Measure = "offline_error",
        *,
        max_evals: int | None = None,
        confidence: float = 0.95,
    ) -> pd.DataFrame:
        """Each algorithm's mean `difference` from a baseline, from `low` to `high`, on each problem.

        Runs are paired by seed, and `runs` counts the pairs. A difference is `significant` if its interval leaves
        out 0; nothing corrects for the number of comparisons. `measure` and `max_evals` are as in `values`.
        """
        values = self.values(measure, max_evals=max_evals).rename("value").reset_index()
        chosen = values["algorithm"] == _one_of("baseline", baseline, values["algorithm"].unique())
        pairs = values[~chosen].merge(values[chosen], on=["problem", "seed"], suffixes=("", "_base")).set_index(_KEYS)
        table = _intervals(pairs["value"] - pairs["value_base"], "difference", confidence)
        return table.assign(significant=(table["low"] > 0) | (table["high"] < 0))

    @cached_property
    def _traces(self) -> dict[rows.Key, Trace]:
        return dict(zip(rows.keys(self._runs), rows.traces(self._runs), strict=True))


def _intervals(values: "pd.Series[float]", name: str, confidence: float) -> pd.DataFrame:
    cells = values.groupby(level=_KEYS[:2], sort=False)
    found = [(*cell.index[0][:2], *mean_interval(cell, confidence), len(cell)) for _, cell in cells]
    return pd.DataFrame(found, columns=[*_KEYS[:2], name, "low", "high", "runs"])


def _one_of(argument: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{argument} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value
