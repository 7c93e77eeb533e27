"""The array types of this package, and checks that turn arguments into them."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ecga import _checks, _core

Bits: TypeAlias = NDArray[np.bool_]
Floats: TypeAlias = NDArray[np.float64]
Positions: TypeAlias = NDArray[np.uint32]
Seed: TypeAlias = Any  # whatever numpy.random.default_rng takes

MAX_BITS = _core.MAX_BITS


def floats(name: str, values: ArrayLike, *dimensions: int) -> Floats:
    """Copies finite numbers that have one of the given numbers of dimensions."""
    try:
        array = np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be a rectangular array of numbers") from error
    if array.ndim not in dimensions:
        allowed = " or ".join(f"{dimension}-D" for dimension in dimensions)
        raise ValueError(f"{name} must be {allowed}, not of shape {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must hold only finite numbers")
    return array


def integers(name: str, values: ArrayLike, low: int, high: int, dimensions: int = 1) -> NDArray[np.int64]:
    """Copies whole numbers from `low` to `high`."""
    array = floats(name, values, dimensions)
    wrong = array[(array < low) | (array > high) | (array != np.floor(array))]
    if wrong.size:
        raise ValueError(f"{name} must hold integers from {low:,} to {high:,}, not {wrong[0]:g}")
    return array.astype(np.int64)


def bits(name: str, values: ArrayLike, count: int, *dimensions: int) -> Bits:
    """Returns rows of `count` zeros and ones as a C-contiguous array of `bool`."""
    array = np.asarray(values)
    if array.ndim not in dimensions or array.shape[-1] != count:
        allowed = " or ".join(f"({count},)" if dimension == 1 else f"(rows, {count})" for dimension in dimensions)
        raise ValueError(f"{name} must have shape {allowed}, not {array.shape}")
    if array.dtype != bool and not ((array == 0) | (array == 1)).all():
        raise ValueError(f"{name} must hold only 0 and 1, or False and True")
    return np.ascontiguousarray(array, dtype=bool)


def most_bits(n_bits: int | None) -> int:
    """The length that positions must stay within: `n_bits` if it is given, and otherwise the limit."""
    return MAX_BITS if n_bits is None else _checks.integer("n_bits", n_bits, 1, MAX_BITS)


def generator(rng: Seed) -> np.random.Generator:
    """A private generator, seeded by whatever `numpy.random.default_rng` takes."""
    return np.random.default_rng(_checks.seed(rng))
