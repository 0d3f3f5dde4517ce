import fnmatch
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from support import REPOSITORY, kerneltrials, rows

from kerneltrials.harness.globs import matches
from kerneltrials.harness.inputs import read_toml, validated
from kerneltrials.harness.suites.python.spec import SuiteSpec

SUITES = REPOSITORY / "suites"
UPSTREAM = ["tritonbench", "liger-kernel", "flaggems"]


def spec(name):
    path = SUITES / name / "suite.toml"
    return validated(SuiteSpec, read_toml(path), path)


def scripts(name):
    return sorted(path.name for path in (SUITES / name).glob("[!_]*.py"))


def entries(selection):
    return [line for line in selection.read_text().splitlines() if not line.startswith("#")]


def git(*arguments):
    return subprocess.run(["git", *arguments], cwd=REPOSITORY, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize("name", UPSTREAM)
def test_the_submodule_and_the_suite_pin_one_commit(name):
    if not (REPOSITORY / ".git").exists():
        pytest.skip("not a git checkout")
    upstream = spec(name).upstream
    assert git("ls-files", "--stage", f"suites/{name}/upstream").split()[:2] == ["160000", upstream.commit]
    assert git("config", "--file=.gitmodules", f"submodule.{name}.url").strip() == upstream.url


@pytest.mark.parametrize("name", UPSTREAM)
def test_selections_and_known_failures_name_what_is_upstream(name):
    checkout = Path(os.environ.get("KERNELTRIALS_UPSTREAM", REPOSITORY.parent / "upstream")) / name
    if not checkout.is_dir():
        pytest.skip(f"no checkout of {name}")
    suite = spec(name)
    named = [entry for selection in (SUITES / name / "selections").iterdir() for entry in entries(selection)]
    for entry in [*named, *suite.gpu_only, *(case for known in suite.expected for case in known.case)]:
        file, _, function = entry.partition("[")[0].partition("::")
        found = list((checkout / suite.folder).glob(file))
        assert found, entry
        assert not function or fnmatch.filter(re.findall(r"def (\w+)\(", found[0].read_text()), function), entry


def test_the_speed_selection_shares_no_case_with_smoke():
    short, smoke = (set(entries(SUITES / f"tritonbench/selections/{name}.txt")) for name in ("short", "smoke"))
    assert len(short) == 8
    assert not short & smoke


def test_each_planted_bug_is_of_its_own_kind_and_has_a_correct_twin():
    planted = spec("faults").planted
    kinds = {case: next(kind for glob, kind in planted.items() if matches(glob, case)) for case in scripts("faults")}
    bugs = {case: kind for case, kind in kinds.items() if kind != "none"}
    assert len(set(bugs.values())) == len(bugs) >= 12
    assert {kinds[case.replace(".py", "_fixed.py")] for case in bugs} == {"none"}


def test_a_wrong_value_fails_unless_the_tool_computes_none(monkeypatch):
    torch = pytest.importorskip("torch")
    for name in ("builtin", "faults"):
        check = runpy.run_path(SUITES / name / "_common.py")["check"]
        monkeypatch.setenv("KERNELTRIALS_COMPUTES_RESULTS", "0")
        check(torch.ones(2), torch.zeros(2))
        monkeypatch.setenv("KERNELTRIALS_COMPUTES_RESULTS", "1")
        with pytest.raises(AssertionError, match="differs from torch"):
            check(torch.ones(2), torch.zeros(2))


@pytest.mark.slow
def test_correct_kernels_pass_and_triton_sanitizer_gives_its_known_answers(tmp_path):
    pytest.importorskip("tilelens")
    done = kerneltrials(
        *("run", "--suite", "faults", "--tool", "baseline", "--tool", "triton-sanitizer"),
        *("--device", "cpu", "--repeats", 1, "--out", tmp_path),
    )
    assert done.returncode == 0, done.stdout + done.stderr
    runs = rows(tmp_path)
    assert {run["status"] for run in runs if run["tool"] == "baseline"} == {"ok"}  # no bug harms the process
    checked = [run for run in runs if run["tool"] == "triton-sanitizer"]
    assert len(checked) == len(scripts("faults"))
    missed = {run["case"] for run in checked if run["planted"] != "none" and run["verdict"] != "findings"}
    alarms = {run["case"] for run in checked if run["planted"] == "none" and run["verdict"] != "clean"}
    assert missed == {"atomic.py", "later_launch.py", "missing_axis_mask.py", "uninitialised_read.py"}
    assert alarms == {"alarm_halo.py", "use_after_free_fixed.py"}


COMPILE_ALL = """
import runpy, sys, stand_in_gpu
for target in (stand_in_gpu.H100, stand_in_gpu.MI300):
    launches = stand_in_gpu.install(target)
    for script in sys.argv[1:]:
        runpy.run_path(script)
    print(len(launches))
"""


@pytest.mark.slow
def test_the_builtin_kernels_compile_and_fit_on_both_vendors_cards(tmp_path):
    pytest.importorskip("triton")
    variables = {
        "PYTHONPATH": f"{Path(__file__).parent}:{SUITES / 'builtin'}",
        "TRITON_CACHE_DIR": str(tmp_path),
        "BUILTIN_SIZE": "large",
        "KERNELTRIALS_DEVICE": "cpu",
        "KERNELTRIALS_COMPUTES_RESULTS": "0",
    }
    command = [sys.executable, "-B", "-c", COMPILE_ALL, *scripts("builtin")]
    printed = subprocess.check_output(command, cwd=SUITES / "builtin", env=os.environ | variables, text=True)
    assert printed.split() == ["12", "12"]
