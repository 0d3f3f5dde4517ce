"""AddressSanitizer on AMD cards: Triton instruments each kernel, and ROCm's runtime reports."""

import ctypes
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..api import (
    Config,
    Device,
    Environment,
    Evidence,
    Finding,
    Host,
    NotOffered,
    Probe,
    Reading,
    Setting,
    Start,
    Tool,
    ToolTraits,
    Unavailable,
)

_REPORT = "asan"  # the runtime adds the process id
_XNACK_CARDS = ("gfx90a", "gfx942", "gfx950")  # For the others, LLVM warns and leaves the checks out.
_BARRIERS = "amdgpu.max_num_named_barrier"
_DEVICE_ERROR = re.compile(
    r"ERROR: AddressSanitizer: (?P<kind>[\w-]+) on amdgpu device.*\n?"
    r"(?P<access>(?P<mode>READ|WRITE) of size \d+)?.*\n?"
    r"(?:\s*#0 \S+ in (?P<kernel>.+?) at (?P<file>.+?):(?P<line>\d+)(?::\d+)?$)?",
    re.MULTILINE,
)
_OTHER_ERROR = re.compile(r"(?:ERROR|CHECK failed): .*")


def _libraries() -> tuple[Path, Path]:
    """Return the sanitizer's runtime, which must be loaded first, and the HIP runtime that is built for it."""
    rocm = Path(os.environ.get("ROCM_PATH", "/opt/rocm"))
    runtime = max(rocm.glob("lib/llvm/lib/clang/*/lib/linux/libclang_rt.asan-x86_64.so"), default=None)
    hip = rocm / "lib/asan/libamdhip64.so"
    if runtime is None or not hip.is_file():
        raise Unavailable(f"{rocm} has no AddressSanitizer libraries; install ROCm's ASan packages, or set ROCM_PATH")
    return runtime, hip


def load_torchs_lazy_library() -> None:
    """torch loads it by its bare name when it starts the GPU, and ASan's dlopen does not search torch's folder."""
    import torch

    if torch.version.hip:
        ctypes.CDLL(f"{Path(torch.__file__).parent}/lib/libcaffe2_nvrtc.so")


class Instrumentation(Probe):
    """Gathers the proof that kernels were checked, since the sanitizer says nothing when all is well."""

    def preload(self) -> None:
        from triton import knobs
        from triton._C.libtriton import amd

        load_torchs_lazy_library()
        assemble = amd.assemble_amdgcn

        # Triton 3.6's LLVM uses this symbol in all instrumented code, never defines it, and aborts
        # (llvm-project pull request 169851). Cards with XNACK up to gfx950 have no named barriers.
        def assemble_completed(assembly: str, *options: str) -> Any:
            if _BARRIERS in assembly and f".set {_BARRIERS}," not in assembly:
                assembly += f"\n.set {_BARRIERS}, 0\n"
            return assemble(assembly, *options)

        amd.assemble_amdgcn = assemble_completed
        self._assembly: dict[str, str] = {}

        def loaded(module: Any, function: Any, name: str, files: dict[str, str], key: str) -> None:
            self._assembly[files[f"{name}.amdgcn"]] = name

        knobs.runtime.kernel_load_end_hook.add(loaded)

    def end(self) -> None:
        mapped = {line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()}
        self.notes |= {
            "runtime": any("libclang_rt.asan" in library for library in mapped),
            "plain_hip": any("libamdhip64" in library and "/lib/asan/" not in library for library in mapped),
            "unchecked": [name for file, name in self._assembly.items() if "__asan_" not in Path(file).read_text()],
        }


def _unproven(evidence: Evidence) -> str | None:
    if not evidence.finished:
        return "the case ended before it could be shown that AddressSanitizer ran"
    notes = evidence.notes(Instrumentation)
    if not all(note["runtime"] for note in notes):
        return "AddressSanitizer's runtime was not loaded"
    if any(note["plain_hip"] for note in notes):
        return "a HIP runtime without AddressSanitizer was loaded; move torch/lib/libamdhip64.so out of the way"
    if unchecked := [name for note in notes for name in note["unchecked"]]:
        return f"the kernel {unchecked[0]} was compiled without checks"
    return None if evidence.launches else "the case launched no Triton kernel"


def _finding(error: re.Match[str]) -> Finding:
    kind = f"{error['kind']} {error['mode'].lower()}" if error["mode"] else error["kind"]
    kernel, file = (None if error[group] == "??" else error[group] for group in ("kernel", "file"))
    return Finding(kind, kernel, file, int(error["line"] or 0) or None, error["access"])


class AmdAsan(Tool):
    name = "amd-asan"
    summary = "AddressSanitizer for Triton kernels on AMD cards that have XNACK"
    devices = ("rocm",)
    kinds = ("triton",)
    levels = {"allocator": "off"}
    traits = ToolTraits(
        title="AddressSanitizer",
        detects=("out-of-bounds", "use-after-free"),
        misses=("accesses that leave a view but stay in its allocation",),
        compilation="changed",
        variables=("*SAN_OPTIONS", "HSA_XNACK", "AMDGCN_*"),
    )

    def version(self, host: Host) -> str:
        if host.arch and host.arch not in _XNACK_CARDS:
            cards = ", ".join(_XNACK_CARDS)
            raise NotOffered(f"AddressSanitizer needs a card with XNACK ({cards}); on a {host.arch}, use kernelcheck")
        runtime, hip = _libraries()
        host.python.require_triton(self.name, "3.5")  # An older one has no hook that tells which kernels it loads.
        return f"clang {runtime.parents[2].name}, {hip.resolve().name}"

    def start(self, config: Config) -> Start:
        return "cold"  # the report's path is fixed when the process starts

    def environment(self, setting: Setting) -> Environment:
        runtime, hip = _libraries()
        llvm = runtime.parents[5]
        folders = [runtime.parent, hip.parent, llvm / "lib/asan", os.environ.get("LD_LIBRARY_PATH")]
        return {
            "TRITON_ENABLE_ASAN": "1",
            "HSA_XNACK": "1",
            "HSA_DISABLE_FRAGMENT_ALLOCATOR": "1",
            "AMDGCN_USE_BUFFER_OPS": "0",  # buffer loads and stores are not instrumented
            "LD_PRELOAD": f"{runtime}:{hip}",
            "LD_LIBRARY_PATH": os.pathsep.join(str(folder) for folder in folders if folder),
            "ASAN_OPTIONS": f'detect_leaks=0,alloc_dealloc_mismatch=0,log_path="{setting.folder / _REPORT}"',
            "ASAN_SYMBOLIZER_PATH": str(llvm / "bin/llvm-symbolizer"),
        }

    def probes(self, config: Config, device: Device) -> Sequence[type[Probe]]:
        return (Instrumentation,)

    def read(self, evidence: Evidence) -> Reading:
        reports = "\n".join(file.read_text(errors="replace") for file in sorted(evidence.folder.glob(f"{_REPORT}.*")))
        if findings := [_finding(error) for error in _DEVICE_ERROR.finditer(reports)]:
            return Reading(findings=findings)
        if other := _OTHER_ERROR.search(reports):
            return Reading(tool_error=f"AddressSanitizer stopped the host program: {other[0]}")
        return Reading(unproven=_unproven(evidence))


TOOL = AmdAsan()
