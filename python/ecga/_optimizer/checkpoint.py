"""Reading a checkpoint's file."""

import os
from pathlib import Path

from ecga._core import MAX_CHECKPOINT_BYTES
from ecga._files import PathLike


def read(path: PathLike) -> bytes:
    source = Path(os.fsdecode(path))
    if (size := source.stat().st_size) > MAX_CHECKPOINT_BYTES:
        raise ValueError(f"{path}: a checkpoint holds at most {MAX_CHECKPOINT_BYTES:,} bytes, not {size:,}")
    with source.open("rb") as file:
        return file.read(os.fstat(file.fileno()).st_size)
