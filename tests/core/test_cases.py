"""What a case sees, and the status that it gets, however it starts."""

import uuid

import psutil
import pytest
from support import GROWING, WITHOUT_TORCH, kerneltrials, rows, write

MARK = f"stray{uuid.uuid4().hex}"
ODD_IDS = ["a::b", "a/b", "#1", "two words", 'it\'s "q"', "é∑", "x" * 300, "[*]", "a"]

SUITE = {
    "_helper.py": "VALUE = 7",
    "data/numbers.txt": "1 2 3",
    "sees.py": """
        import atexit, os, sys, _helper, __main__
        assert __name__ == "__main__" and __main__.__file__ == __file__ and sys.argv == [__file__]
        assert _helper.VALUE == 7 and open("data/numbers.txt").read() == "1 2 3"
        assert not {"TRITON_ALWAYS_COMPILE", "ENABLE_SANITIZER", "PYTHONOPTIMIZE"} & set(os.environ)
        assert (os.environ["ORDINARY"], os.environ["MY_TOKEN"]) == ("an-ordinary-value", "hunter2")
        atexit.register(print, "at exit")
    """,
    "litters.py": """
        import builtins, os
        assert not os.path.exists("out.txt") and "LEFT" not in os.environ and not hasattr(builtins, "left")
        assert open("data/numbers.txt").read() == "1 2 3"
        os.environ["LEFT"] = builtins.left = "1"
        open("out.txt", "w").write("x")
        open("data/numbers.txt", "w").write("x")
        unclosed = open(os.environ["UNCLOSED"], "a")
        unclosed.write("x")
    """,
    "deep/exits.py": "raise SystemExit(3)",
    "raises.py": "raise ValueError('no good')",
    "syntax.py": "def (",
    "segfaults.py": "import ctypes; ctypes.string_at(0)",
    "aborts.py": "import os; os.write(2, b'LLVM ERROR: Cannot select\\n  its operands\\n'); os.abort()",
    "hangs.py": "import signal, time; signal.signal(signal.SIGTERM, signal.SIG_IGN); time.sleep(600)",
    "daemonises.py": f"""
        import os, sys
        if os.fork() == 0:
            os.setsid()
            if os.fork() == 0:
                os.execve(sys.executable, [sys.executable, "-c", "import time; time.sleep(600)", "{MARK}"], {{}})
            os._exit(0)
        os.wait()
    """,
    "looks_for_strays.py": f"""
        import glob
        for file in glob.glob("/proc/[0-9]*/cmdline"):
            try:
                assert b"{MARK}" not in open(file, "rb").read()
            except OSError:
                pass
    """,
    "reads_stdin.py": "import sys; assert sys.stdin.read() == ''",
    "kills_parent.py": f"""
        import os, subprocess, sys, time
        subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)", "{MARK}"], start_new_session=True)
        os.kill(os.getppid(), 9)
        time.sleep(600)
    """,
    "bad_bytes.py": r"import os; os.write(1, b'\xff\xfe\x00\x1b[2J'); os._exit(4)",
    "_growing.py": GROWING,
    "eats_memory.py": "import time, _growing; held = _growing.resident(600); time.sleep(600)",
    "test_kinds.py": f"""
        import os, pytest
        def test_passes(answer): assert answer == 42
        def test_fails(): assert False
        def test_exits(): os._exit(0)
        @pytest.mark.skip(reason="not today")
        def test_skips(): pass
        class TestGroup:
            def test_member(self): pass
        @pytest.mark.parametrize("text", {ODD_IDS!r})
        def test_odd(text): print("ran", ascii(text))
    """,
    "conftest.py": "import pytest\n@pytest.fixture\ndef answer(): return 42",
    "test_broken.py": "raise ImportError('no such thing')",
    "test_crashes_collecting.py": "import os; os.abort()",
    "test_skipped_whole.py": "import pytest; pytest.importorskip('absent_module')",
}

STATUSES = {
    "sees.py": "ok",
    "litters.py": "ok",
    "deep/exits.py": "failed",
    "raises.py": "failed",
    "syntax.py": "failed",
    "segfaults.py": "crashed",
    "aborts.py": "crashed",
    "hangs.py": "timeout",
    "daemonises.py": "ok",
    "looks_for_strays.py": "ok",
    "reads_stdin.py": "ok",
    "kills_parent.py": "crashed",
    "bad_bytes.py": "failed",
    "eats_memory.py": "crashed",
    "test_kinds.py::test_passes": "ok",
    "test_kinds.py::test_fails": "failed",
    "test_kinds.py::test_exits": "failed",
    "test_kinds.py::test_skips": "skipped",
    "test_kinds.py::TestGroup::test_member": "ok",
    "test_broken.py": "failed",
    "test_crashes_collecting.py": "crashed",
    "test_skipped_whole.py": "skipped",
}


@pytest.fixture(scope="module", params=["shared", "warm", pytest.param("cold", marks=pytest.mark.slow)])
def ran(request, tmp_path_factory):
    home = tmp_path_factory.mktemp(request.param)
    suite = write(home / "my kérnels", SUITE)
    before = {path: path.read_bytes() for path in suite.rglob("*") if path.is_file()}
    env = {"TRITON_ALWAYS_COMPILE": "1", "ENABLE_SANITIZER": "0", "MY_TOKEN": "hunter2"}
    env["ORDINARY"] = "an-ordinary-value"
    env |= {"UNCLOSED": str(home / "unclosed"), "PYTEST_ADDOPTS": "--bad", "XDG_CACHE_HOME": str(home / "cache")}
    repeats = 1 if request.param == "cold" else 2
    limits = ("--timeout", 4, "--memory-limit", 0.4, "--repeats", repeats, "--start", request.param)
    done = kerneltrials("run", "--suite", suite, *limits, "--out", home / "out", env=env)
    assert {path: path.read_bytes() for path in suite.rglob("*") if path.is_file()} == before
    assert (home / "unclosed").read_text() == "x" * repeats
    return done, home / "out"


def test_each_case_gets_its_status(ran):
    done, out = ran
    found = {(run["case"], run["status"]) for run in rows(out) if "test_odd" not in run["case"]}
    assert found == set(STATUSES.items())
    assert done.returncode == 1


def test_rows_say_why_and_unknown_numbers_are_null(ran):
    by_case = {run["case"]: run for run in rows(ran[1])}
    assert by_case["deep/exits.py"]["exit_code"] == 3
    assert by_case["segfaults.py"]["exit_code"] == -11
    assert by_case["aborts.py"]["detail"] == "killed by signal 6 (Aborted): LLVM ERROR: Cannot select"
    assert by_case["raises.py"]["detail"] == "ValueError: no good"
    assert by_case["test_broken.py"]["detail"] == "ImportError: no such thing"
    assert by_case["test_kinds.py::test_skips"]["detail"] == "not today"
    assert "memory limit" in by_case["eats_memory.py"]["detail"]
    assert by_case["hangs.py"]["run_s"] is None
    assert 0 < by_case["sees.py"]["run_s"] < by_case["sees.py"]["wall_s"]
    assert {run["verdict"] for run in by_case.values()} == {None}


def test_any_pytest_id_runs_exactly_that_test(ran):
    odd = [run for run in rows(ran[1]) if "test_odd" in run["case"] and run["repeat"] == 0]
    printed = [[line for line in (ran[1] / run["log"]).read_text().splitlines() if "ran " in line] for run in odd]
    assert all(len(set(lines)) == 1 for lines in printed)
    assert sorted(lines[0].partition("ran ")[2] for lines in printed) == sorted(map(ascii, ODD_IDS))


def test_logs_keep_the_bytes_and_the_summary_points_to_them(ran):
    done, out = ran
    logs = {run["case"]: run["log"] for run in rows(out) if run["repeat"] == 0}
    assert (out / logs["bad_bytes.py"]).read_bytes() == b"\xff\xfe\x00\x1b[2J"
    assert (out / logs["sees.py"]).read_text() == "at exit\n"
    assert logs["raises.py"] in done.stdout
    assert "\x1b" not in done.stdout


def test_nothing_survives_and_no_secret_is_kept(ran):
    assert not [process for process in psutil.process_iter(["cmdline"]) if MARK in (process.info["cmdline"] or ())]
    if rows(ran[1])[0]["start"] == "cold":  # A report is slow, and is the same however the trials started.
        assert kerneltrials("report", ran[1], env={"MY_TOKEN": "hunter2"}).returncode == 0
    kept = b"".join(path.read_bytes() for path in ran[1].rglob("*") if path.is_file())
    assert b"hunter2" not in kept
    assert b"an-ordinary-value" not in kept


def test_a_gigabyte_of_output_is_cut_and_loses_no_finding(tmp_path):
    write(
        tmp_path,
        {
            "suite/floods.py": """
                import os
                os.write(1, b"first\\n")
                for part in range(1024):
                    os.write(1, b"x" * ((1 << 20) - 1) + b"\\n" + b"BAD k.py:9\\n" * (part == 500))
                os.write(1, b"last\\n")
            """,
            "flood.toml": """
                suites = "suite"
                configs = [{ tool = "mine" }]
                tools.mine.findings = '^BAD (?P<file>.+):(?P<line>\\d+)'
            """,
        },
    )
    (tmp_path / "quiet.py").write_text("print('BAD canary.py:1')")
    with (tmp_path / "flood.toml").open("a") as file:
        file.write('tools.mine.canary = "quiet.py"\n')
    kerneltrials("run", tmp_path / "flood.toml", "--repeats", 1, *WITHOUT_TORCH, "--out", tmp_path / "out")
    [run] = rows(tmp_path / "out")
    log = (tmp_path / "out" / run["log"]).read_bytes()
    assert (run["status"], run["verdict"]) == ("ok", "findings")
    assert log.startswith(b"first\n")
    assert log.endswith(b"last\n")
    assert b"k.py:9" in log
    assert len(log) < 9 << 20


def test_the_supervisor_and_help_import_nothing_heavy(tmp_path):
    write(tmp_path, {"a.py": ""})
    traced = {"PYTHONPROFILEIMPORTTIME": "1"}

    def imported(*arguments):
        lines = kerneltrials(*arguments, env=traced).stderr.splitlines()
        return {line.rpartition("|")[2].strip() for line in lines}

    assert not imported("--help") & {"pandas", "matplotlib", "pyarrow", "pydantic", "torch"}
    assert not imported("run", "--suite", tmp_path / "a.py", "--out", tmp_path / "out") & {"torch", "triton"}
    assert len(rows(tmp_path / "out")) == 5
