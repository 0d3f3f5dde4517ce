"""Probes that time each Triton launch, by the methods that the tools allow, and the table that they give."""

import functools
from pathlib import Path
from typing import Any

from ..model import Config, Evidence, Factor, Reading
from .base import Probe

KERNEL_TIMING = Factor("kernel_timing", {"off": {}, "on": {}}, "off")
_HEAD_START_CYCLES = 1_000_000  # about 0.5 ms: several times what a launch takes on the host


def times_kernels(config: Config) -> bool:
    return config.levels.get(KERNEL_TIMING.name) == "on"


class LaunchTimer(Probe):
    """Knows whether a launch is the case's own, or one of the many that an autotuner makes to choose a config."""

    origin = "triton"

    def preload(self) -> None:
        from triton.runtime.autotuner import Autotuner

        bench = Autotuner._bench

        @functools.wraps(bench)
        def marked(*arguments: Any, **options: Any) -> Any:
            self.origin = "autotune"
            try:
                return bench(*arguments, **options)
            finally:
                self.origin = "triton"

        Autotuner._bench = marked

    def keep(self, method: str, launches: list[tuple[str, int, str]]) -> None:
        """Each launch is its kernel, its nanoseconds and its origin."""
        self.notes["timed"] = {"method": method, "launches": launches}


class EventTimer(LaunchTimer):
    """Events around each launch.

    An idle GPU would stamp the first event at once, and so count the host's launch call as kernel time. It is therefore
    kept spinning until both events and the kernel are queued.
    """

    def begin(self, folder: Path) -> None:
        import torch
        import triton

        self._launches: list[tuple[str, str, Any, Any]] = []

        def before(metadata: Any) -> None:
            start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
            self._launches.append((metadata.data["name"], self.origin, start, end))
            if self.origin != "autotune":  # a tuner is timing this launch itself
                torch.cuda._sleep(_HEAD_START_CYCLES)
            start.record()

        triton.knobs.runtime.launch_enter_hook.add(before)
        triton.knobs.runtime.launch_exit_hook.add(lambda _: self._launches[-1][3].record())

    def end(self, folder: Path) -> None:
        try:
            timed = [
                (name, round(start.elapsed_time(end) * 1e6), origin) for name, origin, start, end in self._launches
            ]
        except (RuntimeError, ValueError):
            return  # a kernel faulted, or was captured in a graph
        self.keep("cuda-events", timed)


def with_launches(reading: Reading, evidence: Evidence) -> Reading:
    if timed := evidence.report.get("notes", {}).get("timed"):
        import pyarrow as pa

        reading.columns["kernel_method"] = timed["method"]
        if launches := timed["launches"]:
            names, durations, origins = zip(*launches, strict=True)
            columns = {"kernel": names, "duration_ns": durations, "origin": origins, "launch": range(len(names))}
            reading.kernels = pa.table({name: list(values) for name, values in columns.items()})
    return reading
