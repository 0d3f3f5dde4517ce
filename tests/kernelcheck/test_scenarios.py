"""Each scenario of this folder, in each place where kernelcheck runs. rig.py explains the arrangement."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import HAS_BLOCK_POINTERS, NEWEST_TRITON

HERE = Path(__file__).parent
BOUNDS = ("bounds", "block_pointers" if HAS_BLOCK_POINTERS else "atomic_loads")
RUNS = [
    ("interpreter", "off", (*BOUNDS, "generated")),
    ("interpreter", "on", ("uninitialised",)),
    ("synthetic", "off", (*BOUNDS, "generated")),
    ("synthetic", "on", ("uninitialised",)),
    ("compile", "on", ("targets",)),
    ("gpu", "off", (*BOUNDS, "generated", "on_gpu")),
    ("gpu", "on", ("uninitialised", *BOUNDS, "on_gpu")),
]
MARKS = {"gpu": pytest.mark.gpu, "compile": pytest.mark.slow}
AS_STARTED = dict(os.environ)  # A fixture later hides the GPUs.


def run_scenarios(mode, level, modules, folder, env=AS_STARTED):
    folder.mkdir(exist_ok=True)
    command = [sys.executable, HERE / "rig.py", mode, level, folder, *modules]
    done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    assert done.returncode == 0, done.stderr
    names = re.findall(r"^def (scenario_\w+)", "".join((HERE / f"{name}.py").read_text() for name in modules), re.M)
    assert json.loads((folder / "outcomes.json").read_text()) == dict.fromkeys(names), done.stdout


@pytest.mark.parametrize(
    ("mode", "level", "modules"),
    [pytest.param(*run, id=f"{run[0]}-{run[1]}", marks=MARKS.get(run[0], ())) for run in RUNS],
)
def test_scenarios(mode, level, modules, tmp_path):
    run_scenarios(mode, level, modules, tmp_path)


@pytest.mark.slow
def test_the_compiled_checks_suit_the_ir_of_the_newest_triton(tmp_path):
    install = [pytest.importorskip("uv").find_uv_bin(), "pip", "install", "-q", "--python", sys.executable]
    subprocess.run([*install, "--no-deps", "--target", tmp_path / "newest", f"triton=={NEWEST_TRITON}"], check=True)
    env = AS_STARTED | {"PYTHONPATH": str(tmp_path / "newest")}
    run_scenarios("synthetic", "off", ("bounds", "atomic_loads", "generated"), tmp_path / "bounds", env)
    run_scenarios("synthetic", "on", ("atomic_loads", "uninitialised"), tmp_path / "uninitialised", env)
    run_scenarios("compile", "on", ("targets",), tmp_path / "targets", env)
