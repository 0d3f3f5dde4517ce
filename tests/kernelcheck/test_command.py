"""kernelcheck through the real command, on the planted bugs."""

import pytest
from support import HAS_BLOCK_POINTERS, kerneltrials, rows, write

CRASH = """
    import os, torch, triton, triton.language as tl

    @triton.jit
    def fill(out):
        tl.store(out + tl.arange(0, 8), 1.0)

    fill[(1,)](torch.zeros(7, device="cuda"))
    os.abort()
"""


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_the_planted_bugs_are_found_with_no_false_alarm(device, tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES")
    crash, out = write(tmp_path, {"mine/crash.py": CRASH}) / "mine", tmp_path / "out"
    options = ("--suite", "faults", "--suite", crash, "--device", device, "--out", out)
    done = kerneltrials("run", "detection", "--config", "kernelcheck-uninitialised", *options)
    runs = {run["case"]: run for run in rows(out)}
    crashed = runs.pop("crash.py")
    runs = {case: run for case, run in runs.items() if HAS_BLOCK_POINTERS or not case.startswith("block_pointer")}
    assert (crashed["status"], crashed["verdict"]) == ("crashed", "findings"), done.stdout
    assert {run["status"] for run in runs.values()} == {"ok"}
    expected = {case: "clean" if run["planted"] == "none" else "findings" for case, run in runs.items()}
    if device == "cpu":  # Only the GPU's allocator knows what it has freed.
        expected["use_after_free.py"] = "inconclusive"
    assert {case: run["verdict"] for case, run in runs.items()} == expected
    (finding,) = (row for row in rows(out, "findings") if row["file"] == "overrun_load.py")
    details = [finding[column] for column in ("kind", "kernel", "line", "argument", "shape", "program")]
    assert details == ["invalid read", "double", 12, "x_ptr", "(1000,)", "(3, 0, 0)"]
    assert (finding["bytes_outside"], finding["in_storage"]) == (96, False)
