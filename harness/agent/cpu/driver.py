"""A driver for Triton, which has none on a CPU, and timers and tuners that need no GPU."""

import time
import types
from collections.abc import Callable, Sequence
from typing import Any

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.runtime.autotuner import Autotuner, Heuristics

from ..patching import around
from . import card

_PROPERTIES = {
    "max_shared_mem": card.SHARED_MEMORY,
    "max_num_regs": card.REGISTERS,
    "multiprocessor_count": card.MULTIPROCESSORS,
    "warpSize": card.WARP,
}


class _Driver:
    utils = types.SimpleNamespace(get_device_properties=lambda _device: dict(_PROPERTIES))

    def __init__(self, as_cuda: bool) -> None:
        self._as_cuda = as_cuda

    def get_current_target(self) -> Any:
        major, minor = card.CAPABILITY
        return GPUTarget("cuda", 10 * major + minor, card.WARP) if self._as_cuda else GPUTarget("cpu", 0, card.WARP)

    def get_active_torch_device(self) -> Any:
        return torch.device("cuda:0" if self._as_cuda else "cpu")

    def get_device_interface(self) -> Any:
        return torch.cuda if self._as_cuda else torch.cpu

    def get_device_capability(self, _device: object = None) -> tuple[int, int]:
        return card.CAPABILITY

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, _device: object = None) -> int:
        return 0

    def get_benchmarker(self) -> Callable[..., Any]:
        return _try_once


def _try_once(launch: Callable[[], None], quantiles: Sequence[float]) -> list[float]:
    """There is no GPU to tune on, so the first config wins. All still run, because a bug may be in only one."""
    launch()
    return [1.0] * len(quantiles)


def _time_once(fn: Callable[[], object], *_: Any, quantiles: Sequence[float] | None = None, **options: Any) -> Any:
    """Stand in for `do_bench`, with the milliseconds of one interpreted call."""
    began = time.perf_counter()
    fn()
    elapsed = 1000 * (time.perf_counter() - began)
    if quantiles is not None and len(quantiles) > 1:
        return [elapsed] * len(quantiles)
    return [elapsed] if options.get("return_mode") == "all" else elapsed


def _distinct(prune: Callable[..., Any], tuner: Any, options: dict[str, Any]) -> list[Any]:
    """Keep one of the configs that differ only in what the interpreter never sees, such as their number of warps."""
    kept: dict[str, Any] = {}
    for config in prune(tuner, options):
        chosen, inner = config.all_kwargs(), tuner.fn
        while isinstance(inner, Heuristics):
            for name, rule in inner.values.items():
                chosen[name] = rule(tuner.nargs | options | chosen)
            inner = inner.fn
        seen = [value for name, value in chosen.items() if name in tuner.arg_names]
        kept.setdefault(repr((seen, config.kwargs, config.pre_hook)), config)
    return list(kept.values())


def install(as_cuda: bool) -> None:
    triton.runtime.driver.set_active(_Driver(as_cuda))
    triton.testing.do_bench = triton.testing.do_bench_cudagraph = _time_once
    around(Autotuner, "prune_configs")(_distinct)
    if as_cuda:
        Autotuner.do_bench = staticmethod(_try_once)  # A tuner's own timer would be written for a GPU.
