"""What large spaces and tables cost, and how soon the tracker recovers when variables are replaced."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import ecga
from ecga._layout import Layout


def seconds(work: Callable[[], Any]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def tables() -> None:
    kinds = [ecga.Categorical(list("abcde")), ecga.Integer(0, 99), ecga.Real(1e-3, 1, log=True), ecga.Binary()]
    layout = Layout({f"v{index}": kinds[index % 4] for index in range(20)})
    rows = np.random.default_rng(0).random((100_000, layout.bits)) < 0.5
    table, points = pd.DataFrame(layout.columns(rows)), layout.decode(rows)
    print("CPU seconds for 100,000 rows of 20 variables")
    print(f"  from a table {seconds(partial(layout.encode, table)):.2f}")
    print(f"  from dicts   {seconds(partial(layout.encode, points)):.2f}")
    print(f"  to columns   {seconds(partial(layout.columns, rows)):.2f}")


def arrays() -> None:
    print("CPU microseconds an evaluation, over the first 2,000, on 10,000 variables")
    size = 10_000
    for space in (ecga.Binary(size), ecga.Categorical(range(5), size=size), ecga.Real(1, 9, log=True, size=size)):
        spent = seconds(partial(ecga.maximize, np.sum, space, max_evals=2000, rng=0))
        print(f"  {type(space).__name__:12} {spent / 2000 * 1e6:6.0f}")


SECTIONS = {section.__name__: section for section in (tables, arrays)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS)
    for name in parser.parse_args().only:
        SECTIONS[name]()
