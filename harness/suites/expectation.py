"""An outcome that a suite or an experiment knows about, so that it does not count against the exit status."""

import json
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from ..globs import matches
from ..inputs import AnyCase, OneOrMany, Spec
from ..model import Device, Status, Verdict
from ..results.records import FindingRow, Run, TrialRecord

Globs = Annotated[tuple[str, ...], OneOrMany]


class Expectation(Spec):
    """Each field that is given must match, and a list matches if any item does."""

    reason: str
    suite: Globs = ()
    case: Globs = ()
    tool: Globs = ()
    config: Globs = ()
    levels: dict[str, str] = {}
    device: Annotated[tuple[Annotated[Device, AnyCase], ...], OneOrMany] = ()
    status: Annotated[tuple[Annotated[Status, AnyCase], ...], OneOrMany] = ()
    verdict: Annotated[tuple[Annotated[Verdict, AnyCase], ...], OneOrMany] = ()
    detail: Globs = ()
    launches: int | None = None
    kind: Globs = ()
    kernel: Globs = ()
    file: Globs = ()
    line: Annotated[tuple[int, ...], OneOrMany] = ()
    source: Globs = ()  # This is the finding's text. It is no glob, because kernels are full of stars.

    def covers(self, run: Run, finding: FindingRow | None = None) -> bool:
        """Return whether this entry means the trial's finding or, without one, the way in which the trial ended."""
        if not _all_match(self, run, ("suite", "case", "tool", "config", "device", "status", "verdict", "detail")):
            return False
        if self.launches not in (None, run.get("launches")):
            return False
        if self.levels and not self.levels.items() <= json.loads(run["factors"]).items():
            return False
        if not (self.kind or self.kernel or self.file or self.line or self.source):
            return finding is None or bool(self.verdict) or not self.status  # A known failure excuses no finding.
        return (
            finding is not None
            and _all_match(self, finding, ("kind", "kernel", "file"))
            and (not self.line or finding.get("line") in self.line)
            and (not self.source or finding.get("source", "").split() in map(str.split, self.source))
        )


def _all_match(entry: Expectation, row: Mapping[str, Any], columns: Sequence[str]) -> bool:
    wanted = ((getattr(entry, column), row.get(column) or "") for column in columns)
    return all(any(matches(glob, value) for glob in globs) for globs, value in wanted if globs)


def with_reasons(record: TrialRecord, entries: Sequence[Expectation]) -> TrialRecord:
    """Return the record with `expected` set. A trial that has findings is expected only if every one of them is."""
    run = record["run"]
    if "expected" not in run and run["status"] == "ok" and run.get("verdict", "clean") == "clean":
        return record

    def explained(row: Any, reason: str | None) -> Any:
        return {key: value for key, value in {**row, "expected": reason}.items() if value is not None}

    def reason_for(finding: FindingRow | None) -> str | None:
        return next((entry.reason for entry in entries if entry.covers(run, finding)), None)

    if run.get("verdict") != "findings":
        return {**record, "run": explained(run, reason_for(None))}
    reasons = [reason_for(finding) for finding in record["findings"]]
    findings = list(map(explained, record["findings"], reasons))
    return {**record, "run": explained(run, reasons[0] if all(reasons) else None), "findings": findings}
