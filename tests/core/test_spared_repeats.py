"""A timed case that has run out of time, or broken its sanitizer, is not repeated."""

from collections import Counter

import pytest
from support import WITHOUT_TORCH, fake_gpus, kerneltrials, rows, write

pytestmark = pytest.mark.slow

SLOW = "import os, time; time.sleep(60 * (not os.access(os.environ['MENDED'], 0)))"
BREAKING_TOOL = """
    from kerneltrials.harness.api import Reading, Tool, ToolTraits
    class Mine(Tool):
        name, traits = "mine", ToolTraits(detects=("out-of-bounds",))
        def read(self, evidence): return Reading(tool_error="broke" if "odd" in evidence.case.name else None)
    TOOL = Mine()
"""


def run(folder, *options, env=None):
    """Returns the output, and how many trials of each case ended in each way."""
    arguments = ("run", "--suite", "suite", "--repeats", 3, "--timeout", 1, "--out", "out", *WITHOUT_TORCH, *options)
    done = kerneltrials(*arguments, cwd=folder, env={"MENDED": str(folder / "mended"), **(env or {})})
    assert done.returncode in (0, 1), done.stdout + done.stderr
    assert {f"logs/{log.name}" for log in folder.glob("out/logs/*")} == {row["log"] for row in rows(folder / "out")}
    return done.stdout, Counter((row["case"], row["status"]) for row in rows(folder / "out"))


@pytest.mark.parametrize("on_a_gpu", [False, True], ids=["in turn", "in a batch"])
def test_the_other_repeats_run_only_once_the_first_has_ended_in_time(tmp_path, on_a_gpu):
    write(tmp_path / "suite", {"slow.py": SLOW, "quick.py": "", "fails.py": "1 / 0"})
    env, others = fake_gpus(tmp_path) if on_a_gpu else {}, {("quick.py", "ok"): 3, ("fails.py", "failed"): 3}
    said, ended = run(tmp_path, env=env)
    assert ended == others | {("slow.py", "timeout"): 1}
    assert "Not run: 2 repeats" in said
    assert "has done 7 of its 7" in kerneltrials("status", tmp_path / "out").stdout
    assert "9 trials planned, 0 to run" in run(tmp_path, env=env)[0]
    (tmp_path / "mended").touch()
    said, ended = run(tmp_path, "--retry-failed", env=env)
    assert ended == others | {("slow.py", "ok"): 3}
    assert "Not run" not in said


def test_every_repeat_runs_where_time_does_not_count_and_is_then_replaced(tmp_path):
    write(tmp_path / "suite", {"slow.py": SLOW})
    assert run(tmp_path, "--jobs", 3)[1] == {("slow.py", "timeout"): 3}
    run(tmp_path)
    assert [row["shared"] for row in rows(tmp_path / "out")] == [False] * 3


def test_a_timeout_beside_a_stranger_spares_nothing(tmp_path):
    write(tmp_path, {"suite/slow.py": SLOW, "processes": ""})
    assert run(tmp_path, env=fake_gpus(tmp_path))[1] == {("slow.py", "timeout"): 3}


def test_only_the_config_that_broke_is_spared(tmp_path):
    write(tmp_path, {"mine.py": BREAKING_TOOL, "suite/odd.py": "", "suite/plain.py": ""})
    run(tmp_path, "--tool", "baseline", "--tool", "./mine.py")
    assert Counter((row["case"], row["tool"]) for row in rows(tmp_path / "out")) == {
        ("odd.py", "baseline"): 3,
        ("odd.py", "mine"): 1,
        ("plain.py", "baseline"): 3,
        ("plain.py", "mine"): 3,
    }
