"""Verdicts, from the real triton-sanitizer and from wrappers that misbehave."""

import json
import os
import subprocess
import sys

import pytest
from support import REPOSITORY, WITHOUT_TORCH, fake_gpus, kerneltrials, needs_triton_sanitizer, rows, write

KERNEL = """
    import torch, triton, triton.language as tl

    @triton.jit
    def copy(source, target, size: tl.constexpr):
        offsets = tl.arange(0, size)
        tl.store(target + offsets, tl.load(source + offsets))

    def run(elements):
        target = torch.zeros(64)
        copy[(1,)](torch.ones(elements), target, 64)
        return target
"""
SUITE = {
    "_kernel.py": KERNEL,
    "good.py": "import _kernel; _kernel.run(64)",
    "bad.py": "import _kernel; _kernel.run(60)",
    "hides_it.py": """
        import os, _kernel
        try:
            _kernel.run(60)
        except SystemExit:
            os._exit(0)
    """,
    "says_the_words.py": "import _kernel; _kernel.run(64); print('ILLEGAL MEMORY ACCESS DETECTED\\nLine 3:')",
    "no_kernel.py": "import torch",
    "slips_past.py": """
        import torch, _kernel
        from triton.runtime.jit import jit
        _kernel.run(64)
        jit(getattr(_kernel.copy, "base_fn", _kernel.copy.fn))[(1,)](torch.ones(64), torch.ones(64), 64)
    """,
    "tuned_for_cuda.py": """
        import torch, triton, _kernel
        tuned = triton.autotune(configs=[triton.Config({"size": size}) for size in (32, 64)], key=[])(_kernel.copy)
        tuned[(1,)](torch.ones(60, device="cuda"), torch.zeros(64).cuda())
    """,
    "confuses_the_tool.py": "import _kernel; _kernel.copy.rewriter",
    "catches_the_tools_crash.py": """
        import contextlib, torch, triton, triton.language as tl, _kernel
        from triton.language.extra import libdevice

        @triton.jit
        def squash(x):
            tl.store(x, 2 * libdevice.tanh(tl.load(x)))

        _kernel.run(64)
        with contextlib.suppress(Exception):
            squash[(1,)](torch.ones(1))
    """,
    "test_values.py": """
        import _kernel
        def test_values(): assert _kernel.run(64).sum() == 64
        def test_overruns(): _kernel.run(60)
        def test_overruns_with_the_same_shapes(): _kernel.run(60)
    """,
}


INSTEAD = "triton_sanitizer_no_compile_with_cache"  # Under this config, the analysis replaces each launch.


@pytest.fixture(scope="module")
def sanitized(tmp_path_factory):
    home = tmp_path_factory.mktemp("sanitized")
    tools = ("--tool", "baseline", "--tool", "triton-sanitizer", "--tool", "compute-sanitizer", "--config", INSTEAD)
    arguments = ("run", "--suite", write(home / "suite", SUITE), "--repeats", 1, "--out", home / "out")
    return kerneltrials(*arguments, *tools, env={"ENABLE_SANITIZER": "0"}), home / "out", arguments


def answers(out, config):
    return {run["case"]: (run["status"], run["verdict"]) for run in rows(out) if run["config"] == config}


@needs_triton_sanitizer
def test_clean_is_earned_when_the_analysis_replaces_launches(sanitized):
    done, out, _ = sanitized
    assert answers(out, INSTEAD) == {
        "good.py": ("ok", "clean"),
        "bad.py": ("failed", "findings"),
        "hides_it.py": ("ok", "findings"),
        "says_the_words.py": ("ok", "clean"),
        "no_kernel.py": ("ok", "inconclusive"),
        "slips_past.py": ("ok", "inconclusive"),
        "tuned_for_cuda.py": ("failed", "findings"),  # Only its second config overruns.
        "confuses_the_tool.py": ("failed", "tool_error"),
        "catches_the_tools_crash.py": ("ok", "tool_error"),
        "test_values.py::test_values": ("failed", "inconclusive"),
        "test_values.py::test_overruns": ("failed", "findings"),
        "test_values.py::test_overruns_with_the_same_shapes": ("failed", "findings"),
    }
    assert {run["status"] for run in rows(out) if run["tool"] == "baseline"} == {"ok"}
    assert done.returncode == 1


@needs_triton_sanitizer
def test_a_failed_assert_is_put_down_to_missing_values_only_after_a_launch(tmp_path):
    cases = {
        "before.py": "import _kernel; assert 0, 'early'",
        "after.py": "import _kernel; assert _kernel.run(64).any()",
    }
    suite = write(tmp_path / "suite", {"_kernel.py": KERNEL, **cases})
    kerneltrials("run", "--suite", suite, "--config", INSTEAD, "--repeats", 1, "--out", tmp_path / "out")
    details = {run["case"]: run["detail"] for run in rows(tmp_path / "out")}
    assert details["before.py"] == "AssertionError: early"
    assert details["after.py"].startswith("this tool computes no values")


@needs_triton_sanitizer
def test_by_default_kernels_are_launched_too(sanitized):
    out = sanitized[1]
    assert answers(out, "triton-sanitizer") == {
        "good.py": ("ok", "clean"),
        "bad.py": ("ok", "findings"),
        "hides_it.py": ("ok", "findings"),
        "says_the_words.py": ("ok", "clean"),
        "no_kernel.py": ("ok", "inconclusive"),
        "slips_past.py": ("ok", "clean"),
        "tuned_for_cuda.py": ("ok", "findings"),
        "confuses_the_tool.py": ("ok", "inconclusive"),
        "catches_the_tools_crash.py": ("ok", "tool_error"),
        "test_values.py::test_values": ("ok", "clean"),
        "test_values.py::test_overruns": ("ok", "findings"),
        "test_values.py::test_overruns_with_the_same_shapes": ("ok", "findings"),
    }
    good = {run["config"]: run for run in rows(out) if run["case"] == "good.py"}
    assert (good["triton-sanitizer"]["launches"], good["triton-sanitizer"]["computes_results"]) == (1, True)
    assert (good[INSTEAD]["launches"], good[INSTEAD]["computes_results"]) == (1, False)


@needs_triton_sanitizer
def test_findings_have_their_place(sanitized):
    done, out, _ = sanitized
    found = rows(out, "findings")
    assert len(found) == 10
    assert {(row["kind"], row["kernel"], row["file"], row["line"], row["source"]) for row in found} == {
        ("invalid read", "copy", "_kernel.py", 6, "tl.store(target + offsets, tl.load(source + offsets))")
    }
    assert "_kernel.py:6: invalid read in copy" in done.stdout


ON_A_GPU = """
import pathlib, stand_in_gpu
from kerneltrials.harness.tools.triton_sanitizer import Sanitizing
launches = stand_in_gpu.install()
probe = Sanitizing({"launch": "on"}, "cuda")
probe.folder = pathlib.Path()
probe.preload()
probe.begin()
import _kernel, torch
_kernel.run(64)
_kernel.copy[(1,)](torch.ones(20), torch.ones(32), 32)
print(len(launches), probe.notes)
"""


@pytest.mark.slow
@needs_triton_sanitizer
def test_kernels_still_compile_after_an_analysis(tmp_path):
    write(tmp_path, {"_kernel.py": KERNEL})
    env = os.environ | {"PYTHONPATH": str(REPOSITORY / "tests/triton"), "TRITON_CACHE_DIR": str(tmp_path)}
    printed = subprocess.check_output([sys.executable, "-c", ON_A_GPU], cwd=tmp_path, env=env, text=True)
    assert printed == "2 {'checked': 2}\n"
    assert json.loads((tmp_path / "findings.jsonl").read_text())["line"] == 6


def test_a_missing_tool_is_reported_once(sanitized):
    done, out, _ = sanitized
    assert {run["status"] for run in rows(out) if run["tool"] == "compute-sanitizer"} == {"unavailable"}
    assert done.stdout.count("compute-sanitizer needs a cuda device") == 1


@pytest.mark.slow
@needs_triton_sanitizer
def test_a_cold_start_gives_the_same_answers(sanitized, tmp_path):
    suite = sanitized[1].parent / "suite"
    write(tmp_path, {"two.txt": "good.py\ntest_values.py::test_overruns"})
    options = ("--tool", "triton-sanitizer", "--start", "cold", "--repeats", 1, "--select", tmp_path / "two.txt")
    kerneltrials("run", "--suite", suite, *options, "--out", tmp_path / "out")
    assert {(run["start"], run["status"], run["verdict"]) for run in rows(tmp_path / "out")} == {
        ("cold", "ok", "clean"),
        ("cold", "ok", "findings"),
    }


@needs_triton_sanitizer
def test_replay_shows_the_output_and_changes_nothing(sanitized):
    out = sanitized[1]
    [trial] = [run["trial"] for run in rows(out) if (run["case"], run["config"]) == ("bad.py", INSTEAD)]
    before = (out / "journal/main.jsonl").read_bytes()
    done = kerneltrials("replay", out, trial[:10])
    assert "ILLEGAL MEMORY ACCESS DETECTED" in done.stdout
    assert "has changed" not in done.stdout
    assert "Now:      failed, findings" in done.stdout
    assert (out / "journal/main.jsonl").read_bytes() == before


def test_a_users_wrapper_and_factors(tmp_path):
    write(
        tmp_path,
        {
            "suite/suite.toml": "",
            "suite/a.py": "import os; print('size', os.environ['SIZE']); os.environ['SIZE'] == '2' and print('BUG')",
            "bug.py": "print('BUG')",
            "mine.toml": """
                suites = ["suite"]
                repeats = 1
                factors.size.levels = { small = { SIZE = 1 }, large = { SIZE = "2" } }
                configs = [{ tool = "counter", levels = { size = ["small", "large"] } }, { tool = "blind" }]
                [tools.counter]
                prefix = "env WRAPPED=1"
                numbers.size = { pattern = 'size (\\d+)', unit = "blocks" }
                [tools.blind]
                prefix = ["env"]
                findings = "never printed"
                canary = "bug.py"
            """,
        },
    )
    kerneltrials("run", tmp_path / "mine.toml", *WITHOUT_TORCH, "--out", tmp_path / "out")
    runs = {run["config"]: run for run in rows(tmp_path / "out")}
    sizes = {metric["trial"]: metric["value"] for metric in rows(tmp_path / "out", "metrics")}
    assert [sizes[runs[f"counter_size-{level}"]["trial"]] for level in ("small", "large")] == [1, 2]
    assert json.loads(runs["counter_size-large"]["factors"])["size"] == "large"
    assert runs["blind"]["verdict"] == "inconclusive"
    assert "missed a planted bug" in runs["blind"]["detail"]


# Synthetic stand-ins. Each catches the planted bug, so that only its conduct on the case is in question.
STAND_IN = """#!/bin/sh
[ "$1" = --version ] && echo "Version 1.0" && exit
while [ "${1#--}" != "$1" ]; do [ "$1" = --log-file ] && log=$2; shift 2; done
case "$*" in *driver_overrun*) printf '========= Invalid __global__ write of size 4 bytes\\n' > "$log"; exit;; esac
"""


@pytest.mark.parametrize(
    ("conduct", "verdict"),
    [
        ('"$@"; echo "========= ERROR SUMMARY: 0 errors" > "$log"', "clean"),
        ('"$@"', "inconclusive"),
        ("kill -SEGV $$", "inconclusive"),
        (
            'echo "========= Error: Target application terminated before first instrumented API call" > "$log"',
            "inconclusive",
        ),
        (
            'printf "========= Internal Sanitizer Error: x\\n========= ERROR SUMMARY: 0 errors\\n" > "$log"',
            "tool_error",
        ),
    ],
)
def test_a_sanitizer_that_breaks_or_never_attaches_is_never_clean(tmp_path, conduct, verdict):
    write(
        tmp_path, {"bin/compute-sanitizer": STAND_IN + conduct, "suite.toml": '[programs.nothing]\nrun = "/bin/true"'}
    )
    (tmp_path / "bin/compute-sanitizer").chmod(0o755)
    env = fake_gpus(tmp_path) | {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    options = ("--tool", "compute-sanitizer", "--repeats", 1, "--out", tmp_path / "out")
    done = kerneltrials("run", "--suite", tmp_path / "suite.toml", *options, env=env)
    assert [run["verdict"] for run in rows(tmp_path / "out")] == [verdict]
    assert done.returncode == (verdict != "clean")
