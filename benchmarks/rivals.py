"""The other side of each ratio: pytest, or a process for each trial in a plain loop or in the old runner."""

import csv
import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kerneltrials.harness.inputs import read_toml, validated
from kerneltrials.harness.suites.names import shipped_suites
from kerneltrials.harness.suites.python.spec import SuiteSpec
from kerneltrials.harness.suites.upstream import find_checkout

from .timing import timed

Run = Mapping[str, Any]
Passed = dict[tuple[str, str], bool]  # by case and config
_TEST_ENDS = re.compile(rb"\b(PASSED|FAILED|SKIPPED|XFAIL|XPASS|ERROR)\b.*\[ *(\d+)/\d+\]")
_NOT_FOUND = re.compile(rb"^ERROR: not found: ([^[\n]*)", re.MULTILINE)


@dataclass
class PytestRun:
    seconds: float = 0
    ended: int = 0
    failed: int = 0  # These are among those that ended, and may have ended early.
    hung: int = 0


def suite_at(name: str) -> tuple[Path, SuiteSpec]:
    path = shipped_suites()[name]
    spec = validated(SuiteSpec, read_toml(path), path)
    return find_checkout(name, spec.upstream, path.parent) if spec.upstream else path.parent, spec


def pytest_run(
    command: Sequence[str],
    tests: Sequence[str],
    folder: Path,
    environment: Mapping[str, str],
    limit_s: float,
    timeout_s: float,
) -> PytestRun:
    """After a test that hangs, pytest starts again with the next one. The hang's own time does not count.

    pytest cannot be given a test whose id is drawn at random in each collection, so such functions are left out.
    """
    run, output = PytestRun(), folder / "output.txt"
    output.touch()
    while left := tests[run.ended + run.hung :]:
        begins = output.stat().st_size
        argv = (*command, "-v", "--tb=line", "-oconsole_output_style=count", *left)
        timing = timed(argv, folder, environment, limit_s - run.seconds, timeout_s)
        said = output.read_bytes()[begins:]
        missing = {folder / name.decode() for name in _NOT_FOUND.findall(said)}
        if len(found := [test for test in left if folder / test.partition("[")[0] not in missing]) < len(left):
            tests = [*tests[: -len(left)], *found]
            continue
        run.seconds += timing.seconds
        ends = _TEST_ENDS.findall(said)
        run.ended += max((int(count) for _, count in ends), default=0)
        run.failed += sum(word in (b"FAILED", b"ERROR") for word, _ in ends)
        if timing.stopped != "silence" or b"collected " not in said:
            break
        run.hung += 1
    return run


def plain_loop(runs: Sequence[Run], folder: Path, timeout_s: float) -> tuple[float, Passed]:
    """The trials of one of our campaigns, as someone would type them, with a kernel cache that starts empty."""
    root, spec = suite_at(runs[0]["suite"])
    cases = root / spec.folder
    seconds, passed = 0.0, {}
    for run in runs:
        levels = json.loads(run["factors"])
        environment = {
            "TRITON_CACHE_DIR": str(folder / "triton-cache"),
            "PYTHONPATH": os.pathsep.join([str(cases), *filter(None, [os.environ.get("PYTHONPATH")])]),
            "KERNELTRIALS_DEVICE": run["device"],
            "KERNELTRIALS_COMPUTES_RESULTS": str(int(run["computes_results"])),
            "TRITON_INTERPRET": str(int(run["device"] == "cpu")),
            "TRITON_ALWAYS_COMPILE": str(int(levels["compile_cache"] == "off")),
            "PYTORCH_NO_CUDA_MEMORY_CACHING": str(int(levels["allocator"] == "off")),
        }
        program = ("pytest", "-s", "--assert=plain", "-pno:cacheprovider") if "::" in run["case"] else ("python",)
        prefix = () if run["tool"] == "baseline" else (run["tool"],)
        timing = timed(
            ("timeout", "--signal=KILL", timeout_s, *prefix, *program, f"{cases}/{run['case']}"), folder, environment
        )
        seconds += timing.seconds
        passed[run["case"], run["config"]] = timing.code == 0
    return seconds, passed


def old_runner(
    script: Path, runs: Sequence[Run], folder: Path, limit_s: float, timeout_s: float
) -> tuple[float, Passed]:
    """TritonBench cases under all 12 of its configs. It has no option for a trial's limit, so a copy gets ours."""
    (copy := folder / script.name).write_text(script.read_text().replace("timeout=300", f"timeout={timeout_s}"))
    (folder / "submodules").mkdir()
    (folder / "submodules/TritonBench").symlink_to(suite_at("tritonbench")[0])
    (folder / "tritonbench_whitelist.txt").write_text("\n".join({run["case"] for run in runs}))
    argv = (sys.executable, copy, "--repos", "tritonbench", "--config-groups", "all")
    # The limit goes by its output, which it must therefore not hold back.
    timing = timed(argv, folder, {"TRITON_CACHE_DIR": str(folder / "triton-cache"), "PYTHONUNBUFFERED": "1"}, limit_s)
    if timing.stopped:
        return timing.seconds, {}
    [results] = folder.glob("test_outputs/results_*.csv")
    with results.open() as file:
        passed = {
            (row["Test_Name"].partition("/")[2] + ".py", config): cell[0].isdigit()
            for row in csv.DictReader(file)
            for config, cell in list(row.items())[2:]
        }
    return timing.seconds, passed
