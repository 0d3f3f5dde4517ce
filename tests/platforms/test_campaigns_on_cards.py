"""Whole campaigns on synthetic NVIDIA cards, which the command finds as it finds real ones."""

import os
import subprocess
import sys

import pytest
from support import REPOSITORY, rows, write

pytestmark = pytest.mark.usefixtures("every_card_visible")

COMMAND = """
    import pathlib, sys, pytest
    from platforms.cards import Card, plug_nvidia
    from kerneltrials.harness import cli
    from kerneltrials.harness.machine import strangers
    from kerneltrials.harness.run import executor
    from kerneltrials.harness.tools import nvidia

    plug_nvidia(pytest.MonkeyPatch(), Card("H100", 80, "GPU-a", mode=int(sys.argv.pop())))
    nvidia.DRIVER_SETTINGS, nvidia._capabilities = pathlib.Path("params"), lambda: 0
    strangers._sees_every_process = lambda: False
    executor.cores = lambda: 2
    cli.main()
"""
STOCK_DRIVER = {"params": "RmProfilingAdminOnly: 1", "ncu": "#!/bin/sh\necho 2025.3"}
DEFAULT_MODE, EXCLUSIVE_MODE = 0, 3
# A trial's process makes its context as soon as it is forked, so each child of the worker stands for one.
COUNT_CONTEXTS = """
    import os, pathlib
    print(sum(len(file.read_text().split()) for file in pathlib.Path(f"/proc/{os.getppid()}").glob("task/*/children")))
"""


def run(folder, mode, *arguments):
    write(folder, STOCK_DRIVER | {"command.py": COMMAND}).joinpath("ncu").chmod(0o755)
    variables = {"PATH": f"{folder}:{os.environ['PATH']}", "PYTHONPATH": str(REPOSITORY / "tests")}
    command = [sys.executable, "command.py", "run", "--suite=suite", "--out=out", *arguments, str(mode)]
    done = subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout, rows(folder / "out")


def test_in_a_container_on_a_stock_driver_ncu_is_skipped_and_disturbed_is_unknown(tmp_path):
    write(tmp_path, {"suite/a.py": ""})
    printed, runs = run(tmp_path, DEFAULT_MODE, "--tool=baseline", "--tool=ncu", "--repeats=1")
    assert {each["tool"]: each["status"] for each in runs} == {"baseline": "ok", "ncu": "skipped"}
    assert [each["disturbed"] for each in runs if each["status"] == "ok"] == [None]
    assert "NVreg_RestrictProfilingToAdminUsers=0" in printed


@pytest.mark.parametrize(
    ("mode", "jobs", "most"), [(DEFAULT_MODE, 1, 2), (EXCLUSIVE_MODE, 1, 1), (EXCLUSIVE_MODE, 2, 1)]
)
def test_an_exclusive_card_never_has_two_trials_alive(tmp_path, mode, jobs, most):
    write(tmp_path, {"suite/a.py": COUNT_CONTEXTS})
    _, runs = run(tmp_path, mode, "--tool=baseline", "--repeats=4", f"--jobs={jobs}")
    assert max(int((tmp_path / "out" / each["log"]).read_text()) for each in runs) == most
