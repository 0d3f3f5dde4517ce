"""The benchmark's own timer, which runs in a process of its own because it adopts orphans."""

import subprocess
import sys

import psutil
from support import REPOSITORY

STOPS_A_COMMAND = """
import pathlib, sys
from benchmarks.timing import timed
print(timed(["sh", "-c", "setsid sleep 600 & echo $!; sleep 600"], pathlib.Path(sys.argv[1]), limit_s=1).stopped)
"""


def test_a_stopped_command_leaves_nothing_to_disturb_the_next(tmp_path):
    assert subprocess.check_output([sys.executable, "-c", STOPS_A_COMMAND, tmp_path], cwd=REPOSITORY) == b"True\n"
    assert not psutil.pid_exists(int((tmp_path / "output.txt").read_text()))
