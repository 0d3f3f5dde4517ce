"""Scheduling on synthetic GPUs, with cases that need no real one."""

import itertools
import json
from collections import defaultdict

from support import fake_gpus, kerneltrials, rows, write

SPAN = """
    import json, os, time
    began = time.monotonic()
    time.sleep(0.02)
    always_compiles = "TRITON_ALWAYS_COMPILE" in os.environ
    print(json.dumps([os.environ["CUDA_VISIBLE_DEVICES"], began, time.monotonic(), always_compiles]))
"""
SANITIZER = """
    from kerneltrials.harness.api import Tool, ToolTraits
    class Synthetic(Tool):
        name, traits = "mine", ToolTraits(detects=("race",))
        def prefix(self, setting): return ["sh", "-c", '"$@"; sleep 0.2; echo it died; exit 7', "sh"]
        def canary(self, config, kind): return None
    TOOL = Synthetic()
"""
TWO_CONFIGS = 'suites = "suite"\nrepeats = 3\nconfigs = [{ levels = { compile_cache = ["on", "off"] } }]'


def test_a_timed_trial_has_its_gpu_to_itself_and_a_case_keeps_to_one(tmp_path):
    write(tmp_path, {"e.toml": TWO_CONFIGS} | {f"suite/{name}.py": SPAN for name in "abcd"})
    assert kerneltrials("run", "e.toml", cwd=tmp_path, env=fake_gpus(tmp_path, count=2)).returncode == 0
    spans, places = defaultdict(list), defaultdict(set)
    for run in rows(tmp_path / "results/e"):
        gpu, began, ended, always_compiles = json.loads((tmp_path / "results/e" / run["log"]).read_text())
        assert always_compiles == run["config"].endswith("off")
        spans[gpu].append((began, ended))
        places[run["case"]].add(gpu)
    assert sorted(map(len, spans.values())) == [12, 12]
    assert all(len(used) == 1 for used in places.values())
    assert all(one[1] < next_one[0] for own in spans.values() for one, next_one in itertools.pairwise(sorted(own)))


def test_a_case_that_kills_its_worker_harms_no_other_of_its_batch(tmp_path):
    killer = "import os, time; os.kill(os.getppid(), 9); time.sleep(60)"
    write(tmp_path / "suite", {"killer.py": killer} | {f"{name}.py": "" for name in "abc"})
    kerneltrials("run", "--suite", "suite", "--repeats", 2, "--seed", 1, cwd=tmp_path, env=fake_gpus(tmp_path))
    statuses = sorted((run["case"], run["status"]) for run in rows(tmp_path / "results/suite"))
    assert statuses == sorted([("a.py", "ok"), ("b.py", "ok"), ("c.py", "ok"), ("killer.py", "crashed")] * 2)


def test_a_lost_workers_wrapper_has_time_to_say_why(tmp_path):
    killer = "import os, time; os.kill(os.getppid(), 9); time.sleep(60)"
    write(tmp_path, {"killer.py": killer, "mine.py": SANITIZER})
    kerneltrials("run", "--suite", "killer.py", "--tool", "./mine.py", "--repeats", 1, "--out", "out", cwd=tmp_path)
    [run] = rows(tmp_path / "out")
    assert "ended with status 7, and its last line was: it died" in (tmp_path / "out" / run["log"]).read_text()


def test_only_an_untimed_sanitizer_may_tune_briefly(tmp_path):
    tells = "import sys; print(sys._getframe(1).f_locals['self'].runtime.task.tunes_briefly)"
    write(tmp_path, {"tells.py": tells, "mine.py": SANITIZER})
    arguments = ("run", "--suite", "tells.py", "--tool", "baseline", "--tool", "./mine.py", "--repeats", 1)
    for jobs, brief in ((1, set()), (2, {"mine"})):
        kerneltrials(*arguments, "--jobs", jobs, "--out", (out := tmp_path / f"out{jobs}"), cwd=tmp_path)
        said = {run["tool"]: (out / run["log"]).read_text() for run in rows(out)}
        assert said == {tool: f"{tool in brief}\n" for tool in ("baseline", "mine")}


def test_a_foreign_process_marks_the_rows(tmp_path):
    write(tmp_path, {"a.py": "", "processes": "9"})
    arguments = ("run", "--suite", "a.py", "--repeats", 2)
    done = kerneltrials(*arguments, cwd=tmp_path, env=fake_gpus(tmp_path))
    assert [run["disturbed"] for run in rows(tmp_path / "results/a")] == [True, True]
    assert "shared the GPU" in done.stdout
    (tmp_path / "processes").unlink()
    kerneltrials(*arguments, "--retry-failed", cwd=tmp_path, env=fake_gpus(tmp_path))
    assert [run["disturbed"] for run in rows(tmp_path / "results/a")] == [False, False]


def test_a_gpu_that_stops_answering_ends_the_campaign_and_fails_nothing(tmp_path):
    case = f"""
        import pathlib
        count, lost = pathlib.Path("{tmp_path}/count"), pathlib.Path("{tmp_path}/lost")
        count.write_text(count.read_text() + "x")
        if len(count.read_text()) == 5:
            lost.touch()
        assert not lost.exists()
    """
    write(tmp_path, {"suite/a.py": case, "count": ""})
    arguments = ("run", "--suite", "suite/a.py", "--repeats", 30)
    done = kerneltrials(*arguments, cwd=tmp_path, env=fake_gpus(tmp_path))
    assert (done.returncode, "stopped answering" in done.stdout) == (2, True)
    assert [run["status"] for run in rows(tmp_path / "results/a")] == ["ok"] * 4
    (tmp_path / "lost").unlink()
    assert kerneltrials(*arguments, cwd=tmp_path, env=fake_gpus(tmp_path)).returncode == 0
    assert len(rows(tmp_path / "results/a")) == 30


# The first cases to start fail as torch's do when the GPU has no room for a context, before the case begins.
NO_ROOM_FOR_A_CONTEXT = """
import os
def find_no_room():
    with open(HERE / "forks", "a") as forks:
        forks.write("x")
        forks.flush()
        if forks.tell() > {failures}:
            return
    def fail():
        raise RuntimeError("CUDA error: out of memory\\nCompile with `TORCH_USE_CUDA_DSA` to enable assertions.")
    sys.modules["kerneltrials.harness.agent.runtime"].Runtime.start_device = staticmethod(fail)
if sys.orig_argv[-1].endswith("boot.py"):
    os.register_at_fork(after_in_child=find_no_room)
"""


def run_without_room(folder, failures):
    env = fake_gpus(write(folder, {f"suite/{name}.py": "" for name in "abcd"}))
    with (folder / "stand_in/sitecustomize.py").open("a") as stand_in:
        stand_in.write(NO_ROOM_FOR_A_CONTEXT.format(failures=failures))
    return kerneltrials("run", "--suite", "suite", "--repeats", 1, "--jobs", 2, cwd=folder, env=env)


def test_a_case_that_others_left_no_room_to_start_runs_again_alone(tmp_path):
    assert run_without_room(tmp_path, failures=2).returncode == 0
    assert (tmp_path / "forks").read_text() == "x" * 6
    assert [(run["status"], run["disturbed"]) for run in rows(tmp_path / "results/suite")] == [("ok", None)] * 4


def test_a_gpu_whose_memory_is_taken_is_named_as_the_cause(tmp_path):
    (tmp_path / "full").touch()
    done = run_without_room(tmp_path, failures=100)
    assert (done.returncode, "has no free memory" in done.stdout) == (2, True)
    assert rows(tmp_path / "results/suite") == []
