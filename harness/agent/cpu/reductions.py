"""Reductions and scans with a kernel's own combining function, a block at a time. Triton takes an element at a time."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import ReduceOps, ScanOps, TensorHandle

from ..patching import around
from .numbers import is_narrow, rounded, widened

Arrays = list[Any]  # There is one for each input, with the axis to combine along first.


class _Branched(BaseException):
    """The function has an `if` on its arguments. This is no Exception, which Triton would wrap."""


def _truth(tensor: Any) -> bool:
    if tensor.handle.data.size > 1:
        raise _Branched
    return bool(tensor.handle.data.item())


@contextlib.contextmanager
def _refusing_branches() -> Iterator[None]:
    truth, tl.tensor.__bool__ = tl.tensor.__bool__, _truth
    try:
        yield
    finally:
        tl.tensor.__bool__ = truth


def _tensor(values: Any, dtype: Any) -> Any:
    shape = list(values.shape)
    return tl.tensor(TensorHandle(np.atleast_1d(values), dtype), tl.block_type(dtype, shape) if shape else dtype)


class _Combiner:
    def __init__(self, function: Any, inputs: Sequence[Any]) -> None:
        self._function, self._dtypes = function, [each.dtype for each in inputs]

    def __call__(self, left: Arrays, right: Arrays) -> Arrays:
        """Combine two sets of equal arrays, whose sizes are powers of two, as the sizes of blocks must be."""
        shape, flat = left[0].shape, [each.ravel() for each in left + right]
        try:
            with _refusing_branches():
                results = self._apply(flat)
        except _Branched:
            lanes = [self._apply(lane) for lane in zip(*flat, strict=True)]
            results = [np.concatenate(column) for column in zip(*lanes, strict=True)]
        return [np.broadcast_to(result, flat[0].shape).reshape(shape) for result in results]

    def _apply(self, arguments: Sequence[Any]) -> Arrays:
        results = self._function(*map(_tensor, arguments, self._dtypes * 2))
        results = results if isinstance(results, tuple) else (results,)
        return [
            rounded(widened(result.handle).data if isinstance(result, tl.tensor) else [result], dtype).data
            for result, dtype in zip(results, self._dtypes, strict=True)
        ]


def _reduce(reduction: Any, inputs: Sequence[Any]) -> list[Any]:
    combine, axis = _Combiner(reduction.combine_fn, inputs), reduction.axis
    arrays = [each.handle.data.ravel() if axis is None else np.moveaxis(each.handle.data, axis, 0) for each in inputs]
    while len(arrays[0]) > 1:
        arrays = combine([each[0::2] for each in arrays], [each[1::2] for each in arrays])
    shape = inputs[0].handle.data.shape
    kept = np.empty(shape, bool).any(axis=axis, keepdims=reduction.keep_dims).shape
    return [_tensor(array.reshape(kept), each.dtype) for array, each in zip(arrays, inputs, strict=True)]


def _scan(scan: Any, inputs: Sequence[Any]) -> list[Any]:
    combine = _Combiner(scan.combine_fn, inputs)

    def prefixes(arrays: Arrays) -> Arrays:
        """Scan the totals of neighbouring pairs. That gives the odd places, and each even one follows an odd one."""
        if len(arrays[0]) == 1:
            return arrays
        evens = [each[0::2] for each in arrays]
        odds = prefixes(combine(evens, [each[1::2] for each in arrays]))
        followers = combine([np.roll(each, 1, axis=0) for each in odds], evens)
        results = [each.copy() for each in arrays]
        for result, odd, follower in zip(results, odds, followers, strict=True):
            result[1::2], result[2::2] = odd, follower[1:]
        return results

    arrays = prefixes([np.moveaxis(each.handle.data, scan.axis, 0) for each in inputs])
    return [_tensor(np.moveaxis(array, 0, scan.axis), each.dtype) for array, each in zip(arrays, inputs, strict=True)]


def _sum(reduction: Any, block: Any) -> Any:
    """A sum of integers wraps in their own width, which NumPy would exceed."""
    values = block.handle.data
    add = np.logical_xor if values.dtype == bool else np.add
    total = add.reduce(values, reduction.axis, values.dtype, keepdims=reduction.keep_dims)
    return reduction.to_tensor(total, block.dtype)


def install() -> None:
    ReduceOps.generic_reduce, ReduceOps.sum, ScanOps.generic_scan = _reduce, _sum, _scan

    @around(ReduceOps, "apply_impl")
    def also_narrow(apply: Callable[..., Any], reduction: Any, inputs: Sequence[Any]) -> Any:
        """Triton's short cuts for sums and the like would compute with the bits of a narrow float."""
        if not is_narrow(inputs[0].dtype) or len(inputs) > 1:
            return apply(reduction, inputs)
        result = apply(reduction, (_tensor(widened(inputs[0].handle).data, tl.float32),))
        result = result[0] if isinstance(result, list) else result
        values = rounded(result.handle.data, inputs[0].dtype).data
        return _tensor(values.reshape([int(size) for size in result.shape]), inputs[0].dtype)
