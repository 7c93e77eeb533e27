"""The options of a run, checked once for `simulate` and for studies."""

from collections.abc import Collection
from typing import Literal, NamedTuple, TypeAlias, get_args

from ecga import _checks
from ecga.measures import Target, checked_target

Extra: TypeAlias = Literal["diversity", "linkage"]

DEFAULT_GENERATIONS = 100
ENDLESS = _checks.MAX_COUNT


class Options(NamedTuple):
    """The keywords of `simulate`, as plain data."""

    generations: int | None
    max_evals: int | None
    target: Target | None
    generation_size: int
    notify: bool
    record: list[Extra]

    @property
    def budget(self) -> int:
        """The most evaluations."""
        return self.max_evals or ENDLESS

    @property
    def most_generations(self) -> int:
        """The limit on generations, which has a default only if nothing else ends the run."""
        return self.generations or (ENDLESS if self.max_evals else DEFAULT_GENERATIONS)


def checked_options(
    generations: int | None,
    max_evals: int | None,
    target: Target | None,
    generation_size: int,
    notify: bool,
    record: Collection[Extra],
) -> Options:
    """Refuses bad options by name."""
    if isinstance(record, str) or not set(record) <= set(get_args(Extra)):
        raise ValueError(f"record must be a collection of 'diversity' and 'linkage', not {record!r}")
    return Options(
        None if generations is None else _checks.integer("generations", generations),
        None if max_evals is None else _checks.integer("max_evals", max_evals),
        None if target is None else checked_target(target),
        _checks.integer("generation_size", generation_size),
        _checks.flag("notify", notify),
        sorted(set(record)),
    )
