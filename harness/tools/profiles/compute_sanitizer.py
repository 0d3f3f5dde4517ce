"""compute-sanitizer's text log."""

import re
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from ...model import Finding

END_MARK_CALL = "cuDeviceGet"

_PREFIX = "========= "
_PLACE = re.compile(
    r"\bat (?:0x[0-9a-f]+ in )?(?P<kernel>.+?)(?:\+0x[0-9a-f]+)?"
    r"(?: in (?P<file>.+):(?P<line>\d+))?(?: \[\d+ hazards?\])?$"
)
_KINDS = {
    r"Invalid __\w+__ (read|write|atomic)": "invalid {}",
    r"Uninitialized (?:.*memory|access)|Host API uninitialized": "uninitialised read",
    r"(?:Error|Warning): Race reported|.*[Hh]azard detected": "race",
    r"Barrier error": "barrier error",
    r"Host API memory access error": "invalid copy",
    r"Malloc/Free (?:Error|error)": "invalid free",
    r"Use-(?:after-free|before-alloc)": "use outside its lifetime",
}
_TOOL_FAILED = re.compile(r"Internal Sanitizer Error|(?:Error|Warning): ")
_NOT_REPORTS = ("COMPUTE-SANITIZER", "Target application returned", "CUDA API ")
_FAILED_LAUNCH = re.compile(r"Program hit (\w+) .* call to (cu(?:da)?Launch\w+)")
_SUMMARY = re.compile(r"(?:ERROR|RACECHECK|LEAK) SUMMARY")


@dataclass
class SanitizerLog:
    findings: list[Finding] = field(default_factory=list)
    tool_error: str | None = None
    saw_no_kernel: str | None = None
    summarised: bool = False
    signalled: bool = False
    end_marked: bool = False
    context_destroyed: bool = False  # so no kernel can run, or be reported, any more


def read_log(path: Path) -> SanitizerLog:
    """A report is a heading, and indented lines below it. One for each thread that erred gives one finding."""
    log = SanitizerLog()
    found: dict[Finding, None] = {}
    heading = None
    if not path.exists():
        return log
    with path.open(errors="replace") as file:
        for raw in chain(file, [""]):
            line = raw.removeprefix(_PREFIX).rstrip()
            if heading is not None:
                if line.lstrip().startswith("Uninitialized access"):
                    heading = line.lstrip()  # A copy of unwritten memory has the same heading as a copy out of bounds.
                # The place, if a report has one, is on its heading or the next line.
                place = _PLACE.search(heading) if "Race reported" in heading else _PLACE.match(line.strip())
                _take(heading, place, log, found)
            heading = line if raw.startswith(_PREFIX) and line[:1].strip() else None
    log.findings = list(found)
    return log


def _take(heading: str, place: re.Match[str] | None, log: SanitizerLog, found: dict[Finding, None]) -> None:
    if heading.startswith("Program hit"):  # a failed API call is the program's to handle, and no memory error
        log.end_marked |= heading.endswith(f" {END_MARK_CALL}.")
        log.context_destroyed |= "(error 719)" in heading
        if launch := _FAILED_LAUNCH.match(heading):
            log.saw_no_kernel = f"a launch failed with {launch[1]}, so its kernel was not checked"
    elif heading.startswith("Error: process didn't terminate"):
        log.signalled = True
    elif _SUMMARY.match(heading):
        log.summarised = True
    elif "before first instrumented API call" in heading or "No attachable process" in heading:
        log.saw_no_kernel = "the program never used CUDA"
    elif (kind := _kind(heading)) or (place and not _TOOL_FAILED.match(heading)):
        where = place.groupdict() if place else {}
        line = int(where["line"]) if where.get("line") else None
        found.setdefault(Finding(kind or heading.lower(), where.get("kernel"), where.get("file"), line, heading))
    elif not heading.startswith(_NOT_REPORTS):  # words that we do not know must never pass for silence
        log.tool_error = log.tool_error or f"compute-sanitizer says: {heading}"


def _kind(heading: str) -> str | None:
    for pattern, kind in _KINDS.items():
        if match := re.match(pattern, heading):
            return kind.format(*match.groups())
    return None
