"""On a CPU, kernels and the code around them do what they would do on a GPU, from the oldest Triton to the newest."""

import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from check_support import check_kernels
from support import NEWEST_TRITON, kerneltrials, rows, write

SCRIPT = Path(__file__).with_name("as_on_a_gpu.py")
REAL_GPU = {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0")}


def run_script(out, *options, env=None):
    done = kerneltrials("run", "--suite", SCRIPT, "--repeats", 1, "--out", out, *options, env=env)
    runs = rows(out)
    for run in runs:
        assert (run["status"], run["verdict"] or "clean") == ("ok", "clean"), done.stdout
        assert (out / run["log"]).read_text().count("passed check_") == SCRIPT.read_text().count("def check_")
    return runs


def test_kernels_compute_what_a_gpu_would(tmp_path):
    [run] = run_script(tmp_path, "--tool", "kernelcheck")
    assert run["verdict"] == "clean"


def test_an_error_is_told_by_its_cause(tmp_path):
    tests = """
        import torch, triton, triton.language as tl
        from triton.backends.compiler import GPUTarget
        @triton.jit
        def helper(): tl.arange(0, 3)
        @triton.jit
        def kernel(): helper()
        def test_interpreted(): kernel[(1,)]()
        def test_compiled():
            triton.compile(triton.compiler.ASTSource(triton.JITFunction(helper.fn), {}), GPUTarget("cuda", 90, 32))
        def test_graph(): torch.cuda.CUDAGraph()
    """
    suite = write(tmp_path / "suite", {"test_a.py": tests})
    kerneltrials("run", "--suite", suite, "--repeats", 1, "--out", tmp_path / "out")
    assert {run["case"].rpartition("_")[2]: run["detail"] for run in rows(tmp_path / "out")} == {
        "interpreted": "InterpreterError: ValueError: arange's range must be a power of 2",
        "compiled": "CompilationError: ValueError: arange's range must be a power of 2",
        "graph": "NotImplementedError: a CUDA graph cannot be captured on a CPU",
    }


@pytest.mark.gpu
def test_a_gpu_agrees(tmp_path):
    [run] = run_script(tmp_path, env=REAL_GPU)
    assert run["device"] != "cpu"


def environment_with(triton, python_version, folder):
    """Make an environment that has its own Triton, and borrows the rest from this one without its kerneltrials."""
    if not (base := shutil.which(f"python{python_version}", path=os.defpath) if python_version else sys.executable):
        pytest.skip(f"the system has no Python {python_version}")
    uv = pytest.importorskip("uv").find_uv_bin()
    # Compiled modules cannot be borrowed from another version of Python.
    compiled = [f"{name}=={metadata.version(name)}" for name in ("torch", "numpy") if python_version]
    subprocess.run([uv, "venv", "-q", "--python", base, folder], check=True)
    python = folder / "bin/python"
    install = [uv, "pip", "install", "-q", "--python", python, "--no-deps"]
    subprocess.run([*install, f"triton=={triton}", *compiled], check=True)
    [own] = folder.glob("lib/*/site-packages")
    for entry in Path(pytest.__file__).parents[1].iterdir():
        if not (own / entry.name).exists() and "kerneltrials" not in entry.name and entry.name[:7] != "triton-":
            (own / entry.name).symlink_to(entry)
    return python


@pytest.mark.slow
@pytest.mark.parametrize(
    ("triton", "python_version", "sanitizer"),
    [("3.4.0", "3.11", "needs Triton 3.6 or newer"), (NEWEST_TRITON, None, "use Triton 3.6 to 3.8")],
)
def test_both_ends_of_the_range_of_tritons(tmp_path, triton, python_version, sanitizer):
    python = environment_with(triton, python_version, tmp_path / "environment")
    check_kernels(tmp_path, "--python", python)

    runs = run_script(
        tmp_path / "out", "--python", python, "--tool", "baseline", "--tool", "kernel-time", "--tool", "kernelcheck"
    )
    [launches] = {run["launches"] for run in runs}
    assert (len(runs), len(rows(tmp_path / "out", "kernels"))) == (3, launches)

    said = dict(line.split(maxsplit=1) for line in kerneltrials("doctor", "--python", python).stdout.splitlines())
    assert said["triton"].split() == ["ok", triton]
    assert said["kernelcheck"].startswith("ok")
    assert sanitizer in said["triton-sanitizer"]
