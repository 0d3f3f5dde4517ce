"""The harness is killed at seeded random moments. KERNELTRIALS_KILLS=200 is the full check."""

import os
import random
import resource
import signal
import subprocess
import time
import uuid

import psutil
import pytest
from support import COMMAND, kerneltrials, rows, write

from kerneltrials.harness.store.campaign import Campaign

pytestmark = pytest.mark.slow

CASE = """
    import os, subprocess, time
    subprocess.Popen(["sleep", "600"], start_new_session=True)
    time.sleep(0.03)
    with open(os.environ["ENDED"], "a") as file:
        file.write("x")
"""


def survivors(mark):
    def marked(process):
        return (process.info["environ"] or {}).get("KILL_TEST") == mark and process.info["status"] != "zombie"

    for _ in range(200):
        if not (found := list(filter(marked, psutil.process_iter(["environ", "status"])))):
            break
        time.sleep(0.05)
    return found


@pytest.mark.parametrize("seed", range(int(os.environ.get("KERNELTRIALS_KILLS", "6"))))
def test_a_kill_loses_at_most_the_trial_in_flight(tmp_path, seed):
    choices = random.Random(seed)
    ending = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL, signal.SIGINT)[seed % 5]
    suite, out, ended = (
        write(tmp_path / "suite", {f"{name}.py": CASE for name in "abc"}),
        tmp_path / "out",
        tmp_path / "x",
    )
    arguments = ["run", "--suite", suite, "--repeats", "3", "--start", ("warm", "cold")[seed % 2], "--out", out]
    env = {"KILL_TEST": uuid.uuid4().hex, "ENDED": str(ended), "TMPDIR": str(tmp_path)}
    ended.touch()
    with subprocess.Popen([*COMMAND, *arguments], env=os.environ | env, start_new_session=True) as harness:
        # Aimed by progress and not by the clock, so that every stage is hit on a machine of any speed.
        after = choices.randint(-2, 9)
        while harness.poll() is None and after > -2 and not (out.exists() and ended.stat().st_size >= after):
            time.sleep(0.002)
        time.sleep(choices.uniform(0, 0.6 if after == -2 else 0.08))
        if harness.poll() is None:
            choices.choice((os.kill, os.killpg))(harness.pid, ending)
    assert survivors(env["KILL_TEST"]) == []
    kept = Campaign(out).history.records if (out / "manifest.json").exists() else {}
    assert len(kept) >= ended.stat().st_size - 1
    assert kerneltrials(*arguments, env=env).returncode == 0
    final = rows(out)
    assert sorted((run["case"], run["repeat"], run["status"]) for run in final) == [
        (f"{name}.py", repeat, "ok") for name in "abc" for repeat in range(3)
    ]
    assert {record["run"]["started"] for record in kept.values()} <= {run["started"] for run in final}


def test_a_full_disk_loses_nothing_that_was_recorded(tmp_path):
    """A limit on file size fails writes midway, as a full disk does."""
    write(tmp_path, {"a.py": ""})
    arguments = ["run", "--suite", tmp_path / "a.py", "--repeats", "40", "--out", tmp_path / "out"]
    done = subprocess.run(
        [*COMMAND, *arguments],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000)),
    )
    kept = {record["run"]["started"] for record in Campaign(tmp_path / "out").history.current()}
    assert (done.returncode, "File too large" in done.stdout + done.stderr) == (2, True)
    assert "Traceback" not in done.stderr
    assert 0 < len(kept) < 40
    assert kerneltrials(*arguments).returncode == 0
    assert len(rows(tmp_path / "out")) == 40
    assert kept < {run["started"] for run in rows(tmp_path / "out")}
