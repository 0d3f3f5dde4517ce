"""Tests that are drawn at random from a real suite, against the line that users type today."""

import os
import statistics
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from kerneltrials.harness.suites.names import SHIPPED

from .rivals import Run, pytest_run, suite_at
from .timing import Options, Row, campaign, ours, timed

SANITIZER = "compute-sanitizer"
SAMPLES = {"liger-kernel": 200, "flaggems": 600}
_COMPARED = 50  # This many tests of each suite also run warm.
_REPEATS = 3
_UNTIMED = ("--tool", SANITIZER, "--jobs", "auto", "--repeats", 1)
_FAULTS_AS_TESTS = """
import pathlib, runpy, pytest

@pytest.mark.parametrize("script", sorted(pathlib.Path({folder!r}).glob("[a-z]*.py")), ids=lambda script: script.stem)
def test_fault(script, monkeypatch):
    monkeypatch.syspath_prepend(script.parent)
    runpy.run_path(str(script), run_name="__main__")
"""


def _selected(suite: str, runs: Sequence[Run], folder: Path, options: Options) -> tuple[object, ...]:
    (folder / "cases.txt").write_text("\n".join(run["case"] for run in runs))
    return "--suite", suite, "--select", "cases.txt", "--timeout", options.timeout_s


def _verdicts_of(tool: str, suite: str, folder: Path, options: Options) -> tuple[float, list[Run]]:
    """Each campaign is measured once, and the parts that follow use its rows."""
    out = folder.parent / f"{suite}-{tool}"
    if not (known := out.with_suffix(".seconds")).exists():
        drawn = ("--sample", SAMPLES[suite], "--seed", options.seed, "--timeout", options.timeout_s)
        timing = ours(folder, "check", suite, "--tool", tool, *drawn, "--fresh", "--out", out)
        known.write_text(str(timing.seconds))
    return float(known.read_text()), [run for run in campaign(out) if run["tool"] == tool and run["start"] != "warm"]


def verdicts(suite: str, folder: Path, options: Options) -> Iterator[Row]:
    root, spec = suite_at(suite)
    pytest = (sys.executable, "-m", "pytest", "-pno:cacheprovider")

    def environment(caches: str) -> dict[str, str]:
        names = ("TRITON_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR", *spec.cache_variables)
        path = os.pathsep.join(str(root / entry) for entry in spec.python_path)
        return {name: str(folder / caches / name) for name in names} | {"PYTHONPATH": path}

    # This gives both sides cached bytecode.
    timed((*pytest, "--collect-only", "-qq", root / spec.folder), folder, environment("collection"))
    goals = {SANITIZER: 2, "kernelcheck": 4} if suite == "liger-kernel" else {SANITIZER: 2}
    own = {tool: _verdicts_of(tool, suite, folder, options) for tool in goals}
    # Under pytest a memory error or a crash spoils all later tests, so those come last. It is spared our timeouts.
    ending = (run for run in own[SANITIZER][1] if run["status"] != "timeout")
    in_order = sorted(ending, key=lambda run: run["verdict"] == "findings" or run["status"] == "crashed")
    tests = [f"{root / spec.folder}/{run['case']}" for run in in_order]
    unpooled = environment("theirs") | {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    limit_s = options.patience * max(goals[tool] * own_s for tool, (own_s, _) in own.items())
    theirs = pytest_run((SANITIZER, *pytest), tests, folder, unpooled, limit_s, options.timeout_s)
    said = f"{theirs.seconds:.0f} s for {theirs.ended}; {theirs.failed} failed, and {theirs.hung} more hung"
    for tool, (own_s, runs) in own.items():
        ratio = f"{'over ' if theirs.ended < len(runs) else ''}{theirs.seconds / own_s:.1f}x"
        late = sum(run["status"] == "timeout" for run in runs)
        measured = f"{ratio}: {own_s:.0f} s for {len(runs)} tests; {late} timed out. `{SANITIZER} pytest` took {said}"
        yield Row(f"Verdicts of {tool} for {suite}", measured, f"{goals[tool]}x", theirs.seconds / own_s >= goals[tool])


def times(suite: str, folder: Path, options: Options) -> Iterator[Row]:
    """The first command primes the caches. The second makes as many trials again, in another order."""
    _, drawn = _verdicts_of(SANITIZER, suite, folder, options)
    out = folder.parent / f"{suite}-{SANITIZER}"
    arguments = (
        "run",
        *_selected(suite, [run for run in drawn if run["status"] == "ok"], folder, options),
        "--out",
        out,
    )
    ours(folder, *arguments, "--repeats", _REPEATS, "--seed", 1)
    seconds = ours(folder, *arguments, "--repeats", 2 * _REPEATS, "--seed", 2).seconds
    runs = [run for run in campaign(out) if run["tool"] == "baseline" and run["run_s"]]
    second = [run for run in runs if run["repeat"] >= _REPEATS]
    outside_ms = (seconds - sum(run["run_s"] for run in second)) / len(second) * 1000
    usual_ms = statistics.median(run["wall_s"] - run["run_s"] for run in second if run["repeat"] > _REPEATS) * 1000
    measured = f"{outside_ms:.0f} ms over {len(second)} trials, with start-up and rehearsals; then {usual_ms:.1f} ms"
    yield Row(f"Time outside the timed spans for each trial of {suite}", measured, "20 ms", outside_ms <= 20)
    orders: dict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    for run in runs:
        orders[run["case"]][run["repeat"] >= _REPEATS].append(run["run_s"])
    pairs = [[*map(statistics.median, own)] for own in orders.values() if all(own)]
    median = statistics.median(abs(one / other - 1) for one, other in pairs)
    yield Row(
        f"Times of {suite} in two orders",
        f"the median of {len(pairs)} differs by {median:.1%}",
        "5%",
        median <= 0.05,
    )


def shared_against_warm(suite: str, folder: Path, options: Options) -> Iterator[Row]:
    _, drawn = _verdicts_of(SANITIZER, suite, folder, options)
    some = sorted(drawn, key=lambda run: run["trial"])[:_COMPARED]
    out = folder.parent / f"{suite}-{SANITIZER}"
    ours(folder, "run", *_selected(suite, some, folder, options), *_UNTIMED, "--start", "warm", "--out", out)
    yield _agreement(f"{len(some)} tests of {suite}", out)


def faults_shared_against_warm(folder: Path, _: Options) -> Iterator[Row]:
    (folder / "faults").mkdir()
    (folder / "faults/test_faults.py").write_text(_FAULTS_AS_TESTS.format(folder=str(SHIPPED / "faults")))
    for start in ("shared", "warm"):
        ours(folder, "run", "--suite", "./faults", *_UNTIMED, "--start", start, "--out", "both")
    yield _agreement("`faults` as pytest tests", folder / "both")


def _agreement(what: str, out: Path) -> Row:
    answers: dict[str, dict[str, object]] = defaultdict(dict)
    for run in campaign(out):
        if run["tool"] == SANITIZER:
            answers[run["case"]][run["start"]] = run["status"], run["verdict"]
    both = [own for own in answers.values() if len(own) == 2]
    equal = sum(own["shared"] == own["warm"] for own in both)
    return Row(f"Shared against warm, {what}", f"{equal} of {len(both)} equal", "all", equal == len(both) > 0)
