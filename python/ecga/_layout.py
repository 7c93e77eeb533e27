"""Where each variable of a space lies in a row of bits."""

from __future__ import annotations

import itertools
import numbers
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ecga import _checks
from ecga._core import MAX_BITS, Codec
from ecga.spaces import Binary, Categorical, Integer, Real, Space, Variable

if TYPE_CHECKING:
    from numpy.typing import NDArray


class Candidates(list[Any]):
    """Decoded candidates, one an item. Indexing by a variable's name gives its values as an array."""

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, str):
            return super().__getitem__(index)
        values = [candidate[index] for candidate in self]
        if all(isinstance(value, numbers.Number | np.ndarray) for value in values):
            return np.array(values)
        return np.fromiter(values, object, len(values))


class Layout:
    """Translates between a space's variables and bit positions."""

    def __init__(self, space: Space) -> None:
        self.names: list[str] | None = None
        if isinstance(space, Mapping):
            self.names, self.variables = list(space), list(space.values())
            _check_named(space)
        elif isinstance(space, Variable):
            self.variables = [space]
        elif isinstance(space, numbers.Number):
            self.variables = [Binary(_checks.integer("space, the number of bits,", space, 1, MAX_BITS))]
        else:
            raise TypeError(f"space must be a number of bits, a variable or a dict of variables, not {space!r:.80}")
        self.codec = Codec(self.variables, self.names, Candidates)
        self.widths = self.codec.widths()
        self.bits = _checks.integer("the number of bits in space", sum(self.widths), 1, MAX_BITS)
        first = self.variables[0]
        self.plain = self.names is None and isinstance(first, Binary) and first.n is not None

    @property
    def space(self) -> Space:
        return self.variables[0] if self.names is None else dict(zip(self.names, self.variables, strict=True))

    def classes(self) -> list[int]:
        """A number for each variable, equal for those that take the same values."""
        known: dict[str, int] = {}
        keys = ("" if isinstance(variable, Binary) else repr(variable) for variable in self.variables)
        return [known.setdefault(key, len(known)) for key in keys]

    def groups(self) -> list[list[int]]:
        """The bits that spell one value."""
        ends = itertools.accumulate(self.widths)
        return [
            list(range(end - width, end))
            for variable, width, end in zip(self.variables, self.widths, ends, strict=True)
            if width > 1 and not isinstance(variable, Binary)
        ]

    def name_groups(self, groups: list[list[int]]) -> list[list[Any]]:
        """Turns groups of bits into groups of variables, without those that say nothing new."""
        if self.plain:
            return groups
        owners = [index for index, width in enumerate(self.widths) for _ in range(width)]
        distinct = {tuple(sorted({owners[bit] for bit in group})) for group in groups}
        linked = {index for group in distinct if len(group) > 1 for index in group}
        names: list[Any] = self.names or [0]
        return [[names[i] for i in group] for group in sorted(distinct) if len(group) > 1 or group[0] not in linked]

    def encode(self, x0: Any) -> NDArray[np.bool_]:
        """Rows of bits for one starting point or many."""
        if x0 is None:
            return np.zeros((0, self.bits), bool)
        if self.plain:
            return np.ascontiguousarray(_switches("x0", x0, self.bits, many=True).reshape(-1, self.bits))
        many = isinstance(x0, list) if self.names is None else isinstance(x0, Iterable) and not isinstance(x0, Mapping)
        return np.array([self._row(point) for point in (x0 if many else [x0])], bool).reshape(-1, self.bits)

    def _row(self, point: Any) -> list[bool]:
        if self.names is None:
            return self._cells(0, "x0", point)
        if not isinstance(point, Mapping) or set(point) != set(self.names):
            raise ValueError(f"x0 must be a dict with the keys {self.names}, or a list of such, not {point!r:.200}")
        return [cell for i, name in enumerate(self.names) for cell in self._cells(i, f"x0[{name!r}]", point[name])]

    def _cells(self, index: int, label: str, value: Any) -> list[bool]:
        match self.variables[index]:
            case Binary(n):
                return list(_switches(label, value, n, many=False).ravel())
            case Integer(low, high):
                level = _checks.integer(label, value, low, high) - low
            case Real(low, high, bits):
                if not low <= (real := _checks.number(label, value)) <= high:
                    raise ValueError(f"{label} must be from {low} to {high}, not {value}")
                unit = max(abs(low), abs(high))  # or the width could overflow
                level = round((real / unit - low / unit) / (high / unit - low / unit) * (2**bits - 1))
            case Categorical(choices):
                level = _position(label, value, choices)
        return self.codec.encode(index, level)


def _check_named(space: Mapping[Any, Any]) -> None:
    if not space:
        raise ValueError("space must hold at least one variable")
    for name, variable in space.items():
        if not isinstance(name, str):
            raise TypeError(f"the names in space must be strings, not {name!r}")
        if not isinstance(variable, Variable):
            raise TypeError(f"space[{name!r}] must be a Binary, Integer, Real or Categorical, not {variable!r:.80}")


def _switches(label: str, value: Any, n: int | None, *, many: bool) -> NDArray[np.bool_]:
    expected = "True or False" if n is None else f"{n} zeros and ones" + ", or rows of them" * many
    try:
        cells = np.asarray(value)
    except ValueError:
        raise ValueError(f"{label} must be {expected}, not rows of unequal length") from None
    if (cells.shape[1:] if many and cells.ndim == 2 else cells.shape) != (() if n is None else (n,)):
        raise ValueError(f"{label} must be {expected}, not an array of shape {cells.shape}")
    if cells.dtype.kind not in "biuf" or not np.isin(cells, (0, 1)).all():
        raise ValueError(f"{label} must be {expected}, but holds other values")
    return np.asarray(cells != 0)


def _position(label: str, value: Any, choices: tuple[Any, ...]) -> int:
    """Prefers the very object, then an equal one of its type, since `1 == 1.0 == True`."""
    identical = (i for i, choice in enumerate(choices) if choice is value)
    alike = (i for i, choice in enumerate(choices) if type(choice) is type(value) and np.all(choice == value))
    equal = (i for i, choice in enumerate(choices) if (choice == value) is True or (choice == value) is np.True_)
    for position in itertools.chain(identical, alike, equal):
        return position
    raise ValueError(f"{label} must be one of {list(choices)!r:.200}, not {value!r:.80}")
