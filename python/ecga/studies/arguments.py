"""Checks the arguments of a study, before any run is spent on them."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import asdict
from typing import Any, TypeAlias, get_args

import cloudpickle

from ecga import _checks
from ecga.algorithms import Algorithm, resolve
from ecga.problems import DynamicProblem, Problem
from ecga.simulation.options import Extra

AnyProblem: TypeAlias = Problem | DynamicProblem
Source: TypeAlias = AnyProblem | Callable[[int], AnyProblem]


def named(argument: str, items: Any, name_of: Callable[[Any], str]) -> dict[str, Any]:
    """Takes one item, a list or a dict, and gives a dict by name."""
    if isinstance(items, Mapping):
        pairs = list(items.items())
    else:
        listed = items if isinstance(items, Iterable) and not isinstance(items, str) else [items]
        pairs = [(name_of(item), item) for item in listed]
    if not pairs:
        raise ValueError(f"{argument} must not be empty")
    named: dict[str, Any] = {}
    for name, item in pairs:
        if not isinstance(name, str):
            raise TypeError(f"the names of {argument} must be strings, not {name!r}")
        if name in named:
            raise ValueError(f"two {argument} are called {name!r}; give them as a dict, by names of your own")
        named[name] = item
    return named


def problem_name(problem: object) -> str:
    """The name of a problem that is given without one."""
    return _checked("each of the problems", problem).name


def algorithm_name(algorithm: Algorithm) -> str:
    """A preset's name, or the settings that differ from the defaults."""
    if isinstance(algorithm, str):
        return algorithm
    settings = resolve(algorithm)
    changed = asdict(settings).items() - asdict(type(settings)()).items()
    return f"{type(settings).__name__}({', '.join(f'{name}={value!r}' for name, value in sorted(changed))})"


def example(name: str, source: Any, seed: int) -> AnyProblem:
    """The problem itself, or the one that a function makes of a seed."""
    if callable(source) and not isinstance(source, Problem):
        try:
            source = source(seed)
        except Exception as error:
            raise TypeError(
                f"problem {name!r} is a function, so it must make a problem of a seed, but {seed} gave {error!r}; "
                "if it is an objective, pass it through ecga.problems.from_function"
            ) from error
    return _checked(f"problem {name!r}", source)


def _checked(subject: str, problem: object) -> AnyProblem:
    if not isinstance(problem, AnyProblem):
        raise TypeError(
            f"{subject} must come from ecga.problems or ecga.schedules, not {problem!r}; "
            "ecga.problems.from_function makes one of a function"
        )
    return problem


def pickled(name: str, source: Source) -> bytes:
    """The bytes from which each run makes its copy."""
    try:
        return bytes(cloudpickle.dumps(source))
    except Exception as error:
        raise TypeError(f"problem {name!r} cannot be copied for its runs: {error}") from error


def seeds(seeds: int | Iterable[int], most: int) -> list[int]:
    """Takes a count or the seeds themselves."""
    if not isinstance(seeds, Iterable):
        return list(range(_checks.integer("seeds", seeds, 1, most)))
    listed = [_checks.integer("a seed", seed, 0) for seed, _ in zip(seeds, range(most + 1), strict=False)]
    if not 0 < len(set(listed)) == len(listed) <= most:
        raise ValueError(f"seeds must be from 1 to {most:,} different integers")
    return listed


def options(
    generations: int | None, max_evals: int | None, generation_size: int, notify: bool, record: Collection[Extra]
) -> dict[str, Any]:
    """The keywords for `simulate`, as plain data."""
    if isinstance(record, str) or not set(record) <= set(get_args(Extra)):
        raise ValueError(f"record must be a collection drawn from {get_args(Extra)}, not {record!r}")
    return {
        "generations": None if generations is None else _checks.integer("generations", generations),
        "max_evals": None if max_evals is None else _checks.integer("max_evals", max_evals),
        "generation_size": _checks.integer("generation_size", generation_size),
        "notify": _checks.flag("notify", notify),
        "record": sorted(set(record)),
    }
