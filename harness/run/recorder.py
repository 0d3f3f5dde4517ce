"""Turns each outcome into a record, and tells the listeners."""

import contextlib
import json
from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from ..agent.messages import Input
from ..events import Listener
from ..model import Finding, Reading
from ..plan.resume import Pending, limits, rules_out_a_time
from ..plan.trials import Plan, Trial, Variant
from ..results.records import TrialRecord
from ..store.campaign import Writer
from ..store.dependencies import Dependencies, Reads
from ..store.redaction import Redactor
from ..suites.base import Suite
from ..suites.expectation import with_reasons
from . import logs
from .outcome import Outcome, verdict_of
from .preparation import CanaryResult
from .queues import Entry

_LONGEST_DETAIL = 400


class Recorder:
    def __init__(
        self,
        plan: Plan,
        campaign: Writer,
        session: str,
        dependencies: Callable[[Suite], Dependencies],
        redactor: Redactor,
        listener: Listener,
    ) -> None:
        self.campaign, self.listener = campaign, listener
        self.canary_of: Callable[[Variant], CanaryResult]  # The executor sets this. It waits for the result.
        self._plan, self._session, self._dependencies, self._redactor = plan, session, dependencies, redactor
        self._known_reads = cache(lambda *inputs: Reads(inputs))
        self._without_a_time: set[str] = set()  # These are identities, which the repeats of a trial share.
        for folder in ("logs", "trials"):
            (campaign.path / folder).mkdir(exist_ok=True)

    def entry(self, pending: Pending) -> Entry:
        """A finding is never dropped, so one from a stored run of the same work goes with the new run."""
        entry = Entry(pending.trial, self, replaces_a_result=bool(pending.stored))
        if not pending.stored or pending.stored["run"].get("verdict") != "findings":
            return entry
        log, folder = self.places(pending.trial)
        if log.exists() and not logs.aside(log).exists():
            logs.set_aside(log, folder)
        names = {field.name for field in fields(Finding)}
        rows: Any = pending.stored["findings"]
        return replace(entry, earlier=[Finding(**{key: row[key] for key in names & row.keys()}) for row in rows])

    def places(self, trial: Trial) -> tuple[Path, Path]:
        return self.campaign.log(trial.name), self.campaign.files(trial.name)

    def spares(self, entry: Entry) -> bool:
        trial = entry.trial
        if trial.identity not in self._without_a_time or entry.replaces_a_result or entry.earlier:
            return False
        self.campaign.log(trial.name).unlink(missing_ok=True)
        self.listener.spared(trial)
        return True

    def finished(self, entry: Entry, outcome: Outcome) -> None:
        try:
            record = self._record(entry, outcome)
        except ValidationError as error:
            [problem, *_] = error.errors()
            broke = f"{entry.trial.variant.tool.name} gave a wrong type for {problem['loc'][-1]}: {problem['msg']}"
            started = {"started": outcome.columns["started"]}
            record = self._record(entry, Outcome("failed", broke, Reading(tool_error=broke), started, outcome.reads))
        self._finish_files(entry, outcome)
        if rules_out_a_time(record["run"]):
            self._without_a_time.add(entry.trial.identity)
        self.listener.finished(with_reasons(record, (*self._plan.experiment.expected, *entry.trial.suite.expected)))

    def _record(self, entry: Entry, outcome: Outcome) -> TrialRecord:
        trial, variant, plan = entry.trial, entry.trial.variant, self._plan
        vanished = [finding for finding in entry.earlier if finding not in outcome.reading.findings]
        findings = [self._for_tables(finding, trial) for finding in (*outcome.reading.findings, *vanished)]
        outcome = replace(outcome, reading=replace(outcome.reading, findings=findings))
        if entry.note and outcome.status == "ok":
            outcome.detail = entry.note
        if entry.last_try and trial.start == "shared" and outcome.status == "ok":
            # Its time includes the first uses that a session's times leave out.
            outcome.columns = outcome.columns | {"run_s": None}
        canary = self.canary_of(variant) if variant.traits.sanitizer else CanaryResult()
        verdict, detail = verdict_of(outcome, canary.missed) if variant.traits.sanitizer else (None, outcome.detail)
        run = self._row(trial) | {
            "status": outcome.status,
            "verdict": verdict,
            "detail": detail and self._redactor.message(str(detail), trial.suite.root)[:_LONGEST_DETAIL],
            "intermittent": bool(vanished) if verdict == "findings" else None,
            **outcome.columns,
        }
        dependencies = self._dependencies(trial.suite)
        reads = [self._known_reads(*self._inputs(trial)), *filter(None, [outcome.reads]), *canary.reads]
        return self.campaign.record_of(
            run,
            outcome.reading,
            identity=trial.identity,
            session=self._session,
            experiment=plan.experiment_key,
            definition=variant.definition,
            inputs=list(dict.fromkeys(dependencies.name(each, self.listener.noted) for each in reads)),
            limits=limits(plan) if outcome.hit_limit else None,
            provisional=bool(variant.unavailable) or (canary.provisional and verdict == "inconclusive"),
            gpu_index=entry.gpu_index,
        )

    def _for_tables(self, finding: Finding, trial: Trial) -> Finding:
        if isinstance(finding.message, str):
            finding = replace(finding, message=self._redactor.message(finding.message, trial.suite.root))
        return replace(finding, **self._redactor.value(vars(finding)))

    def _inputs(self, trial: Trial) -> Sequence[Input]:
        """Return what the trial depends on, though no Python of its own has told us."""
        files = [*trial.variant.tool.files, *(trial.case.test[:1] if trial.case.test else ())]
        return (
            Input("variables", ""),
            *(Input("file", file) for file in files),
            *trial.suite.inputs(trial.case, trial.variant.config),
        )

    def _finish_files(self, entry: Entry, outcome: Outcome) -> None:
        log, folder = self.places(entry.trial)
        if outcome.detail and not log.stat().st_size:
            log.write_text(f"{outcome.detail}\n", errors="replace")
        logs.finish_log(log, folder, outcome.reading.findings, with_earlier=bool(entry.earlier))
        self._redactor.file(log)
        if folder.exists():
            self._redactor.folder(folder)
            with contextlib.suppress(OSError):
                folder.rmdir()  # This works only if it is empty.

    def _row(self, trial: Trial) -> dict[str, Any]:
        variant, platform = trial.variant, self._plan.platform
        return {
            "trial": trial.name,
            "suite": trial.suite.name,
            "case": trial.case.name,
            "tool": variant.tool.name,
            "config": variant.config.name,
            "repeat": trial.repeat,
            "start": trial.start,
            "log": f"logs/{trial.name}.log",
            "factors": variant.factors,
            "computes_results": variant.traits.computes_results,
            "instrumented": variant.traits.instrumented,
            "shared": not self._plan.request.timed,
            "disturbed": False,
            "planted": trial.case.planted,
            "labels": json.dumps(trial.case.labels) if trial.case.labels else None,
            "device": platform.device,
            "gpu": platform.description["gpu"],
            "platform": platform.digest,
            "tool_version": variant.version,
            "case_digest": trial.case.digest,
            "config_digest": variant.digest,
        }
