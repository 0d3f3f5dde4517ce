"""An exact memory checker for Triton kernels. docs/kernelcheck.md says what it reports and how it works."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...api import (
    CANARIES,
    KERNEL_TIMING,
    Config,
    Device,
    Environment,
    Evidence,
    Factor,
    Host,
    Kind,
    Probe,
    Reading,
    Setting,
    Tool,
    ToolTraits,
)
from .probe import Checking, source_digest

_ALWAYS_MISSED = ("races", "wrong values", "a wrong index that stays inside its tensor", "kernels other than Triton's")
_UNINITIALISED = Factor(
    "uninitialised", {"off": {}, "on": {}}, "off", role="variant", meaning="whether reads of unwritten memory count"
)


class KernelCheck(Tool):
    name = "kernelcheck"
    summary = "exact bounds checks of Triton kernels, which still compute their results"
    kinds = ("triton",)
    factors = (_UNINITIALISED, KERNEL_TIMING)
    traits = ToolTraits(
        detects=("out-of-bounds", "use-after-free"),
        misses=("reads of uninitialised memory", *_ALWAYS_MISSED),
        compilation="changed",
        referee=True,
    )

    def traits_of(self, config: Config) -> ToolTraits:
        if config.levels.get("uninitialised") != "on":
            return self.traits
        misses = ("uninitialised reads of 8-bit values and 16-bit integers", *_ALWAYS_MISSED)
        return replace(self.traits, detects=(*self.traits.detects, "uninitialised"), misses=misses)

    def version(self, host: Host) -> str:
        host.python.require("torch")
        host.python.require_triton(self.name)
        return source_digest()

    def environment(self, setting: Setting) -> Environment:
        # Otherwise torch.compile would build its kernels in helper processes, and launch them without Triton.
        return {"TORCHINDUCTOR_COMPILE_THREADS": "1", "TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER": "0"}

    def probes(self, config: Config, device: Device) -> Sequence[type[Probe]]:
        return (Checking,)

    def canary(self, config: Config, kind: Kind) -> Path | None:
        return CANARIES / ("uninitialised_read.py" if config.levels.get("uninitialised") == "on" else "overrun.py")

    def read(self, evidence: Evidence) -> Reading:
        notes = evidence.notes(Checking)
        doubts = (note["doubt"] for note in notes if "doubt" in note)
        return Reading(checked=sum(note["checked"] for note in notes), unproven=next(doubts, None))


TOOL = KernelCheck()
