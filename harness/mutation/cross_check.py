"""Sets what the referee found in a compiled mutant against what it finds under the interpreter."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..results.records import TrialRecord
from ..suites.mutants.catalogue import Files
from .labels import Place, gives_a_label, strays


def disagreement(compiled: TrialRecord, interpreted: Sequence[TrialRecord], files: Files) -> str | None:
    """A CPU draws other random inputs than a GPU, so it is enough that one of its runs agrees."""
    opinions = [each for each in interpreted if gives_a_label(each, files)]
    if not opinions or any(_agree(compiled, each, files) for each in opinions):
        return None
    sides = (sorted({place for place, _ in strays(each, files)}) for each in (compiled, opinions[0]))
    first, second = (", ".join(f"{file}:{line}" for file, line in places) or "clean" for places in sides)
    return f"{compiled['run']['case']}: compiled, {first}; interpreted, {second}"


def _agree(compiled: TrialRecord, interpreted: TrialRecord, files: Files) -> bool:
    """A run that was cut short may not have reached every faulty line, so only then may the lines differ."""
    places, found = {place for place, _ in strays(compiled, files)}, strays(interpreted, files)
    if any(each["run"]["status"] != "ok" for each in (compiled, interpreted)):
        return bool(places) == bool(found)
    return places == _less_merged_loads(found, places)


def _less_merged_loads(found: Sequence[tuple[Place, Mapping[str, Any]]], compiled: set[Place]) -> set[Place]:
    """The compiler makes one load of two that read the same addresses, and only the first one's line is left."""

    def access(finding: Mapping[str, Any]) -> tuple[object, ...]:
        return tuple(finding.get(key) for key in ("kind", "kernel", "argument", "program", "bytes_outside"))

    loads = {access(finding) for place, finding in found if place in compiled and finding["kind"] == "invalid read"}
    return {place for place, finding in found if place in compiled or access(finding) not in loads}
