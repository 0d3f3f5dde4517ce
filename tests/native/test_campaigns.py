"""Native suites through the real command, with each fault of the old driver."""

import json
from pathlib import Path

from support import kerneltrials, rows, write


def run(*arguments):
    done = kerneltrials("run", "--device", "cpu", "--repeats", 1, "--timeout", 20, "--out", "out", *arguments)
    runs = {(row["case"], row["config"]): row for row in rows("out")}
    for row in runs.values():
        row["metrics"] = {
            each["name"]: each["value"] for each in rows("out", "metrics") if each["trial"] == row["trial"]
        }
    return done.returncode, runs


def test_noisy_garbled_and_failing_programs_lose_nothing(project):
    suite = r"""
        [programs]
        noisy.run = "head -c 300000 /dev/zero >&2"
        garbled.run = "printf '\\377\\376'"
        failing.run = "false"
        absent.run = "./absent"
        plain.run = "true"
    """
    status, runs = run("--suite", write(project, {"faults.toml": suite}) / "faults.toml")
    statuses = {case.removesuffix("/default"): row["status"] for (case, _), row in runs.items()}
    assert statuses == {"noisy": "ok", "garbled": "ok", "failing": "failed", "absent": "failed", "plain": "ok"}
    assert status == 1


def test_entries_with_one_profmode_each_keep_their_statistics(project):
    entry = '[[proteus]]\nprofmode = "direct"\n[[proteus.env]]\n'
    # The setting of each file must run, and so must both entries of the second.
    write(project, {"first.toml": entry + 'PROTEUS_SPECIALIZE_ARGS = "0"'})
    write(project, {"second.toml": entry + 'PROTEUS_USE_STORED_CACHE = "0"\n' + entry})
    runconfigs = ("--runconfig", "first.toml", "--runconfig", "second.toml")
    status, runs = run("--suite", "demo.toml", *runconfigs, "--proteus-path", "proteus")
    assert ("horner/default", "baseline-proteus-cached-dims+bounds") in runs
    off, primed = (runs["horner/default", f"baseline-proteus-{name}-all"] for name in ("uncached", "cached"))
    assert status == 0
    assert set(json.loads(primed["factors"]).values()) == {"proteus", "on"}
    assert (off["compilations"], off["metrics"]["executions"], off["metrics"]["hits"]) == (1, 5, 4)
    assert (primed["compilations"], primed["metrics"]["stored_cache_hits"]) == (0, 1)
    assert primed["metrics"]["cache_bytes"] == 5
    assert primed["metrics"]["program_bytes"] == Path("src/jit.sh").stat().st_size
    assert primed["metrics"]["build_s"] > 0


def test_a_program_of_the_wrong_mode_fails(project):
    plain, jit = Path("src/plain.sh").read_text(), Path("src/jit.sh").read_text()
    write(project, {"src/plain.sh": jit.replace('"$PROTEUS_USE_STORED_CACHE"', "0"), "src/jit.sh": plain})
    status, runs = run("--suite", "demo.toml", "--mode", "aot", "--mode", "proteus", "--proteus-path", "proteus")
    assert (status, {row["status"] for row in runs.values()}) == (1, {"failed"})
    assert "missing statistics" in runs["horner/default", "baseline-proteus"]["detail"]
    assert "used Proteus" in runs["horner/default", "baseline-aot"]["detail"]


def test_a_folder_of_run_scripts_is_a_suite(project):
    scripts = {"add/run.sh": "cat result", "add/result": "median_ns: 1500\r\n", "odd/run.sh": "echo median_ns: 1,500"}
    write(project / "kernels/benchmarks", scripts)
    status, runs = run("--suite", "kernels")
    assert status == 0
    medians = {case: row["metrics"].get("median_ns") for (case, _), row in runs.items()}
    assert medians == {"add/default": 1500, "odd/default": None}


def test_a_program_built_in_place_runs_from_its_finished_build(project):
    suite = """
        [programs.plain]
        build = "cp src/plain.sh 'my program' && chmod +x 'my program'"
        run = "'./my program' first"
        inputs = { a = "second" }
    """
    write(project, {"own.toml": suite})
    assert kerneltrials("run", "--suite", "own.toml", "--device", "cpu", "--build-only", "--out", "out").returncode == 0
    Path("my program").unlink()
    _, runs = run("--suite", "own.toml")
    assert Path("out", runs["plain/a", "baseline"]["log"]).read_text() == "plain first second\n"
    assert not Path("my program").exists()


def test_a_build_that_prints_its_environment_leaves_no_secret(project, monkeypatch):
    monkeypatch.setenv("SSHPASS", "hunter2")
    write(project, {"leaks.toml": 'programs.x.build = "env | grep SSH; echo error: $SSHPASS; false $BUILD/x"'})
    _, runs = run("--suite", "leaks.toml")
    assert [row["detail"].rpartition(": ")[2] for row in runs.values()] == ["*******"]
    kept = b"".join(file.read_bytes() for file in Path("out").rglob("*") if file.is_file())
    assert b"SSHPASS=*******" in kept
    assert b"hunter2" not in kept


def test_builds_that_cannot_be_compared_stop_the_campaign_before_any_suite_runs(project):
    experiment = """
        suites = ["./first.toml", "./demo.toml"]
        configs = [{ levels = { mode = "aot" } }, { levels = { mode = "proteus" }, suites = "demo" }]
    """
    write(project, {"both.toml": experiment, "first.toml": 'programs.plain.run = "true"'})
    for mode, version in (("aot", "1.0"), ("proteus", "2.0")):
        (write(project, {"cc": f"#!/bin/sh\necho cc {version}"}) / "cc").chmod(0o755)
        tools = ("--compiler", "./cc", "--proteus-path", "proteus", "--mode", mode)
        kerneltrials("run", "--device", "cpu", "--suite", "demo.toml", "--builds", "builds", "--build-only", *tools)
    done = kerneltrials("run", "both.toml", "--device", "cpu", "--builds", "builds", "--out", "out")
    assert (done.returncode, "different compilers" in done.stderr) == (2, True), done.stderr
    assert not list(Path("out").glob("logs/*"))
