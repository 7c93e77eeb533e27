"""A study's folder.

`runs.parquet` holds the runs, and in its metadata the study. It is only ever replaced whole. While a study is under
way each finished run is committed to `journal.sqlite`, which is also the lock, and is later folded into the table.
"""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from ecga.studies import rows

FORMAT = 1
_TABLE, _JOURNAL = "runs.parquet", "journal.sqlite"


class Contents(NamedTuple):
    """A study's settings, its finished runs, and a record of each run that failed when it was last tried."""

    settings: dict[str, Any]
    runs: pa.Table
    failures: list[dict[str, Any]]


def read(folder: Path) -> Contents:
    """Everything in a folder, the runs of a study that was killed included."""
    contents = _read_table(folder)
    if not (folder / _JOURNAL).exists():
        return contents
    with _journal(folder) as journal:
        return _with_journal(contents, journal)


def join(tables: list[pa.Table]) -> pa.Table:
    """Stacks tables of runs."""
    return pa.concat_tables(tables, promote_options="default").combine_chunks()


class Folder:
    """A folder that one study has to itself."""

    def __init__(self, path: Path, journal: sqlite3.Connection, runs: pa.Table) -> None:
        self._path, self._journal, self.runs = path, journal, runs

    def add(self, run: pa.Table) -> None:
        """Keeps a run, whatever happens after this returns."""
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, run.schema) as stream:
            stream.write_table(run)
        self._journal.execute("INSERT INTO runs VALUES (?)", (sink.getvalue().to_pybytes(),))

    def publish(self, contents: Contents) -> None:
        """Replaces the table, which must hold every run that was added."""
        _write_table(self._path, contents)


@contextmanager
def claim(folder: Path, settings: dict[str, Any]) -> Iterator[Folder]:
    """Locks a folder that is new or holds this very study. The journal goes if the block ends without an error."""
    _refuse_another(folder, settings)
    folder.mkdir(parents=True, exist_ok=True)
    with _journal(folder) as journal:
        _refuse_another(folder, settings)  # it may have come before the lock
        if not (folder / _TABLE).exists():
            journal.execute("DELETE FROM runs")  # nothing says which study they belong to
            _write_table(folder, Contents(settings, rows.NO_RUNS, []))
        yield Folder(folder, journal, _with_journal(_read_table(folder), journal).runs)
    (folder / _JOURNAL).unlink(missing_ok=True)


def _refuse_another(folder: Path, settings: dict[str, Any]) -> None:
    if not (folder / _TABLE).exists():
        return
    stored = _header(folder)["settings"]
    # Compared as text, since the order of problems and algorithms is that of the results.
    differing = [name for name, value in settings.items() if json.dumps(stored.get(name)) != json.dumps(value)]
    if differing:
        raise ValueError(
            f"{folder} holds a different study (it differs in {' and '.join(differing)}); "
            "choose another folder, or open that one with ecga.load_study"
        )


@contextmanager
def _journal(folder: Path) -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(folder / _JOURNAL, timeout=0, isolation_level=None)) as journal:
        try:
            journal.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS runs (arrow BLOB)"
            )
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise ValueError(f"{folder} is in use by a study that is still running") from None
            raise ValueError(f"{folder / _JOURNAL} cannot be read: {error}") from error
        yield journal


def _with_journal(contents: Contents, journal: sqlite3.Connection) -> Contents:
    published = set(rows.keys(contents.runs))
    runs = (pa.ipc.open_stream(blob).read_all() for (blob,) in journal.execute("SELECT arrow FROM runs"))
    return contents._replace(runs=join([contents.runs, *(run for run in runs if rows.keys(run)[0] not in published)]))


@contextmanager
def _parquet(folder: Path) -> Iterator[pq.ParquetFile]:
    path = folder / _TABLE
    if not path.exists():
        raise FileNotFoundError(f"{folder} holds no study: there is no {_TABLE} in it")
    try:
        with pq.ParquetFile(path, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowException, OSError, KeyError) as error:
        raise ValueError(f"{path} is damaged, or is not the table of a study: {error}") from error


def _header(folder: Path) -> dict[str, Any]:
    with _parquet(folder) as file:
        header: dict[str, Any] = json.loads((file.metadata.metadata or {})[b"ecga"])
    if header["format"] > FORMAT:
        raise ValueError(f"{folder} is in format {header['format']}, and this ecga reads up to {FORMAT}; upgrade it")
    return header


def _read_table(folder: Path) -> Contents:
    header = _header(folder)
    with _parquet(folder) as file:
        return Contents(header["settings"], file.read().replace_schema_metadata(), header["failures"])


def _write_table(folder: Path, contents: Contents) -> None:
    header = {"format": FORMAT, "settings": contents.settings, "failures": contents.failures}
    table = contents.runs.replace_schema_metadata({"ecga": json.dumps(header)})
    draft = folder / f".{_TABLE}.draft"
    with draft.open("wb") as file:
        pq.write_table(table, file, compression="zstd", write_page_checksum=True, use_compliant_nested_type=False)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(folder / _TABLE)
