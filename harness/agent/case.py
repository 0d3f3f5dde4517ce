"""The process of a case: its tasks, their timed spans, and the reports that they leave."""

import atexit
import ctypes
import os
import socket
import sys
import tempfile
import threading
import time
import types
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any, NoReturn

from ..model import Environment
from . import children, edits, loading, server, workspace
from .early_variables import FRAMEWORKS, EarlyVariables
from .inputs import Inputs
from .memory import Memory
from .messages import ORDERS, REPORTS, Mailbox, ProcessSetup, TaskReport, TaskRequest
from .runtime import Runtime, summary_of

# A finished child that holds more of the GPU's memory than this exits at once, and does not wait for its batch.
_MOST_BYTES_OF_A_WAITING_CHILD = 256 << 20
_LIBC = ctypes.CDLL(None)


@dataclass
class Result:
    """What the current task has shown so far."""

    code: int = 0
    error: str | None = None
    skipped: str | None = None
    unproven: str | None = None
    repeated: bool = False
    in_teardown: bool = False
    listed: tuple[str, ...] = ()
    has_tests: bool = False
    measurements: dict[str, Any] = field(default_factory=dict)


class CaseProcess:
    def __init__(self, runtime: Runtime, inputs: Inputs, scratch: Path, line: socket.socket | None = None) -> None:
        """A forked process has a line to the supervisor, and a cold one has none."""
        self.runtime, self.inputs, self.scratch, self._line = runtime, inputs, scratch, line
        self._orders, self._reports = Mailbox(scratch / ORDERS), Mailbox(scratch / REPORTS)
        _, setup, task = self._orders.take()
        self.setup: ProcessSetup = setup
        self.task: TaskRequest = task
        self.result = Result()
        self._pid = os.getpid()
        self._began: float | None = None
        self._open = self._device_lost = False
        self._helpers: set[int] = set()
        self._threads: set[threading.Thread] = set()
        self._free_gpu_bytes: int | None = None
        self.keeps_fixtures = True

    def run(self) -> int:
        """Do the first task, and those that follow it in a session. Return the exit status."""
        self._prepare()
        # Handlers run last first, so the case's own fall inside the span, and those of the imports outside it.
        atexit.register(self.stop_clock)
        try:
            self._run_script() if self.task.action == "script" else self._run_pytest()
        except SystemExit as exit:
            self.result.code = _exit_code(exit)
        except BaseException as error:
            self.failed(error)
            sys.excepthook(type(error), _without_our_frames(error), error.__traceback__)
        threading._shutdown()  # type: ignore[attr-defined]
        atexit._run_exitfuncs()
        if self._open and os.getpid() == self._pid:  # A fork of the case's own may come out here too.
            self._end_task(stays=False)
        return self.result.code

    def next_task(self) -> bool:
        """End the task and begin the next, if this is a session that is fit to go on and there is one."""
        if not (self.setup.shared and self._line) or self._device_lost or self._left_work() or self.memory.stays_held():
            return False
        self._end_task(stays=True)
        _write_output_to(os.devnull)
        server.send(self._line, done=True)
        if not (server.receive(self._line) and (tasks := self._orders.take())):
            return False
        self.task, self.result = tasks[0], Result()
        self._begin_task()
        return True

    def start_clock(self) -> None:
        self.runtime.seed(self.task.seed)
        self.runtime.synchronise()
        if self.setup.batched and self._line:
            server.send(self._line, ready=True)
            if not server.receive(self._line):
                os._exit(1)
            self._free_gpu_bytes = self.memory.free_gpu_bytes()
        if self.setup.shared:
            self.memory.reset_peaks()
        self._post("running", repeated=self.result.repeated, keeps_fixtures=self.keeps_fixtures)
        self._began = time.perf_counter()

    def stop_clock(self) -> None:
        if self._began is not None and os.getpid() == self._pid:
            began, self._began = self._began, None
            self.synchronise()
            self.result.measurements["run_s"] = time.perf_counter() - began

    def leave_out(self, seconds: float) -> None:
        """Take time out of the running span."""
        if self._began is not None:
            self._began += seconds

    def synchronise(self) -> None:
        try:
            self.runtime.synchronise()
        except RuntimeError as error:  # A kernel faulted, whether or not the case has noticed.
            self._device_lost = True
            self.failed(error)
            print(f"kerneltrials: the closing synchronise failed: {error}", file=sys.stderr)

    def begin_again(self) -> None:
        """Make what has just run a rehearsal. Its findings and doubts still count, but its numbers do not."""
        self.runtime.end_probes()
        self.result.repeated = True
        self.runtime.begin_probes(self.task.folder)

    def failed(self, error: BaseException) -> None:
        self.result.code, self.result.error = 1, self.result.error or summary_of(error)
        self.runtime.tell_probes(lambda probe: probe.failed(error))

    def allow_what_is_held(self) -> None:
        """An import or a wider fixture has ended, so its threads, processes and memory are no test's leftovers."""
        self._threads.update(threading.enumerate())
        self._helpers = _working_children()
        self.memory.allow_what_is_held()

    def may_wait_for_batch(self) -> bool:
        if self._free_gpu_bytes is None or self.result.code or threading.active_count() > 1 or server.has_children():
            return False
        return self._free_gpu_bytes - self.memory.free_gpu_bytes() <= _MOST_BYTES_OF_A_WAITING_CHILD

    def _prepare(self) -> None:
        _write_output_to(self.task.log)
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        self.inputs.mailbox = self._reports
        self.inputs.ignored += self.setup.ignored
        with self.inputs.paused():
            self.inputs.original = workspace.enter(self.setup.workspace, self.scratch).original
        # The case's temporary files are then known to be no inputs, and are deleted with the rest.
        (temporary := self.scratch / "tmp").mkdir()
        os.environ.update(self.setup.environment, TMPDIR=str(temporary), PYTHONDONTWRITEBYTECODE="1")
        tempfile.tempdir = None
        loading.cache_bytecode_in(self.setup.bytecode)
        edits.apply(self.task.edits)
        children.follow(self.scratch)
        children.watch_threads(self.runtime, self._doubt)
        os.register_at_fork(after_in_child=self._become_child)
        began = time.perf_counter()
        if self.task.action in ("script", "test"):
            self.runtime.start_device()
        self.result.measurements["init_s"] = time.perf_counter() - began
        self.memory = Memory(self.runtime)
        self._begin_task()
        self.early = EarlyVariables(self.runtime.setup.before_import, self.inputs.variables, self._restart)
        if self.runtime.torch and self.setup.check_early_variables:
            self.early.watch(FRAMEWORKS)

    def _begin_task(self) -> None:
        _write_output_to(self.task.log)
        self._open = True
        self.runtime.task = self.task
        self._post("preparing")
        self.runtime.begin_probes(self.task.folder)

    def _end_task(self, stays: bool) -> None:
        self._open, result = False, self.result
        notes = self.runtime.end_probes()
        for stream in (sys.stdout, sys.stderr):
            if stream and not stream.closed:
                stream.flush()
        _LIBC.fflush(None)
        result.measurements |= self.memory.peaks(with_children=not self.setup.shared)
        self._post("ended", **vars(result), stays=stays, notes=notes, tool_error=self.runtime.tool_error)
        self.runtime.tool_error = None

    def _run_script(self) -> None:
        script = self.task.file
        loader = SourceFileLoader("__main__", script)
        main = sys.modules["__main__"] = types.ModuleType("__main__")
        main.__file__, main.__loader__ = script, loader
        sys.argv = [script]
        sys.path.insert(0, str(Path(script).resolve().parent))
        code = compile(loader.get_data(script), script, "exec", dont_inherit=True)
        self.start_clock()
        exec(code, vars(main))

    def _run_pytest(self) -> None:
        from . import pytest_session

        pytest_session.run(self)

    def _left_work(self) -> bool:
        """What a test leaves running could launch kernels, or take time, during the next one."""
        threads = (thread for thread in threading.enumerate() if thread not in self._threads and not thread.daemon)
        return any(threads) or not _working_children() <= self._helpers

    def _doubt(self, reason: str) -> None:
        self.result.unproven = self.result.unproven or reason

    def _become_child(self) -> None:
        if self._line:
            self._line.close()
            self._line = None
        children.report_as_child(self.runtime, self._reports, self.task.folder, forked=True)

    def _restart(self, before_import: Mapping[str, Environment] | None, for_all_tests: bool) -> NoReturn:
        self._post("restart", before_import=before_import, for_all_tests=for_all_tests)
        os._exit(0)

    def _post(self, phase: Any, **fields: Any) -> None:
        self._reports.post(TaskReport(phase, time.monotonic(), **fields))


def _working_children() -> set[int]:
    """multiprocessing's tracker of semaphores does no work for a test, and even a progress bar starts it."""
    pids = {pid for pid, _ in server.children()} if server.has_children() else set()
    tracking = sys.modules.get("multiprocessing.resource_tracker")
    return pids - {tracking and tracking._resource_tracker._pid}


def _write_output_to(path: str) -> None:
    log = os.open(Path(path), os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o666)
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)


def _without_our_frames(error: BaseException) -> BaseException:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename == __file__:
        frames = frames.tb_next
    return error.with_traceback(frames)


def _exit_code(exit: SystemExit) -> int:
    if exit.code is None or isinstance(exit.code, int):
        return (exit.code or 0) & 0xFF
    print(exit.code, file=sys.stderr)
    return 1
