"""A trial's log: read whole by the tool, then cut to a size that a campaign can keep."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from ..model import Finding

MOST_KEPT_BYTES = 8 << 20
MOST_WRITTEN_BYTES = 8 << 30  # a case that prints more is stopped, before it fills the disk
_END_BYTES = 1 << 16  # The cause of a failure is looked for in this much of a log.


def last_line(log: Path) -> str:
    return _end_of(log).splitlines()[-1].strip()


def last_error(log: Path) -> str:
    """Return the first line of the last traceback's message, as torch follows that with lines of general advice."""
    messages: list[str] = re.findall(r'^  File ".*\n(?: .*\n)*(\S.*)', _end_of(log), re.MULTILINE)
    return messages[-1] if messages else last_line(log)


def reason_to_abort(log: Path) -> str | None:
    """Return what LLVM, C's assert or the C++ runtime said last. Python's own dump of the stack comes after it."""
    said = re.findall(r"LLVM ERROR: .*|Assertion `.*' failed|(?<=  what\(\):  ).*", _end_of(log))
    return said[-1] if said else None


def _end_of(log: Path) -> str:
    if not log.exists():
        return "no output"
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - _END_BYTES))
        return file.read().decode(errors="replace").strip() or "no output"


def aside(log: Path) -> Path:
    return log.with_suffix(".earlier")


def set_aside(log: Path, folder: Path) -> None:
    """Keep the log of a run that found something, while the trial runs again."""
    finish_log(log, folder, (), with_earlier=aside(log).exists())
    shutil.copyfile(log, aside(log))


def add_findings(folder: Path, findings: Sequence[Finding]) -> None:
    """A probe prints nothing of what it finds, though the user is sent to the log to read about it."""
    with (folder / "findings.log").open("a", errors="replace") as log:  # The tool may have a log of that name.
        log.writelines(_described(each) + (f": {each.message}\n" if each.message else "\n") for each in findings)


def finish_log(log: Path, folder: Path, findings: Sequence[Finding], *, with_earlier: bool) -> None:
    """Append the tool's own *.log files, so that one file tells the whole story, and keep both ends of each part."""
    _cap(log, findings)
    parts = sorted(folder.glob("*.log")) if folder.exists() else []
    for part in [*parts, aside(log)] if with_earlier and aside(log).exists() else parts:
        if part.stat().st_size:
            _cap(part, findings)
            with log.open("ab") as file, part.open("rb") as source:
                file.write(f"\n----- {part.stem if part in parts else 'an earlier run of this trial'} -----\n".encode())
                shutil.copyfileobj(source, file)
        part.unlink()


def _cap(log: Path, findings: Sequence[Finding]) -> None:
    if (cut := log.stat().st_size - MOST_KEPT_BYTES) <= 0:
        return
    listed = "".join(f"[found: {_described(each)}]\n" for each in findings)
    with log.open("r+b") as file:
        file.seek(-MOST_KEPT_BYTES // 2, os.SEEK_END)
        end = file.read()
        file.truncate(file.seek(MOST_KEPT_BYTES // 2))
        file.write(f"\n[kerneltrials cut {cut:,} bytes here]\n{listed}".encode(errors="replace") + end)


def _described(finding: Finding) -> str:
    return finding.kind + (f" in {finding.kernel}" if finding.kernel else "") + finding.place
