"""The objective as it is now, for another process.

A pickle only names what is importable, and a worker's import gives other code and variables than the caller has by now.
So a snapshot follows the pickle with assignments: whatever the objective reaches in the user's own modules.
"""

import dis
import hashlib
import importlib
import io
import marshal
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle

from ecga._optimizer.generators import Source, global_source, global_sources
from ecga._user_code import is_users, nested

_MARSHAL_VERSION = 2  # the last whose bytes do not depend on reference counts
_WRAPPERS = {staticmethod: "__func__", classmethod: "__func__", property: "fget", cached_property: "func"}


class Snapshot:
    """Pickles `subject`; with `variables`, what it reads in modules; with `surroundings`, the process's settings."""

    def __init__(self, subject: object, *, variables: bool, surroundings: bool) -> None:
        unpicklable: set[tuple[int, str]] = set()
        while True:
            file = io.BytesIO()
            pickler = _Pickler(file)
            pickler.dump((str(Path.cwd()), sys.path, dict(os.environ)) if surroundings else None)
            pickler.dump(subject)
            pickler.dump(list(pickler.sources))
            # A failure spoils the pickler's memo, so it takes a fresh start.
            if not variables or pickler.dump_assignments(unpicklable):
                break
        pickler.dump(None)
        pickler.dump((list(pickler.sources), list(pickler.caches) if variables else []))
        self.content, self.sources = file.getvalue(), pickler.sources
        self.reaches_modules = bool(pickler.owners)

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.content).digest()


def restore(content: bytes, *, at_home: bool) -> tuple[Any, list[Source]]:
    """The subject and its generators. `at_home` is in the process of the snapshot, whose modules need nothing."""
    load = pickle.Unpickler(io.BytesIO(content)).load
    if surroundings := load():
        folder, sys.path[:], environment = surroundings
        os.chdir(folder)
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)
        importlib.invalidate_caches()
    subject, sources = load(), load()
    if at_home:
        return subject, sources
    while assignment := load():
        owner, name, value = assignment
        if isinstance(owner, dict):
            owner[name] = value
        # An enum refuses even its own members, and a frozen dataclass all but `object.__setattr__`.
        elif isinstance(owner, CellType | FunctionType) or vars(owner).get(name, assignment) is not value:
            (setattr if isinstance(owner, type) else object.__setattr__)(owner, name, value)
    sources, caches = load()
    for cache in caches:  # they hold answers from other variables, and the caller may have cleared its own
        cache.cache_clear()
    return subject, sources


@dataclass(frozen=True)
class _Found:
    """Unpickles as `function(*arguments)`: an object that the worker has already."""

    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.function, self.arguments


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the generators that it copies, and the user's modules, classes and functions that it only names."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sources: list[Source] = []
        self.caches: list[Any] = []
        self.globals = [id(source) for source in global_sources()]
        self.names: set[str] = set()  # all that the code so far mentions
        self.owners: dict[int, tuple[Any, Any]] = {}  # each with how the worker finds it

    def reducer_override(self, value: Any) -> Any:
        if id(value) in self.globals:
            return global_source, (self.globals.index(id(value)),)
        if isinstance(value, CodeType):  # cloudpickle may drop its file's name, which tracebacks and compilers need
            return marshal.loads, (marshal.dumps(value, _MARSHAL_VERSION),)
        recipe = super().reducer_override(value)
        if isinstance(value, Source):
            self.sources.append(value)
        elif recipe is NotImplemented and (isinstance(value, ModuleType) or callable(value)):
            self._enter(value, value)
        elif isinstance(value, FunctionType):
            self._read(value)
        return recipe

    def dump_assignments(self, unpicklable: set[tuple[int, str]]) -> bool:
        """False if one more variable was found to be `unpicklable`. The worker keeps its own, and gets its parts."""
        done: set[tuple[int, str]] = set()
        while members := [
            (key, found, owner, value)
            for found, owner in list(self.owners.values())
            for name, value in self._members(owner)
            if (key := (id(owner), name)) not in done
        ]:
            for key, found, owner, value in members:
                done.add(key)
                if key in unpicklable or (isinstance(owner, type) and _is_machinery(key[1], value)):
                    self._enter(_Found(_member, (found, key[1])), value, instances=key in unpicklable)
                    continue
                # Functions that go by value now share the variables of their module, where the worker has that.
                for _, module in self.owners.values():
                    if isinstance(module, ModuleType):
                        self.globals_ref[id(vars(module))] = _Found(vars, (module,))
                try:
                    self.dump((found, key[1], value))
                except Exception:
                    unpicklable.add(key)
                    return False
        return True

    def _members(self, owner: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(owner, dict):
            yield from [item for item in owner.items() if isinstance(item[0], str)]
            return
        if isinstance(owner, CellType):
            with suppress(ValueError):  # not yet assigned
                yield "cell_contents", owner.cell_contents
            return
        if isinstance(owner, FunctionType):
            yield from ((name, getattr(owner, name)) for name in ("__code__", "__defaults__", "__kwdefaults__"))
        for name, value in list(vars(owner).items()):
            # A library may call any method, such as `fit`.
            if (name in self.names and not name.startswith("__")) or (isinstance(owner, type) and _is_method(value)):
                yield name, value

    def _enter(self, found: Any, value: Any, *, instances: bool = False) -> None:
        """Takes `value` for an owner of variables if it is the user's, and looks inside wrappers."""
        if id(value) in self.owners:
            return
        if isinstance(value, ModuleType):
            if _importable(value.__name__):
                self.owners[id(value)] = found, value
        elif isinstance(value, type):
            for base in value.__mro__:
                if _importable(base.__module__):
                    self.owners.setdefault(id(base), (base, base))
        elif isinstance(value, FunctionType) and _is_written(value):
            self.owners[id(value)] = found, value
            self._read(value)
            self._enter_module(value.__globals__["__name__"])
            for index, cell in enumerate(value.__closure__ or ()):
                self.owners.setdefault(id(cell), (_Found(_cell, (found, index)), cell))
        elif type(value) in _WRAPPERS or "__wrapped__" in getattr(value, "__dict__", ()):
            inner = _WRAPPERS.get(type(value), "__wrapped__")
            self._enter(_Found(getattr, (found, inner)), getattr(value, inner))
            if hasattr(value, "cache_clear") and _importable(value.__module__):
                self.caches.append(found)
        elif instances and isinstance(value, dict | SimpleNamespace):
            self.owners[id(value)] = found, value
        elif instances and _importable(type(value).__module__) and hasattr(value, "__dict__"):
            self.owners[id(value)] = found, value
            self._enter(type(value), type(value))

    def _read(self, function: FunctionType) -> None:
        names, imports = _mentions(function.__code__)
        self.names |= names
        for name in imports:
            self._enter_module(name)
            self._enter_module(name.partition(".")[0])
            self._enter_module(f"{function.__globals__.get('__package__')}.{name}".rstrip("."))

    def _enter_module(self, name: str) -> None:
        if module := sys.modules.get(name):
            self._enter(module, module)


def _importable(module: str) -> bool:
    """Whether it is a module of the user's that a worker imports."""
    return module != "__main__" and is_users(module) and getattr(sys.modules.get(module), "__spec__", None) is not None


def _is_written(function: FunctionType) -> bool:
    """Whether its source is in such a module, unlike a library's wrapper or a method that `dataclass` made."""
    return _importable(function.__globals__.get("__name__", "")) and not function.__code__.co_filename.startswith("<")


def _is_method(value: object) -> bool:
    return hasattr(type(value), "__get__")


def _is_machinery(name: str, value: Any) -> bool:
    """Whether a class's member is to be entered where it stands. A function that was put there later is not."""
    if isinstance(value, FunctionType) and (_is_written(value) or value.__module__ == "__main__"):
        return value.__qualname__.endswith(f".{name}") and "<locals>" not in value.__qualname__
    return _is_method(value) or (name.startswith("_") and name.endswith("_"))


def _member(owner: Any, name: str) -> Any:
    if isinstance(owner, dict):
        return owner[name]
    return vars(owner)[name] if isinstance(owner, type) else getattr(owner, name)


def _cell(function: Any, index: int) -> Any:
    return function.__closure__[index]


@lru_cache(4096)
def _mentions(code: CodeType) -> tuple[frozenset[str], list[str]]:
    """The names in some code, with the strings that `getattr` might get, and the modules that it imports."""
    parts = list(nested(code))
    names = frozenset(name for part in parts for name in part.co_names + part.co_consts if isinstance(name, str))
    steps = (step for part in parts for step in dis.get_instructions(part))
    return names, [step.argval for step in steps if step.opname == "IMPORT_NAME"]
