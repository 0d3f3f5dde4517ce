"""The harness's own cost for each test, on synthetic suites that need no GPU."""

import statistics
import sys
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

from .timing import Options, Row, campaign, ours, timed

_PAIRS = 5  # The two sides take turns, because a virtual machine's speed drifts by more than they differ.
_KERNEL = """
import torch, triton, triton.language as tl

@triton.jit
def double(source, target, count, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + offsets, 2 * tl.load(source + offsets, mask=offsets < count), mask=offsets < count)

def check(count):
    source, target = torch.rand(count), torch.empty(count)
    double[(triton.cdiv(count, 128),)](source, target, count, 128)
    assert torch.equal(target, 2 * source)
"""
_SLOW_IMPORT = "import time\ntime.sleep(0.3)\ndef check(count): assert count"
_TESTS = """
import pytest, _library

@pytest.mark.parametrize("count", range(1, {} + 1))
def test_it(count): _library.check(count)
"""


def _suite(folder: Path, files: Mapping[str, str]) -> Path:
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_text(text)
    return folder


def against_pytest(folder: Path, options: Options) -> Iterator[Row]:
    for name, what, library in (("kernels", "launch a kernel", _KERNEL), ("empty", "do nothing", _SLOW_IMPORT)):
        tests = {f"test_{index}.py": _TESTS.format(100) for index in range(10)}
        suite = _suite(folder / name, {"_library.py": library, **tests})
        pytest = (sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", suite)
        timed((*pytest, "-k", "nothing"), folder, {"TRITON_INTERPRET": "1"})  # Both sides get cached bytecode.
        arguments = ("run", "--suite", suite, "--device", "cpu", "--repeats", 1, "--fresh")
        pairs = [(timed(pytest, folder, {"TRITON_INTERPRET": "1"}), ours(folder, *arguments)) for _ in range(_PAIRS)]
        ratios = sorted(own.seconds / theirs.seconds for theirs, own in pairs)
        ratio, seconds = statistics.median(ratios), statistics.median(own.seconds for _, own in pairs)
        passed = sum(run["status"] == "ok" for run in campaign(folder / "results" / name))
        measured = f"{ratio:.2f} of pytest's time ({ratios[0]:.2f} to {ratios[-1]:.2f}), in {seconds:.1f} s"
        met = passed == 1000 and not any(theirs.code for theirs, _ in pairs) and ratio <= 1.5
        yield Row(f"1,000 tests that {what}", measured, "1.5", met)


def one_among_many(folder: Path, options: Options) -> Iterator[Row]:
    def trial_ms(name: str, files: Mapping[str, str], node: str = "") -> float:
        suite = _suite(folder / name, files)
        ours(
            folder,
            "run",
            "--suite",
            f"{suite}{node}",
            "--device",
            "cpu",
            "--repeats",
            40,
            "--out",
            f"{name}.out",
        )
        starts = sorted(run["started"] for run in campaign(folder / f"{name}.out"))
        return float(statistics.median(later - earlier for earlier, later in pairwise(starts)) * 1000)

    ids, files = [], []
    for count in (20, 20_000):
        tests = {"_library.py": "def check(count): pass", "test_a.py": _TESTS.format(count)}
        ids.append(trial_ms(f"ids{count}", tests, "/test_a.py::test_it[7]"))
        files.append(
            trial_ms(f"files{count}", {"a.py": "open('7.txt')"} | {f"{index}.txt": "" for index in range(count)})
        )
    for what, (few, many) in (("among 20,000 ids", ids), ("beside 20,000 data files", files)):
        yield Row(f"One trial {what}", f"{many:.1f} ms, and {few:.1f} ms with 20", "as quick", many <= 1.25 * few + 0.2)
