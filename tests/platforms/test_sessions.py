"""The real nox sessions, around a stand-in for the command."""

import os
import subprocess
import sys
import tomllib

import pytest
from support import REPOSITORY, write

CONTAINER = "container --default-experiment standard --device"


def run_session(folder, session, status):
    script = f'#!/bin/sh\necho "$*" >> {folder}/calls\n[ "$1" = report ] || exit {status}\n'
    write(folder, {"kerneltrials": script}).joinpath("kerneltrials").chmod(0o755)
    nox = [sys.executable, "-m", "nox", "--no-venv", "--no-install", "-s", *session]
    done = subprocess.run(nox, cwd=REPOSITORY, env=os.environ | {"PATH": str(folder)}, check=False)
    return done.returncode, (folder / "calls").read_text().splitlines()


@pytest.mark.parametrize(
    ("session", "status", "calls"),
    [
        (["bench"], 0, ["run", "report"]),
        (["bench", "--", "-k", "add", "--out=there"], 1, ["run -k add --out=there", "report there"]),
        (["bench", "--", "--dry-run"], 0, ["run --dry-run"]),
        (["bench-nvidia", "--", "quick"], 2, [f"{CONTAINER} cuda quick"]),
        (["bench-rocm"], 130, [f"{CONTAINER} rocm"]),
        (["figures", "--", "data"], 0, ["report data"]),
        (["claims", "--", "--device=cpu"], 2, [f"{CONTAINER} cpu --out results/claims-cpu/detection detection"]),
    ],
)
def test_figures_follow_a_finished_campaign_and_its_status_is_kept(tmp_path, session, status, calls):
    assert run_session(tmp_path, session, status) == (status, calls)


def test_one_session_measures_what_each_claim_says_and_then_verifies(tmp_path):
    status, (*measured, drawn, verified) = run_session(tmp_path, ["claims", "--", "--out=o", "--engine=podman"], 0)
    assert (status, drawn, verified) == (0, "report o", "verify o")
    stated = tomllib.loads((REPOSITORY / "data/claims.toml").read_text())["claims"].values()
    wanted = {claim["command"] for claim in stated if "bench-nvidia" in claim["command"]}
    starts, arguments = zip(*(call.split(" --engine=podman ") for call in measured), strict=True)
    assert sorted(f"nox -s bench-nvidia -- {each}" for each in arguments) == sorted(wanted)
    assert len(set(starts)) == len(wanted)
    assert all(start.startswith(f"{CONTAINER} cuda --out o/") for start in starts)


def test_under_an_older_python_every_session_asks_for_one_that_can_run_kerneltrials():
    script = """import nox.registry, runpy, sys
sys.version_info, sys.modules["tomllib"] = (3, 10, 0), None
runpy.run_path("noxfile.py")
print(*{session.python for session in nox.registry.get().values()})"""
    asked = subprocess.check_output([sys.executable, "-c", script], cwd=REPOSITORY, text=True)
    assert asked == (REPOSITORY / ".python-version").read_text()
