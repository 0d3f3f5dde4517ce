"""A job array on a real one-node Slurm."""

import subprocess

import pytest
from support import COMMAND, kerneltrials, rows, write

pytestmark = pytest.mark.slow

# The case stalls once its shard has recorded a trial, for as long as the file `hold` exists.
CASE = """
    import pathlib, time

    home = pathlib.Path(__file__).parents[1]
    journals = [path.read_text() for path in home.glob("sharded/journal/shard-*.jsonl")]
    if any(f'"case":"{pathlib.Path(__file__).name}"' in journal for journal in journals):
        (home / pathlib.Path(__file__).stem).touch()
        while (home / "hold").exists():
            time.sleep(0.1)
"""


def test_four_shards_with_one_cancelled_and_one_requeued_give_the_trials_of_a_local_run(cluster, tmp_path, wait_for):
    write(tmp_path, {f"suite/case{number}.py": CASE for number in range(4)} | {"hold": ""})
    arguments = ["--suite", "suite", "--device", "cpu", "--repeats", "3"]
    assert kerneltrials("run", *arguments, "--out", "local", cwd=tmp_path).returncode == 0
    submit = ["slurm", "--shards", "4", "--sbatch", "cpus-per-task=1", *arguments, "--out", "sharded"]

    def slurm(*command):
        return subprocess.run(command, env=cluster, capture_output=True, text=True, check=True).stdout

    with subprocess.Popen([*COMMAND, *submit], env=cluster, cwd=tmp_path) as waiting:
        try:
            wait_for(lambda: len(list(tmp_path.glob("case*"))) == 4 or waiting.poll(), "each shard to be midway")
            cancelled, near_its_limit, *_ = sorted(slurm("squeue", "--noheader", "--array", "--format=%i").split())
            assert kerneltrials(*submit, "--repeats", "9", env=cluster, cwd=tmp_path).returncode == 2
            slurm("scancel", cancelled)
            slurm("scancel", "--batch", "--signal=USR2", near_its_limit)
            logs = [tmp_path / f"sharded/slurm/{job}_0_log.out" for job in (cancelled, near_its_limit)]
            wait_for(lambda: all("Interrupted" in log.read_text() for log in logs), "both shards to stop")
        finally:
            (tmp_path / "hold").unlink()
    assert waiting.returncode == 130
    before = rows(tmp_path / "sharded")
    assert len(before) == 10

    assert kerneltrials(*submit, env=cluster, cwd=tmp_path).returncode == 0
    sharded, local = rows(tmp_path / "sharded"), rows(tmp_path / "local")
    assert sorted((run["trial"], run["status"]) for run in sharded) == sorted((run["trial"], "ok") for run in local)
    assert all(run in sharded for run in before)


def test_a_shard_is_granted_a_gpu_and_explains_that_none_answers(cluster, tmp_path):
    where = ("--sbatch", "partition=gpu", "--sbatch", "constraint=h100")
    done = kerneltrials("slurm", "full", "--device", "cuda", "--shards", 1, *where, env=cluster, cwd=tmp_path)
    assert done.returncode == 2
    assert "no cuda GPU was found" in done.stderr
    granted = ["squeue", "--noheader", "--states=all", "--partition=gpu", "--format=%f %b"]
    assert subprocess.check_output(granted, env=cluster, text=True).split() == ["h100", "gres:gpu:1"]
