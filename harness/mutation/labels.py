"""Turns what the referee recorded of a mutant into its label."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..results.records import TrialRecord
from ..suites.mutants.catalogue import Bug, Files, StoredMutant

Place = tuple[str, int]  # This is a file and a line.


def labelled(mutant: StoredMutant, record: TrialRecord, files: Files) -> StoredMutant | None:
    return mutant.model_copy(update={"bug": _bug(record, files)}) if gives_a_label(record, files) else None


def gives_a_label(record: TrialRecord, files: Files) -> bool:
    """A mutant is a bug if an access leaves its tensor, and harmless only if it ran to its end with no finding."""
    return record["run"].get("verdict") == "clean" or bool(strays(record, files))


def strays(record: TrialRecord, files: Files) -> list[tuple[Place, Mapping[str, Any]]]:
    """Return the findings of accesses that leave their tensors."""

    def place(file: str, line: int) -> Place:
        return files.name(path) if (path := files.find(file)) else Path(file).name, line

    outside = (each for each in record.get("findings", ()) if {"bytes_outside", "file", "line"} <= each.keys())
    return [(place(each["file"], each["line"]), each) for each in outside]


def _bug(record: TrialRecord, files: Files) -> Bug | None:
    if not (found := strays(record, files)):
        return None
    (file, line), worst = max(found, key=lambda each: (not each[1]["in_storage"], abs(each[1]["bytes_outside"])))
    places = tuple(sorted({place for place, _ in found}))
    return Bug(
        file=file, line=line, bytes_outside=worst["bytes_outside"], in_storage=worst["in_storage"], places=places
    )
