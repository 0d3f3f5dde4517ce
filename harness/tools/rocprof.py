"""rocprof, version 1, for ROCm releases without rocprofv3."""

from ..api import Host, Setting
from .profiler import COLLECT, Profiler
from .rocm import COUNTERS, check_steady_power, rocm_program, rocm_version


class Rocprof(Profiler):
    name = "rocprof"
    summary = "times kernels or reads counters with ROCm's deprecated first profiler"
    devices = ("rocm",)
    factors = (COLLECT,)
    outputs = ("rocprof.csv",)
    default_counters = COUNTERS

    def version(self, host: Host) -> str:
        return rocm_version(_program())

    def check_counters(self) -> None:
        check_steady_power()

    def prefix(self, setting: Setting) -> list[str]:
        request = []
        if counters := self.counters(setting.config):
            file = setting.folder / "counters.txt"
            file.write_text(f"pmc : {' '.join(counters)}\n")
            request = ["-i", str(file)]
        return [_program(), *request, "--timestamp", "on", "-o", str(setting.folder / self.outputs[0])]


def _program() -> str:
    return rocm_program("rocprof", "install ROCm's rocprofiler, or use rocprofv3")


TOOL = Rocprof()
