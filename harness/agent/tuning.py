"""Keeps Triton's tuning results apart from its compiled kernels, and tunes briefly where the choice does not count."""

import os
import time
from collections.abc import Callable, Sequence
from typing import Any

from triton.runtime.autotuner import Autotuner

from .early_variables import variables_set
from .messages import TUNING_VARIABLE
from .patching import around

_LAUNCHES = 8  # Triton's own timer launches a slow kernel this often, and a quick one thousands of times.


def keep_results_apart() -> None:
    """Compiled kernels outlast a command. A result stored with them would hide all other configs from a sanitizer."""

    @around(Autotuner, "check_disk_cache")
    def apart(look_up: Any, tuner: Any, key: Any, configs: Any, tune: Callable[[], None]) -> Any:
        compiled, tuned = os.environ.get("TRITON_CACHE_DIR"), os.environ.get(TUNING_VARIABLE)
        if not (compiled and tuned):  # The case has given this process an environment of its own.
            tune()
            return False
        with variables_set({"TRITON_CACHE_DIR": tuned}):
            return look_up(tuner, key, configs, variables_set({"TRITON_CACHE_DIR": compiled})(tune))


def tune_briefly(is_allowed: Callable[[], bool], synchronise: Callable[[], None]) -> None:
    def timer(launch: Callable[[], None], quantiles: Sequence[float]) -> list[float]:
        launch()
        synchronise()
        began = time.perf_counter()
        for _ in range(_LAUNCHES - 1):
            launch()
        synchronise()
        return [(time.perf_counter() - began) * 1000 / (_LAUNCHES - 1)] * len(quantiles)

    @around(Autotuner, "_bench")
    def briefly(bench: Any, tuner: Any, *arguments: Any, **options: Any) -> Any:
        if is_allowed() and _has_plain_timer(tuner):
            tuner.do_bench = timer
        return bench(tuner, *arguments, **options)


def _has_plain_timer(tuner: Any) -> bool:
    """The user's own timer stays, as does one that captures a graph."""
    given_durations = tuner.num_warmups is not None or tuner.num_reps is not None
    return not tuner.use_cuda_graph and (given_durations or getattr(tuner, "_do_bench", True) is None)
