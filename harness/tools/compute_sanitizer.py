"""NVIDIA's compute-sanitizer. It writes to a file of its own, so that nothing a case prints can pass for a finding."""

import ctypes
import shutil
import signal
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from ..api import (
    CANARIES,
    KERNEL_TIMING,
    Config,
    Device,
    Evidence,
    Factor,
    Host,
    Kind,
    Probe,
    Reading,
    Setting,
    Start,
    Stream,
    Tool,
    ToolTraits,
)
from ..machine.programs import find_program, program_version
from ..results.traits import Bug
from .nvidia import cuda_folders, literal
from .profiles.compute_sanitizer import END_MARK_CALL, read_log

_LOG = "compute-sanitizer.log"
_STREAM = "stream"
_END_MARK_WAIT_S = 2
_CANARIES = {
    "memcheck": "overrun",
    "initcheck": "uninitialised_read",
    "racecheck": "driver_race",
    "synccheck": "driver_bad_barrier",
}


_DETECTS: dict[str, tuple[Bug, ...]] = {
    "memcheck": ("out-of-bounds", "use-after-free"),
    "initcheck": ("uninitialised",),
    "racecheck": ("race",),
    "synccheck": ("barrier",),
}


class Attached(Probe):
    """A forked child gets no closing summary, so it leaves its own proof that the sanitizer was with it to the end."""

    allows_compiling_in_threads = True
    _attached = False

    def end(self) -> None:
        self._attached = self._attached or "libsanitizer-collection" in Path("/proc/self/maps").read_text()
        self.notes["attached"] = self._attached
        # memcheck reports this harmless bad call, after all that it had to say of the case.
        getattr(ctypes.CDLL("libcuda.so.1"), END_MARK_CALL)(ctypes.byref(ctypes.c_int()), 9999)


class _WorkerLog(Stream):
    def __init__(self, setting: Setting) -> None:
        self._file, self._taken = setting.folder / _LOG, 0
        self._marks_end = setting.config.levels["check"] == "memcheck"

    def take(self, folder: Path, finished: bool) -> bool:
        deadline = time.monotonic() + _END_MARK_WAIT_S * (finished and self._marks_end)
        with self._file.open("rb") as stream, (folder / _LOG).open("wb", buffering=0) as share:
            stream.seek(self._taken)
            shutil.copyfileobj(stream, share)
            while time.monotonic() < deadline and not _ends_with_mark(folder / _LOG):
                time.sleep(0.001)
                shutil.copyfileobj(stream, share)
            self._taken = stream.tell()
        (folder / _STREAM).write_text("whole" if finished else "")
        return finished or read_log(folder / _LOG).context_destroyed


def _ends_with_mark(log: Path) -> bool:
    with log.open("rb") as file:
        file.seek(max(0, log.stat().st_size - 4096))
        return f" {END_MARK_CALL}.\n".encode() in file.read()


@cache
def _program() -> str:
    return find_program("compute-sanitizer", "it comes with the CUDA toolkit", cuda_folders())


class ComputeSanitizer(Tool):
    name = "compute-sanitizer"
    summary = "NVIDIA's checker of memory accesses, races, initialisation and barriers"
    devices = ("cuda",)
    factors = (
        Factor("check", {check: {} for check in _CANARIES}, "memcheck", role="variant"),
        Factor(
            "padding",
            {"0": {}, "32": {}, "512": {}, "4096": {}, "65536": {}},
            "4096",
            meaning="the bytes of guard space after each allocation",
        ),
        KERNEL_TIMING,
    )
    levels = {"allocator": "off"}  # with it on, an overrun stays inside the allocator's own block
    traits = ToolTraits(
        detects=_DETECTS["memcheck"],
        misses=("accesses that leave a view but stay in its allocation", "accesses that land in another allocation"),
        variables=("NV_COMPUTE_SANITIZER*", "NV_SANITIZER*", "COMPUTE_SANITIZER*", "CUDA_INJECTION*"),
    )

    def version(self, host: Host) -> str:
        return program_version(_program(), "--version")

    def traits_of(self, config: Config) -> ToolTraits:
        check = config.levels["check"]
        return self.traits if check == "memcheck" else replace(self.traits, detects=_DETECTS[check], misses=())

    def start(self, config: Config) -> Start:
        # Only memcheck marks the end of a trial's part of its log.
        return "shared" if config.levels["check"] == "memcheck" else "warm"

    def prefix(self, setting: Setting) -> list[str]:
        levels = setting.config.levels
        return [
            _program(),
            *("--tool", levels["check"]),
            *(("--padding", levels["padding"]) if levels["check"] == "memcheck" else ()),
            *("--log-file", literal(setting.folder / _LOG)),
            *("--print-limit", "0", "--show-backtrace", "device", "--strip-paths", "no"),
            *("--target-processes", "all", "--launch-timeout", "0", "--max-connections", "64"),
        ]

    def probes(self, config: Config, device: Device) -> Sequence[type[Probe]]:
        return (Attached,)

    def canary(self, config: Config, kind: Kind) -> Path:
        name = _CANARIES[config.levels["check"]]
        return CANARIES / f"{name if kind == 'triton' or name.startswith('driver_') else f'driver_{name}'}.py"

    def stream(self, setting: Setting) -> Stream:
        return _WorkerLog(setting)

    def read(self, evidence: Evidence) -> Reading:
        log = read_log(evidence.folder / _LOG)
        reading = Reading(findings=log.findings, tool_error=log.tool_error)
        proven = log.summarised
        if (stream := evidence.folder / _STREAM).exists():
            marked = log.end_marked or evidence.config.levels["check"] != "memcheck"
            proven = marked and stream.read_text() == "whole" and evidence.notes(Attached)[0]["attached"]
            stream.unlink()
        elif log.signalled and not evidence.finished and 0 < (number := evidence.exit_code or 0) < signal.NSIG:
            # The sanitizer exits with the number of the signal that ended the program.
            reading.status, reading.detail = "crashed", f"killed by signal {number} ({signal.strsignal(number)})"
            reading.columns["exit_code"] = -number
        if log.end_marked:
            with (evidence.folder / _LOG).open("a") as file:
                print(f"(The last failed call to {END_MARK_CALL} is kerneltrials' own, and marks the end.)", file=file)
        if log.saw_no_kernel:
            reading.unproven = log.saw_no_kernel
        elif not proven:
            reading.unproven = "the sanitizer left no proof that it ran to the end"
        return reading


TOOL = ComputeSanitizer()
