"""Many tests in one process: what they share, what stays their own, and when the process is replaced."""

import json
from collections import Counter
from types import SimpleNamespace

import psutil
import pytest
from support import GROWING, kerneltrials, rows, write

from kerneltrials.harness.agent import memory

NOTE = """
    import json, os, time
    calls = 0
    def note(*words):
        with open(os.environ["NOTES"], "a") as file:
            print(json.dumps([os.getpid(), *words]), file=file)
    def slow_the_first_time():
        global calls
        time.sleep(0 if calls else 1)
        calls += 1
    note("imported")
"""
FIXTURES = """
    import time, pytest
    from _note import note

    def fixture(scope):
        @pytest.fixture(scope=scope, name=f"of_{scope}")
        def scoped():
            note("set up", scope)
            time.sleep(0.5 if scope == "module" else 0)
            yield
            note("torn down", scope)
        return scoped

    a, b, c = map(fixture, ("session", "module", "class"))
"""
USES_FIXTURES = """
    import random, pytest, _note

    @pytest.mark.parametrize("number", range(3))
    def test_it(of_session, of_module, number):
        _note.slow_the_first_time()
        print("drew", random.random())

    @pytest.mark.usefixtures("of_class")
    class TestGroup:
        def test_one(self): self.check()
        def test_two(self): self.check()
        def check(self):
            _note.slow_the_first_time()
            assert not vars(self)
            self.used = True
"""


def run(folder, files, *options):
    write(folder / "suite", {"_note.py": NOTE, **files})
    (notes := folder / "notes").write_text("")
    done = kerneltrials("run", "--suite", "suite", "--out", "out", *options, cwd=folder, env={"NOTES": str(notes)})
    assert done.returncode in (0, 1), done.stderr
    return rows(folder / "out"), [json.loads(line) for line in notes.read_text().splitlines()]


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    files = {"conftest.py": FIXTURES, "test_a.py": USES_FIXTURES, "test_b.py": USES_FIXTURES}
    return folder, *run(folder, files, "--repeats", 1)


def test_tests_share_one_process_and_fixtures_keep_their_scopes(shared):
    _, runs, notes = shared
    assert {(row["start"], row["status"]) for row in runs} == {("shared", "ok")}
    assert len({pid for pid, *words in notes if words != ["imported"]}) == 1
    for event in ("set up", "torn down"):
        assert Counter(words[1] for _, *words in notes if words[0] == event) == {"session": 1, "module": 2, "class": 2}


def test_first_uses_and_wider_fixtures_land_on_no_test(shared):
    assert max(row["run_s"] for row in shared[1]) < 0.5


def test_each_test_has_its_own_log_and_the_seed_that_it_has_alone(shared):
    folder, runs, _ = shared
    both, _ = run(folder, {}, "--repeats", 1, "--start", "warm", "-k", "test_it and test_a and 1")

    def draws(row):
        return {line for line in (folder / "out" / row["log"]).read_text().splitlines() if line.startswith("drew")}

    [warm] = [row for row in both if row["start"] == "warm"]
    assert [draws(row) for row in runs if row["case"] == warm["case"]] == [draws(warm)]
    assert Counter(len(draws(row)) for row in runs) == {1: 6, 0: 4}
    assert len({line for row in runs for line in draws(row)}) == 6


@pytest.mark.parametrize("second", ["pass", "threading.Timer(0.1, print).start()"], ids=["ends", "is replaced"])
def test_an_error_in_the_teardown_of_another_tests_fixture_is_not_lost(tmp_path, second):
    tests = f"""
        import os, pathlib, threading, pytest, _note
        @pytest.fixture(scope="session")
        def guard():
            yield
            raise OSError("the guard bytes changed")
        @pytest.mark.parametrize("number", range(3))
        def test_only_the_first_run_uses_it(request, number):
            _note.note("ran")
            runs = pathlib.Path(os.environ["NOTES"]).read_text().count("ran")
            if runs == 1: request.getfixturevalue("guard")
            if runs == 3: {second}
    """
    runs, _ = run(tmp_path, {"test_a.py": tests}, "--repeats", 1)
    assert [row["detail"] for row in runs if row["status"] != "ok"] == [
        "a shared fixture failed in teardown: OSError: the guard bytes changed"
    ]


def test_a_session_is_replaced_and_a_failure_is_judged_alone(tmp_path):
    tests = """
        import ctypes, threading, time, pytest, _growing, _note
        state = []
        @pytest.fixture(autouse=True)
        def noted(request): _note.note(request.node.name)
        @pytest.fixture(scope="class")
        def ends_badly():
            yield
            raise OSError("in teardown")
        def test_poisons(): state.append(1)
        def test_victim(): assert not state
        def test_crashes(): ctypes.string_at(0)
        def test_hangs(): time.sleep(600)
        def test_holds_memory(): state.append(_growing.resident(1100))
        def test_after_memory(): pass
        def outlast(): threading.main_thread().join(); print("late")
        def test_leaves_a_thread(): threading.Thread(target=outlast).start()
        def test_after_thread(): pass
        def test_teardown(ends_badly): pass
        def test_last(): pass
    """
    files = {"test_a.py": tests, "_growing.py": GROWING}
    runs, notes = run(tmp_path, files, "--repeats", 1, "--timeout", 5, "--jobs", "auto", "--sample", 99)
    by_name = {row["case"].partition("::test_")[2]: row for row in runs}
    assert {name: row["status"] for name, row in by_name.items() if row["status"] != "ok"} == {
        "crashes": "crashed",
        "hangs": "timeout",
        "teardown": "failed",
    }
    process = {words[0].removeprefix("test_"): pid for pid, *words in notes}
    assert process["holds_memory"] != process["after_memory"]
    assert process["leaves_a_thread"] != process["after_thread"]
    assert "late" in (tmp_path / "out" / by_name["leaves_a_thread"]["log"]).read_text()
    assert "not in a session" in by_name["victim"]["detail"]
    assert all(row["shared"] for row in runs)


def test_a_test_that_fails_or_cannot_run_twice_costs_the_others_no_session(tmp_path):
    tests = """
        import pytest, _note
        @pytest.mark.parametrize("number", range(4))
        def test_passes(number): _note.note("passed")
        ran = []
        def test_other():
            ran.append(1)
            assert {}
    """
    for name, check, status in (("fails", "False", "failed"), ("once", "len(ran) == 1", "ok")):
        runs, notes = run(tmp_path / name, {"test_a.py": tests.format(check)}, "--repeats", 3, "--seed", 1)
        assert [row["status"] for row in runs if "other" in row["case"]] == [status] * 3
        assert sum(row["run_s"] is not None for row in runs if "passes" in row["case"]) == 12
        assert not [row for row in runs if row["run_s"] and "alone" in str(row["detail"])]
        assert len({pid for pid, word in notes if word == "passed"}) == 1


def test_a_spoilt_timed_session_costs_two_tests_a_process_and_none_its_time(tmp_path):
    tests = """
        import os, pathlib, pytest, _note
        spoilt = []
        @pytest.mark.parametrize("number", range(8))
        def test_it(number):
            assert not spoilt
            _note.note("ran")
            if pathlib.Path(os.environ["NOTES"]).read_text().count("ran") == 3: spoilt.append(1)
    """
    runs, _ = run(tmp_path, {"test_a.py": tests}, "--repeats", 1)
    assert Counter((row["status"], row["detail"] is None) for row in runs) == {("ok", True): 6, ("ok", False): 2}
    assert all(row["run_s"] for row in runs)


def test_a_process_that_a_test_leaves_ends_the_session_unless_it_only_tracks_semaphores(tmp_path):
    tests = """
        import multiprocessing, subprocess, pytest, _note
        meant = subprocess.Popen(["sleep", "600"])
        @pytest.mark.parametrize("n", range(3))
        def test_it(n):
            _note.note("ran")
            multiprocessing.get_context("spawn").RLock()
            {}
    """
    for last_line, sessions in (("", 1), ("subprocess.Popen(['sleep', '600'])", 3)):
        _, notes = run(tmp_path / str(sessions), {"test_a.py": tests.format(last_line)}, "--repeats", 1)
        assert len({pid for pid, word in notes if word == "ran"}) == sessions


def test_a_finding_survives_a_rerun_that_does_not_show_it(tmp_path):
    tool = """
        import builtins
        from kerneltrials.harness.api import Finding, Probe, Tool, ToolTraits
        class Listening(Probe):
            def preload(self): builtins.found = lambda: self.report(Finding("bug", "k", __file__, 1))
        class Mine(Tool):
            name, traits = "mine", ToolTraits(detects=("race",))
            def probes(self, config, device): return [Listening]
            def canary(self, config, kind): return None
        TOOL = Mine()
    """
    tests = f"""
        import os
        ran = []
        def test_one(): check()
        def test_two(): check()
        def check():
            ran.append(os.environ["PYTEST_CURRENT_TEST"])
            if len(set(ran)) > 1:
                print("seen in a session"); found(); assert False
        def test_once():
            if not os.access({str(tmp_path / "marker")!r}, 0):
                open({str(tmp_path / "marker")!r}, "w"); print("seen once"); found(); assert False
    """
    write(tmp_path, {"mine.py": tool})
    options = ("--tool", "./mine.py", "--repeats", 1)
    write(tmp_path, {"pair.txt": "test_a.py::test_one\ntest_a.py::test_two"})
    runs, _ = run(tmp_path, {"test_a.py": tests}, *options, "--select", "pair.txt")
    [second] = [row for row in runs if row["verdict"] == "findings"]
    assert (second["status"], second["intermittent"]) == ("ok", True)
    assert "seen in a session" in (tmp_path / "out" / second["log"]).read_text()
    for more, status in (((), "failed"), (("--retry-failed",), "ok")):
        [once] = [row for row in run(tmp_path, {}, *options, "-k", "once", *more)[0] if "once" in row["case"]]
        assert (once["status"], once["verdict"], once["intermittent"]) == (status, "findings", status == "ok")
        assert "seen once" in (tmp_path / "out" / once["log"]).read_text()


def test_a_tool_that_has_broken_in_a_session_judges_no_later_test_of_it(tmp_path):
    tool = """
        from kerneltrials.harness.api import Reading, Tool, ToolTraits
        class Mine(Tool):
            name, traits = "mine", ToolTraits(detects=("race",))
            def canary(self, config, kind): return None
            def read(self, evidence): return Reading(tool_error="it lost track of a module")
        TOOL = Mine()
    """
    tests = "import _note\ndef test_one(): _note.note('ran')\ndef test_two(): _note.note('ran')"
    write(tmp_path, {"mine.py": tool})
    runs, notes = run(tmp_path, {"test_a.py": tests}, "--tool", "./mine.py", "--repeats", 1)
    assert [(row["status"], row["verdict"]) for row in runs] == [("ok", "tool_error")] * 2
    assert len({pid for pid, word in notes if word == "ran"}) == 2


def test_a_sample_is_spread_over_the_functions_and_is_the_same_when_resumed(tmp_path):
    tests = "import pytest\n" + "".join(
        f"@pytest.mark.parametrize('n', range({count}))\ndef test_{name}(n): pass\n"
        for name, count in (("many", 500), ("few", 5), ("one", 1))
    )
    runs, _ = run(tmp_path, {"test_a.py": tests}, "--sample", 7, "--repeats", 1)
    assert Counter(row["case"][16:].partition("[")[0] for row in runs) == {"many": 3, "few": 3, "one": 1}
    assert run(tmp_path, {}, "--sample", 7, "--repeats", 1)[0] == runs
    seed = json.loads((tmp_path / "out/manifest.json").read_text())["sessions"][0]["seed"]
    listed = [
        kerneltrials(
            "run",
            "--suite",
            "suite",
            "--sample",
            7,
            "--seed",
            each,
            "--dry-run",
            cwd=tmp_path,
            env={"NOTES": "/dev/null"},
        ).stdout
        for each in (seed, seed + 1)
    ]
    assert [all(f"{row['case']}\n" in text for row in runs) for text in listed] == [True, False]


def test_a_variable_that_one_file_leaves_costs_the_next_no_session_and_an_early_one_still_counts(tmp_path):
    late = """
        import os, torch, _library, _note
        os.environ["CUBLAS_WORKSPACE_CONFIG"] = __name__
        def test_it():
            import triton
            _note.note("late")
    """
    early = """
        import os, _note
        os.environ["OMP_NUM_THREADS"] = "1"
        import torch
        def test_it():
            _note.note("early", torch.get_num_threads())
    """
    files = {f"test_{name}.py": late for name in "abc"} | {"_library.py": "import triton", "test_z.py": early}
    write(tmp_path / "suite", {"suite.toml": 'environment = { OMP_NUM_THREADS = "2" }'})
    runs, notes = run(tmp_path, files, "--repeats", 1, "--seed", 1)
    assert [each["status"] for each in runs] == ["ok"] * 4
    assert {words[1] for _, *words in notes if words[0] == "early"} == {1}
    assert len({process for process, *words in notes if words == ["late"]}) <= 2  # The early file may come between.


@pytest.mark.parametrize(("fixture", "sessions"), [("", 2), ("of_module", 1)])
def test_a_test_waits_behind_a_slow_one_only_to_share_its_fixtures(tmp_path, fixture, sessions):
    waiting = """
        import os, pathlib, time, _note
        def wait_for(word, seconds):
            deadline = time.monotonic() + seconds
            while word not in pathlib.Path(os.environ["NOTES"]).read_text() and time.monotonic() < deadline:
                time.sleep(0.05)
    """
    slow = f"""
        import _note, _waiting
        def test_slow({fixture}):
            _note.note("began")
            _waiting.wait_for("followed", {4 if fixture else 60})
        def test_that_follows({fixture}): _note.note("followed")
    """
    other = """
        import time, _waiting
        def test_one(): _waiting.wait_for("began", 60)
        def test_two(): time.sleep(2)
    """
    files = {"conftest.py": FIXTURES, "_waiting.py": waiting, "test_a.py": slow, "test_b.py": other}
    runs, notes = run(tmp_path, files, "--repeats", 1, "--jobs", 2)
    assert [each["status"] for each in runs] == ["ok"] * 4
    assert len({process for process, word, *_ in notes if word in ("began", "followed")}) == sessions


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_fixture_that_is_asked_for_during_a_test_keeps_its_scope(tmp_path, jobs):
    tests = """
        import pytest
        @pytest.mark.parametrize("number", range(2))
        def test_it(request, number): request.getfixturevalue("of_session")
    """
    files = {"conftest.py": FIXTURES, "test_a.py": tests, "test_b.py": "def test_c(): pass\ndef test_d(): pass"}
    runs, notes = run(tmp_path, files, "--repeats", 1, "--jobs", jobs)
    assert [each["status"] for each in runs] == ["ok"] * 4
    # Another lane may take a test before the first has begun, and it then has a session of its own.
    assert set(Counter(process for process, word, *_ in notes if word == "set up").values()) == {1}


@pytest.mark.parametrize(
    ("on_gpu", "gigabytes", "host_is_short", "replaced"),
    [(True, 2, False, False), (True, 2, True, True), (True, 5, False, True), (False, 2, False, True)],
)
def test_a_gpus_libraries_cost_no_session_while_the_host_has_room(
    monkeypatch, on_gpu, gigabytes, host_is_short, replaced
):
    session = memory.Memory(SimpleNamespace(on_gpu=on_gpu))
    grown = session._resident() + (gigabytes << 30)
    monkeypatch.setattr(session, "_resident", lambda: grown)
    monkeypatch.setattr(session, "_gpu_stays_held", lambda: False)
    monkeypatch.setattr(memory, "_host_runs_short", lambda: host_is_short)
    assert session.stays_held() == replaced


def test_the_host_runs_short_when_half_of_its_memory_is_taken():
    host = psutil.virtual_memory()
    assert memory._host_runs_short() == (host.available < host.total // 2)


def test_a_test_that_passes_only_as_the_first_run_of_its_process_is_stored(tmp_path):
    tests = """
        import pytest
        ran = []
        @pytest.mark.parametrize("number", range(5))
        def test_it(number):
            ran.append(1)
            assert len(ran) == 1
        def test_passes(): ran.append(1)
    """
    runs, _ = run(tmp_path, {"test_a.py": tests}, "--repeats", 2, "--seed", 1)
    assert [row["status"] for row in runs] == ["ok"] * 12


def test_a_trial_that_is_left_without_a_result_fails_the_command(tmp_path):
    drops_every_trial = """
        import sys
        from kerneltrials.harness.api import Tool
        if executor := sys.modules.get("kerneltrials.harness.run.executor"):
            executor.Executor.execute = lambda *_: None
        class Mine(Tool): name = "mine"
        TOOL = Mine()
    """
    write(tmp_path, {"mine.py": drops_every_trial, "a.py": ""})
    done = kerneltrials("run", "--suite", "a.py", "--tool", "./mine.py", cwd=tmp_path)
    assert (done.returncode, "left a.py without a result" in done.stdout) == (2, True)
