import os
import re
import signal
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest
from support import HAS_BLOCK_POINTERS, REPOSITORY, kerneltrials, rows

from kerneltrials.harness.tools import asserts, triton_debug

pytestmark = pytest.mark.slow

FIELD = REPOSITORY / "suites/field"
BUGS = {
    name: kind for name, kind in tomllib.loads((FIELD / "suite.toml").read_text())["planted"].items() if "*" not in name
}
UNABLE = set() if HAS_BLOCK_POINTERS else {"transpose_tiles.py", "transpose_tiles_fixed.py"}


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    pytest.importorskip("triton")
    out = tmp_path_factory.mktemp("field")
    tools = ("--tool", "asserts", "--tool", "triton-debug")
    done = kerneltrials("run", "--suite", "field", *tools, "--device", "cpu", "--repeats", 1, "--out", out)
    assert done.returncode == 0, done.stdout + done.stderr
    return out


def verdicts(campaign, tool):
    return {run["case"]: run["verdict"] for run in rows(campaign) if run["tool"] == tool}


def test_each_bug_cites_a_report_of_its_own_and_has_a_twin():
    scripts = {path.name for path in FIELD.glob("[!_]*.py")}
    assert scripts == {*BUGS, *(name.replace(".py", "_fixed.py") for name in BUGS)}
    cited = r"Modelled on (https://github.com/[\w.-]+/[\w.-]+/(?:issues|pull)/\d+)\n"
    assert len({re.search(cited, (FIELD / name).read_text())[1] for name in BUGS}) == len(BUGS) >= 25


def test_the_docs_list_the_real_bugs_that_tritonbench_expects():
    entries = tomllib.loads((REPOSITORY / "suites/tritonbench/suite.toml").read_text())["expected"]
    expected = {(each["case"], line) for each in entries for line in re.findall(r"\d+", str(each.get("line", "")))}
    table = re.findall(r"^- `(\w+\.py)`: ([\d, ]+)$", (REPOSITORY / "docs/evidence.md").read_text(), re.MULTILINE)
    assert {(file, line) for file, lines in table for line in lines.split(", ")} == expected != set()


@pytest.mark.parametrize("tool", ["asserts", "triton-debug"])
def test_every_twin_computes_the_right_values(campaign, tool):
    twins = {case: verdict for case, verdict in verdicts(campaign, tool).items() if case not in BUGS}
    assert len(twins) == len(BUGS)
    assert {case for case, verdict in twins.items() if verdict != "clean"} == UNABLE - BUGS.keys()


def test_asserts_catch_the_bugs_that_change_a_value(campaign):
    found = verdicts(campaign, "asserts")
    # Most of these leave their tensor without changing a result. The last three are races, which a CPU never loses.
    silent = {"tail_load", "local_mask", "negated_mask", "where_as_guard", "shorter_argument", "padding_slot"}
    silent |= {"padded_width", "transpose_tiles"}
    silent |= {"same_address_stores", "read_back", "overlapping_stores"}
    by_luck = {name for name, kind in BUGS.items() if kind == "uninitialised"}
    assert {name.removesuffix(".py") for name in BUGS.keys() - by_luck if found[name] != "findings"} == silent


@pytest.mark.parametrize(("ending", "faults"), [(signal.SIGSEGV, 1), (signal.SIGABRT, 1), (signal.SIGKILL, 0)])
def test_asserts_count_a_crash_on_bad_memory_and_not_a_kill_from_outside(ending, faults):
    assert len(asserts.TOOL.read(SimpleNamespace(status="crashed", exit_code=-ending)).findings) == faults


def test_debug_mode_names_the_line_of_each_overflow_and_finds_nothing_else(campaign):
    cases = {run["trial"]: run["case"] for run in rows(campaign) if run["tool"] == "triton-debug"}
    findings = [finding for finding in rows(campaign, "findings") if finding["trial"] in cases]
    assert {cases[finding["trial"]] for finding in findings} == {name for name in BUGS if name.startswith("int32_")}
    assert all(finding["kind"] == "integer overflow" and "* stride" in finding["source"] for finding in findings)


def test_debug_mode_reads_what_the_driver_prints_of_tritons_asserts_only(tmp_path):
    synthetic = [
        "/a/k.py:12: unknown: block: [2,0,0], thread: [0,0,0] Assertion `int32 overflow detected` failed.",
        "/a/k.py:12: unknown: block: [2,0,0], thread: [1,0,0] Assertion `int32 overflow detected` failed.",
        "unknown: block: [0,0,0], thread: [0,0,0] Assertion `index in range` failed.",
        "/torch/Indexing.cu:142: gather: block: [0,0,0], thread: [47,0,0] Assertion `index < size` failed.",
    ]
    (tmp_path / "log").write_text("\n".join(synthetic))
    findings = triton_debug.TOOL.read(SimpleNamespace(log=tmp_path / "log")).findings
    assert [(each.kind, each.file, each.line) for each in findings] == [
        ("integer overflow", "/a/k.py", 12),
        ("failed device assert", None, None),
    ]


COMPILE_ALL = """
import importlib, sys, stand_in_gpu
from triton.runtime.autotuner import Autotuner
Autotuner.do_bench = staticmethod(lambda launch, quantiles: launch() or [1.0] * 3)
launches = stand_in_gpu.install()
for name in sys.argv[1:]:
    for fixed in (False, True):
        launches.clear()
        importlib.import_module(name.removesuffix(".py")).run(fixed)
        print(bool(launches))
"""


def test_every_bug_and_twin_compiles_for_an_h100(tmp_path):
    pytest.importorskip("triton")
    variables = {
        "PYTHONPATH": f"{REPOSITORY / 'tests/triton'}:{FIELD}",
        "TRITON_CACHE_DIR": str(tmp_path),
        "KERNELTRIALS_DEVICE": "cpu",
    }
    bugs = BUGS.keys() - UNABLE
    printed = subprocess.check_output([sys.executable, "-B", "-c", COMPILE_ALL, *bugs], env=os.environ | variables)
    assert printed.split() == [b"True"] * 2 * len(bugs)
