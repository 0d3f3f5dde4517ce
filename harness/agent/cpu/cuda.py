"""Tells a case that it has one CUDA device, and keeps that device's tensors on the CPU."""

import contextlib
import functools
import os
import threading
import time
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch

from ..patching import around
from . import card, host, operators
from .asking import answer, case_asks

_CUDA, _CPU = torch.device("cuda:0"), torch.device("cpu")
_autocasting = torch.is_autocast_enabled
_MEMORY = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
# Autocast runs these in float32 on CUDA, but leaves them alone on a CPU.
_WIDENED = """__pow__ __rpow__ __rtruediv__ acos asin cosh cosine_similarity cumprod cumsum erfinv exp expm1 group_norm
    layer_norm log log10 log1p log2 log_softmax logsumexp norm normalize pow reciprocal renorm rsqrt sinh softmax
    softmin softplus sum tan"""
_WIDENED_NAMES = frozenset(_WIDENED.split())


def _on_cpu(value: object) -> object:
    if isinstance(value, str | torch.device) and str(value).partition(":")[0] == "cuda":
        return _CPU if isinstance(value, torch.device) else "cpu"
    return value


def _redirected(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    if type(options.get("device")) is int:
        options["device"] = _CPU
    if "pin_memory" in options:
        options["pin_memory"] = False
    return function(*map(_on_cpu, arguments), **{name: _on_cpu(value) for name, value in options.items()})


class _Redirect(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(
        self, function: Callable[..., Any], _types: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] = {}
    ) -> Any:
        if function in (torch.device, torch._C._nn._parse_to):
            return function(*args, **kwargs or {})
        if function is torch.Tensor.pin_memory:
            return args[0]
        if function is torch.Tensor.cuda:
            return host.moved_to_gpu(args[0])
        if function is torch.Tensor.cpu:
            return host.moved_to_host(args[0])
        if function is torch.Tensor.get_device and case_asks():
            return 0
        if function is torch.Tensor.to and args[1:] and type(args[1]) is int:
            args = (args[0], _CUDA, *args[2:])
        kwargs = kwargs or {}
        targets = [kwargs.get("device")]
        if function in (torch.Tensor.to, torch.Tensor.type_as):
            targets += args[1:]
            if any(_on_cpu(each) is not each or host.would_be_on_gpu(each) for each in targets):
                args = (host.moved_to_gpu(args[0]), *args[1:])
        # torch's own code sees every tensor on the CPU, so only the case means the host when it names that device.
        to_host = any(isinstance(each, str | torch.device) and str(each) == "cpu" for each in targets) and case_asks()
        if to_host and function is torch.Tensor.to:
            args = (host.moved_to_host(args[0]), *args[1:])
        on_host = to_host or (targets[0] is None and host.holds_operands([*args, *kwargs.values()]))
        if _autocasting("cpu") and getattr(function, "__name__", None) in _WIDENED_NAMES:
            args, kwargs = list(map(_widened, args)), {name: _widened(value) for name, value in kwargs.items()}
        call = functools.partial(_redirected, function, *args, **kwargs)
        return host.mark(host.compute(call)) if on_host else call()


def _widened(value: Any) -> Any:
    return value.float() if isinstance(value, torch.Tensor) and value.dtype in (torch.half, torch.bfloat16) else value


def _under_redirect(function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
    with _Redirect():
        return function(*arguments, **options)


def _register_under_redirect(register: Any, library: Any, op_name: Any, fn: Any, *more: Any, **options: Any) -> Any:
    """The mode is set aside while it handles an operator, whose Python code may yet allocate on the device."""
    if fn is not torch.library.fallthrough_kernel:
        fn = functools.partial(_under_redirect, fn)
    return register(library, op_name, fn, *more, **options)


class _Stream(contextlib.nullcontext[None]):
    """Work on a CPU is done when its call returns, so that there is never anything to wait for."""

    cuda_stream, device = 0, _CUDA

    def __init__(self, *_: Any, **__: Any) -> None:
        super().__init__()

    def synchronize(self, *_: Any) -> None:
        pass

    wait_stream = wait_event = synchronize


class _Event(_Stream):
    def record(self, *_: Any) -> None:
        self._at = time.perf_counter()

    def elapsed_time(self, end: "_Event") -> float:
        return 1000 * (end._at - self._at)

    wait = _Stream.synchronize


class _Philox:
    """The state of the device's generator, from which kernels that draw random numbers take a seed and an offset."""

    def __init__(self) -> None:
        self._offset = 0

    def initial_seed(self) -> int:
        return int(torch.initial_seed())

    def manual_seed(self, seed: int) -> None:
        torch.default_generator.manual_seed(seed)
        self._offset = 0

    def get_offset(self) -> int:
        return self._offset

    def set_offset(self, offset: int) -> None:
        self._offset = offset

    def get_state(self) -> Any:
        return torch.tensor([self.initial_seed(), self._offset], dtype=torch.uint64).view(torch.uint8)

    def set_state(self, state: Any) -> None:
        self._offset = int(state.view(torch.int64)[1])


class _AnyGenerator(type):
    """Stands for the class torch.Generator, whose device no mode can redirect."""

    real = torch.Generator

    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        return _redirected(cls.real, *arguments, **options)

    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, cls.real)


_ANSWERS = {
    "is_available": True,
    "is_bf16_supported": True,
    "is_current_stream_capturing": False,
    "device_count": 1,
    "current_device": 0,
    "current_stream": _Stream(),
    "default_stream": _Stream(),
    "get_device_name": card.NAME,
    "get_device_capability": card.CAPABILITY,
    "get_device_properties": types.SimpleNamespace(
        name=card.NAME,
        major=card.CAPABILITY[0],
        minor=card.CAPABILITY[1],
        multi_processor_count=card.MULTIPROCESSORS,
        max_threads_per_multi_processor=card.THREADS,
        regs_per_multiprocessor=card.REGISTERS,
        shared_memory_per_block=48 * 1024,
        shared_memory_per_block_optin=card.SHARED_MEMORY,
        shared_memory_per_multiprocessor=card.SHARED_MEMORY,
        total_memory=_MEMORY,
        warp_size=card.WARP,
    ),
    "mem_get_info": (_MEMORY, _MEMORY),
    **dict.fromkeys(("init", "synchronize", "set_device", "set_stream", "reset_peak_memory_stats"), None),
}
_ACCELERATOR_ANSWERS = {
    **{name: _ANSWERS[name] for name in ("is_available", "device_count", "current_stream", "synchronize")},
    "current_accelerator": torch.device("cuda"),
    "current_device_index": 0,
}


def _no_graph(*_: Any, **__: Any) -> None:
    raise NotImplementedError("a CUDA graph cannot be captured on a CPU")


def _claim(name: str, on_cuda: object) -> None:
    """Make an attribute of a tensor on the CPU say to the case what it would say on the GPU."""
    base = torch._C.TensorBase

    def read(tensor: Any) -> Any:
        return on_cuda if case_asks() and base.is_cpu.__get__(tensor) else getattr(base, name).__get__(tensor)

    setattr(torch.Tensor, name, property(read))


def install() -> None:
    for owner, answers in ((torch.cuda, _ANSWERS), (torch.accelerator, _ACCELERATOR_ANSWERS)):
        for name in answers.keys() & vars(owner).keys():
            answer(owner, name, functools.partial(lambda value, *_, **__: value, answers[name]))
    for name in ("device", "device_of", "_DeviceGuard", "stream"):
        answer(torch.cuda, name, _Stream)
    torch.cuda.CUDAGraph.__new__ = _no_graph  # torch would blame the version of the driver.
    around(torch.library.Library, "impl")(_register_under_redirect)
    operators.install()
    torch.cuda.get_rng_state = lambda *_, **__: torch.get_rng_state()
    torch.cuda.set_rng_state = lambda state, *_, **__: torch.set_rng_state(state)
    torch.cuda.initial_seed = torch.initial_seed
    torch.cuda.Stream, torch.cuda.Event = _Stream, _Event
    torch.cuda.default_generators = (_Philox(),)
    torch.cuda.manual_seed = torch.cuda.manual_seed_all = torch.cuda.default_generators[0].manual_seed
    torch.version.cuda = torch.version.cuda or "12.8"
    torch.Generator = _AnyGenerator("Generator", (), {})
    _claim("device", _CUDA)
    _claim("is_cuda", True)
    _claim("is_cpu", False)
    # Code that Inductor generated goes straight to these two.
    torch._C._dynamo.guards._empty_strided_cuda = torch._C._dynamo.guards._empty_strided_cpu
    torch._C._cuda_getCurrentRawStream = lambda _device: _Stream.cuda_stream
    torch.Tensor.record_stream = _Stream.synchronize

    for name in ("from_numpy", "frombuffer"):  # No mode sees these.
        around(torch, name)(lambda make, *arguments, **options: host.mark(make(*arguments, **options)))
    around(torch._ops.OpOverload, "redispatch")(_redirected)
    for name in ("custom_fwd", "custom_bwd"):
        around(torch.amp, name)(_redirected)
    for name in ("get_autocast_dtype", "set_default_device", "load"):
        around(torch, name)(_redirected)
    torch.is_autocast_enabled = lambda device_type="cuda": _autocasting(_on_cpu(device_type))
    torch.get_autocast_gpu_dtype = lambda: torch.get_autocast_dtype("cuda")
    around(torch.autocast, "__init__")(_redirected)
    torch.set_autocast_dtype("cpu", torch.float16)  # This is the default for CUDA.
    os.environ["TORCHDYNAMO_DISABLE"] = "1"  # torch.compile makes C++ for a CPU, so its function runs as it is written.

    _Redirect().__enter__()
    # A mode holds for one thread, and is set aside during a call that it handles, such as `backward`.
    around(threading.Thread, "_bootstrap_inner")(_under_redirect)
    around(torch.autograd, "_engine_run_backward")(_under_redirect)
