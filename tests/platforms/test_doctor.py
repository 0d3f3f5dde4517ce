"""`doctor` calls a tool ok only if a run could use it. The cards, the programs and the Pythons are synthetic."""

import re
import sys

import pytest
from platforms.cards import Card, plug_amd, plug_nvidia
from support import write

from kerneltrials.harness.cli import doctor
from kerneltrials.harness.machine import platform
from kerneltrials.harness.model import PythonEnv
from kerneltrials.harness.tools import nvidia, rocm, shipped_tools

PACKAGES = {"torch": "2.11.0", "triton": "3.6.0", "tilelens": "3.1.1", "tritonparse": "0.6.0"}
ON_A_CPU = {"asserts", "baseline", "kernel-time", "kernelcheck", "triton-debug", "triton-profiler", "triton-sanitizer"}


@pytest.fixture
def ask(tmp_path, monkeypatch, every_card_visible):
    """Return each line's state and remark, by its name."""
    for program in ("nsys", "nvprof", "rocprof", "rocprofv3"):
        write(tmp_path, {f"bin/{program}": "#!/bin/sh\necho 7.0"}).joinpath("bin", program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("CC", "synthetic-cc")
    plug_nvidia(monkeypatch)

    def run(device, packages=PACKAGES):
        python = PythonEnv(sys.executable, "3.14.0", packages, [str(tmp_path)])
        monkeypatch.setattr(platform, "find_python", lambda _: python)
        lines = (re.split(r" {2,}", f"{line}  ") for line in doctor.findings(device).splitlines())
        return {name: (state, remark) for name, state, remark, *_ in lines}

    return run


def usable(said):
    return {name for name in shipped_tools() if said[name][0] == "ok"}


def test_on_a_cpu(ask):
    said = ask("cpu")
    assert usable(said) == ON_A_CPU
    assert said["tritonparse"] == ("not here", "needs a cuda or rocm device")


def test_without_the_gpu_nothing_is_ok_but_what_is_installed_shows(ask):
    said = ask("cuda")
    assert (usable(said), said["nsys"]) == (set(), ("not here", "needs a cuda GPU; 7.0 is installed"))


@pytest.mark.parametrize(
    ("packages", "reason"),
    [({"triton": "3.6.0"}, "torch is not installed"), (PACKAGES | {"triton": "3.3.1"}, "needs Triton 3.4 or newer")],
)
def test_no_tool_is_ok_for_triton_kernels_where_they_cannot_run(ask, packages, reason):
    said = ask("cpu", packages)
    assert usable(said) == {"baseline"}
    assert re.match(f"not for Triton kernels: .*{reason}", said["baseline"][1])


@pytest.mark.parametrize(
    ("cuda", "compiler", "state", "remark"),
    [("'13.0'", "cc", "ok", "0.6.0"), ("None", "cc", "missing", "without cuda"), ("'13.0'", "", "missing", "gcc")],
)
def test_a_gpu_needs_a_torch_for_it_and_a_compiler(ask, tmp_path, monkeypatch, cuda, compiler, state, remark):
    plug_nvidia(monkeypatch, Card("H100", 80, "GPU-a"))
    write(tmp_path, {"torch/version.py": f"cuda: Optional[str] = {cuda}\nhip: Optional[str] = None\n"})
    monkeypatch.setenv("CC", compiler)
    said = ask("cuda")
    assert (said["tritonparse"][0], said["nsys"][0]) == (state, "ok")
    assert remark in said["tritonparse"][1]


def test_a_profiler_that_can_trace_but_not_count_says_so(ask, tmp_path, monkeypatch):
    plug_amd(monkeypatch, tmp_path, (110000, 192, 24))
    monkeypatch.setattr(rocm, "CARDS", write(tmp_path, {"renderD128/device/power_dpm_force_performance_level": "auto"}))
    plug_nvidia(monkeypatch, Card("T4", 16, "GPU-a", (7, 5)))
    monkeypatch.setattr(nvidia, "DRIVER_SETTINGS", write(tmp_path, {"params": "RmProfilingAdminOnly: 1"}) / "params")
    monkeypatch.setattr(nvidia, "_capabilities", lambda: 0)
    amd = ask("rocm")
    for state, remark in (amd["rocprof"], amd["rocprofv3"], ask("cuda")["nvprof"]):
        assert (state, remark.startswith("7.0; not for counters: ")) == ("ok", True)


def test_the_tools_of_installed_packages_are_checked_too(ask, tmp_path, monkeypatch):
    tool = """
        from kerneltrials.harness.api import Tool

        class Raising(Tool):
            name = "raising"

            def version(self, host):
                return 1 / 0

        TOOL = Raising()
    """
    points = "[kerneltrials.tools]\nraising = doctors_tool:TOOL\nbroken = absent_module:TOOL"
    files = {"t-1.dist-info/METADATA": "Name: t\nVersion: 1", "t-1.dist-info/entry_points.txt": points}
    monkeypatch.syspath_prepend(write(tmp_path / "site", files | {"doctors_tool.py": tool}))
    said = ask("cpu")
    assert said["raising"] == ("missing", "raising's version() raised ZeroDivisionError: division by zero")
    assert (said["broken"][0], "cannot be imported" in said["broken"][1]) == ("missing", True)
