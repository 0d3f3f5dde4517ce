"""Which outcomes the shipped suites' `expected` entries keep out of the exit status. The rows are synthetic."""

import pytest
from support import REPOSITORY

from kerneltrials.harness.inputs import read_toml, validated
from kerneltrials.harness.suites.expectation import with_reasons
from kerneltrials.harness.suites.python.spec import SuiteSpec
from kerneltrials.harness.summary import exit_status


def status_for(suite, run):
    path = REPOSITORY / "suites" / suite / "suite.toml"
    record = with_reasons({"run": run}, validated(SuiteSpec, read_toml(path), path).expected)
    return exit_status([record["run"]])


@pytest.mark.parametrize("suite", ["liger-kernel", "flaggems"])
@pytest.mark.parametrize(
    ("outcome", "code"),
    [
        ({"status": "ok", "launches": 0}, 0),
        ({"status": "ok", "launches": 1}, 1),
        ({"status": "ok"}, 1),
        ({"status": "failed", "launches": 0}, 1),
    ],
)
def test_only_a_passing_test_without_kernels_may_go_unanswered(suite, outcome, code):
    run = {"case": "test_a.py::test_b", "tool": "kernelcheck", "factors": "{}", "verdict": "inconclusive", **outcome}
    assert status_for(suite, run) == code


@pytest.mark.parametrize(
    ("suite", "case", "cause"),
    [
        ("liger-kernel", "test_rope.py::test_a", "TypeError: __init__() got an unexpected keyword argument 'device'"),
        ("faults", "block_pointer_fixed.py", "InterpreterError: Block pointers have been removed in favor of"),
        ("field", "transpose_tiles_fixed.py", "CompilationError: Block pointers have been removed in favor of"),
    ],
)
def test_a_failure_that_a_library_causes_excuses_no_wrong_value(suite, case, cause):
    for detail, code in ((cause, 0), ("AssertionError: Tensor-likes are not close!", 1)):
        run = {"case": case, "tool": "baseline", "factors": "{}", "status": "failed", "detail": detail}
        assert status_for(suite, run) == code
