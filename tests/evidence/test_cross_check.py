"""When the referee's two forms agree. The records are synthetic."""

import pytest

from kerneltrials.harness.machine.pythons import find_python
from kerneltrials.harness.mutation.cross_check import disagreement
from kerneltrials.harness.suites.mutants.catalogue import Files


def stray(line, kind="invalid read", argument="x"):
    return {"file": "a.py", "line": line, "kind": kind, "argument": argument, "bytes_outside": 4, "program": "(2,)"}


def run(*findings, status="ok"):
    verdict = "findings" if findings else "clean" if status == "ok" else "inconclusive"
    return {"run": {"case": "m", "status": status, "verdict": verdict}, "findings": list(findings)}


WRITE = stray(9, "invalid write")


@pytest.mark.parametrize(
    ("compiled", "interpreted", "difference"),
    [
        pytest.param(run(), [run()], None, id="both clean"),
        pytest.param(run(WRITE), [run(status="timeout")], None, id="no second opinion"),
        pytest.param(run(WRITE), [run(), run(WRITE)], None, id="other inputs reach the line"),
        pytest.param(run(stray(1), WRITE), [run(WRITE, status="crashed")], None, id="cut short"),
        pytest.param(run(stray(1)), [run(stray(1), stray(2))], None, id="merged loads"),
        pytest.param(run(WRITE), [run(), run()], "a.py:9; interpreted, clean", id="no inputs reach the line"),
        pytest.param(run(), [run(stray(1), stray(2))], "clean; interpreted, a.py:1, a.py:2", id="both loads missed"),
        pytest.param(
            run(stray(1)),
            [run(stray(1), stray(2, argument="y"))],
            "a.py:1; interpreted, a.py:1, a.py:2",
            id="other load",
        ),
        pytest.param(
            run(WRITE), [run(stray(8, "invalid write"), WRITE)], "a.py:9; interpreted, a.py:8, a.py:9", id="other store"
        ),
    ],
)
def test_only_inputs_a_crash_or_a_merged_load_excuse_a_difference(tmp_path, compiled, interpreted, difference):
    found = disagreement(compiled, interpreted, Files(tmp_path, find_python()))
    assert found == (difference and f"m: compiled, {difference}")
