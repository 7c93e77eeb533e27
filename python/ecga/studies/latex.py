"""The table of a paper."""

import numpy as np
import pandas as pd

from ecga.studies.intervals import Interval, written

_MARKS = {"win": "+", "tie": r"\approx", "loss": "-"}
_SPECIAL = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}", "\n": " "}
)


def table(summary: pd.DataFrame, comparison: pd.DataFrame, counts: pd.DataFrame) -> str:
    """Takes what `summary`, `compare` and `win_tie_loss` of `Results` give."""
    outcomes = comparison.set_index(["problem", "algorithm"])["outcome"]
    names = [summary[part].unique() for part in ("problem", "algorithm")]
    cells = pd.DataFrame("", index=[*names[0]], columns=[*names[1]])
    for row in summary.to_dict("records"):
        text = written(Interval(*(np.array(row[name]) for name in Interval._fields)))
        text = text.replace("±", r"$\pm$").replace("inf", r"$\infty$")
        mark = _MARKS.get(outcomes.get((row["problem"], row["algorithm"]), ""))
        failed = f"{row['failed']} failed"
        cells.loc[row["problem"], row["algorithm"]] = (failed if row["failed"] else text) + (
            f" ${mark}$" if mark else ""
        )
    totals = {row["algorithm"]: "{win}/{tie}/{loss}".format_map(row) for row in counts.to_dict("records")}
    cells = pd.concat([cells, pd.DataFrame(totals, index=["win/tie/loss"])]).fillna("")
    cells = cells.rename(index=_escaped, columns=_escaped)
    return cells.style.to_latex(hrules=True, column_format="l" + "r" * len(cells.columns))


def _escaped(name: str) -> str:
    return name.translate(_SPECIAL)
