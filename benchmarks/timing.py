"""Times a whole command."""

import math
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import pyarrow.parquet as pq

from kerneltrials.harness.agent import server

KERNELTRIALS = (sys.executable, "-m", "kerneltrials.harness")
_LOOKS_EVERY_S = 0.5


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    code: int
    # A command that was stopped counts only until its last output, or a hang would pass for slowness.
    stopped: Literal["limit", "silence"] | None = None


@dataclass(frozen=True)
class Options:
    seed: int
    timeout_s: float  # This limits each of our trials, and each of the other side's tests.
    patience: float  # The other side is stopped at this multiple of the goal, so the ratio is a lower bound.
    old_runner: Path | None


@dataclass(frozen=True)
class Row:
    what: str
    measured: str
    goal: str
    met: bool | None = None


def timed(
    argv: Sequence[object],
    folder: Path,
    environment: Mapping[str, str] = {},
    limit_s: float = math.inf,
    silence_s: float = math.inf,
) -> Timing:
    """Its output goes to output.txt in the folder, where it runs. Nothing of it is left to disturb the next command."""
    server.adopt_orphans()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    full = os.environ | {"PATH": path, "PYTHONDONTWRITEBYTECODE": ""} | dict(environment)
    log, ended = folder / "output.txt", threading.Event()
    stopped: list[Timing] = []

    def watch(pid: int, date: float) -> None:
        while not (stopped or ended.wait(_LOOKS_EVERY_S)):
            spoke_s = max(0, log.stat().st_mtime - date)
            if spoke_s > limit_s or time.time() - date - spoke_s > silence_s:
                stopped.append(Timing(spoke_s, 0, -signal.SIGKILL, "limit" if spoke_s > limit_s else "silence"))
                os.kill(pid, signal.SIGKILL)

    with log.open("a") as output:
        began = time.perf_counter()
        process = subprocess.Popen(list(map(str, argv)), cwd=folder, env=full, stdout=output, stderr=output)
    threading.Thread(target=watch, args=(process.pid, time.time()), daemon=True).start()
    try:
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - began
    finally:
        ended.set()
        server.kill_children()
    process.returncode = os.waitstatus_to_exitcode(status)
    return stopped[0] if stopped else Timing(seconds, usage.ru_maxrss * 1024 / 1e6, process.returncode)


def campaign(folder: Path) -> list[Mapping[str, Any]]:
    return list(pq.read_table(folder / "runs.parquet").to_pylist())


def ours(folder: Path, *arguments: object) -> Timing:
    timing = timed((*KERNELTRIALS, *arguments), folder)
    if timing.code not in (0, 1):
        raise SystemExit(f"kerneltrials {arguments[0]} failed:\n{(folder / 'output.txt').read_text()[-2000:]}")
    return timing
