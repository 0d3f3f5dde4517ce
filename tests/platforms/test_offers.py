"""Tools that a host cannot offer. The driver's files are synthetic, in the form that its source writes."""

import gc
import sys
from types import SimpleNamespace

import pytest
from platforms.cards import plug_amd
from support import write

from kerneltrials.harness.agent.runtime import Runtime
from kerneltrials.harness.api import Config, Host, NotOffered, Reading, Setting, Unavailable
from kerneltrials.harness.machine.pythons import find_python
from kerneltrials.harness.tools import ncu, nsys, nvidia, nvprof, profiler, profmode, rocm, rocprof, rocprofv3
from kerneltrials.harness.tools.compute_sanitizer import read_log


def test_denied_counters_are_known_beforehand_but_a_missing_ncu_is_a_failure(tmp_path, monkeypatch):
    host = Host("cuda", find_python(), "sm_90")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(ncu, "cuda_folders", list)
    monkeypatch.setattr(ncu, "nsight_folders", lambda _: [])
    monkeypatch.setattr(nvidia, "DRIVER_SETTINGS", tmp_path / "params")
    monkeypatch.setattr(nvidia, "_capabilities", lambda: 0)
    write(tmp_path, {"params": "ModifyDeviceFiles: 0\nRmProfilingAdminOnly: 1\n"})
    with pytest.raises(Unavailable) as missing:
        ncu.TOOL.version(host)
    assert not isinstance(missing.value, NotOffered)
    write(tmp_path, {"ncu": "#!/bin/sh\necho 2025.3"}).joinpath("ncu").chmod(0o755)
    with pytest.raises(NotOffered, match="NVreg_RestrictProfilingToAdminUsers=0"):
        ncu.TOOL.version(host)
    write(tmp_path, {"nvprof": "#!/bin/sh\necho 12.8"}).joinpath("nvprof").chmod(0o755)
    assert profmode.profiler_for("nvidia", "metrics")[0] == "ncu"
    with monkeypatch.context() as admin:
        admin.setattr(nvidia, "_capabilities", lambda: 1 << 21)
        assert ncu.TOOL.version(host) == "2025.3"
    write(tmp_path, {"params": "RmProfilingAdminOnly: 0\n"})
    assert ncu.TOOL.version(host) == "2025.3"
    with pytest.raises(NotOffered, match="use nsys"):
        nvprof.TOOL.version(host)


def test_nsys_leaves_out_what_a_containers_seccomp_filter_denies(tmp_path, monkeypatch):
    """Sampling the processor and tracing its context switches both call perf_event_open."""
    monkeypatch.setattr(nsys, "_program", lambda: "nsys")
    words = nsys.TOOL.prefix(Setting(Config("it", "nsys"), "cuda", "native", tmp_path))
    assert {"--sample=none", "--cpuctxsw=none"} <= set(words)


@pytest.mark.parametrize("tool", [rocprofv3.TOOL, rocprof.TOOL], ids=lambda tool: tool.name)
@pytest.mark.parametrize(
    ("target", "level", "collect", "status"),
    [
        (110000, "auto", "counters", "skipped"),
        (120001, "auto", "counters", "skipped"),
        (110000, "profile_standard", "counters", None),
        (110000, "auto", "trace", None),
        (90402, "auto", "counters", None),
    ],
)
def test_a_radeons_counters_need_steady_power(
    tmp_path, monkeypatch, every_card_visible, tool, target, level, collect, status
):
    plug_amd(monkeypatch, tmp_path, (target, 192, 24))
    monkeypatch.setattr(rocm, "CARDS", write(tmp_path, {"renderD128/device/power_dpm_force_performance_level": level}))
    monkeypatch.setattr(profiler.Profiler, "interpret", lambda *_: Reading())
    config = Config("it", tool.name, {"collect": collect})
    reading = tool.read(SimpleNamespace(config=config, status="ok", folder=tmp_path))
    assert (reading.status, "amd-smi set -l stable_std" in (reading.detail or "")) == (status, bool(status))


def test_a_preload_that_asks_for_a_gpu_does_not_start_amds_driver(tmp_path, monkeypatch):
    """The real torch poses as a ROCm build that has no amdsmi."""
    torch = pytest.importorskip("torch")
    starts = []
    monkeypatch.setattr(torch.version, "hip", "7.2")
    monkeypatch.setattr(torch.cuda, "_HAS_PYNVML", False)
    monkeypatch.setattr(torch._C, "_cuda_getDeviceCount", lambda: starts.append(1) or 1)
    monkeypatch.setenv("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    monkeypatch.setattr(gc, "freeze", lambda: None)
    monkeypatch.syspath_prepend(write(tmp_path, {"asking.py": "import torch\nfound = torch.cuda.is_available()"}))
    setup = {"device": "rocm", "python_path": [], "preload": ["asking"], "before_import": {}}
    runtime = Runtime(SimpleNamespace(**setup, frameworks=False, pytest=False))
    runtime.torch = torch
    runtime.import_all()
    assert (sys.modules.pop("asking").found, starts) == (True, [])
    assert (torch.cuda.is_available(), starts) == (True, [1])


@pytest.mark.parametrize(
    "message",
    [
        "Error: CUDA initialized before the Sanitizer. The Sanitizer will be disabled",
        "Error: Confidential compute mode detected. compute-sanitizer will be disabled.",
        "Warning: Error buffer overflow has been detected. Some records have been dropped",
        "Warning: Detected a failure to track a kernel launch. Future records might be incomplete",
        "Internal Sanitizer Error: The Sanitizer failed to handle a hardware exception.",
        "Error: CUDA Dynamic Parallelism is not supported by the selected tool",
        "Potential invalid __shared__ read of size 4 bytes",
        "Invalid __global__ system-scoped atomic of size 4 bytes",
        "Deadlock detected in",
        "Stack overflow",
        "Inconsistent record",
    ],
)
def test_no_rare_message_of_compute_sanitizer_passes_for_silence(tmp_path, message):
    """The words are from the strings of its programs, and the logs around them are synthetic."""
    for place in ("", "=========     at add+0x70 in a.py:3\n"):
        (tmp_path / "log").write_text(f"========= {message}\n{place}========= ERROR SUMMARY: 0 errors\n")
        log = read_log(tmp_path / "log")
        assert log.findings or log.tool_error
