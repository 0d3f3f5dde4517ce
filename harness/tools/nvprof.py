"""nvprof, for NVIDIA GPUs before compute capability 8.0 and CUDA 12 or older."""

from ..api import Host, NotOffered, Setting
from ..machine.programs import find_program, program_version
from .nvidia import COUNTERS_DENIED, check_counters_allowed, cuda_folders, literal
from .profiler import COLLECT, Profiler
from .profiles.nvidia_metrics import NVPROF_METRICS

_SUCCESSORS = "use nsys for times and ncu for counters"
_FIRST_UNSUPPORTED = 80


class Nvprof(Profiler):
    name = "nvprof"
    summary = "times kernels or reads counters on NVIDIA GPUs before compute capability 8.0"
    devices = ("cuda",)
    factors = (COLLECT,)
    outputs = ("nvprof-*.csv",)
    default_counters = tuple(NVPROF_METRICS)
    no_kernels_hint = f"; from compute capability 8.0, {_SUCCESSORS}"
    denials = COUNTERS_DENIED | {
        "not supported on devices with compute capability": f"it does not support this GPU; {_SUCCESSORS}"
    }

    def version(self, host: Host) -> str:
        if host.arch and int(host.arch.removeprefix("sm_")) >= _FIRST_UNSUPPORTED:
            raise NotOffered(f"nvprof does not support {host.arch}; {_SUCCESSORS}")
        return program_version(_program(), "--version")

    def check_counters(self) -> None:
        check_counters_allowed()

    def prefix(self, setting: Setting) -> list[str]:
        counters = self.counters(setting.config)
        return [
            *(_program(), "--print-gpu-trace", "--csv", "--normalized-time-unit", "ns", "--demangling", "off"),
            *(("--metrics", ",".join(counters)) if counters else ()),
            *("--profile-child-processes", "--log-file", f"{literal(setting.folder)}/nvprof-%p.csv"),
        ]


def _program() -> str:
    return find_program("nvprof", f"CUDA 13 no longer has it, so {_SUCCESSORS}", cuda_folders())


TOOL = Nvprof()
