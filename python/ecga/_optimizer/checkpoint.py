"""Checkpoint files, and the description of a space that they hold. The core writes all the rest."""

import ast
import dataclasses
import json
import math
import os
from pathlib import Path
from typing import Any, TypeAlias

from ecga._core import MAX_CHECKPOINT_BYTES
from ecga._layout import Layout
from ecga.spaces import Binary, Categorical, Integer, Real, Space, Variable

PathLike: TypeAlias = str | os.PathLike[str]

_KINDS: dict[str, type[Variable]] = {kind.__name__: kind for kind in (Binary, Integer, Real, Categorical)}


def write(path: PathLike, content: bytes) -> None:
    """Replaces the file in one step, so that a crash leaves the old content or the new."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode & 0o777)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        error.filename, error.filename2 = os.fspath(path), None
        raise
    finally:
        draft.unlink(missing_ok=True)


def read(path: PathLike) -> bytes:
    if (size := Path(path).stat().st_size) > MAX_CHECKPOINT_BYTES:
        raise ValueError(f"{path}: a checkpoint holds at most {MAX_CHECKPOINT_BYTES:,} bytes, not {size:,}")
    with Path(path).open("rb") as file:
        return file.read(size)


def describe(layout: Layout) -> str:
    """The space as JSON. A category is the text of a Python literal, or null if it has none."""
    return json.dumps({"names": layout.names, "variables": [_fields(variable) for variable in layout.variables]})


def recover(description: str, space: Space | None) -> Layout:
    """The layout of a described space; `space`, if given, must fit the description."""
    if space is not None:
        layout = Layout(space)
        if describe(layout) != description:
            raise ValueError(f"space must be the one that the checkpoint was saved with: {description:.500}")
        return layout
    stored = json.loads(description)
    variables = [_variable(**fields) for fields in stored["variables"]]
    return Layout(variables[0] if stored["names"] is None else dict(zip(stored["names"], variables, strict=True)))


def _fields(variable: Variable) -> dict[str, Any]:
    if isinstance(variable, Categorical):
        return {"kind": "Categorical", "choices": [repr(each) if _plain(each) else None for each in variable.choices]}
    return {"kind": type(variable).__name__, **dataclasses.asdict(variable)}


def _variable(kind: str, **fields: Any) -> Variable:
    if "choices" in fields:
        if None in fields["choices"]:
            raise ValueError("the checkpoint's categories are not plain data: pass them as load(path, space=space)")
        fields["choices"] = map(ast.literal_eval, fields["choices"])
    return _KINDS[kind](**fields)


def _plain(value: Any) -> bool:
    """Whether its `repr` reads back as an equal value of the same type."""
    if type(value) in (tuple, list, dict):
        return all(map(_plain, value.items() if isinstance(value, dict) else value))
    return type(value) in (type(None), bool, int, str, bytes) or (type(value) is float and math.isfinite(value))
