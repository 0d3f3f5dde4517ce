"""Arithmetic that NumPy lacks or does differently: above all in bfloat16 and float8, which Triton keeps as integers."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton._C.libtriton import interpreter as memory
from triton._C.libtriton import ir
from triton.runtime import interpreter
from triton.runtime.interpreter import InterpreterBuilder, TensorHandle

from ..patching import around

_NARROW = {"bf16", "fp8e4nv", "fp8e4b8", "fp8e4b15", "fp8e5", "fp8e5b16"}


def is_narrow(dtype: Any) -> bool:
    return dtype.scalar.name in _NARROW


@functools.cache
def _float8_values(dtype: Any) -> Any:
    """Return the value of each of the 256 codes."""
    width = dtype.fp_mantissa_width
    exponent, fraction = np.divmod(np.arange(128), 2**width)
    values = np.ldexp((exponent > 0) + fraction / 2**width, np.maximum(exponent, 1) - dtype.exponent_bias)
    if dtype == tl.float8e4nv:
        values[-1] = np.nan
    elif dtype == tl.float8e5:
        values[-4:] = np.inf, np.nan, np.nan, np.nan
    values = np.concatenate([values, -values])
    if dtype in (tl.float8e4b8, tl.float8e5b16):
        values[128] = np.nan  # These formats have no negative zero.
    return values.astype(np.float32)


def _to_float8(values: Any, dtype: Any, towards_zero: bool) -> Any:
    """Round to the nearest code, or to the even one of two. Like a GPU, this saturates at the largest finite value."""
    table = _float8_values(dtype)
    finite = table[:128][np.isfinite(table[:128])]
    size = np.abs(values)
    if towards_zero:
        code = np.searchsorted(finite, size, side="right") - 1
    else:
        middles = (finite[:-1] + finite[1:]) / 2
        below, above = np.searchsorted(middles, size, side="left"), np.searchsorted(middles, size, side="right")
        code = np.where(below % 2 == 0, below, above)
    negative = np.signbit(values) & ((code > 0) | (table[128] == 0))
    not_a_number = 128 if np.isnan(table[128]) else 127
    return np.where(np.isnan(values), not_a_number, code + 128 * negative).astype(np.uint8)


def _to_bfloat16(values: Any, towards_zero: bool) -> Any:
    bits = values.view(np.uint32)
    rounded = bits if towards_zero else bits + 0x7FFF + (bits >> 16 & 1)
    return np.where(np.isnan(values), 0x7FFF, rounded >> 16).astype(np.uint16)


def widened(handle: Any) -> Any:
    """Return the same values in a type that NumPy can compute with."""
    dtype = handle.dtype.scalar
    if not is_narrow(dtype):
        return handle
    if dtype == tl.bfloat16:
        return TensorHandle((handle.data.astype(np.uint32) << 16).view(np.float32), tl.float32)
    return TensorHandle(_float8_values(dtype)[handle.data], tl.float32)


def rounded(values: Any, dtype: Any, towards_zero: bool = False) -> Any:
    """Return a handle with these values in the given type."""
    dtype = dtype.scalar
    if not is_narrow(dtype):
        return TensorHandle(np.asarray(values).astype(interpreter._get_np_dtype(dtype)), dtype)
    values = np.asarray(values, np.float32)
    bits = _to_bfloat16(values, towards_zero) if dtype == tl.bfloat16 else _to_float8(values, dtype, towards_zero)
    return TensorHandle(bits, dtype)


def _elementwise(operate: Callable[..., Any], builder: Any, *arguments: Any) -> Any:
    dtype = next(each.dtype for each in reversed(arguments) if isinstance(each, TensorHandle))
    narrow = is_narrow(dtype)
    result = operate(builder, *(widened(a) if narrow and isinstance(a, TensorHandle) else a for a in arguments))
    if result.data.dtype == bool:
        result.dtype = tl.int1  # Triton leaves a comparison the type of its operands.
    elif narrow:
        return rounded(result.data, dtype)
    return result


def _cast(cast: Callable[..., Any], builder: Any, source: Any, dtype: Any, *rounding: Any) -> Any:
    if is_narrow(source.dtype) or is_narrow(dtype):
        return rounded(widened(source).data, dtype, towards_zero=ir.ROUNDING_MODE.RTZ in rounding)
    return cast(builder, source, dtype, *rounding)


def _dot(dot: Callable[..., Any], builder: Any, left: Any, right: Any, *more: Any) -> Any:
    return dot(builder, widened(left), widened(right), *more)


def _atomic(
    atomic: Callable[..., Any], builder: Any, operation: Any, at: Any, value: Any, mask: Any, *more: Any
) -> Any:
    if operation == ir.ATOMIC_OP.XCHG and value.data.dtype.kind == "f":  # Triton exchanges only integers.
        bits = TensorHandle(value.data.view(f"u{value.data.itemsize}"), value.dtype)
        return TensorHandle(atomic(builder, operation, at, bits, mask, *more).data.view(value.data.dtype), value.dtype)
    if value.dtype.scalar != tl.bfloat16 or operation != ir.ATOMIC_OP.FADD:
        return atomic(builder, operation, at, value, mask, *more)
    addresses, addends = at.data.ravel(), widened(value).data.ravel()
    before = np.zeros(addresses.size, np.uint16)
    waiting = np.flatnonzero(mask.data)
    while waiting.size:  # Lanes that share an address take turns.
        _, firsts = np.unique(addresses[waiting], return_index=True)
        lanes, waiting = waiting[firsts], np.delete(waiting, firsts)
        live = np.ones(lanes.size, bool)
        before[lanes] = memory.load(addresses[lanes], live, before[lanes], before.dtype)
        total = widened(TensorHandle(before[lanes], tl.bfloat16)).data + addends[lanes]
        memory.store(addresses[lanes], rounded(total, tl.bfloat16).data, live)
    return TensorHandle(before.reshape(at.data.shape), tl.bfloat16)


def _padded(loaded: Any, padding: Any, block: Any, where: Any) -> Any:
    """Triton casts a padding of NaN to the integers that stand for a narrow type, which gives a number."""
    if padding == ir.PADDING_OPTION.PAD_NAN and is_narrow(loaded.dtype):
        _, inside = block.materialize_pointers(where)
        loaded.data[~(inside.data if isinstance(inside, TensorHandle) else inside)] = rounded(np.nan, loaded.dtype).data
    return loaded


def _load_block(load: Callable[..., Any], builder: Any, block: Any, checked: Any, padding: Any, *more: Any) -> Any:
    return _padded(load(builder, block, checked, padding, *more), padding, block, checked)


def _load_described(load: Callable[..., Any], builder: Any, block: Any, offsets: Any, *more: Any) -> Any:
    return _padded(load(builder, block, offsets, *more), getattr(block, "padding", None), block, offsets)


def _in_one_bit(operate: Callable[..., Any], builder: Any, left: Any, right: Any) -> Any:
    """A sum or difference of truth values wraps when compiled. NumPy takes a sum for `or`, and refuses the other."""
    are_truths = isinstance(left, TensorHandle) and left.data.dtype == bool  # triton-sanitizer passes symbols.
    return builder.create_xor(left, right) if are_truths else operate(builder, left, right)


def _quotient(divide: Callable[..., Any], builder: Any, left: Any, right: Any) -> Any:
    """An H100 sets every bit when it divides by zero. NumPy's zero would hide an address that then goes astray."""
    result = divide(builder, left, right)
    if isinstance(result, TensorHandle) and not right.data.all():  # triton-sanitizer passes symbols.
        result.data = np.where(right.data, result.data, ~np.zeros_like(result.data))
    return result


def _clamp(clamp: Callable[..., Any], builder: Any, value: Any, low: Any, high: Any, propagated: Any) -> Any:
    if propagated == ir.PROPAGATE_NAN.ALL:
        return clamp(builder, value, low, high, propagated)
    return builder.ternary_op(value, low, high, lambda value, low, high: np.fmin(np.fmax(value, low), high))


def _all_ones(_builder: Any, dtype: Any) -> Any:
    return TensorHandle(~np.zeros(1, interpreter._get_np_dtype(dtype)), dtype.scalar)


def install() -> None:
    for name in ("unary_op", "binary_op", "ternary_op", "create_fma"):
        around(InterpreterBuilder, name)(_elementwise)
    for name in ("create_add", "create_sub"):
        around(InterpreterBuilder, name)(_in_one_bit)
    for name in ("create_sdiv", "create_udiv"):
        around(InterpreterBuilder, name)(_quotient)
    around(InterpreterBuilder, "cast_impl")(_cast)
    around(InterpreterBuilder, "create_fp_to_fp")(_cast)
    around(InterpreterBuilder, "create_dot")(_dot)
    around(InterpreterBuilder, "create_clampf")(_clamp)
    around(InterpreterBuilder, "create_atomic_rmw")(_atomic)
    around(InterpreterBuilder, "create_descriptor_load")(_load_described)
    if hasattr(InterpreterBuilder, "create_tensor_pointer_load"):  # Triton 3.9 has no block pointers.
        around(InterpreterBuilder, "create_tensor_pointer_load")(_load_block)
    InterpreterBuilder.get_bf16 = lambda _, value: rounded([value], tl.bfloat16)
    InterpreterBuilder.get_all_ones_value = _all_ones
    # These two ignore a NaN when compiled.
    InterpreterBuilder.create_minnumf = lambda builder, left, right: builder.binary_op(left, right, np.fmin)
    InterpreterBuilder.create_maxnumf = lambda builder, left, right: builder.binary_op(left, right, np.fmax)

    numpy_types: dict[str, Any] = {}

    @around(interpreter, "_get_np_dtype")
    def remembered(look_up: Callable[[Any], Any], dtype: Any) -> Any:
        """Triton builds its whole table for each look-up, and most operations need one."""
        name = dtype.scalar.name
        if name not in numpy_types:
            numpy_types[name] = look_up(dtype)
        return numpy_types[name]
