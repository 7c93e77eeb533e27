"""Random generators that go to a worker. Each copy would repeat the same draws, so each task reseeds it."""

import hashlib
import random
from typing import Any, TypeAlias

import numpy as np
from numpy.random import MT19937, BitGenerator, RandomState, SeedSequence

# A `numpy.random.Generator` keeps all its state in its bit generator.
Source: TypeAlias = random.Random | RandomState | BitGenerator | SeedSequence


def global_sources() -> list[Source]:
    """The generators behind the functions of `random` and of `numpy.random`."""
    return [getattr(module.seed, "__self__", None) or module.mtrand._rand for module in (random, np.random)]


def global_source(index: int) -> Source:
    return global_sources()[index]


def state(source: Source) -> bytes:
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


def seed(state: bytes, task: int) -> int:
    """A seed for one task, which repeats if the user has seeded the generator that is in this `state`."""
    return int.from_bytes(hashlib.sha256(b"%d:" % task + state).digest()[:16])


def reseed(source: Source, seed: int) -> None:
    match source:
        case random.Random():
            source.seed(seed)
        case RandomState() if isinstance(source._bit_generator, MT19937):  # many times faster than the general way
            source.seed(np.frombuffer(seed.to_bytes(16), ">u4").astype(np.uint32))
        case RandomState():
            kind: Any = type(source._bit_generator)
            source.set_state(kind(seed).state | {"has_gauss": 0, "gauss": 0.0})
        case BitGenerator():
            source.state = type(source)(seed).state
        case SeedSequence():  # it gives the same numbers as ever, but other children
            settings: Any = source.state
            SeedSequence.__init__(source, **settings | {"n_children_spawned": seed % 2**31})


def advance(source: Source) -> object:
    """Moves a generator on by one draw."""
    match source:
        case random.Random() | RandomState():
            return source.random()
        case BitGenerator():
            return source.random_raw()
        case SeedSequence():
            return source.spawn(1)[0].spawn_key


def was_used(source: Source, seed: int) -> bool:
    """Whether it has been drawn from since it got `seed`. This is faster than reading its state."""
    draw = advance(source)
    reseed(source, seed)
    return draw != advance(source)
