"""What many tests share: the real command, and the tables that it leaves."""

import os
import subprocess
import sys
import textwrap
from importlib import metadata
from pathlib import Path

import pyarrow.parquet as pq
import pytest

REPOSITORY = Path(__file__).parents[1]
COMMAND = [sys.executable, "-m", "kerneltrials.harness"]
WITHOUT_TORCH = ("--python", sys._base_executable)  # A canary's worker would spend seconds on importing it.
NEWEST_TRITON = "3.9.0"
# Python 3.15 gets a Triton that has no block pointers, and that triton-sanitizer cannot analyse.
HAS_BLOCK_POINTERS = tuple(map(int, metadata.version("triton").split(".")[:2])) < (3, 9)
needs_triton_sanitizer = pytest.mark.skipif(not HAS_BLOCK_POINTERS, reason="triton-sanitizer needs an older Triton")

# Cases import this to grow. It maps one small file many times, since a virtual machine can take seconds over new pages.
GROWING = """
import mmap, tempfile
def resident(mebibytes):
    with tempfile.TemporaryFile() as file:
        file.write(b"x" * (4 << 20))
        file.flush()
        return [mmap.mmap(file.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE) for _ in range(mebibytes // 4)]
"""


def kerneltrials(*arguments, env=None, cwd=None, timeout=200):
    """Runs the command. Whatever its exit status, it must never show a traceback."""
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        capture_output=True,
        text=True,
        env=os.environ | (env or {}),
        cwd=cwd,
        timeout=timeout,
        check=False,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    return done


def rows(campaign, table="runs"):
    return pq.read_table(Path(campaign) / f"{table}.parquet").to_pylist()


def write(folder, files):
    """Writes {name: indented text} below a folder, and returns the folder."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
    return folder


def sample(name):
    """Real output of an outside tool. It is not ours to ship, so a test that needs it skips without it."""
    path = Path(os.environ.get("KERNELTRIALS_SAMPLES", REPOSITORY.parent / "shared/samples")) / name
    if not path.exists():
        pytest.skip(f"no sample {name}")
    return path


def fake_gpus(folder, count=1, device="cuda"):
    """The environment in which the command finds synthetic GPUs. Real CUDA and HIP calls still fail.

    Strangers use each GPU while the folder has a file `processes`. The GPUs answer until `lost` exists, and
    have memory until `full` does.
    """
    stand_in = f"""
        import pathlib, sys
        HERE = pathlib.Path({str(folder)!r})
        if sys.orig_argv[-2].endswith("machine/health.py"):
            import os
            os._exit(2 if (HERE / "full").exists() else int((HERE / "lost").exists()))
        if "kerneltrials.harness" in sys.orig_argv:
            from kerneltrials.harness.machine import gpus, platform
            def strangers(ours):
                return (HERE / "processes").exists()
            def find(device):
                arch = "sm_90" if device == "cuda" else "gfx90a"
                selectors = [{{"CUDA_VISIBLE_DEVICES": str(index)}} for index in range({count})]
                return [gpus.Gpu("Synthetic GPU", arch, "0.0", one, strangers, 4, 80 << 30) for one in selectors]
            platform.find_gpus = lambda device: find(device) if device == {device!r} else []
    """
    write(folder, {"stand_in/sitecustomize.py": stand_in})
    return {"PYTHONPATH": str(folder / "stand_in")}
