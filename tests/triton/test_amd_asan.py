"""Against stand-ins: an empty ROCm tree, and synthetic reports in the form that ROCm's manual describes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import write

from kerneltrials.harness.api import Host, Setting
from kerneltrials.harness.machine.pythons import find_python
from kerneltrials.harness.model import Case, Config, Evidence, Finding, NotOffered, PythonEnv, Unavailable
from kerneltrials.harness.tools.amd_asan import TOOL

pytestmark = pytest.mark.slow

CONFIG = Config("amd-asan", "amd-asan")
RUNTIME = "lib/llvm/lib/clang/22/lib/linux/libclang_rt.asan-x86_64.so"
PROOF = {"runtime": True, "plain_hip": False, "unchecked": []}
OVERFLOW = """
    ==41==ERROR: AddressSanitizer: heap-buffer-overflow on amdgpu device 0 at pc 0x7f00000010c4
    READ of size 4 in workgroup id (3,0,0)
      #0 0x7f00000010c4 in {place}

    0x7f0000002fa0 is located 0 bytes after 4000-byte region [0x7f0000002000,0x7f0000002fa0)
    allocated by thread T0 here:
        #0 0x7f0000003828 in hsa_amd_memory_pool_allocate at /src/asan_interceptors.cpp:692:3
"""


def read(folder, proof=PROOF, launches=1):
    notes = {"Instrumentation": [proof]} if proof else {}
    return TOOL.read(
        Evidence(
            Case("case", ""), CONFIG, "rocm", "ok", 0, folder / "log", folder, folder, bool(proof), launches, notes
        )
    )


def test_it_needs_rocms_libraries_and_preloads_the_runtime_first(tmp_path, monkeypatch):
    monkeypatch.setenv("ROCM_PATH", str(tmp_path))
    with pytest.raises(Unavailable, match="ASan packages"):
        TOOL.version(Host("rocm", find_python()))
    write(tmp_path, {RUNTIME: "", "lib/asan/libamdhip64.so": ""})
    with pytest.raises(Unavailable, match=r"needs Triton 3\.5"):
        TOOL.version(Host("rocm", PythonEnv("python", "3.11.0", {"triton": "3.4.0"}, [])))
    variables = TOOL.environment(Setting(CONFIG, "rocm", "triton", Path("/my results")))
    assert variables["LD_PRELOAD"] == f"{tmp_path / RUNTIME}:{tmp_path}/lib/asan/libamdhip64.so"
    assert variables["ASAN_SYMBOLIZER_PATH"] == f"{tmp_path}/lib/llvm/bin/llvm-symbolizer"
    assert variables["ASAN_OPTIONS"].endswith('log_path="/my results/asan"')


def test_a_card_without_xnack_does_not_offer_it():
    with pytest.raises(NotOffered, match="XNACK"):
        TOOL.version(Host("rocm", find_python(), "gfx1100"))


# The real ASan of gcc meets a stand-in for torch, which like the real one finds a library through its RPATH.
STARTS_LIKE_TORCH = """
    import ctypes, sys, types
    version = types.SimpleNamespace(hip="7")
    sys.modules["torch"] = types.SimpleNamespace(__file__=f"{sys.argv[1]}/__init__.py", version=version)
    from kerneltrials.harness.tools.amd_asan import load_torchs_lazy_library
    start = ctypes.CDLL(f"{sys.argv[1]}/lib/libtorch.so").start
    before = start()
    load_torchs_lazy_library()
    print(before, start())
"""


def test_torch_finds_its_own_library_under_asan(tmp_path):
    runtime = subprocess.getoutput("gcc -print-file-name=libasan.so")
    if not Path(runtime).is_absolute():
        pytest.skip("gcc has no AddressSanitizer")
    source = '#include <dlfcn.h>\nint start(void) { return dlopen("libcaffe2_nvrtc.so", RTLD_NOW) != 0; }'
    write(tmp_path, {"lib/a.c": source, "start.py": STARTS_LIKE_TORCH})
    for name in ("libtorch.so", "libcaffe2_nvrtc.so"):
        link = f"-Wl,-soname,{name},-rpath,$ORIGIN"
        subprocess.run(["gcc", "-shared", "-fPIC", "a.c", link, "-o", name], cwd=tmp_path / "lib", check=True)
    variables = os.environ | {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0"}
    assert subprocess.check_output([sys.executable, tmp_path / "start.py", tmp_path], env=variables) == b"0 1\n"


@pytest.mark.parametrize(
    ("place", "expected"),
    [("double at /my suite/a.py:12:8", ("double", "/my suite/a.py", 12)), ("?? at ??:0:0", (None, None, None))],
)
def test_a_device_error_is_a_finding(tmp_path, place, expected):
    write(tmp_path, {"asan.41": OVERFLOW.format(place=place)})
    assert read(tmp_path, proof=None).findings == [Finding("heap-buffer-overflow read", *expected)]


@given(st.integers(OVERFLOW.index("heap"), len(OVERFLOW)), st.text(max_size=20))
def test_a_report_that_is_cut_short_is_never_silence(tmp_path, length, noise):
    reading = read(write(tmp_path, {"asan.41": OVERFLOW[:length] + "x" + noise}))
    assert reading.findings or reading.tool_error


def test_a_case_that_prints_the_sanitizers_words_is_clean(tmp_path):
    reading = read(write(tmp_path, {"log": OVERFLOW}))
    assert (reading.findings, reading.tool_error, reading.unproven) == ([], None, None)


def test_an_error_on_the_host_is_not_a_kernels(tmp_path):
    reading = read(write(tmp_path, {"asan.41": "==41==ERROR: AddressSanitizer: SEGV on unknown address 0x0\n"}))
    assert not reading.findings
    assert "SEGV" in reading.tool_error


@pytest.mark.parametrize(
    ("proof", "launches", "reason"),
    [
        (None, 1, "ended before"),
        (PROOF | {"runtime": False}, 1, "not loaded"),
        (PROOF | {"plain_hip": True}, 1, "out of the way"),
        (PROOF | {"unchecked": ["double"]}, 1, "double was compiled without"),
        (PROOF, 0, "no Triton kernel"),
    ],
)
def test_silence_without_proof_is_not_clean(tmp_path, proof, launches, reason):
    assert reason in read(tmp_path, proof, launches).unproven


PROBED = """
    import json, stand_in_gpu, torch, triton, triton.language as tl
    from kerneltrials.harness.tools import amd_asan

    @triton.jit
    def plain(out):
        tl.store(out, 1.0)

    @triton.jit
    def checked(out):
        tl.store(out, 1.0)

    stand_in_gpu.install(stand_in_gpu.MI300)
    probe = amd_asan.Instrumentation({}, "rocm")
    amd_asan.load_torchs_lazy_library = lambda: probe.notes.update(lazy_library=True)
    probe.preload()
    plain[(1,)](torch.zeros(1))
    triton.knobs.compilation.enable_asan = True
    checked[(1,)](torch.zeros(1))
    probe.end()
    print(json.dumps(probe.notes))
"""


def test_the_probe_tells_really_instrumented_code_from_plain(tmp_path):
    pytest.importorskip("triton")
    variables = {
        "PYTHONPATH": str(Path(__file__).parent),
        "TRITON_CACHE_DIR": str(tmp_path),
        "AMDGCN_USE_BUFFER_OPS": "0",
    }
    script = write(tmp_path, {"probed.py": PROBED}) / "probed.py"
    printed = subprocess.check_output([sys.executable, script], env=os.environ | variables)
    assert json.loads(printed) == {"lazy_library": True, "runtime": False, "plain_hip": False, "unchecked": ["plain"]}
