"""A tuner's configs are really compiled, for a stand-in driver, with and without spare cores."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support import write

SCRIPT = """
    import json, threading, stand_in_gpu, torch, triton, triton.language as tl
    from kerneltrials.harness.agent import compile_ahead

    launches, compiled, answers, main = stand_in_gpu.install(), [], [], threading.get_ident()
    compile_ahead._idle_cores = lambda: 3
    compile_ahead.install(lambda: not timed)
    triton.knobs.compilation.listener = lambda **_: compiled.append(threading.get_ident() != main)

    def once(launch, quantiles):
        launch()
        return [launches[-1][0][0]] * 3

    for timed in (True, False):
        @triton.autotune([triton.Config({"block": 2**n}) for n in range(4, 8)], key=[], do_bench=once)
        @triton.heuristics({"half": lambda given: given["block"] // 2})
        @triton.jit
        def fill(out, block: tl.constexpr, half: tl.constexpr):
            tl.static_assert(block != 32)
            tl.store(out + tl.arange(0, block), half)

        fill[lambda given: (256 // given["block"],)](torch.zeros(256))
        answers.append([[(grid[0], *arguments[1:]) for grid, arguments in launches], compiled.copy()])
        launches.clear(), compiled.clear()
    print(json.dumps(answers))
"""


def test_only_an_untimed_trial_compiles_in_threads_and_it_launches_the_same(tmp_path):
    write(tmp_path, {"tune.py": SCRIPT})
    variables = {"PYTHONPATH": str(Path(__file__).parent), "TRITON_CACHE_DIR": str(tmp_path)}
    output = subprocess.check_output([sys.executable, tmp_path / "tune.py"], env=os.environ | variables)
    launched = [[16, 16, 8], [4, 64, 32], [2, 128, 64], [2, 128, 64]]
    assert json.loads(output) == [[launched, [False] * 3], [launched, [True] * 3]]
