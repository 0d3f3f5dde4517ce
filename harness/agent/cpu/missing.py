"""Operations that Triton compiles, but that the interpreters of some of its versions lack or get wrong."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import ir
from triton.language.semantic import TritonSemantic
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle, interpreter_builder

from ..patching import around
from .numbers import widened

_FLOAT4 = np.outer([1, -1], [0, 0.5, 1, 1.5, 2, 3, 4, 6]).ravel().astype(np.float32)  # These are its 16 codes' values.


def _reduce_described(builder: Any, kind: Any, block: Any, value: Any, offsets: Any) -> None:
    """Make it an ordinary atomic, which a tool then sees as one."""
    name, dtype = kind.name, value.dtype.scalar
    if name == "ADD" and dtype.is_floating():
        name = "FADD"
    elif name in ("MIN", "MAX") and dtype.is_int_unsigned():
        name = f"U{name}"
    pointers, inside = block.materialize_pointers(offsets)
    mask = inside if isinstance(inside, TensorHandle) else TensorHandle(inside, tl.int1)
    order = ir.MEM_SEMANTIC.RELAXED, ir.MEM_SYNC_SCOPE.GPU
    builder.create_atomic_rmw(getattr(ir.ATOMIC_OP, name), pointers, value, mask, *order)


def _scaled(values: Any, scales: Any, is_packed_by_row: bool) -> Any:
    """Return an operand in float32. Each of its rows is summed over, and is divided evenly among that row's scales."""
    if values.dtype == np.uint8:  # Each byte holds two numbers, the first in its low bits.
        axis = -1 if is_packed_by_row else -2
        shape = list(values.shape)
        shape[axis] *= 2
        values = _FLOAT4[np.stack([values & 15, values >> 4], axis).reshape(shape)]
    if scales is None:
        return values.astype(np.float32)
    factors = widened(scales).data
    if factors.dtype.kind != "f":  # These are bare exponents.
        exponents = factors.view(np.uint8).astype(np.int32)
        factors = np.where(exponents == 255, np.nan, np.ldexp(np.float32(1), exponents - 127))
    return values.astype(np.float32) * factors.repeat(values.shape[-1] // factors.shape[-1], -1)


def _dot_scaled(_builder: Any, *arguments: Any) -> Any:
    left, left_scales, _, right, right_scales, _, _, left_packed, right_packed, total = arguments
    rows = _scaled(widened(left).data, left_scales, left_packed)
    columns = _scaled(widened(right).data.swapaxes(-1, -2), right_scales, right_packed)
    if tl.float16 in (left.dtype.scalar, right.dtype.scalar):  # A GPU then scales the other operand in that type.
        rows, columns = (each.astype(np.float16).astype(np.float32) for each in (rows, columns))
    return TensorHandle(total.data + rows @ columns.swapaxes(-1, -2), tl.float32)


def _with_constant_formats(dot_scaled: Callable[..., Any], *arguments: Any) -> Any:
    """The compiler would have wrapped the formats' names."""
    return dot_scaled(*(tl.constexpr(each) if isinstance(each, str) else each for each in arguments))


def install() -> None:
    options = interpreter_builder.options
    precisions = (*options.allowed_dot_input_precisions, "bf16x3", "bf16x6")
    interpreter_builder.options = dataclasses.replace(options, allowed_dot_input_precisions=precisions)
    if not hasattr(InterpreterBuilder, "create_descriptor_reduce"):
        InterpreterBuilder.create_descriptor_reduce = _reduce_described
    if not hasattr(InterpreterBuilder, "create_dot_scaled"):
        around(TritonSemantic, "dot_scaled")(_with_constant_formats)
    InterpreterBuilder.create_dot_scaled = _dot_scaled  # Triton 3.9's own misreads float8 scales and subnormals.
