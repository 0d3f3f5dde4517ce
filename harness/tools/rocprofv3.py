"""rocprofv3: a kernel trace or hardware counters on an AMD GPU."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..api import (
    Config,
    Environment,
    Evidence,
    Factor,
    Host,
    Reading,
    Setting,
)
from .profiler import COLLECT, Profiler, opening
from .rocm import COUNTERS, check_steady_power, rocm_program, rocm_version

FORMAT = Factor("format", {"csv": {}, "rocpd": {}}, "csv", role="variant")  # ROCm 6 has only CSV
_UNLOCKED = "could not be locked for profiling due to lack of permissions"
_REMEDY = "it needs CAP_PERFMON, so run `kerneltrials run` as root, outside a container"


class Rocprofv3(Profiler):
    name = "rocprofv3"
    summary = "times kernels or reads counters on AMD GPUs"
    devices = ("rocm",)
    factors: Sequence[Factor] = (COLLECT, FORMAT)
    outputs = ("**/*_kernel_trace.csv", "**/*_counter_collection.csv", "**/*_results.db")
    private = ("**/*_results.db*",)
    default_counters = COUNTERS
    no_kernels_hint = "; a PyTorch wheel's own HIP runtime can hide them from the system's rocprofv3"

    def version(self, host: Host) -> str:
        return rocm_version(_program())

    def check_counters(self) -> None:
        check_steady_power()

    def prefix(self, setting: Setting) -> list[str]:
        # Each process writes its own files, and a fixed name would keep only the last one's.
        return [_program(), *self.options(setting.config), "-d", str(setting.folder / "rocprofv3"), "-o", "%pid%", "--"]

    def options(self, config: Config) -> list[str]:
        counters = self.counters(config)
        collect = ["--pmc", *counters] if counters else ["--kernel-trace"]
        return [*collect, "--output-format", config.levels[FORMAT.name]]

    def environment(self, setting: Setting) -> Environment:
        return {"ROCPROF_TMPDIR": str(setting.folder)}  # or else the current folder, which may be read-only

    def interpret(self, evidence: Evidence, files: Sequence[Path]) -> Reading:
        reading = super().interpret(evidence, files)
        if reading.counters is None or _UNLOCKED not in opening(evidence.log):
            return reading
        # Denied, it only warns, and its counters may read 0.
        if not any(reading.counters["value"].to_pylist()):
            return Reading(status="skipped", detail=f"rocprofv3 was denied the GPU's counters; {_REMEDY}")
        return replace(reading, detail=f"the GPU could not be locked, so the counters may be inexact; {_REMEDY}")


def _program() -> str:
    return rocm_program("rocprofv3", "install ROCm's rocprofiler-sdk")


TOOL = Rocprofv3()
