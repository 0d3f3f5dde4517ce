"""The real tritonparse and Triton's real compiler, with a stand-in for the driver."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import fake_gpus, kerneltrials, rows, write

pytestmark = pytest.mark.slow

pytest.importorskip("tritonparse")

FILES = {
    "experiment.toml": """
        suites = "cases"
        repeats = 1
        environment.TRITON_LIBCUDA_PATH = "/absent"  # Triton would look for the driver's library.
        [[configs]]
        tool = "tritonparse"
        levels.tensors = "on"
    """,
    "cases/suite.toml": 'python_path = "."\npreload = "_synthetic"',
    "cases/_synthetic.py": """
        import _stand_in_gpu, torch
        _stand_in_gpu.install()
        torch.cuda.synchronize = lambda: None
    """,
    "cases/nothing.py": "import triton\n",
    "cases/traced.py": """
        import torch, triton, triton.language as tl

        @triton.jit
        def twice(x):
            return 2 * x

        @triton.jit
        def gather(table, indices, out, COUNT: tl.constexpr):
            lanes = tl.arange(0, COUNT)
            tl.store(out + lanes, twice(tl.load(table + tl.load(indices + lanes))))

        for last in (3, 8):
            gather[(1,)](torch.arange(9.0), torch.tensor([1, last]), torch.zeros(2), COUNT=2)
    """,
}

# Runs a reproducer under the interpreter, where tritonparse cannot be imported, and prints the kernel's output.
RUN_REPRODUCER = """
import runpy, sys, torch
from triton.runtime.interpreter import InterpretedFunction
sys.modules["tritonparse"] = None
torch.cuda.synchronize = lambda: None
run = InterpretedFunction.run
InterpretedFunction.run = lambda kernel, *given, **named: (run(kernel, *given, **named), print(given[2].tolist()))
runpy.run_path(sys.argv[1], run_name="__main__")
"""


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("traced"), FILES)
    shutil.copy(Path(__file__).with_name("stand_in_gpu.py"), folder / "cases/_stand_in_gpu.py")
    done = kerneltrials("run", folder / "experiment.toml", "--out", folder / "first", env=fake_gpus(folder))
    assert done.returncode == 0, done.stdout + done.stderr
    return (folder / "first").rename(folder / "moved")


def test_events_become_rows_and_only_the_parsed_trace_is_kept(campaign):
    runs = {run["case"]: run for run in rows(campaign)}
    assert (runs["traced.py"]["status"], runs["traced.py"]["launches"]) == ("ok", 2)
    assert runs["nothing.py"]["detail"] == "tritonparse saw no Triton kernel"
    metrics = {row["name"]: row["value"] for row in rows(campaign, "metrics") if row["kernel"] == "gather"}
    assert (metrics["launches"], metrics["compilations"] + metrics["cache_hits"]) == (2, 1)
    assert [file.name for file in campaign.rglob("*.ndjson*")] == ["trace_mapped.ndjson.gz"]


def test_launches_are_listed(campaign):
    listed = kerneltrials("launches", campaign, "gather").stdout.splitlines()
    assert [line.split()[0] for line in listed] == ["0", "1"]
    assert listed[1].endswith("grid=[1]  table=float32[9] indices=int64[2] out=float32[2] COUNT=2")


def test_a_reproducer_stands_alone_and_computes_with_the_real_tensors(campaign, tmp_path):
    done = kerneltrials("reproduce", campaign, "gather", "--launch", 1, "--out", tmp_path / "written")
    assert done.returncode == 0, done.stderr
    script = (tmp_path / "written").rename(tmp_path / "sent") / "reproduce.py"
    command = [sys.executable, "-c", RUN_REPRODUCER, script]
    assert "[2.0, 16.0]" in subprocess.check_output(command, env=os.environ | {"TRITON_INTERPRET": "1"}, text=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["gathr"], "Did you mean 'gather'?"), (["gather", "--launch", 2], "the last is 1"), (["gather"], "is in use")],
)
def test_mistakes_are_refused_and_nothing_is_overwritten(campaign, tmp_path, arguments, message):
    write(tmp_path, {"reproduce.py": "mine"})
    done = kerneltrials("reproduce", campaign, *arguments, "--out", tmp_path)
    assert (done.returncode, (tmp_path / "reproduce.py").read_text()) == (2, "mine")
    assert message in done.stderr
