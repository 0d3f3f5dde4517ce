"""Deals work out to lanes so that a lane keeps to one test file, and lets an idle lane take over from a busy one."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from ..model import Finding
from ..plan.trials import Trial
from .outcome import Outcome
from .site import Caches


class Purpose(Protocol):
    """Why a case is run: to be recorded, to prime a cache, or as a planted bug."""

    def places(self, trial: Trial) -> tuple[Path, Path]:
        """Return the log and the folder for the trial."""

    def spares(self, entry: "Entry") -> bool:
        """Return whether the run is no longer needed. If so, it counts as dealt with, and must not be made."""

    def finished(self, entry: "Entry", outcome: Outcome) -> None: ...


@dataclass(frozen=True, slots=True)
class Entry:
    trial: Trial
    purpose: Purpose
    caches: Caches | None = None  # Without them it gets new, empty ones.
    canary: Path | None = None  # This script is run in place of the trial's case.
    retried: bool = False  # It has failed before, and gets a new process.
    last_try: bool = False  # It is not rehearsed, and its status stands.
    has_primed: bool = False  # An earlier run cached kernels or tuning results that priming had missed.
    replaces_a_result: bool = False  # The stored one is in doubt, so this run is never spared.
    earlier: Sequence[Finding] = ()  # An earlier run of the trial found these.
    note: str | None = None  # This says why it is being run again.
    gpu_index: int = 0


class Queues:
    def __init__(self, entries: Sequence[Entry], lanes: int) -> None:
        self.deferred: list[Entry] = []  # These get their second try at the end, when each can have the GPU alone.
        self._lock = threading.Lock()
        self._promised: set[int] = set()  # The sessions of these lanes keep fixtures for their next test.
        if lanes == 1:
            self._queues = [deque(entries)]
            return
        tests = [entry for entry in entries if entry.trial.start == "shared" and not entry.canary]
        others = [entry for entry in entries if entry.trial.start != "shared" or entry.canary]
        others.sort(key=lambda entry: (not entry.canary, -entry.trial.case.effort))
        blocks = (tests[len(tests) * lane // lanes : len(tests) * (lane + 1) // lanes] for lane in range(lanes))
        self._queues = [deque([*others[lane::lanes], *block]) for lane, block in enumerate(blocks)]

    def take(self, lane: int, accept: Callable[[Entry], bool] = lambda _: True) -> Entry | None:
        with self._lock:
            self._promised.discard(lane)
            if not (own := self._queues[lane]):
                busiest = max(range(len(self._queues)), key=self._surplus)
                own.extendleft(self._queues[busiest].pop() for _ in range((self._surplus(busiest) + 1) // 2))
            return own.popleft() if own and accept(own[0]) else None

    def following(self, lane: int, trial: Trial) -> Trial | None:
        """Return the next trial that the same session will run. No other lane may then take it."""
        with self._lock:
            self._promised.add(lane)
            later = (entry.trial for entry in self._queues[lane] if entry.trial.variant is trial.variant)
            return next((each for each in later if each.start == "shared"), None)

    def release(self, lane: int) -> None:
        """The session keeps nothing for its next test, which need not then wait behind a slow one."""
        with self._lock:
            self._promised.discard(lane)

    def postpone(self, lane: int, trial: Trial) -> None:
        """Move the trial's other repeats behind all else."""

        def is_repeat(entry: Entry) -> bool:
            return entry.trial.case is trial.case and entry.trial.variant is trial.variant

        with self._lock:
            self._queues[lane] = deque(sorted(self._queues[lane], key=is_repeat))

    def drop_spared(self, lane: int) -> None:
        """They go at once, or a session could keep its fixtures for a test that never comes."""
        with self._lock:
            self._queues[lane] = deque(entry for entry in self._queues[lane] if not entry.purpose.spares(entry))

    def _surplus(self, lane: int) -> int:
        return max(0, len(self._queues[lane]) - (lane in self._promised))
