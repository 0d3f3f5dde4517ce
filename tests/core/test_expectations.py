"""Which outcomes the shipped suites' `expected` entries keep out of the exit status. The rows are synthetic."""

import pytest
from support import REPOSITORY

from kerneltrials.harness.inputs import read_toml, validated
from kerneltrials.harness.suites.expectation import with_reasons
from kerneltrials.harness.suites.python.spec import SuiteSpec
from kerneltrials.harness.summary import exit_status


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
    path = REPOSITORY / "suites" / suite / "suite.toml"
    run = {"case": "test_a.py::test_b", "tool": "kernelcheck", "factors": "{}", "verdict": "inconclusive", **outcome}
    record = with_reasons({"run": run}, validated(SuiteSpec, read_toml(path), path).expected)
    assert exit_status([record["run"]]) == code
