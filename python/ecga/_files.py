"""Replacing a file in one step, so that a crash leaves the old content or the new."""

import os
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

if sys.platform != "win32":
    import fcntl

PathLike: TypeAlias = str | os.PathLike[str]

# A draft's name begins with this many bytes of its target's, which leaves room for the rest in any file system.
STEM_BYTES = 100


def replace(path: PathLike, content: bytes) -> None:
    """Writes a draft beside the file and renames it. Of several processes, the last to finish wins."""
    target = Path(os.fsdecode(path)).resolve()
    stem = os.fsencode(target.name)[:STEM_BYTES].decode(sys.getfilesystemencoding(), "ignore")
    _remove_abandoned(target.parent, stem)
    try:
        while not _replace(target, target.parent / f".{stem}.{os.urandom(6).hex()}.tmp", content):
            pass
    except OSError as error:
        raise OSError(
            error.errno, error.strerror, os.fspath(path)
        ) from None  # the draft's name means nothing to a user


def sync_folder(folder: Path) -> None:
    """Makes the renamings in a folder outlast a power cut."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _replace(target: Path, draft: Path, content: bytes) -> bool:
    """False if another save took the draft for abandoned, in the instant before it was locked or after."""
    file = draft.open("xb")
    try:
        with file:
            with suppress(OSError):  # where there are no locks, no draft is removed either
                _lock(file)
            if target.exists():
                draft.chmod(target.stat().st_mode & 0o777)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except FileNotFoundError:
        return False
    finally:
        draft.unlink(missing_ok=True)
    return True


def _lock(file: BinaryIO) -> None:
    """The lock ends with its process. Windows needs none, since it removes no open file."""
    if sys.platform != "win32":
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _remove_abandoned(folder: Path, stem: str) -> None:
    """Removes the drafts of saves that were killed."""
    pattern = re.compile(rf"\.{re.escape(stem)}\.[0-9a-f]{{12}}\.tmp")
    with suppress(OSError):
        for draft in [entry for entry in folder.iterdir() if pattern.fullmatch(entry.name) and entry.is_file()]:
            with suppress(OSError):
                with draft.open("rb") as file:
                    _lock(file)
                draft.unlink()
