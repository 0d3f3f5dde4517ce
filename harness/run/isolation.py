"""The three ways to keep trials apart: a process for each, a fork for each, and many tests in one session."""

import contextlib
import shutil
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import psutil

from ..agent.messages import TaskReport
from ..store.dependencies import Reads
from ..suites.base import Exit
from ..tools import guarded
from . import logs
from .channel import Channel, new_folder
from .processes import Process
from .site import Job, Site
from .workers import START_LIMIT_S, Recipe, Worker

# Starting pytest and collecting a file are no part of a test's time, so a short time limit does not bind them.
_LEAST_PREPARATION_S = 60
_MOST_RESTARTS = 3


@dataclass(frozen=True)
class Ending:
    exit: Exit
    is_python: bool = False
    report: TaskReport | None = None  # A Python case that never began has none.
    children: Sequence[TaskReport] = ()
    reads: Reads | None = None
    startup_s: float | None = None
    lost_its_parent: bool = False
    was_alone: bool = True  # Nothing ran in its process before it, not even its own rehearsal.


class Isolation(ABC):
    """Call `open` and then `run` for a job, and `close` at the end."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._process: Process | None = None
        self._channel: Channel | None = None
        self._restarts = 0

    @property
    def report(self) -> TaskReport | None:
        return self._channel.report if self._channel else None

    def open(self, job: Job) -> None:
        """Do ahead what would disturb a timed span."""
        self._job = job

    def run(self, each_tick: Callable[[], None] = lambda: None) -> Ending:
        self._restarts = 0
        while (report := (ending := self._run(each_tick)).report) and report.phase == "restart":
            assert self._job.task
            if report.before_import is not None:
                self._site.early_variables[self._job.task.file] = dict(report.before_import)
                if report.for_all_tests and self._job.task.action != "script":
                    self._site.early_variables[""] = dict(report.before_import)
            self._restarts += 1
            self.close()
            self._job.log.write_bytes(b"")
            self.open(self._job)
        return ending

    def release(self) -> None:
        """Let a waiting process go, without waiting for it."""
        return

    def close(self) -> None:
        if self._process:
            self._process.stop()
        if self._channel:
            self._channel.close()
        self._process = self._channel = None

    @abstractmethod
    def _run(self, each_tick: Callable[[], None]) -> Ending: ...

    def _recipe(self) -> Recipe:
        recipe, task, known = self._job.recipe, self._job.task, self._site.early_variables
        early = task and known.get(task.file, known.get("") if task.action != "script" else None)
        return replace(recipe, setup=replace(recipe.setup, before_import=early)) if early and recipe.setup else recipe

    def _send_orders(self, recipe: Recipe, before: Reads | None = None, **changes: object) -> Channel:
        assert self._job.process
        changes["check_early_variables"] = self._restarts < _MOST_RESTARTS  # Random values would never settle.
        setup = replace(self._job.process, **changes)  # type: ignore[arg-type]
        channel = self._channel = Channel(self._site.context.scratch, recipe.own_python, before)
        channel.describe(setup.workspace.protected, setup.pytest.wanted if setup.pytest and setup.shared else ())
        for message in (recipe.setup, setup, self._job.task):
            channel.orders.post(message)
        return channel

    def _listen(self, each_tick: Callable[[], None]) -> bool:
        """Wait until the process speaks or ends, and return whether it spoke."""
        assert self._process
        began, site = time.monotonic(), self._site

        def watch(process: Process) -> str | None:
            each_tick()
            if time.monotonic() > self._deadline(began):
                return "timeout"
            if self._job.log.stat().st_size > logs.MOST_WRITTEN_BYTES:
                return "output"
            limit = site.context.request.memory_limit_bytes
            return "memory" if limit and _resident_bytes(process) > limit else None

        self._process.tick_s = min(0.25, site.timeout_s / 4)
        spoke = self._process.listen(float("inf") if self._channel else site.timeout_s, watch) is not None
        site.keepers.check()
        if self._channel:
            self._channel.refresh()
        return spoke

    def _deadline(self, began: float) -> float:
        if self._channel is None:
            return began + self._site.timeout_s
        self._channel.refresh()
        if (report := self._channel.report) is None:
            return began + START_LIMIT_S
        limit_s = self._site.timeout_s if report.phase == "running" else max(self._site.timeout_s, _LEAST_PREPARATION_S)
        return max(report.at, began) + limit_s

    def _ending(self, exit: Exit, startup_s: float | None) -> Ending:
        assert self._channel
        assert self._process
        channel, lost = self._channel, self._process.server_lost
        return Ending(exit, True, channel.report, list(channel.children.values()), channel.reads(), startup_s, lost)


class Cold(Isolation):
    _work: Path | None = None

    def _run(self, each_tick: Callable[[], None]) -> Ending:
        job, recipe = self._job, self._recipe()
        if job.task:
            cwd = self._send_orders(recipe).folder
        elif (cwd := job.launch.cwd) is None:  # type: ignore[assignment]
            cwd = self._work = new_folder(self._site.context.scratch)
        process = self._process = recipe.start(self._site.keepers, job.launch.argv, job.folder, cwd, job.log)
        self._listen(each_tick)
        assert process.exit
        if self._channel:
            return self._ending(process.exit, self._channel.startup_s)
        return Ending(process.exit, lost_its_parent=process.server_lost)

    def close(self) -> None:
        super().close()
        if self._work:
            shutil.rmtree(self._work, ignore_errors=True)


class Warm(Isolation):
    """A child of a batch creates its device context in `open`, sleeps until `run`, and exits with the others."""

    def __init__(self, site: Site, batched: bool = False) -> None:
        super().__init__(site)
        self._batched = batched
        self._worker: Worker | None = None
        self._waiting = self._leaving = self._stream_is_whole = False
        self._opening_s = 0.0

    def open(self, job: Job) -> None:
        super().open(job)
        self._worker = self._worker or self._site.workers.lease(self._recipe())
        if self._batched:
            began = time.perf_counter()
            self._fork(batched=True)
            self._waiting = self._listen(lambda: None)
            self._opening_s = time.perf_counter() - began

    def release(self) -> None:
        if self._waiting and self._process and self.report and self.report.phase == "ended":
            self._process.tell(exit=True)
            self._waiting, self._leaving = False, True

    def close(self) -> None:
        self.release()
        if self._leaving and self._process:
            self._process.wait(_LEAST_PREPARATION_S)
        if (worker := self._worker) and worker.stream and self._stream_is_whole and self._channel:
            worker.stream.take(self._channel.folder, False)  # What it said after its last trial is no one's.
        super().close()
        if worker:
            # A wrapper may still have words to say about a child that was cut short. They must not go to the next.
            if worker.recipe.exclusive and not self._stream_is_whole:
                self._site.workers.retire(worker)
            worker.busy = False
        self._worker = None
        self._waiting = self._leaving = self._stream_is_whole = False

    def _run(self, each_tick: Callable[[], None]) -> Ending:
        assert self._worker
        began, worker = time.perf_counter(), self._worker
        self._go()
        assert self._process
        assert self._channel
        self._waiting = self._listen(each_tick)
        exit = replace(self._process.exit or Exit(0, 0, None), wall_s=self._opening_s + time.perf_counter() - began)
        report = self._channel.report
        finished = bool(report and report.phase == "ended" and not exit.stopped and worker.alive())
        if self._process.server_lost:
            with self._job.log.open("a") as log:
                print(f"\nkerneltrials: {worker.how_it_ended()}", file=log)
        self._stream_is_whole = False
        if worker.stream and report and report.phase != "restart":
            whole = guarded(self._job.recipe.tool, "take", bool, self._job.folder, finished, of=worker.stream)
            self._stream_is_whole = whole
        elif not worker.stream:
            self._stream_is_whole = finished
        return self._ending(exit, worker.channel.startup_s)

    def _go(self) -> None:
        if self._process is None:
            self._fork()
        elif self._waiting:
            self._process.tell(go=True)

    def _fork(self, **changes: object) -> None:
        worker = self._worker
        assert worker

        def ended(server_lost: bool) -> None:
            if server_lost:
                worker.wait_for_end()
                self._site.workers.retire(worker)

        channel = self._send_orders(worker.recipe, worker.channel.reads(), **changes)
        self._process = worker.fork({"scratch": str(channel.folder)}, ended)


class Shared(Warm):
    """A session. When its process ends, or is closed, the next job gets a new one."""

    def __init__(self, site: Site, wanted: Mapping[str, tuple[str, ...]] | None = None) -> None:
        """`wanted` are all the tests, by file, that it may be asked to run."""
        super().__init__(site)
        self._wanted = wanted

    def open(self, job: Job) -> None:
        if self._process and not (self._waiting and self._stream_is_whole and self._process.alive()):
            self.close()
        super().open(job)

    def _run(self, each_tick: Callable[[], None]) -> Ending:
        is_first = self._process is None
        ending = super()._run(each_tick)
        return replace(ending, was_alone=is_first and not (ending.report and ending.report.repeated))

    def _go(self) -> None:
        assert self._job.process
        pytest = self._job.process.pytest
        assert pytest
        if self._process and self._channel:
            self._channel.report, self._channel.children = None, {}
            self._channel.orders.post(self._job.task)
            self._process.tell(go=True)
        elif self._wanted is None:
            self._fork(shared=True)
        else:
            self._fork(shared=True, pytest=replace(pytest, paths=tuple(self._wanted), wanted=self._wanted))


def _resident_bytes(process: Process) -> int:
    total = 0
    with contextlib.suppress(psutil.Error):
        top = psutil.Process(process.pid) if process.pid else None
        for member in (top, *top.children(recursive=True)) if top else ():
            with contextlib.suppress(psutil.Error):
                total += member.memory_info().rss
    return total
