"""A study's folder.

`runs.parquet` holds the runs, and in its metadata the study. It is only ever replaced whole. While a study is under
way each run that ends is committed to the journal, and is later folded into the table.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ecga import _files
from ecga.studies import journal, rows

FORMAT = 2
_TABLE = "runs.parquet"
# Parquet's own checksums leave out its metadata. Ours is of the whole file, with this in the checksum's place.
_CHECKSUM, _BLANK = b"ecga.sha256", b"sha256".ljust(64, b"-")
_MAX_METADATA = 2**31 - 1


class Contents(NamedTuple):
    """A study's settings, its finished runs, and a record of each run that failed when it was last tried."""

    settings: dict[str, Any]
    runs: pa.Table
    failures: list[dict[str, Any]]

    def ordered(self) -> "Contents":
        """The runs that the settings call for, each once and in their order, whatever the order of finishing."""
        found = {key: row for row, key in enumerate(rows.keys(self.runs))}
        failed = {rows.key_of(failure): failure for failure in self.failures}
        keys = planned(self.settings)
        runs = self.runs.take(pa.array([found[key] for key in keys if key in found], pa.int64()))
        return Contents(self.settings, runs, [failed[key] for key in keys if key in failed and key not in found])


def planned(settings: dict[str, Any]) -> list[rows.Key]:
    """Every run that a study's settings call for."""
    return list(map(rows.Key._make, product(settings["problems"], settings["algorithms"], settings["seeds"])))


def read(folder: Path) -> Contents:
    """Everything in a folder, the runs of a study that was killed included."""
    if not (folder / _TABLE).exists():
        raise FileNotFoundError(f"{folder} holds no study: there is no {_TABLE} in it")
    # The journal first: it goes only after the table has taken its runs.
    journalled, failures = journal.read(folder)
    table = _read_table(folder)
    runs = rows.with_version(rows.join([table.runs, *journalled]), table.settings["version"])
    return Contents(table.settings, runs, table.failures + failures).ordered()


class Folder:
    """A folder that a study is about to run in.

    Attributes:
        stored: What it holds, if anything.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._stamp = self._table_stamp()
        self.stored = read(path) if self._stamp else None

    def holds(self, settings: dict[str, Any]) -> bool:
        """Whether the table already has all of a finished study, so that nothing need be written."""
        whole = self.stored is not None and set(planned(settings)) <= set(rows.keys(self.stored.runs))
        return whole and not (self.path / journal.NAME).exists()

    @contextmanager
    def claimed(self, contents: Contents) -> Iterator[journal.Journal]:
        """Locks the folder and writes `contents`, which must have all that is stored. The block must `publish`."""
        self.path.mkdir(parents=True, exist_ok=True)
        with journal.locked(self.path) as log:
            if self._table_stamp() != self._stamp:
                raise ValueError(f"{self.path} was written by another study just now; run this one again")
            if self.stored is None:
                log.clear()  # nothing says which study its entries belong to
            _write_table(self.path, contents)
            log.clear()
            yield log

    def publish(self, contents: Contents) -> None:
        """Replaces the table, which must hold every run in the journal."""
        _write_table(self.path, contents)

    def _table_stamp(self) -> tuple[int, int] | None:
        status = (self.path / _TABLE).stat() if (self.path / _TABLE).exists() else None
        return status and (status.st_ino, status.st_mtime_ns)


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest().encode()


def _read_table(folder: Path) -> Contents:
    path = folder / _TABLE
    data = path.read_bytes()  # Arrow would take some paths for URIs
    try:
        file = pq.ParquetFile(
            pa.BufferReader(data), page_checksum_verification=True, thrift_string_size_limit=_MAX_METADATA
        )
        metadata = file.metadata.metadata or {}
        header = json.loads(metadata[b"ecga"])
        if header["format"] <= FORMAT:
            stated = metadata[_CHECKSUM] if header["format"] > 1 else metadata.get(_CHECKSUM)
            if stated is not None and _checksum(data.replace(stated, _BLANK)) != stated:
                raise ValueError("it fails its checksum")
            return Contents(header["settings"], file.read().replace_schema_metadata(), header["failures"])
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is damaged, or is not the table of a study: {error}") from error
    raise ValueError(f"{path} is in format {header['format']}, and this ecga reads up to {FORMAT}; upgrade it")


def _write_table(folder: Path, contents: Contents) -> None:
    header = {"format": FORMAT, "settings": contents.settings, "failures": contents.failures}
    table, sink = (
        contents.runs.replace_schema_metadata({"ecga": json.dumps(header), _CHECKSUM: _BLANK}),
        pa.BufferOutputStream(),
    )
    pq.write_table(table, sink, compression="zstd", write_page_checksum=True, use_compliant_nested_type=False)
    data = sink.getvalue().to_pybytes()
    _files.replace(folder / _TABLE, data.replace(_BLANK, _checksum(data)))
    _files.sync_folder(folder)  # or a power cut could keep the journal's removal, and lose the renaming
