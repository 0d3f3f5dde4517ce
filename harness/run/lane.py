"""Runs trials one after another on one device, with nothing else of ours at work during a timed span.

Creating and destroying a device context takes longer than a short case. So a batch of warm children create theirs side
by side, run strictly in turn while the others sleep, and exit side by side.
"""

import re
import shutil
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from ..machine import health
from ..model import NotOffered, Reading, Unavailable
from ..plan.trials import Trial, Variant
from ..suites.base import CannotStart
from ..tools import ToolError
from . import logs
from .channel import new_folder
from .isolation import Cold, Ending, Isolation, Shared, Warm
from .outcome import Outcome, read_outcome
from .queues import Entry, Queues
from .site import Caches, Job, Site
from .workers import Recipe

_FAILURES_BEFORE_A_CHECK = 3
_HEALTH_LIMIT_S = 120
_SENT_TO_A_WHOLE_JOB = (-signal.SIGTERM, -signal.SIGHUP, -signal.SIGINT)
_OUT_OF_MEMORY = re.compile(r"out of memory|OutOfMemory|ALLOC_FAILED|MemoryAllocation", re.IGNORECASE)


class DeviceLost(Exception):
    """The GPU has stopped answering, and these trials failed because of that."""

    def __init__(self, message: str, trials: list[str]) -> None:
        super().__init__(message)
        self.trials = trials


@dataclass(frozen=True)
class Rules:
    """What all lanes of one stage go by."""

    timed: bool
    crowded: bool  # Other lanes use the device at the same time.
    batch: int  # This many warm children may hold a context at once.
    sessions: int  # And so may this many sessions.
    recipes: Mapping[Variant, Recipe]
    tests: Mapping[str, tuple[str, ...]]  # Sessions may be asked for these.
    tick: Callable[[Trial], None]


@dataclass
class _Opened:
    entry: Entry
    isolation: Isolation
    log: Path
    folder: Path
    job: Job | None = None
    caches: Caches | None = None
    refusal: Outcome | None = None

    def clear_files(self) -> None:
        self.log.write_bytes(b"")
        if self.folder.exists():
            shutil.rmtree(self.folder)


class Lane:
    def __init__(self, site: Site, rules: Rules, queues: Queues, index: int) -> None:
        self._site, self._rules, self._queues, self._index = site, rules, queues, index
        self._sessions: dict[Variant, Shared] = {}  # The one that was used last comes last.
        self._failures: list[str] = []
        self._failed_last: dict[Variant, bool] = {}

    def drain(self) -> None:
        try:
            while batch := self._take():
                self._run_to_the_end(batch)
        finally:
            self._keep_sessions(0)

    def _run_to_the_end(self, batch: list[Entry]) -> None:
        for again in self._run_batch(batch):
            self._run_to_the_end([again])

    def _take(self) -> list[Entry]:
        taken: Counter[str] = Counter()

        def fits(entry: Entry) -> bool:
            recipe = self._rules.recipes.get(entry.trial.variant)
            if recipe is None or entry.trial.start != "warm":
                return False
            taken[recipe.key] += 1
            return not recipe.exclusive or taken[recipe.key] <= self._site.workers.count(recipe)

        if (first := self._queues.take(self._index)) is None:
            return []
        batch, room = [first], self._rules.batch - len(self._sessions) if fits(first) else 1
        while len(batch) < room and (entry := self._queues.take(self._index, fits)):
            batch.append(entry)
        return batch

    def _run_batch(self, batch: list[Entry]) -> list[Entry]:
        """Return those that have not been recorded, because their failure or their time may not be their own doing."""
        opened = [
            _Opened(each, self._isolation(each, batch[1:] != []), *each.purpose.places(each.trial)) for each in batch
        ]
        again: list[Entry] = []
        try:
            if batch[1:]:
                with ThreadPoolExecutor(len(batch)) as pool:
                    list(pool.map(self._open, opened))
            else:
                self._open(opened[0])
            if self._rules.timed:
                self._site.workers.settle()
            for each in opened:
                if not each.entry.purpose.spares(each.entry):
                    self._finish(each, again, crowded=len(batch) > 1)
        finally:
            passing = [each.isolation for each in opened if each.entry.trial.start != "shared"]
            for isolation in passing:
                isolation.release()
            for isolation in passing:
                isolation.close()
            for each in opened:
                if each.caches and not each.entry.caches:
                    shutil.rmtree(each.caches.compiled, ignore_errors=True)
        if len(self._failures) >= _FAILURES_BEFORE_A_CHECK:
            self._check_device()
        return again

    def _isolation(self, entry: Entry, batched: bool) -> Isolation:
        if entry.trial.start != "shared":
            self._keep_sessions(self._rules.sessions if self._rules.batch > 1 or not self._site.gpu else 0)
            return Warm(self._site, batched) if entry.trial.start == "warm" else Cold(self._site)
        session = self._sessions.pop(entry.trial.variant, None) or Shared(self._site, self._rules.tests)
        if entry.retried:
            session.close()
        self._keep_sessions(self._rules.sessions - 1)
        self._sessions[entry.trial.variant] = session
        return session

    def _keep_sessions(self, count: int) -> None:
        while len(self._sessions) > count:
            self._sessions.pop(next(iter(self._sessions))).close()

    def _open(self, each: _Opened) -> None:
        entry, trial, site = each.entry, each.entry.trial, self._site
        each.clear_files()
        try:
            if trial.variant.unavailable:
                raise trial.variant.unavailable
            if trial.variant.leaves_files or trial.suite.kind == "native":
                each.folder.mkdir()
            each.caches = entry.caches or Caches(*[new_folder(site.context.scratch)] * 2)
            if entry.canary:
                launch = trial.suite.canary(entry.canary, site.context)
            else:
                launch = trial.suite.launch(
                    trial.case, trial.variant.config, site.context, each.caches.compiled, each.folder
                )
            recipe = None if entry.canary or not launch.python else self._rules.recipes.get(trial.variant)
            recipe = recipe or site.recipe(launch, trial.variant, trial.suite.kind)
            each.job = self._completed(site.job(launch, recipe, each.caches, each.log, each.folder), entry)
            each.isolation.open(each.job)
        except (Unavailable, CannotStart, ToolError) as error:
            each.refusal = _refusal(error, each.log)

    def _completed(self, job: Job, entry: Entry) -> Job:
        if job.task is None:
            return job
        trial, timed = entry.trial, self._rules.timed
        briefly = not timed and trial.tunes_anew(self._site.context.request.timed)
        task = replace(job.task, seed=trial.case.seed(trial.repeat), timed=timed, tunes_briefly=briefly)
        if trial.start == "shared" and not entry.last_try:
            following = None if entry.retried else self._queues.following(self._index, trial)
            task = replace(task, following=following.case.test if following else None, rehearse=timed)
        return replace(job, task=task)

    def _finish(self, each: _Opened, again: list[Entry], crowded: bool) -> None:
        entry, started = each.entry, time.time()
        ending = None
        try:
            ending, outcome = (None, each.refusal) if each.refusal else self._run(each)
        except (Unavailable, ToolError) as error:  # A restart may need a new worker.
            outcome = _refusal(error, each.log)
        outcome.columns["started"] = started
        failed = outcome.status not in ("ok", "skipped")
        goes_on = entry.trial.start == "shared" and self._settle_session(each, ending, outcome, failed)
        if failed and ending and not entry.last_try:
            queue = self._second_try(ending, outcome, again, crowded, goes_on)
            if queue is not None:
                queue.append(_for_next_try(each, ending, outcome))
                return
        if self._rules.timed and not failed and _has_filled_its_cache(entry, outcome):
            again.append(replace(_without_its_files(each, outcome), has_primed=True))
            return
        self._failures = (
            [*self._failures, entry.trial.name] if failed and ending and not outcome.reading.findings else []
        )
        entry.purpose.finished(entry, outcome)
        if self._rules.timed and (outcome.hit_limit or outcome.reading.tool_error):
            self._queues.drop_spared(self._index)

    def _settle_session(self, each: _Opened, ending: Ending | None, outcome: Outcome, failed: bool) -> bool:
        """Close a session that may be spoilt, and return whether it goes on.

        A timed one outlasts a lone failure, because in its successor every test would have to rehearse again.
        """
        # A stray store may have hit a fixture, a tuner would not try that config again, and a broken tool may be blind.
        trial, tainted = each.entry.trial, outcome.reading.findings or outcome.reading.tool_error
        is_lone = self._rules.timed and outcome.status == "failed" and not self._failed_last.get(trial.variant)
        self._failed_last[trial.variant] = failed
        if self._rules.timed and (failed or tainted):
            self._queues.postpone(self._index, trial)  # It could otherwise end a session in each round.
        if spoilt := bool(tainted or (failed and ending and not ending.was_alone and not is_lone)):
            each.isolation.close()
        return is_lone and not spoilt

    def _second_try(
        self, ending: Ending, outcome: Outcome, again: list[Entry], crowded: bool, session_goes_on: bool
    ) -> list[Entry] | None:
        """Return where a failed trial waits for its second try, if the failure may not be its own doing."""
        if _OUT_OF_MEMORY.search(outcome.detail or "") and (self._rules.crowded or crowded or self._sessions):
            self._keep_sessions(0)
            return self._queues.deferred if self._rules.crowded else again
        if ending.report and ending.report.in_teardown:
            return None  # Alone, this test may not use the fixture, and the error would be lost.
        lost = ending.lost_its_parent or (ending.is_python and ending.report is None and crowded)
        if ending.was_alone and not lost:
            return None
        return self._queues.deferred if session_goes_on else again

    def _run(self, each: _Opened) -> tuple[Ending, Outcome]:
        assert each.job
        assert each.caches
        trial, answers = each.entry.trial, {self._strangers()}

        def tick() -> None:
            self._rules.tick(trial)
            answers.add(self._strangers())
            if (report := each.isolation.report) and not report.keeps_fixtures:
                self._queues.release(self._index)

        ending = each.isolation.run(tick)
        if ending.exit.code in _SENT_TO_A_WHOLE_JOB or ending.lost_its_parent:
            self._site.keepers.stopping.wait(1)  # A scheduler's signal may have reached the case before it reached us.
            self._site.keepers.check()
        answers.add(self._strangers())
        outcome = read_outcome(trial, each.job, ending, each.caches, of_suite=not each.entry.canary)
        outcome.columns["disturbed"] = True if True in answers else None if None in answers else False
        return ending, outcome

    def _strangers(self) -> bool | None:
        """The GPU is watched only where time counts."""
        if (gpu := self._site.gpu) is None:
            return False
        return gpu.strangers(()) if self._rules.timed else None

    def _check_device(self) -> None:
        failures, self._failures = self._failures, []
        if (gpu := self._site.gpu) is None:
            return
        if gpu.room == 1:
            self._keep_sessions(0)
        context = self._site.context
        argv = [sys.executable, "-P", health.__file__, context.device]
        environment = {**context.environment, **gpu.selector}
        log = context.scratch / "health.log"
        code = context.run(argv, environment=environment, cwd=context.scratch, log=log, timeout_s=_HEALTH_LIMIT_S).code
        if code == health.OUT_OF_MEMORY:
            raise DeviceLost(f"the {gpu.model} has no free memory; another program may be using it", failures)
        if code:
            raise DeviceLost(f"the {gpu.model} has stopped answering", failures)


def _has_filled_its_cache(entry: Entry, outcome: Outcome) -> bool:
    """Priming may have run out of time, or a repeat's inputs may need another kernel. A session rehearses by itself.

    What compiles a second time does so in every run, as does a tuner that stores nothing. Both are a part of the case.
    """
    trial, caches = entry.trial, entry.caches
    if not caches or trial.variant.config.levels.get("compile_cache") != "on":
        return False
    if trial.start == "shared" or entry.has_primed:
        return False
    has_stored_a_choice = outcome.has_tuned and caches.has_choices(since=outcome.columns["started"])
    return has_stored_a_choice or bool(outcome.columns.get("compilations"))


def _without_its_files(each: _Opened, outcome: Outcome) -> Entry:
    """Return the entry for another run, which keeps the findings of this one."""
    if outcome.reading.findings:
        logs.set_aside(each.log, each.folder)
    # Secrets leave only a recorded trial's files, and the command may be stopped before this one's turn comes.
    each.clear_files()
    return replace(each.entry, earlier=list(dict.fromkeys([*each.entry.earlier, *outcome.reading.findings])))


def _for_next_try(each: _Opened, ending: Ending, outcome: Outcome) -> Entry:
    """A timed test tries again with a rehearsal, which gives it a time, unless it seems unable to run twice."""
    entry = _without_its_files(each, outcome)
    note = None if ending.was_alone else f"it passed alone, but not in a session ({outcome.detail})"
    rehearses = each.job and each.job.task and each.job.task.rehearse and not (ending.report and ending.report.repeated)
    return replace(entry, retried=True, last_try=entry.retried or not rehearses, note=note)


def _refusal(error: Exception, log: Path) -> Outcome:
    if isinstance(error, CannotStart):
        if error.log and error.log.exists():
            shutil.copyfile(error.log, log)
        return Outcome(error.status, str(error))
    if isinstance(error, ToolError):
        return Outcome("failed", str(error), Reading(tool_error=str(error)))
    return Outcome("skipped" if isinstance(error, NotOffered) else "unavailable", str(error))
