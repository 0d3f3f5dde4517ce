"""The benchmark's own timer, which runs in a process of its own because it adopts orphans."""

import subprocess
import sys

import psutil
import pytest
from support import REPOSITORY, write

pytestmark = pytest.mark.slow

STOPS_A_COMMAND = """
import pathlib, sys
from benchmarks.timing import timed
timing = timed(["sh", "-c", "setsid sleep 600 & echo $!; {then}"], pathlib.Path(sys.argv[1]), {cause}_s=1)
print(timing.stopped)
"""
# The second test puts its last output back at the start, which is then all that can count of that command.
HANGS = """
    import os, time
    def test_before(): pass
    def test_hang(): os.utime("output.txt", (0, 0)); time.sleep(600)
    def test_after(): pass
"""
OUTLASTS_A_HANG = """
import pathlib, sys
from benchmarks import rivals
real, seconds = rivals.timed, []
def timed(*arguments):
    seconds.append((timing := real(*arguments)).seconds)
    return timing
rivals.timed = timed
tests = [f"test_it.py::test_{name}" for name in ("before", "hang", "after")]
run = rivals.pytest_run([sys.executable, "-m", "pytest"], tests, pathlib.Path(sys.argv[1]), {}, 600, 10)
print(run.ended, run.hung, seconds == [0, run.seconds])
"""
SKIPS_RANDOM_IDS = """
import pathlib, sys
from benchmarks import rivals
tests = [f"test_it.py::test_{name}" for name in ("passes", "drawn[0.5]", "fails")]
run = rivals.pytest_run([sys.executable, "-m", "pytest"], tests, pathlib.Path(sys.argv[1]), {}, 600, 600)
print(run.ended, run.failed, run.hung)
"""
SHARE_BESIDE_A_HANG = """
from benchmarks.campaigns import outside_the_spans
runs = [{"status": "ok", "run_s": 7}, {"status": "timeout", "run_s": None}]
row = outside_the_spans("Two trials", runs, seconds=100, timeout_s=90)
print(row.measured, row.met)
"""


def said(script, folder):
    return subprocess.check_output([sys.executable, "-c", script, folder], cwd=REPOSITORY, text=True).strip()


@pytest.mark.parametrize(("cause", "then"), [("silence", "sleep 600"), ("limit", "while echo; do sleep 0.1; done")])
def test_a_stopped_command_leaves_nothing_to_disturb_the_next(tmp_path, cause, then):
    assert said(STOPS_A_COMMAND.format(cause=cause, then=then), tmp_path) == cause
    assert not psutil.pid_exists(int((tmp_path / "output.txt").read_text()))


def test_a_test_that_hangs_adds_nothing_to_the_rivals_time_and_hides_no_later_test(tmp_path):
    write(tmp_path, {"test_it.py": HANGS})
    assert said(OUTLASTS_A_HANG, tmp_path) == "2 1 True"


def test_an_id_that_the_rival_cannot_find_stops_none_of_its_other_tests(tmp_path):
    tests = """
        import random, pytest
        def test_passes(): pass
        @pytest.mark.parametrize("number", [random.random()])
        def test_drawn(number): pass
        def test_fails(): assert False
    """
    write(tmp_path, {"test_it.py": tests})
    assert said(SKIPS_RANDOM_IDS, tmp_path) == "2 1 0"


def test_a_hang_does_not_make_the_overhead_look_small(tmp_path):
    assert said(SHARE_BESIDE_A_HANG, tmp_path) == "30% of 10 s, or 3% of 100 s with the trials that timed out False"
