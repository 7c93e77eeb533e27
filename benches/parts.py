"""The command line of a benchmark that has several parts."""

import argparse
from collections.abc import Callable


def run_parts(description: str, *parts: Callable[..., None], runs: int | None = None) -> None:
    """Runs the parts that `--only` names, or all. With a default for `--runs`, each part is given that number."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--only", nargs="+", choices=named, default=named)
    if runs is not None:
        parser.add_argument("--runs", type=int, default=runs)
    arguments = parser.parse_args()
    for name in arguments.only:
        print(f"\n{named[name].__doc__}", flush=True)
        named[name](*([] if runs is None else [arguments.runs]))
