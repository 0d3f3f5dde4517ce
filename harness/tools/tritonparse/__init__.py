"""tritonparse: a trace of every compilation and launch."""

import importlib
import shutil
from collections.abc import Sequence

from ...api import (
    Config,
    Device,
    Evidence,
    Factor,
    Host,
    Probe,
    Reading,
    Start,
    Tool,
)
from ...results.errors import InputError

TENSOR_QUOTA_BYTES = 1 << 30  # a trial
_RAW, _KEPT = "raw-trace", "trace"
# What tritonparse imports at its first event, which would otherwise count as seconds of every case.
_LATE_IMPORTS = ("torch._inductor.config", "torch.utils._traceback", "tritonparse.backend", "tritonparse.parse")


class Tracing(Probe):
    def preload(self) -> None:
        for module in ("tritonparse.structured_logging", *_LATE_IMPORTS):
            importlib.import_module(module)

    def begin(self) -> None:
        from triton import knobs
        from tritonparse import structured_logging

        hooks = knobs.runtime.launch_enter_hook
        structured_logging.init(
            str(self.folder / _RAW),
            enable_trace_launch=True,
            enable_tensor_blob_storage=self.levels["tensors"] == "on",
            tensor_storage_quota=TENSOR_QUOTA_BYTES,
        )
        # It has replaced Triton's chain of hooks, which the harness and the case may add to.
        hooks.add(knobs.runtime.launch_enter_hook)
        knobs.runtime.launch_enter_hook = hooks


class Tritonparse(Tool):
    name = "tritonparse"
    summary = "traces compilations and launches, for its viewer and for reproducers"
    devices = ("cuda", "rocm")  # Triton's interpreter compiles nothing, and calls none of the hooks.
    kinds = ("triton",)
    factors = (
        Factor("tensors", {"off": {}, "on": {}}, "off", meaning="whether the trace describes each launch's tensors"),
    )

    def version(self, host: Host) -> str:
        return host.python.require("tritonparse")

    def start(self, config: Config) -> Start:
        return "warm"  # Its trace's folder is fixed once for a process.

    def probes(self, config: Config, device: Device) -> Sequence[type[Probe]]:
        return (Tracing,)

    def read(self, evidence: Evidence) -> Reading:
        from .reader import TENSORS, is_trace, read_trace

        raw, kept = evidence.folder / _RAW, evidence.folder / _KEPT
        try:
            if raw.is_dir() and is_trace(raw):
                reading = read_trace(raw, kept)
                if (raw / TENSORS).is_dir():
                    (raw / TENSORS).rename(kept / TENSORS)
                return Reading(detail=reading.detail, metrics=reading.metrics)  # the harness counts for itself
        except InputError as error:
            return Reading(status="failed", detail=str(error).replace(str(raw), "the trace"))
        finally:
            shutil.rmtree(raw, ignore_errors=True)  # its files are named after the user and the host
        return Reading(detail="tritonparse saw no Triton kernel" if evidence.status == "ok" else None)


TOOL = Tritonparse()
