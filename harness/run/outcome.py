"""Goes from how a trial ended, and what its tool read, to its status and its verdict."""

import json
import signal
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..agent.messages import lasting_path
from ..agent.probe import FINDINGS_FILE
from ..agent.timers import TIMED
from ..model import Evidence, Finding, Reading, Status, Verdict
from ..plan.trials import Trial
from ..store.dependencies import Reads
from ..tools import ToolError, guarded
from . import logs
from .isolation import Ending
from .site import Caches, Job
from .source_lines import line_and_text

_WATCH = "TritonWatch"
_STOPPED: dict[str, tuple[Status, str]] = {
    "timeout": ("timeout", "ran past the time limit"),
    "memory": ("crashed", "killed for passing the memory limit"),
    "output": ("crashed", f"killed for printing more than {logs.MOST_WRITTEN_BYTES >> 30} GiB"),
}
_COMPUTES_NOTHING = "this tool computes no values, which is why a check of them failed; the kernel is not to blame"


@dataclass
class Outcome:
    status: Status
    detail: str | None
    reading: Reading = field(default_factory=Reading)
    columns: dict[str, Any] = field(default_factory=dict)
    reads: Reads | None = None
    hit_limit: bool = False
    has_tuned: bool = False


def status_of(ending: Ending, job: Job) -> tuple[Status, str | None, int]:
    exit, report = ending.exit, ending.report
    if exit.stopped:
        return *_STOPPED[exit.stopped], exit.code
    if ending.is_python and report is None:
        return "unavailable", f"its process ended before the case began: {logs.last_error(job.log)}", exit.code
    if ending.lost_its_parent:
        return "crashed", "the process that started it was killed", exit.code
    # A case that has failed may go on to abort while its interpreter shuts down, but the failure came first.
    code = (report and report.code) or exit.code
    if code < 0:
        reason = logs.reason_to_abort(job.log) if code == -signal.SIGABRT else None
        return "crashed", f"killed by signal {-code} ({signal.strsignal(-code)}){f': {reason}' if reason else ''}", code
    if code:
        return "failed", (report and report.error) or f"exit status {code}: {logs.last_line(job.log)}", code
    if report and report.skipped:
        return "skipped", report.skipped, code
    if report and report.phase != "ended" and job.task and job.task.action != "script":
        return "failed", "its process exited before the test ended", code
    return "ok", None, code


def read_outcome(trial: Trial, job: Job, ending: Ending, caches: Caches, *, of_suite: bool = True) -> Outcome:
    status, detail, code = status_of(ending, job)
    evidence = _evidence(trial, job, ending, caches, status, code)
    own = trial.suite.read(evidence) if of_suite else Reading()
    reading = _read_tool(trial, evidence)
    if ending.is_python:
        _add_doubts(reading, ending, evidence)
    if reading.tool_error and not trial.variant.traits.sanitizer and status == "ok":
        status, detail = "failed", reading.tool_error
    for part in (reading, own):
        if part.status and (status == "ok" or (status == "failed" and part.status != "failed")):
            status, detail = part.status, part.detail
        detail = detail or part.detail
    lacks_values = evidence.launches and not trial.variant.traits.computes_results
    if status == "failed" and lacks_values and str(detail).startswith("AssertionError"):
        detail = f"{_COMPUTES_NOTHING} ({detail})"
    if status == "unavailable" and ending.is_python and ending.report is None:
        reading.tool_error = detail
    reading.findings = list(dict.fromkeys(_located(each, trial.suite.root, caches) for each in reading.findings))
    reading.metrics += own.metrics
    columns = {"exit_code": code} | _measurements(ending, evidence) | own.columns | reading.columns
    has_tuned = any(notes["tuned"] for notes in evidence.probes.get(_WATCH, ()))
    return Outcome(status, detail, reading, columns, ending.reads, ending.exit.stopped is not None, has_tuned)


def verdict_of(outcome: Outcome, missed_canary: str | None) -> tuple[Verdict, str | None]:
    """Return a sanitizer's answer, and why. "Clean" is what is left when every doubt is gone."""
    reading = outcome.reading
    if reading.findings:
        first, *others = reading.findings
        return "findings", f"{first.kind}{first.place}" + (f", and {len(others)} more" if others else "")
    if reading.tool_error:
        return "tool_error", reading.tool_error
    if outcome.status != "ok":
        return "inconclusive", outcome.detail
    if doubt := missed_canary or reading.unproven:
        return "inconclusive", doubt
    return "clean", outcome.detail


def _evidence(trial: Trial, job: Job, ending: Ending, caches: Caches, status: Status, code: int) -> Evidence:
    probes: dict[str, list[Any]] = {}
    finished = ending.report is not None and ending.report.phase == "ended"
    for report in (ending.report, *ending.children) if ending.report and finished else ():
        for name, notes in report.notes.items():
            probes.setdefault(name, []).append(notes)
    launches = sum(notes["launches"] for notes in probes.get(_WATCH, ()))
    config, device = trial.variant.config, job.recipe.setting.device
    places = (job.log, job.folder, caches.compiled)
    return Evidence(trial.case, config, device, status, code, *places, finished, launches, probes)


def _read_tool(trial: Trial, evidence: Evidence) -> Reading:
    try:
        reading: Reading = guarded(trial.variant.tool, "read", Reading, evidence)
    except ToolError as error:
        reading = Reading(tool_error=str(error))
    if (reported := evidence.folder / FINDINGS_FILE).exists():
        lines = reported.read_text().split("\n")[:-1]  # A crash may have torn the last one.
        findings = [Finding(**json.loads(line)) for line in lines]
        reading.findings += findings
        logs.add_findings(evidence.folder, findings)
        reported.unlink()
    if timed := [notes[TIMED] for own in evidence.probes.values() for notes in own if TIMED in notes]:
        import pyarrow as pa

        reading.columns["kernel_method"] = timed[0]["method"]
        if launches := [launch for each in timed for launch in each["launches"]]:
            names, durations, origins = zip(*launches, strict=True)
            columns = {"kernel": names, "duration_ns": durations, "origin": origins, "launch": range(len(names))}
            reading.kernels = pa.table({name: list(values) for name, values in columns.items()})
    return reading


def _add_doubts(reading: Reading, ending: Ending, evidence: Evidence) -> None:
    reports = [*filter(None, [ending.report]), *ending.children]
    reading.tool_error = next(filter(None, [reading.tool_error, *(each.tool_error for each in reports)]), None)
    doubts = [each.unproven for each in reports]
    if any(child.phase != "ended" for child in ending.children):
        doubts.append("a process of the case launched a kernel, and was killed or still ran when the case ended")
    if not evidence.launches:
        doubts.append("the case launched no Triton kernel" if evidence.finished else "the case exited too abruptly")
    doubts.append(reading.unproven)
    if reading.checked is not None and (unchecked := evidence.launches - reading.checked) > 0:
        doubts.append(f"{unchecked} of the launches went past the sanitizer, or were not checked to their end")
    interpreted = sum(notes["interpreted"] for notes in evidence.probes.get(_WATCH, ()))
    if interpreted and reading.checked is None and evidence.device != "cpu":
        doubts.append("the case ran kernels in Triton's interpreter, where a tool that watches the GPU sees nothing")
    reading.unproven = next(filter(None, doubts), None)


def _measurements(ending: Ending, evidence: Evidence) -> dict[str, Any]:
    exit = ending.exit
    whole = {"wall_s": exit.wall_s, "peak_rss_bytes": exit.peak_rss_bytes}
    if not ending.is_python:
        return whole | {"run_s": None if exit.stopped else exit.wall_s}
    watched = evidence.probes.get(_WATCH, ())
    counts = {
        name: sum(each[name] for each in watched) for name in ("launches", "compilations", "compile_s") if watched
    }
    return whole | {"startup_s": ending.startup_s} | dict(ending.report.measurements if ending.report else {}) | counts


def _located(finding: Finding, root: Path, caches: Caches) -> Finding:
    """Add the source line, and make the path say nothing of this machine."""
    if not isinstance(finding.file, str) or not isinstance(finding.line, int | None):
        return finding
    file = lasting_path(finding.file)
    path = caches.tuned / f"kerneltrials.{file[1:]}" if file.startswith("$") else root / file
    if finding.line:
        line, text = line_and_text(path, finding.line, str(finding.kind))
        finding = replace(finding, line=line, source=finding.source or text or None)
    if path.is_relative_to(root) and not file.startswith("$"):
        file = str(path.relative_to(root))
    return replace(finding, file=file.rpartition("site-packages/")[2])
