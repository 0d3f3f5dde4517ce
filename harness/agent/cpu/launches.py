"""Makes an interpreted launch take its arguments, and answer its caller, as a compiled one does."""

import inspect
import threading
import types
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import torch
import triton.language as tl
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.language.semantic import TritonSemantic
from triton.runtime import interpreter
from triton.runtime.errors import InterpreterError

from ..patching import around

_one_at_a_time = threading.RLock()  # The interpreter keeps the program id, and its changes to `tl`, in globals.
_SEES_ALL_OF_TL = types.SimpleNamespace(__globals__={"tl": tl, "core": tl.core})


class _Annotated(NamedTuple):
    """A number for a parameter that names its type, such as `n: tl.int64`."""

    number: float
    dtype: Any


class _Compiled:
    """What a launch or `warmup` returns. Callers size their grids by it, and then launch it."""

    n_regs, n_spills = 32, 0
    metadata = types.SimpleNamespace(shared=1024, num_warps=4)

    def __init__(self, kernel: Any, constants: dict[str, Any]) -> None:
        self._kernel, self._constants = kernel, constants

    def _init_handles(self) -> None:
        pass

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        def launch(*arguments: Any, **_stream: Any) -> Any:
            given = dict(zip(self._kernel.arg_names, arguments, strict=False))
            return self._kernel.run(grid=grid, warmup=False, **(self._constants | given))

        return launch


def _scalar(number: float, dtype: Any) -> Any:
    return interpreter.interpreter_semantic.scalar_constant(number, dtype)


def _convert(convert: Callable[[Any], Any], argument: Any) -> Any:
    if isinstance(argument, _Annotated):
        return _scalar(*argument)
    if isinstance(argument, bool):
        return _scalar(argument, tl.int1)
    if isinstance(argument, float):
        return _scalar(argument, tl.float32)
    if isinstance(argument, int) and 2**31 <= argument < 2**32:
        return _scalar(argument, tl.int64)  # Triton calls it int64, but would keep it in 32 bits, where sums wrap.
    return convert(argument)


def _static_assert(condition: Any, msg: str = "") -> None:
    if not condition:
        raise CompileTimeAssertionFailure(None, None, msg)


def _raise_failed_static_assert(error: BaseException) -> None:
    """A failed static assert must not stay wrapped, because a tuner passes over a config that raises one."""
    cause = error
    while cause.__cause__:
        cause = cause.__cause__
    if isinstance(cause, CompileTimeAssertionFailure):
        raise cause from None


class _Launching:
    """Runs one grid at a time, and prepares `tl` once for it. Triton does that at every call of a helper."""

    def __init__(self) -> None:
        self._running = self._prepared = False

    def run(self, run_grid: Callable[..., Any], executor: Any, *arguments: Any, **options: Any) -> Any:
        given = dict(zip(executor.arg_names, arguments, strict=False)) | options
        if callable(executor.grid):  # It expects the caller's own values, and Triton would give it the kernel's.
            parameters = inspect.signature(executor.fn).parameters.values()
            defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
            executor.grid = executor.grid(defaults | given)
        executor.grid = tuple(map(int, executor.grid))
        for name, dtype in executor.fn.__annotations__.items():
            if type(dtype) is tl.dtype and isinstance(given.get(name), int | float):
                given[name] = _Annotated(given[name], dtype)
        with _one_at_a_time, np.errstate(all="ignore"):
            self._running, self._prepared = True, False
            try:
                positional = [given.pop(name) for name in executor.arg_names[: len(arguments)]]
                return run_grid(executor, *positional, *arguments[len(positional) :], **given)
            except InterpreterError as error:
                _raise_failed_static_assert(error)
                raise
            finally:
                self._running = False

    def prepare(self, patch_lang: Callable[[Any], Any], function: Any) -> Any:
        if not self._running:  # A tool is running the kernel by its own means.
            return patch_lang(function)
        if self._prepared:
            return None
        self._prepared = True
        scope = patch_lang(_SEES_ALL_OF_TL)
        tl.tensor.__index__ = lambda tensor: int(tensor.handle.data.item())  # NumPy 2.4 refuses Triton's way.
        tl.static_assert = _static_assert
        return scope

    def copy_in(self, copy: Callable[..., Any], executor: Any, arguments: Any, options: Any) -> Any:
        """All is on the host already, and an argument may be any object with a `data_ptr`, which cannot be copied."""
        if not self._running:
            return copy(executor, arguments, options)
        return list(map(_alias, arguments)), {name: _alias(value) for name, value in options.items()}

    def copy_out(self, copy: Callable[..., None], *arguments: Any) -> None:
        if not self._running:
            copy(*arguments)


def _alias(argument: Any) -> Any:
    """Give each parameter an object of its own, so that a tool can name a tensor that is passed twice."""
    return argument.detach() if isinstance(argument, torch.Tensor) else argument


def _run_and_return_a_kernel(run: Callable[..., Any], kernel: Any, *arguments: Any, **options: Any) -> _Compiled:
    run(kernel, *arguments, **options)
    given = dict(zip(kernel.arg_names, arguments, strict=False)) | options
    names = interpreter.GridExecutor(kernel.fn, kernel.arg_names, ()).constexprs
    return _Compiled(kernel, {name: given[name] for name in names if name in given})


def _warm_up(kernel: Any, *arguments: Any, **options: Any) -> Any:
    return kernel.run(*arguments, **options | {"warmup": True})


def _only_when_debugging(assert_no_overflow: Callable[..., None], semantic: Any, *arguments: Any) -> None:
    """Triton repeats each integer operation in 64 bits for an assertion, which it then drops unless it is debugging."""
    if semantic.builder.options.debug:
        assert_no_overflow(semantic, *arguments)


def install() -> None:
    launching = _Launching()
    around(interpreter.GridExecutor, "__call__")(launching.run)
    around(interpreter.GridExecutor, "_init_args_hst")(launching.copy_in)
    around(interpreter.GridExecutor, "_restore_args_dev")(launching.copy_out)
    around(interpreter, "_patch_lang")(launching.prepare)
    around(interpreter, "_implicit_cvt")(_convert)
    around(interpreter.InterpretedFunction, "run")(_run_and_return_a_kernel)
    interpreter.InterpretedFunction.warmup = _warm_up
    around(TritonSemantic, "binary_op_sanitize_overflow_impl")(_only_when_debugging)
