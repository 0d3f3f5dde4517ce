"""Live progress on a terminal, and plain lines elsewhere. It draws only when called, never from a thread of its own."""

import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from .. import campaign
from ..events import Listener
from ..plan.experiment import ExperimentSpec
from ..plan.resume import Pending
from ..plan.trials import Plan, Trial
from ..request import Request
from ..results.records import TrialRecord
from ..summary import Summary
from . import plan_view
from .text import printable, say

_ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run_on_console(
    request: Request, listener: "Progress | None" = None, experiment: ExperimentSpec | None = None
) -> Summary:
    """Run a campaign with its progress shown, and with each ending signal taken as Ctrl-C."""
    for number in _ENDING_SIGNALS:
        if number == signal.SIGINT or signal.getsignal(number) != signal.SIG_IGN:  # This respects nohup.
            signal.signal(number, _interrupt_once)
    listener = listener or (_Live() if sys.stdout.isatty() else Progress())
    try:
        return campaign.run(request, listener, experiment)
    finally:
        listener.close()


def _interrupt_once(*_: object) -> None:
    for number in _ENDING_SIGNALS:
        signal.signal(number, lambda *_: None)  # nox and the terminal both pass a Ctrl-C on.
    raise KeyboardInterrupt


class Progress(Listener):
    _interval_s = 2.0

    def __init__(self) -> None:
        self._total = self._done = 0
        self._began: float | None = None
        self._shown = 0.0
        self._lock = threading.Lock()

    def planned(self, plan: Plan, pending: Sequence[Pending]) -> None:
        self._total = len(pending)
        (plan_view.show if plan.request.dry_run else plan_view.announce)(plan, pending)

    def close(self) -> None:
        pass

    def stage(self, text: str) -> None:
        say(text)

    def finished(self, record: TrialRecord) -> None:
        run = record["run"]
        with self._lock:
            now = time.monotonic()
            self._began = self._began or now
            self._done += 1
            if self._done == self._total or now - self._shown >= self._interval_s:
                self._shown = now
                self._show(f"{run['case']} under {run['config']}: {run.get('verdict') or run['status']}")

    def spared(self, trial: Trial) -> None:
        with self._lock:
            self._total -= 1

    def _time_left(self) -> str:
        if self._began is None or self._done < 2:
            return "time left unknown"
        each_s = (time.monotonic() - self._began) / (self._done - 1)
        return f"{timedelta(seconds=round(each_s * (self._total - self._done)))} left"

    def _show(self, text: str) -> None:
        say(f"[{self._done}/{self._total}, {self._time_left()}] {text}")


class _Live(Progress):
    _interval_s = 0.1

    def __init__(self) -> None:
        from rich import progress, table

        super().__init__()
        self.bar = progress.Progress(
            progress.BarColumn(20),
            progress.MofNCompleteColumn(),
            progress.TextColumn("{task.fields[left]}"),
            progress.TextColumn("{task.description}", markup=False, table_column=table.Column(no_wrap=True, ratio=1)),
            auto_refresh=False,
            transient=True,
            expand=True,
        )
        self._task = self.bar.add_task("", left="")

    def stage(self, text: str) -> None:
        self.bar.start()
        self._show(text)

    def close(self) -> None:
        with suppress(OSError):
            self.bar.stop()

    def running(self, trial: Trial) -> None:
        if time.monotonic() - self._shown >= 2:
            self._shown = time.monotonic()
            self._show(f"{trial.case.name} under {trial.variant.config.name}: running")

    def _show(self, text: str) -> None:
        with suppress(OSError):
            fields = {"description": printable(text), "left": self._time_left()}
            self.bar.update(self._task, total=self._total, completed=self._done, refresh=True, **fields)  # type: ignore[arg-type]
