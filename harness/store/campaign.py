"""A results folder, open for reading or, under a lock, for writing."""

from __future__ import annotations

import json
import math
import os
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from ..model import Reading
from ..results.errors import InputError
from ..results.manifest import read_manifest
from ..results.records import Event, TrialRecord
from ..results.schema import FORMAT_VERSION, MANIFEST, TABLES
from . import folder, tables
from .history import History
from .journal import Journal, read_events

_RECORD = TypeAdapter(TrialRecord)
_HOMES = "journal/suites.json"


class Campaign:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = read_manifest(path)
        events = [event for file in sorted(path.glob("journal/*.jsonl")) for event in read_events(file)]
        self.history = History(sorted(events, key=lambda event: event["at"]))

    def log(self, trial: str) -> Path:
        return self.path / "logs" / f"{trial}.log"

    def files(self, trial: str) -> Path:
        """Return the folder for whatever else a trial keeps."""
        return self.path / "trials" / trial

    def write_tables(self) -> None:
        tables.write_tables(self.path, self.history.current())


class Writer(Campaign):
    def __init__(self, path: Path, name: str) -> None:
        super().__init__(path)
        if not (path / "journal").is_dir() and (path / "runs.parquet").exists():
            raise InputError(f"{path} has tables but no journal, so it cannot be continued; choose another --out")
        self._journal = Journal(path / "journal" / f"{name}.jsonl")
        self._lock = threading.Lock()

    def record(self, run: Mapping[str, Any], reading: Reading, **extra: object) -> None:
        self.append(self.record_of(run, reading, **extra))

    def record_of(self, run: Mapping[str, Any], reading: Reading, **extra: object) -> TrialRecord:
        """`run` has columns of the runs table. A value of the wrong type raises pydantic's ValidationError."""
        record = {
            "run": _row(run),
            "findings": [_row(vars(finding)) for finding in dict.fromkeys(reading.findings)],
            "metrics": [_row(vars(metric)) for metric in reading.metrics],
            "parts": tables.write_parts(self.path, reading),
            **extra,
        }
        return _RECORD.validate_python({key: value for key, value in record.items() if value})

    def append(self, event: Event) -> None:
        with self._lock:
            # An event is never dated before an earlier one, so that the order holds when a clock is set back.
            dated = {**event, "at": max(time.time(), self.history.latest + 1e-6)}
            self._journal.append(dated)
            self.history.add(dated)

    def note_homes(self, homes: Mapping[str, str]) -> None:
        with folder.manifest_lock(self.path):
            if (known := suite_homes(self.path)) != (known | dict(homes)):
                folder.replace(self.path / _HOMES, json.dumps(known | dict(homes)).encode())

    def add_session(self, session: Mapping[str, Any]) -> None:
        """Note in the manifest what ran, where and how. A session that is added again is corrected."""
        with folder.manifest_lock(self.path):
            self.manifest = read_manifest(self.path)
            others = [each for each in self.manifest["sessions"] if "id" not in each or each["id"] != session.get("id")]
            self.manifest["sessions"] = [*others, session]
            self.manifest["kerneltrials_format"] = FORMAT_VERSION
            folder.replace(self.path / MANIFEST, json.dumps(self.manifest, indent=1).encode())

    def close(self) -> None:
        self._journal.close()


@contextmanager
def writing(path: Path, *, fresh: bool = False, shard: int | None = None) -> Iterator[Writer]:
    """Open a campaign, new or old, to add to it. Shards of one campaign may do so at the same time."""
    name = "main" if shard is None else f"shard-{shard}"
    with folder.claimed(path, name, exclusive=shard is None, fresh=fresh):
        writer = Writer(path, name)
        try:
            yield writer
        finally:
            writer.close()


def refresh_tables(path: Path) -> None:
    """Bring the tables up to the journal, which is ahead of them after a kill, or when shards wrote it."""
    written = [(path / f"{name}.parquet") for name in TABLES]
    oldest = min(table.stat().st_mtime_ns if table.exists() else 0 for table in written)
    if any(file.stat().st_mtime_ns > oldest for file in path.glob("journal/*.jsonl")) and os.access(path, os.W_OK):
        Campaign(path).write_tables()


def suite_homes(path: Path) -> dict[str, str]:
    """Return where each of a campaign's suites lies, as seen from the campaign."""
    return dict(json.loads((path / _HOMES).read_bytes())) if (path / _HOMES).exists() else {}


def _row(columns: Mapping[str, object]) -> dict[str, object]:
    return {column: kept for column, value in columns.items() if (kept := _storable(value)) is not None}


def _storable(value: object) -> object:
    if isinstance(value, str) and not value.isascii():
        return value.encode(errors="backslashreplace").decode()  # parquet has no place for a lone surrogate
    return None if isinstance(value, float) and not math.isfinite(value) else value
