"""Triton's real tuner, over a stand-in driver."""

import json
import os
import subprocess
import sys
from pathlib import Path

from support import write

KINDS = {"*.autotune.json": {"one", "other", "third"}, "*.cubin": {"compiled"}}
SCRIPT = """
    import collections, json, os, stand_in_gpu, torch, triton, triton.language as tl
    from kerneltrials.harness.agent import tuning

    launches, answers = stand_in_gpu.install(), {}
    tuning.keep_results_apart()
    tuning.tune_briefly(lambda: brief, lambda: None)

    def timer(times):
        return lambda launch, quantiles: [[launch() for _ in range(times)] and 1.0] * 3
    triton.runtime.driver.active.get_benchmarker = lambda: timer(20)

    def tune(name, **options):
        @triton.autotune([triton.Config({"block": 16}), triton.Config({"block": 32})], key=[], **options)
        @triton.jit
        def fill(out, block: tl.constexpr):
            tl.store(out + tl.arange(0, block), 0)

        fill[(1,)](torch.zeros(32))
        answers[name] = sorted(collections.Counter(arguments[1] for _, arguments in launches).values())
        launches.clear()

    brief = False
    for name, folder in {"stores": "one", "finds": "one", "another command": "other"}.items():
        os.environ["KERNELTRIALS_TUNING"] = folder
        tune(name, cache_results=True)
    brief = True
    tune("brief")
    tune("brief in place of durations", warmup=5, rep=10)
    os.environ["KERNELTRIALS_TUNING"] = "third"
    tune("brief and stored", cache_results=True)
    tune("own timer", do_bench=timer(3))
    print(json.dumps(answers))
"""


def test_stored_results_stay_out_of_the_kernel_cache_and_a_brief_tuner_launches_every_config(tmp_path):
    write(tmp_path, {"tune.py": SCRIPT})
    variables = {"PYTHONPATH": str(Path(__file__).parent), "TRITON_CACHE_DIR": str(tmp_path / "compiled")}
    output = subprocess.check_output([sys.executable, "tune.py"], env=os.environ | variables, cwd=tmp_path)
    assert json.loads(output) == {
        "stores": [20, 21],
        "finds": [1],
        "another command": [20, 21],
        "brief": [8, 9],
        "brief in place of durations": [8, 9],
        "brief and stored": [8, 9],
        "own timer": [3, 4],
    }
    folders = {pattern: {file.relative_to(tmp_path).parts[0] for file in tmp_path.rglob(pattern)} for pattern in KINDS}
    assert folders == KINDS
