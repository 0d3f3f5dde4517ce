"""Lets an interpreted kernel pass for a compiled one with the libraries that wrap it."""

import functools
from typing import Any

from triton.runtime.interpreter import InterpretedFunction
from triton.runtime.jit import JITFunction

from .asking import case_asks

_DESCRIPTIVE = {"params", "signature", "src", "cache_key", "used_global_vals", "constexprs", "parse", "__globals__"}


@functools.cache
def _compilable(kernel: Any) -> Any:
    return JITFunction(kernel.fn, **kernel.rewriter.kwargs)


def _describe(kernel: Any, name: str) -> Any:
    if name not in _DESCRIPTIVE:
        raise AttributeError(f"{type(kernel).__name__!r} object has no attribute {name!r}", name=name, obj=kernel)
    return getattr(_compilable(kernel), name)


def install() -> None:
    look_up = InterpretedFunction.__getattribute__

    def attribute(kernel: Any, name: str) -> Any:
        """Wrappers unwrap until they meet a JITFunction, and Triton makes a cache key only of helpers that are one."""
        return JITFunction if name == "__class__" and case_asks(JITFunction.__module__) else look_up(kernel, name)

    InterpretedFunction.__getattribute__, InterpretedFunction.__getattr__ = attribute, _describe
