"""Remembers which tensors would be in the host's memory, so that a move between devices copies them as it would.

Without the copy, a moved slice would keep the storage around it, in which an overrun passes for a halo.
"""

import types
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any

import torch
from torch.utils import _device

_computing = ContextVar("computing", default=False)
is_computing = _computing.get


def compute(call: Callable[[], Any]) -> Any:
    """Do work that a GPU would have no part in."""
    before = _computing.set(True)
    try:
        return call()
    finally:
        _computing.reset(before)


def _storage(tensor: Any) -> Any:
    return tensor.untyped_storage() if torch._C._has_storage(tensor) else types.SimpleNamespace()


def _tensors(value: object) -> Iterator[Any]:
    if isinstance(value, torch.Tensor):
        yield value
    elif isinstance(value, list | tuple):
        for each in value:
            if isinstance(each, torch.Tensor | list | tuple):
                yield from _tensors(each)


def would_be_on_gpu(value: object) -> bool:
    return isinstance(value, torch.Tensor) and not hasattr(_storage(value), "on_host")


def holds_operands(operands: list[object]) -> bool:
    """Tell whether an operation that names no device runs on the host. One without tensors is a factory."""
    is_factory = True
    for tensor in _tensors(operands):
        if would_be_on_gpu(tensor):
            return False
        is_factory = False
    return not (is_factory and _device.CURRENT_DEVICE)


def mark(result: Any) -> Any:
    for tensor in _tensors(result):
        _storage(tensor).on_host = True
    return result


def moved_to_gpu(tensor: Any) -> Any:
    return tensor if would_be_on_gpu(tensor) else compute(tensor.clone)


def moved_to_host(tensor: Any) -> Any:
    return mark(compute(tensor.clone)) if would_be_on_gpu(tensor) else tensor
