"""compute-sanitizer's log. The fixture is real, from an H100; the other texts are synthetic."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kerneltrials.harness.model import Finding
from kerneltrials.harness.tools.profiles.compute_sanitizer import read_log

REAL = Path(__file__).with_name("fixtures") / "memcheck_h100.log"


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        (tmp_path / "log").write_text("".join(f"========= {line}\n" for line in lines))
        return read_log(tmp_path / "log")

    return read


def test_six_threads_on_one_line_are_one_finding():
    log = read_log(REAL)
    assert log.findings == [Finding("invalid read", "kk", "bad.py", 5)]
    assert (log.tool_error, log.end_marked, log.context_destroyed, log.summarised) == (None, True, True, False)


@pytest.mark.parametrize(
    ("lines", "finding"),
    [
        (
            ["Uninitialized __global__ memory read of size 4 bytes", "    at add+0x70 in /my kérnels/a.py:9"],
            Finding("uninitialised read", "add", "/my kérnels/a.py", 9),
        ),
        (
            [
                "Host API memory access error at host access to 0x7f5bb0800620 of size 32 bytes",
                "    Uninitialized access to 0x7f5bb0800620 on access by cudaMemcpy source",
            ],
            Finding("uninitialised read"),
        ),
        (
            [
                "Host API memory access error at host access to 0x7f5bb0800620 of size 32 bytes",
                "    Invalid range on access by cudaMemcpy source",
            ],
            Finding("invalid copy"),
        ),
        (
            ["Error: Race reported between Write access at sum(int *)+0x50 in sum.cu:7"],
            Finding("race", "sum(int *)", "sum.cu", 7),
        ),
        (
            ["Barrier error detected. Divergent thread(s) in warp.", "    at 0x80 in step()"],
            Finding("barrier error", "step()"),
        ),
        (["Illegal instruction", "    at mm+0x10 in mm.py:3"], Finding("illegal instruction", "mm", "mm.py", 3)),
    ],
)
def test_each_kind_of_report(read, lines, finding):
    assert read(*lines).findings == [finding]


def test_a_failed_launch_means_that_its_kernel_was_not_checked(read):
    log = read('Program hit cudaErrorInvalidValue (error 1) due to "bad" on CUDA API call to cudaLaunchKernel.')
    assert (log.findings, "not checked" in log.saw_no_kernel) == ([], True)


@given(st.lists(st.tuples(st.sampled_from(["read", "write"]), st.sampled_from("ab"), st.integers(1, 3))))
def test_each_place_is_counted_once(read, reports):
    lines = [
        line
        for access, kernel, number in reports
        for line in (f"Invalid __global__ {access} of size 4 bytes", f"    at {kernel}+0x90 in k.py:{number}", "")
    ]
    found = [(finding.kind, finding.kernel, finding.line) for finding in read(*lines).findings]
    assert found == [(f"invalid {access}", kernel, number) for access, kernel, number in dict.fromkeys(reports)]


@given(st.from_regex(r"[a-z][ -~]{0,60}", fullmatch=True))
def test_unknown_words_never_pass_for_silence(read, words):
    log = read(words, "ERROR SUMMARY: 0 errors")
    assert log.findings or log.tool_error


@given(st.integers(REAL.read_bytes().index(b" of size"), REAL.stat().st_size))
def test_a_log_that_is_cut_short_keeps_its_finding(tmp_path, length):
    (tmp_path / "log").write_bytes(REAL.read_bytes()[:length])
    assert read_log(tmp_path / "log").findings[0].kind == "invalid read"
