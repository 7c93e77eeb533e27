"""Options that several commands have."""

from typing import Annotated, TypeAlias

import typer

Algorithm: TypeAlias = Annotated[str, typer.Option("--algorithm", "-a", help="The name of a preset.")]
Target: TypeAlias = Annotated[float | None, typer.Option(help="Stop at a value that is at least this good.")]


def count(text: str) -> int:
    """Also takes `1e6`."""
    from ecga import _checks

    return _checks.integer("--max-evals", float(text))
