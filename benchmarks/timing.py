"""Times a whole command."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from kerneltrials.harness.agent import server

KERNELTRIALS = (sys.executable, "-m", "kerneltrials.harness")


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    code: int
    stopped: bool = False


@dataclass(frozen=True)
class Options:
    seed: int
    timeout_s: float  # This limits each of our trials.
    patience: float | None  # The other side is stopped at this multiple of the goal, so the ratio is a lower bound.
    old_runner: Path | None

    def limit_s(self, goal_s: float) -> float | None:
        return self.patience and self.patience * goal_s


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    goal: str
    met: bool | None = None


def timed(
    argv: Sequence[object], folder: Path, environment: Mapping[str, str] = {}, limit_s: float | None = None
) -> Timing:
    """Its output goes to output.txt in the folder, where it runs. Nothing of it is left to disturb the next command."""
    server.adopt_orphans()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    full = os.environ | {"PATH": path, "PYTHONDONTWRITEBYTECODE": ""} | dict(environment)
    with (folder / "output.txt").open("a") as output:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, argv)), cwd=folder, env=full, stdout=output, stderr=output)
        stopper = threading.Timer(limit_s or threading.TIMEOUT_MAX, os.kill, (process.pid, signal.SIGKILL))
        stopper.daemon = True
        stopper.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
        finally:
            stopper.cancel()
            server.kill_children()
        process.returncode = os.waitstatus_to_exitcode(status)
        return Timing(seconds, usage.ru_maxrss * 1024 / 1e6, process.returncode, seconds >= (limit_s or seconds + 1))


def campaign(folder: Path) -> list[Mapping[str, Any]]:
    return list(pq.read_table(folder / "runs.parquet").to_pylist())


def ours(folder: Path, *arguments: object) -> Timing:
    timing = timed((*KERNELTRIALS, *arguments), folder)
    if timing.code not in (0, 1):
        raise SystemExit(f"kerneltrials {arguments[0]} failed:\n{(folder / 'output.txt').read_text()[-2000:]}")
    return timing
