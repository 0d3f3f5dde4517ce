"""The default path on an NVIDIA GPU: priming, compute-sanitizer in sessions and forks, and the kernel timers."""

import os

import pytest
from support import kerneltrials, rows, write

pytestmark = pytest.mark.gpu

REAL_GPU = {"CUDA_VISIBLE_DEVICES": os.environ.get("CUDA_VISIBLE_DEVICES", "0")}
KERNEL = """
    import torch, triton, triton.language as tl

    @triton.jit
    def copy(source, target, size: tl.constexpr):
        offsets = tl.arange(0, size)
        tl.store(target + offsets, tl.load(source + offsets))

    def run(elements, size=1024):
        target = torch.zeros(size, device="cuda")
        copy[(1,)](torch.ones(elements, device="cuda"), target, size)
        assert target[0].item() == 1
"""
TESTS = """
    import pytest, _kernel, _twin

    @pytest.mark.parametrize("size", [256, 1024])
    def test_before(size): _kernel.run(size, size)
    def test_overruns(): _kernel.run(1000)
    def test_overruns_in_a_copy_of_the_kernel(): _twin.run(1000)
    def test_after(): _kernel.run(1024)
    def test_launches_nothing(): pass
"""


def run(folder, *options):
    write(folder / "suite", {"_kernel.py": KERNEL, "_twin.py": KERNEL, "test_copy.py": TESTS})
    done = kerneltrials("run", *options, "--device", "cuda", "--out", "out", cwd=folder, env=REAL_GPU)
    assert done.returncode in (0, 1), done.stdout + done.stderr
    return rows(folder / "out")


@pytest.mark.parametrize("options", [("--start", "shared"), ("--start", "warm"), ("--jobs", "2")], ids="".join)
def test_compute_sanitizer_gives_each_test_its_own_answer(tmp_path, options):
    runs = run(tmp_path, "--suite", "suite", "--tool", "compute-sanitizer", "--repeats", 1, *options)
    assert {row["case"].partition("::test_")[2]: row["verdict"] for row in runs} == {
        "before[256]": "clean",
        "before[1024]": "clean",
        "overruns": "findings",
        "overruns_in_a_copy_of_the_kernel": "findings",
        "after": "clean",
        "launches_nothing": "inconclusive",
    }
    places = sorted((row["file"], row["line"]) for row in rows(tmp_path / "out", "findings"))
    assert places == [("_kernel.py", 6), ("_twin.py", 6)]


@pytest.mark.parametrize(("level", "compilations"), [("on", 0), ("off", 1)])
def test_a_timed_trial_compiles_only_with_the_cache_off(tmp_path, level, compilations):
    write(tmp_path, {"e.toml": f'suites = "suite"\nconfigs = [{{ levels.compile_cache = "{level}" }}]'})
    runs = run(tmp_path, "e.toml", "-k", "before", "--repeats", 2, "--start", "shared")
    assert [(row["status"], row["launches"], row["compilations"]) for row in runs] == [("ok", 1, compilations)] * 4


@pytest.mark.parametrize("start", ["shared", "warm"])
def test_no_timed_trial_compiles_the_kernel_that_its_own_inputs_need(tmp_path, start):
    drawn = "import random, _kernel\ndef test_it(): _kernel.run(1 << 12, 1 << random.randrange(12))"
    write(tmp_path / "suite", {"test_drawn.py": drawn})
    runs = run(tmp_path, "--suite", "suite/test_drawn.py", "--repeats", 4, "--start", start)
    assert [(row["status"], row["compilations"]) for row in runs] == [("ok", 0)] * 4


def test_a_cache_whose_priming_failed_is_primed_again(tmp_path):
    mended = tmp_path / "mended"
    write(tmp_path / "suite", {"a.py": f"import os, _kernel\nassert os.access({str(mended)!r}, 0)\n_kernel.run(1024)"})
    options = ("--suite", "suite/a.py", "--repeats", 1, "--retry-failed")
    assert [row["status"] for row in run(tmp_path, *options)] == ["failed"]
    mended.touch()
    assert [(row["status"], row["compilations"]) for row in run(tmp_path, *options)] == [("ok", 0)]


@pytest.mark.parametrize("start", ["shared", "warm"])
def test_a_tuner_that_stores_its_choice_has_made_it_before_the_timed_span(tmp_path, start):
    tuned = """
        import random, torch, triton, triton.language as tl

        @triton.autotune([triton.Config({"size": size}) for size in (64, 128)], key=["length"], cache_results=True)
        @triton.jit
        def copy(source, target, length, size: tl.constexpr):
            tl.store(target + tl.arange(0, size), tl.load(source + tl.arange(0, size)))

        def test_it():
            size = 128 * random.randrange(1, 1000)
            copy[(1,)](torch.ones(size, device="cuda"), torch.zeros(size, device="cuda"), size)
    """
    write(tmp_path / "suite", {"test_tuned.py": tuned})
    runs = run(tmp_path, "--suite", "suite/test_tuned.py", "--repeats", 2, "--start", start)
    assert [(row["status"], row["launches"], row["compilations"]) for row in runs] == [("ok", 1, 0)] * 2


def test_each_kernel_timer_times_each_launch_of_its_own_test(tmp_path):
    configs = """[
        { tool = "kernel-time", levels.method = ["cupti", "cuda-events"] },
        { tool = "compute-sanitizer", levels.kernel_timing = "on" },
    ]"""
    write(tmp_path, {"e.toml": f'suites = "suite"\nconfigs = {configs}'})
    runs = run(tmp_path, "e.toml", "-k", "before", "--repeats", 2)
    launches = [row for row in rows(tmp_path / "out", "kernels") if row["kernel"] == "copy"]
    assert sorted(row["trial"] for row in launches) == sorted(row["trial"] for row in runs)
    assert len(runs) == 12
    assert all(row["duration_ns"] > 0 for row in launches)
    assert {row["kernel_method"] for row in runs} == {"cupti", "cuda-events"}


@pytest.mark.parametrize("tool", ["compute-sanitizer", "kernelcheck"])
def test_a_bug_in_one_of_the_configs_that_were_compiled_at_once_is_found(tmp_path, tool):
    tuned = """
        import torch, triton, triton.language as tl

        @triton.autotune([triton.Config({"size": size}) for size in (64, 128, 256, 1024, 512)], key=[])
        @triton.jit
        def fill(target, size: tl.constexpr):
            tl.store(target + tl.arange(0, size), 1)

        def test_fits(): fill[(1,)](torch.zeros(1024, device="cuda"))
        def test_overruns(): fill[(1,)](torch.zeros(1000, device="cuda", dtype=torch.half))
    """
    write(tmp_path / "tuned", {"test_tuned.py": tuned})
    runs = run(tmp_path, "--suite", "tuned", "--tool", tool, "--repeats", 1, "--jobs", 2)
    assert {row["case"].partition("::test_")[2]: row["verdict"] for row in runs} == {
        "fits": "clean",
        "overruns": "findings",
    }
