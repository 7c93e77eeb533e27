"""Random generators that go to a worker. Each copy would repeat the same draws, so each task reseeds it."""

import hashlib
import random
from typing import Any, TypeAlias

import numpy as np
from numpy.random import BitGenerator, RandomState, SeedSequence

# A `numpy.random.Generator` keeps all its state in its bit generator.
Source: TypeAlias = random.Random | RandomState | BitGenerator | SeedSequence


def global_sources() -> list[Source]:
    """The generators behind the functions of `random` and of `numpy.random`."""
    return [getattr(module.seed, "__self__", None) or module.mtrand._rand for module in (random, np.random)]


def global_source(index: int) -> Source:
    return global_sources()[index]


def state(source: Source) -> bytes:
    """Changes with every draw, and with every child spawned."""
    match source:
        case random.Random():
            return hash(source.getstate()[1]).to_bytes(8, "little", signed=True)
        case RandomState():
            return _flat(source.get_state(legacy=False))
        case BitGenerator():
            return _flat(source.state)
        case SeedSequence():
            return _flat(source.state)


def _flat(value: Any) -> bytes:
    if isinstance(value, dict):
        return b",".join(map(_flat, value.values()))
    return value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()


def seed(source: Source, task: int) -> int:
    """A seed for one task, which repeats if the user has seeded `source`."""
    return int.from_bytes(hashlib.sha256(b"%d:" % task + state(source)).digest()[:16])


def reseed(source: Source, seed: int) -> None:
    match source:
        case random.Random():
            source.seed(seed)
        case RandomState():
            kind: Any = type(source._bit_generator)
            source.set_state(kind(seed).state | {"has_gauss": 0, "gauss": 0.0})
        case BitGenerator():
            source.state = type(source)(seed).state
        case SeedSequence():  # it gives the same numbers as ever, but other children
            settings: Any = source.state
            SeedSequence.__init__(source, **settings | {"n_children_spawned": seed % 2**31})


def advance(source: Source) -> None:
    """Moves the user's generator on, so that the next run's tasks get other seeds."""
    match source:
        case random.Random() | RandomState():
            source.random()
        case BitGenerator():
            source.random_raw()
        case SeedSequence():
            source.spawn(1)
