import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from support import REPOSITORY, fake_gpus, kerneltrials, rows, write

from kerneltrials.harness import campaign
from kerneltrials.harness.events import Listener
from kerneltrials.harness.mutation import census, making
from kerneltrials.harness.request import Request

pytestmark = pytest.mark.slow

PROJECT = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
    "src/mylib/__init__.py": """
        import torch
        import triton
        import triton.language as tl

        @triton.jit
        def fetch(x, i, n):
            return tl.load(x + i, mask=i < n)

        @triton.jit
        def copy_kernel(x, out, n, B: tl.constexpr):
            i = tl.program_id(0) * B + tl.arange(0, B)
            tl.store(out + i, fetch(x, i, n), mask=i < n)

        @triton.jit
        def never_launched(x, n):
            tl.store(x + n, 0, mask=n < 1)

        def copy(x, out, n):
            copy_kernel[(1,)](x, out, n, 16)

        @triton.jit
        def clear_kernel(out):
            tl.store(out + tl.arange(0, 4), 0)

        def clear(out):
            clear_kernel[(1,)](out)
    """,
    "tests/test_copy.py": """
        import torch
        from mylib import clear, copy

        def test_into_a_view():
            x, out = torch.randn(10), torch.zeros(12)[:10]
            print("drawn", x[0].item())
            copy(x, out, 10)
            assert torch.equal(x, out)

        def test_whole():
            clear(torch.ones(4))

        def test_overruns():
            copy(torch.ones(10), torch.ones(10), 11)
    """,
}
LIBRARY, PARENT = "src/mylib/__init__.py", "test_copy.py::test_into_a_view"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def mutants_in(folder):
    return json.loads((folder / "mutants.json").read_text())["mutants"]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    pytest.importorskip("triton")
    top = tmp_path_factory.mktemp("made")
    before = contents(write(top / "project", PROJECT))
    done = kerneltrials("mutate", "project/tests", "--out", "mutants", "--device", "cpu", cwd=top)
    assert done.returncode == 0, done.stdout + done.stderr
    assert contents(top / "project") == before
    return top, done.stdout


def test_each_label_is_what_its_edit_does(made):
    top, printed = made
    labels = {
        (each["kernel"], each["kind"], each["edits"][-1][-1]): each["bug"]
        and (each["bug"]["line"], each["bug"]["bytes_outside"], each["bug"]["in_storage"])
        for each in mutants_in(top / "mutants")
    }
    # The input has 10 floats, the output is a view of 10 in 12, and a block has 16.
    assert labels == {
        ("fetch", "dropped mask", "None"): (7, 24, False),
        ("fetch", "loosened mask", "<="): (7, 4, False),
        ("fetch", "index off by one", " + 1"): (7, 4, False),
        ("fetch", "index off by one", " - 1"): (7, -4, False),
        ("copy_kernel", "dropped mask", "None"): (12, 24, False),
        ("copy_kernel", "loosened mask", "<="): (12, 4, True),
        ("copy_kernel", "index off by one", " + 1"): (12, 4, True),
        ("copy_kernel", "index off by one", " - 1"): (12, -4, False),
        ("clear_kernel", "index off by one", " + 1"): (23, 4, False),
        ("clear_kernel", "index off by one", " - 1"): (23, -4, False),
        ("clear_kernel", "narrowed offset", ", tl.int16)"): None,
        ("clear_kernel", "grid too long", " + 1"): None,
    }
    origins = {(each["parent"], each["file"]) for each in mutants_in(top / "mutants")}
    assert origins == {(PARENT, LIBRARY), ("test_copy.py::test_whole", LIBRARY)}
    assert "3 mutants with no finding that may read outside a view" in printed
    assert "1 with findings, such as test_copy.py::test_overruns" in printed
    assert "1 failed, such as test_copy.py::test_into_a_view::index-off-by-one" in printed  # It only copies nothing.
    assert "tl.load" not in (top / "mutants/mutants.json").read_text()


def test_a_drawn_bug_brings_its_parent(made):
    options = ("--device", "cpu", "--dry-run", "-k", "loosened", "--sample", 1, "--seed", 2)
    planned = kerneltrials("run", "--suite", "./mutants", *options, cwd=made[0]).stdout
    assert f"2 cases\n  {PARENT}\n  {PARENT}::loosened-mask" in planned


def test_the_suite_can_move_with_its_project_and_its_labels_reach_the_tables(made, tmp_path):
    top = shutil.copytree(made[0], tmp_path / "moved", ignore=shutil.ignore_patterns(".labelling"))
    options = (
        "--tool",
        "kernelcheck",
        "--device",
        "cpu",
        "--repeats",
        2,
        "-k",
        "not index and not narrowed and not dropped",
    )
    done = kerneltrials("run", "--suite", "./mutants", *options, "--out", "out", cwd=top)
    assert done.returncode == 0, done.stdout + done.stderr
    runs = rows(top / "out")
    assert sorted((run["planted"], run["verdict"]) for run in runs if run["repeat"]) == [
        *[("loosened mask", "findings")] * 2,
        *[("none", "clean")] * 3,
    ]
    labels = json.loads(next(run["labels"] for run in runs if run["planted"] != "none"))
    assert (labels["parent"], labels["twin"], labels["referee"], labels["file"]) == (
        PARENT,
        PARENT,
        "kernelcheck",
        LIBRARY,
    )
    drawn = {line for run in runs for line in (top / "out" / run["log"]).read_text().splitlines() if "drawn" in line}
    assert len(drawn) == 1  # Every mutant and repeat has the inputs of the parent.

    elsewhere = kerneltrials("run", "--suite", "./mutants", "--out", "gpu", cwd=top, env=fake_gpus(tmp_path))
    assert elsewhere.returncode == 2
    assert "were labelled on cpu. On cuda they would get other random inputs" in elsewhere.stderr

    library = top / "project" / LIBRARY
    library.write_text("\n" + library.read_text())
    refused = kerneltrials("run", "--suite", "./mutants", *options, "--out", "out", cwd=top)
    assert refused.returncode == 2
    assert f"another version of {LIBRARY}, which has changed" in refused.stderr


def test_small_mutants_are_cross_checked_and_a_disagreement_is_left_out(made, monkeypatch):
    """The stored CPU campaign stands in for a GPU's. The interpreter loses one finding, and one parent is too slow."""
    top, _ = made
    monkeypatch.chdir(top)
    before, summaries, asked = mutants_in(top / "mutants"), [], []
    lost = next(each for each in before if each["parent"] == PARENT)

    def run(heading, request):
        if request.timeout_s == 60:
            summaries.append(summary := campaign.run(request, Listener()))
            return replace(summary, plan=replace(summary.plan, platform=replace(summary.plan.platform, device="cuda")))
        records = [each for each in summaries[-1].records if each["run"]["case"] in asked[-1]]
        if len(records) == 2:
            records = [
                each if each["run"]["case"].startswith(PARENT) else {"run": each["run"] | {"status": "timeout"}}
                for each in records
            ]
        else:
            first, *others = sorted(records, key=lambda record: record["run"]["case"])
            records = [{"run": first["run"] | {"verdict": "clean"}}, *others]
        return replace(summaries[-1], records=records)

    monkeypatch.setattr(
        making, "write_suite", lambda *written: asked.append([each.name for each in written[2].mutants])
    )
    request = Request(suites=("project/tests",), device="cpu", timeout_s=60, jobs="auto")
    result = making.make(request, top / "mutants", 12, run)
    [disagreement] = result.disagreements
    assert disagreement.endswith(f"compiled, {LIBRARY}:{lost['bug']['line']}; interpreted, clean")
    assert [len(names) for names in asked[1:4]] == [2, 8, 1]
    assert [(each.parent == PARENT, each.cross_checked) for each in result.mutants] == [
        *[(True, True)] * 7,
        *[(False, False)] * 4,
    ]


def test_mutants_that_are_still_being_labelled_get_other_inputs_in_each_repeat(made, tmp_path):
    options = ("--device", "cpu", "--repeats", 2, "-k", "loosened", "--out", tmp_path)
    kerneltrials(
        "run", "--suite", "mutants/.labelling/labelled-mutants", "--tool", "kernelcheck", *options, cwd=made[0]
    )
    drawn = {(run["repeat"], (tmp_path / run["log"]).read_text().partition("drawn")[2][:12]) for run in rows(tmp_path)}
    assert len(drawn) == len({value for _, value in drawn}) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("builtin", "--out", "notes"), "holds something other than a suite of mutants"),
        (("native", "--out", "new"), "suite native cannot be mutated"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(tmp_path, arguments, message):
    before = contents(write(tmp_path, {"notes/suite.toml": "# mine"}))
    done = kerneltrials("mutate", *arguments, cwd=tmp_path)
    assert (done.returncode, contents(tmp_path)) == (2, before)
    assert message in done.stderr


COMPILED = """
import pathlib, stand_in_gpu, torch, triton
from kerneltrials.harness.mutation.census import Census
launches, torch.cuda.synchronize = stand_in_gpu.install(), lambda: None
probe = Census({}, "cuda")
probe.folder = pathlib.Path.cwd()
probe.preload(), probe.begin()
import mylib
mylib.copy(torch.ones(12)[:10], torch.ones(10), 10)
probe.end()
tuned = triton.autotune([triton.Config({"B": size}) for size in (16, 32)], key=[])(mylib.copy_kernel)
tuned[(1,)](torch.ones(10), torch.ones(10), 10)
assert len(launches) == 1 + 2 * 8 + 1, "each config is tried only briefly"
"""


def test_the_census_finds_the_lines_of_a_compiled_kernel_and_its_helper(tmp_path):
    pytest.importorskip("triton")
    write(tmp_path, PROJECT)
    variables = {"PYTHONPATH": f"{REPOSITORY / 'tests/triton'}:src", "TRITON_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-B", "-c", COMPILED], cwd=tmp_path, env=os.environ | variables, check=True)
    found = json.loads(next(tmp_path.glob(f"*.{census.CENSUS_FILE}")).read_text())
    assert found["views"]
    assert set(found["lines"]["kernels"][str(tmp_path / LIBRARY)]) - {10} == {7, 11, 12}
    assert found["lines"]["launches"][str(tmp_path / LIBRARY)] == [19]
