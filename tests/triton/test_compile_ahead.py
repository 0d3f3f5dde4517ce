"""A tuner's configs are really compiled, for a stand-in driver, with and without spare cores."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import write

SCRIPT = """
    import json, multiprocessing, threading, stand_in_gpu, torch, triton, triton.language as tl
    from itertools import chain, repeat
    from kerneltrials.harness.agent import compile_ahead, compile_once

    launches, compiled, answers, main = stand_in_gpu.install(), [], [], threading.get_ident()
    compile_ahead._idle_cores = lambda: next(idle)
    compile_ahead.install(lambda: not timed)
    compile_once.install(lambda: not timed)
    triton.knobs.compilation.listener = lambda **_: compiled.append(threading.get_ident() != main)

    def once(launch, quantiles):
        launch()
        return [launches[-1][0][0]] * 3

    for timed, idle in ((True, None), (False, repeat(3)), (False, chain([1], repeat(0)))):
        triton.knobs.cache.dir += "/again"

        @triton.autotune([triton.Config({"block": 2**n}) for n in range(4, 8)], key=[], do_bench=once)
        @triton.heuristics({"half": lambda given: given["block"] // 2})
        @triton.jit
        def fill(out, block: tl.constexpr, half: tl.constexpr):
            tl.static_assert(block != 32)
            tl.store(out + tl.arange(0, block), half)

        fill[lambda given: (256 // given["block"],)](torch.zeros(256))
        answers.append([[(grid[0], *arguments[1:]) for grid, arguments in launches], compiled.copy()])
        launches.clear(), compiled.clear()

    def at_once(block):
        together.wait()
        fill.fn.fn[(1,)](torch.zeros(256), block, 0)
        return hits

    forking, hits = multiprocessing.get_context("fork"), []
    together = forking.Barrier(2)
    triton.knobs.compilation.listener = lambda cache_hit, **_: hits.append(cache_hit)
    with forking.Pool(2) as pool:
        print(json.dumps([answers, sorted(pool.map(at_once, [256, 256], 1))]))
"""


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    write(folder := tmp_path_factory.mktemp("tune"), {"tune.py": SCRIPT})
    variables = {"PYTHONPATH": str(Path(__file__).parent), "TRITON_CACHE_DIR": str(folder)}
    return json.loads(subprocess.check_output([sys.executable, folder / "tune.py"], env=os.environ | variables))


def test_only_an_untimed_trial_compiles_in_threads_while_cores_are_idle_and_it_launches_the_same(said):
    launched = [[16, 16, 8], [4, 64, 32], [2, 128, 64], [2, 128, 64]]
    assert said[0] == [[launched, [False] * 3], [launched, [True] * 3], [launched, [True, False, False]]]


def test_two_processes_that_need_one_kernel_at_once_compile_it_once(said):
    assert said[1] == [[False], [True]]
