"""Which run pays for a timed trial's tuning and compiling. The GPU, the tuner and the compiler are synthetic."""

import json

import pytest
from support import fake_gpus, kerneltrials, rows, write

pytestmark = pytest.mark.slow

# Only cases that import a package are primed, and these could not import torch on a synthetic GPU.
PRIMES_ANYTHING = """
    import sys
    from kerneltrials.harness.api import Tool
    if suites := sys.modules.get("kerneltrials.harness.suites.python.suite"):
        suites.PythonSuite.cache_key = lambda *_: "synthetic"
    class Mine(Tool): name = "mine"
    TOOL = Mine()
"""
TUNER = """
    import gc, json, os, pathlib, time

    def run(name, stores=True):
        began, choice = time.monotonic(), pathlib.Path(os.environ["KERNELTRIALS_TUNING"], name)
        gc.unfreeze()
        [task] = [each.task for each in gc.get_objects() if type(each).__name__ == "Runtime"]
        note = {"name": name, "tunes": not choice.exists(), "briefly": task.tunes_briefly, "timed": task.timed}
        if stores:
            choice.parent.mkdir(parents=True, exist_ok=True)
            choice.touch()
        time.sleep(0.2)
        with open(os.environ["NOTES"], "a") as file:
            print(json.dumps(note | {"began": began, "ended": time.monotonic()}), file=file)
"""


def notes_of(folder, cases, *options):
    write(folder, {"mine.py": PRIMES_ANYTHING, "suite/_tuner.py": TUNER, **cases})
    environment = fake_gpus(folder) | {"NOTES": str(folder / "notes")}
    done = kerneltrials("run", "--suite", "suite", "--tool", "./mine.py", *options, cwd=folder, env=environment)
    assert done.returncode == 0, done.stdout
    return [json.loads(line) for line in (folder / "notes").read_text().splitlines()]


def test_a_script_that_stores_a_choice_makes_it_again_with_the_gpu_to_itself(tmp_path):
    cases = {
        f"suite/{name}.py": f"import _tuner; _tuner.run({name!r}, {name != 'plain'})" for name in ("a", "b", "plain")
    }
    notes = notes_of(tmp_path, cases, "--repeats", 1)
    assert not any(note["briefly"] for note in notes)
    assert [note["timed"] for note in notes if note["name"] == "plain"] == [False, True]
    for name in "ab":
        _, chosen, timed = (note for note in notes if note["name"] == name)
        assert (chosen["tunes"], chosen["timed"], timed["tunes"], timed["timed"]) == (True, False, False, True)
        assert [note for note in notes if note["began"] < chosen["ended"] and chosen["began"] < note["ended"]] == [
            chosen
        ]


def test_a_timed_session_makes_its_own_choice_while_it_rehearses(tmp_path):
    notes = notes_of(tmp_path, {"suite/test_a.py": "import _tuner\ndef test_a(): _tuner.run('a')"}, "--repeats", 2)
    primed, rehearsed, timed = (True, True, False), (True, False, True), (False, False, True)
    assert [(note["tunes"], note["briefly"], note["timed"]) for note in notes] == [primed, rehearsed, timed, timed]


COMPILER = """
    import os, pathlib, types, triton
    loaded = set()

    def launch(key):
        if key not in loaded:
            loaded.add(key)
            stored = pathlib.Path(os.environ["TRITON_CACHE_DIR"], key)
            was_stored = stored.exists()
            stored.parent.mkdir(parents=True, exist_ok=True)
            stored.touch()
            triton.knobs.compilation.listener(cache_hit=was_stored, times=types.SimpleNamespace(total=1))
            print("loaded a kernel")
"""


@pytest.mark.parametrize("start", ["shared", "warm"])
def test_no_timed_trial_pays_for_a_kernel_that_only_its_own_inputs_need(tmp_path, start):
    pytest.importorskip("triton")
    tests = """
        import random, uuid, _compiler
        def test_drawn(): _compiler.launch(str(random.random()))
        def test_always_new(): _compiler.launch(uuid.uuid4().hex)
    """
    write(tmp_path, {"mine.py": PRIMES_ANYTHING, "suite/_compiler.py": COMPILER, "suite/test_a.py": tests})
    options = ("--tool", "baseline", "--tool", "./mine.py", "--device", "cpu", "--repeats", 3, "--start", start)
    assert kerneltrials("run", "--suite", "suite", *options, "--out", "out", cwd=tmp_path).returncode == 0
    runs = sorted(rows(tmp_path / "out"), key=lambda row: row["case"])
    assert [row["compilations"] for row in runs] == [1] * 6 + [0] * 6
    if start == "shared":
        logs = [(tmp_path / "out" / row["log"]).read_text() for row in runs[6:]]
        assert all(log.rstrip().endswith("The timed run follows.") for log in logs)


def test_a_timed_session_rehearses_a_repeat_whose_inputs_need_tuning(tmp_path):
    pytest.importorskip("triton")
    test = """
        import random, torch, triton, triton.language as tl

        @triton.autotune([triton.Config({"size": size}) for size in (2, 4)], key=["value"])
        @triton.jit
        def fill(target, value, size: tl.constexpr):
            tl.store(target + tl.arange(0, size), value)

        def test_it(): fill[(1,)](torch.zeros(4), random.random())
    """
    write(tmp_path, {"suite/test_a.py": test})
    kerneltrials("run", "--suite", "suite", "--device", "cpu", "--repeats", 3, "--out", "out", cwd=tmp_path)
    assert [(row["status"], row["launches"]) for row in rows(tmp_path / "out")] == [("ok", 1)] * 3


@pytest.mark.parametrize(("stores", "launches", "runs"), [(True, 1, 2), (False, 3, 1)])
def test_a_timed_script_runs_again_only_if_its_tuner_stored_a_new_choice(tmp_path, stores, launches, runs):
    pytest.importorskip("triton")
    script = f"""
        import os, pathlib, random, torch, triton, triton.language as tl

        @triton.jit
        def fill(target, size: tl.constexpr):
            tl.store(target + tl.arange(0, size), 1)

        choice = pathlib.Path(os.environ["KERNELTRIALS_TUNING"], key := str(random.random()))
        sizes = (2,) if choice.exists() else (2, 4)
        triton.autotune([triton.Config({{"size": size}}) for size in sizes], key=[])(fill)[(1,)](torch.zeros(4))
        if {stores}:
            choice.parent.mkdir(parents=True, exist_ok=True)
            choice.touch()
        with open(os.environ["NOTES"], "a") as file:
            print(key, file=file)
    """
    write(tmp_path, {"mine.py": PRIMES_ANYTHING, "suite/a.py": script})
    options = ("--tool", "./mine.py", "--device", "cpu", "--repeats", 3, "--out", "out")
    kerneltrials("run", "--suite", "suite", *options, cwd=tmp_path, env={"NOTES": str(tmp_path / "notes")})
    assert [(row["status"], row["launches"]) for row in rows(tmp_path / "out")] == [("ok", launches)] * 3
    keys = (tmp_path / "notes").read_text().split()
    assert keys.count(keys[-1]) == runs
