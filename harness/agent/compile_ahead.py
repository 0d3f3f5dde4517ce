"""Compiles a tuner's configs side by side on idle cores. Triton takes them one at a time, which can take minutes.

Each config is still launched and timed by the tuner, and one that fails to compile fails again in the tuner's hands.
"""

import contextlib
import os
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import triton
from triton.runtime.autotuner import Autotuner, Heuristics

from ..model import release
from .patching import around

_OLDEST_TRITON = "3.6"
_LOAD_SHOWS_S = 0.02  # A compilation that has just begun takes this long to count as running.


def install(is_allowed: Callable[[], bool]) -> None:
    if release(triton.__version__) < release(_OLDEST_TRITON):
        return

    @around(Autotuner, "prune_configs")
    def remembering(prune: Any, tuner: Any, *arguments: Any, **options: Any) -> Any:
        configs = prune(tuner, *arguments, **options)
        # A config's own hook may change the arguments, and so decide what is compiled.
        tuner._not_compiled = [each for each in configs if not each.pre_hook] if isinstance(configs, list) else []
        return configs

    @around(Autotuner, "_bench")
    def after_compiling(bench: Any, tuner: Any, *arguments: Any, config: Any, **options: Any) -> Any:
        waiting = getattr(tuner, "_not_compiled", [])
        if waiting and waiting[0] is config and is_allowed() and _is_plain(tuner.fn):
            del waiting[: _compile(tuner.fn, waiting, arguments, options) if _idle_cores() else 1]
        return bench(tuner, *arguments, config=config, **options)


def _is_plain(kernel: Any) -> bool:
    """Any other wrapper might launch the kernel when it is asked only to compile it."""
    return _is_plain(kernel.fn) if type(kernel) is Heuristics else type(kernel) is triton.JITFunction


def _cores() -> int:
    return len(os.sched_getaffinity(0))


def _idle_cores() -> int:
    running = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[0])
    return max(0, _cores() - running)


def _compile(kernel: Any, configs: Sequence[Any], arguments: Sequence[Any], options: dict[str, Any]) -> int:
    """Start one config after another for as long as cores come free, and return how many were started."""
    with (
        warnings.catch_warnings(),  # The compiler changes the filters, and its threads may restore each other's.
        ThreadPoolExecutor(_cores()) as pool,
        triton.AsyncCompileMode(pool, ignore_errors=True) as mode,
    ):
        for started, config in enumerate(configs, 1):
            with contextlib.suppress(Exception):
                kernel.run(*arguments, **options | config.all_kwargs() | {"warmup": True})
            if not _wait_for_core(mode.raw_futures):
                return started
    return len(configs)


def _wait_for_core(compilations: Sequence[Future[Any]]) -> bool:
    """Return False if other processes still have every core when these compilations have ended."""
    while True:
        running = wait(compilations, _LOAD_SHOWS_S).not_done
        if _idle_cores() and len(running) < _cores():
            return True
        if not running:
            return False
