"""The command line of a benchmark that has several parts."""

import argparse
from collections.abc import Callable


def run_parts(description: str, *parts: Callable[[int], None], runs: int) -> None:
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=named, default=named)
    parser.add_argument("--runs", type=int, default=runs)
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"\n{named[name].__doc__}", flush=True)
        named[name](arguments.runs)
