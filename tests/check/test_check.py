"""`kerneltrials check`, as a kernel's author uses it."""

import json
import os
import shutil

import pytest
from check_support import FAULTS, check_kernels
from support import kerneltrials, rows, write

REAL_GPU = {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0")}


@pytest.fixture(scope="module")
def checked(tmp_path_factory):
    folder = tmp_path_factory.mktemp("check")
    return folder, check_kernels(folder, "--sarif", "out/found.sarif")


@pytest.mark.gpu
def test_all_are_right_on_a_gpu(tmp_path):
    check_kernels(tmp_path, env=REAL_GPU)
    assert {run["device"] for run in rows(tmp_path / "results/check")} <= {"cuda", "rocm"}


def test_the_summary_gives_each_fault_once_and_the_limits_of_clean(checked):
    printed = checked[1].stdout
    assert printed.count("invalid read in copy") == 1
    assert (
        "kernels/bug_one_program.py:11: invalid write in last\n"
        "    tl.store(y + n, 1.0)\n"
        "    write 4 bytes past the end of y, which has shape (100,), in program (3, 0, 0)\n"
        "    met in bug_one_program.py; log results/check/logs/"
    ) in printed
    assert "kernelcheck, 20 cases: 11 with findings, 9 clean.\n" in printed
    assert "races, wrong values" in printed.partition("It does not cover")[2]


def test_the_log_that_a_finding_names_shows_it(checked):
    [run] = (run for run in rows(checked[0] / "results/check") if run["case"] == "bug_one_program.py")
    log = (checked[0] / "results/check" / run["log"]).read_text()
    assert "invalid write in last at " in log
    assert "bug_one_program.py:11: write 4 bytes past the end of y\n" in log


def test_sarif_points_at_the_lines(checked):
    folder = checked[0]
    [run] = json.loads((folder / "out/found.sarif").read_text())["runs"]
    assert run["invocations"][0]["executionSuccessful"]
    assert {result["ruleId"] for result in run["results"]} == {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    lines = [
        (folder / at["artifactLocation"]["uri"]).read_text().splitlines()[at["region"]["startLine"] - 1]
        for at in places
    ]
    assert sorted(map(str.strip, lines)) == sorted({source for *_, source in FAULTS.values()})


def test_accepted_findings_outlive_a_move_and_hide_no_new_one(checked, tmp_path):
    folder = shutil.copytree(checked[0], tmp_path / "copy")
    write(folder, {"kernels/test_other.py": "import triton\ndef test_without_a_kernel(): pass"})
    options = (
        "check",
        "kernels",
        "-k",
        "one_program or without_a_kernel",
        "--known",
        "known.toml",
        "--sarif",
        "s.sarif",
    )
    done = kerneltrials(*options, "--accept", cwd=folder)
    assert "2 cases: 1 with only known findings, 1 that launched no Triton kernel.\nAdded 1 finding" in done.stdout
    assert done.returncode == 0

    script = folder / "kernels/bug_one_program.py"
    script.write_text("\n\n" + script.read_text().replace("1.0)\n", "1.0)\n        tl.store(y - 1, 1.0)\n"))
    done = kerneltrials(*options, cwd=folder)
    assert [line for line in done.stdout.splitlines() if "tl.store" in line] == ["    tl.store(y - 1, 1.0)"]
    assert done.returncode == 1
    results = json.loads((folder / "s.sarif").read_text())["runs"][0]["results"]
    assert [bool(result["suppressions"]) for result in results] == [True, False]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--accept"], "--accept needs --known"),
        (["--known", "absent.toml"], "add --accept to write it"),
        (["--tool", "baseline"], "baseline finds no memory errors"),
        (["--tool", "triton-sanitizer", "--uninitialised"], "is a level of kernelcheck"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(tmp_path, options, message):
    done = kerneltrials("check", *options, cwd=tmp_path)
    assert message in done.stderr
    assert (done.returncode, list(tmp_path.iterdir())) == (2, [])


def test_accepting_an_access_over_several_lines_hides_no_other_that_begins_alike(tmp_path):
    script = """
        import torch, triton, triton.language as tl
        @triton.jit
        def fill(a, b):
            tl.store(
                a + tl.arange(0, 8), 1.0)
            tl.store(
                b + tl.arange(0, 8), 2.0)
        fill[(1,)](torch.ones(7), torch.ones({}))
    """
    write(tmp_path, {"fill.py": script.format(8)})
    assert kerneltrials("check", "--known", "known.toml", "--accept", cwd=tmp_path).returncode == 0
    write(tmp_path, {"fill.py": script.format(7)})
    done = kerneltrials("check", "--known", "known.toml", cwd=tmp_path)
    assert done.returncode == 1
    assert "fill.py:6: invalid write in fill\n    tl.store( b + tl.arange(0, 8), 2.0)\n" in done.stdout


def test_named_files_of_one_folder_run_as_one_suite(tmp_path):
    tests = "def test_one(): pass\ndef test_two(): pass"
    write(tmp_path / "tests", {"test_a.py": tests, "test_b.py": tests, "test_c.py": tests, "script.py": ""})
    kerneltrials("check", "tests/test_a.py", "tests/test_b.py::test_two", "tests/script.py", cwd=tmp_path)
    cases = ["script.py", "test_a.py::test_one", "test_a.py::test_two", "test_b.py::test_two"]
    runs = rows(tmp_path / "results/check")
    assert sorted((run["suite"], run["case"], run["status"]) for run in runs) == [
        ("tests", case, "ok") for case in cases
    ]
