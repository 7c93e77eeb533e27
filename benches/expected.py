"""Compares the published algorithms' mean errors with a table from another implementation.

The table is tab-separated, with the columns algorithm, problem, bits, cycle, runs, mean_error, sd_between_runs and
error_before_change. Two means agree if they differ by at most four combined standard errors plus 3%.
"""

import argparse
import csv
import sys
from pathlib import Path

import numpy as np

import ecga
from ecga import problems

PROBLEMS = {
    "trap4": lambda bits, cycle: problems.dynamic_trap(4, bits // 4, cycle),
    "trap5": lambda bits, cycle: problems.dynamic_trap(5, bits // 5, cycle),
    "modified": lambda bits, cycle: problems.modified_trap(bits // 4, cycle),
    "switching": problems.switching_trap,
    "parabola": lambda bits, cycle: problems.moving_parabola(cycle, variables=bits // 10),
}


def compare(row: dict[str, str], runs: int) -> bool:
    """Prints one row beside our figures, and returns whether they agree."""
    cycle, expected = int(row["cycle"]), float(row["mean_error"])
    problem = PROBLEMS[row["problem"]](int(row["bits"]), cycle)
    traces = [ecga.simulate(problem, row["algorithm"], generations=100, record=(), rng=seed) for seed in range(runs)]
    errors = np.array([trace.error for trace in traces])
    variance = errors.mean(axis=1).var(ddof=1) / runs + float(row["sd_between_runs"]) ** 2 / int(row["runs"])
    difference = errors.mean() - expected
    agrees = bool(abs(difference) <= 4 * variance**0.5 + 0.03 * expected)
    print(
        f"{row['algorithm']:16}{row['problem']:10}{cycle:6}{expected:10.3f}{errors.mean():10.3f}"
        f"{difference / variance**0.5:+7.1f}{float(row['error_before_change']):10.3f}"
        f"{errors[:, cycle - 1 :: cycle].mean():10.3f}  {'agrees' if agrees else 'DIFFERS'}",
        flush=True,
    )
    return agrees


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--runs", type=int, default=10, help="runs of ours for each row (default: 10)")
    arguments = parser.parse_args()
    if arguments.runs < 2:
        parser.error("--runs must be at least 2")
    rows = list(csv.DictReader(arguments.table.read_text("utf-8-sig").splitlines(), delimiter="\t"))
    print(f"{'':32}{'mean error':>20}{'':7}{'before change':>20}")
    print(f"{'algorithm':16}{'problem':10}{'cycle':>6}{'table':>10}{'ours':>10}{'z':>7}{'table':>10}{'ours':>10}")
    agreeing = sum(compare(row, arguments.runs) for row in rows)
    print(f"{agreeing} of {len(rows)} rows agree")
    sys.exit(agreeing < len(rows))


if __name__ == "__main__":
    main()
