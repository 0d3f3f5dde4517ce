"""Fills uninitialised tensors with a pattern, and reports the torch operators that then compute with it.

Whatever writes an element, be it a kernel, torch or a copy, also removes the pattern, so no writer needs watching.
"""

import contextlib
import importlib
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from ...api import Finding

# Repeated to any width, this is a NaN in each float format, and one that no arithmetic makes.
_HALF_WORD = 0x7FFB
_MARK = "_kernelcheck_poisoned"
_INTEGERS = {2: torch.int16, 4: torch.int32, 8: torch.int64}
_LIBRARIES = (str(Path(torch.__file__).parent), str(Path(__file__).parents[2]))

_ALLOCATING = {"empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided"}
# These only carry elements about, so the pattern travels with them and is reported where it is used.
_MOVING = {
    *("clone", "copy", "_to_copy", "_pin_memory", "_foreach_copy", "_unsafe_view", "cat", "stack", "repeat", "flip"),
    *("roll", "tril", "triu", "where", "constant_pad_nd", "index", "index_select", "gather", "take", "embedding"),
    *("masked_select", "masked_fill", "masked_scatter", "index_put", "_index_put_impl", "index_fill", "index_copy"),
    *("scatter", "put", "slice_scatter", "select_scatter", "slice_backward", "select_backward", "fill_diagonal"),
}
_READING_NOTHING = {
    *("fill", "zero", "_foreach_zero", "new_zeros", "new_ones", "new_full", "record_stream", "is_pinned"),
    *("is_same_size", "is_set_to", "set", "resize", "resize_as"),
}


class _Work(threading.local):
    ours = False  # FlagGems turns even this module's own operators into Triton kernels, which must see the pattern.


_work = _Work()


def pattern(size: int, floating: bool) -> int | None:
    """Return the poison for an element, or None if real data of its type would often match it."""
    if size < 2 or (size == 2 and not floating) or size > 8:
        return None
    return int.from_bytes(_HALF_WORD.to_bytes(2) * (size // 2))


def marked(storage: Any) -> bool:
    return getattr(storage, _MARK, False) and not _work.ours


def install(found: Callable[[Finding], None], device: str) -> None:
    importlib.import_module("torch._dynamo")  # Otherwise the first operator of each forked trial would.
    _Watch(found, device).__enter__()


class _Watch(TorchDispatchMode):  # type: ignore[misc]
    supports_higher_order_operators = True

    def __init__(self, found: Callable[[Finding], None], device: str) -> None:
        super().__init__()
        self._found, self._device = found, device

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        return True  # Otherwise torch.compile would quietly compile nothing.

    def __torch_dispatch__(
        self, operator: Any, _types: object, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        kwargs = kwargs or {}
        if _work.ours or not isinstance(operator, torch._ops.OpOverload):
            return operator(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            name = operator.overloadpacket.__name__.removesuffix("_")
            suspects = [tensor for tensor in _inputs(operator, name, args, kwargs) if marked(tensor.untyped_storage())]
            in_python = self._key_in_python(operator, args)
            moving = name in _MOVING and not _converts(name, args, kwargs)
            if not moving and not in_python and operator.namespace == "aten":
                for tensor in filter(_holds_poison, suspects):
                    self._found(_finding(name, tensor))
        if in_python:
            # Its own allocations and operators are watched in its place. `redispatch` would refuse the 1 of `x + 1`.
            with self:
                result = operator._op_dk(getattr(torch._C.DispatchKey, in_python), *args, **kwargs)
        else:
            result = operator(*args, **kwargs)
        with torch._C.DisableTorchFunction():
            if name in _ALLOCATING and _is_plain(result) and result.device.type == self._device:
                _fill(result)
            elif moving and suspects:
                for tensor in filter(_is_plain, tree_leaves(result)):
                    setattr(tensor.untyped_storage(), _MARK, True)
        return result

    def _key_in_python(self, operator: Any, args: Sequence[Any]) -> str | None:
        """Return where its Python is registered, for a custom operator or one that a library like FlagGems replaced."""
        name = operator.name().replace("::", "/")
        keys = [self._device.upper()] + ([] if operator.namespace == "aten" else ["CompositeExplicitAutograd"])
        if (key := next((key for key in keys if f"{name}/{key}" in torch.library._impls), None)) is None:
            return None
        tensors = [leaf for leaf in tree_leaves(args) if isinstance(leaf, torch.Tensor)]
        on_device = tensors and all(_is_plain(tensor) and tensor.device.type == self._device for tensor in tensors)
        return key if on_device else None


def _inputs(operator: Any, name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Iterator[Any]:
    """Yield the tensors whose elements the operator looks at."""
    only_shapes = name in _ALLOCATING or name in _READING_NOTHING or name.endswith("_like")
    if only_shapes or operator.is_view or torch.Tag.inplace_view in operator.tags:
        return
    overwrites = torch.Tag.nondeterministic_seeded in operator.tags or name == "copy"
    for position, parameter in enumerate(operator._schema.arguments):
        written = parameter.alias_info is not None and parameter.alias_info.is_write
        ignored = position == 0 and kwargs.get("beta") == 0
        if not (parameter.is_out or ignored or (written and overwrites)):
            value = args[position] if position < len(args) else kwargs.get(parameter.name)
            yield from filter(_is_plain, value if isinstance(value, list | tuple) else [value])


def _converts(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> bool:
    """A change of type would wipe the pattern out."""
    if name == "copy":
        return isinstance(args[1], torch.Tensor) and args[0].dtype != args[1].dtype
    return name == "_to_copy" and kwargs.get("dtype") not in (None, args[0].dtype)


def _is_plain(value: Any) -> bool:
    if type(value) not in (torch.Tensor, torch.nn.Parameter):
        return False
    return value.layout == torch.strided and not value.is_nested and not value.is_meta


def _pattern_of(tensor: Any) -> int | None:
    return pattern(tensor.element_size(), tensor.is_floating_point())


@contextlib.contextmanager
def _own_work() -> Iterator[None]:
    _work.ours = True
    try:
        yield
    finally:
        _work.ours = False


def _fill(tensor: Any) -> None:
    if _pattern_of(tensor) is not None and tensor.numel():
        storage = tensor.untyped_storage()
        with _own_work():
            torch.empty(0, dtype=torch.int16, device=storage.device).set_(storage).fill_(_HALF_WORD)
        setattr(storage, _MARK, True)


def _holds_poison(tensor: Any) -> bool:
    if (poison := _pattern_of(tensor)) is None or (tensor.is_cuda and torch.cuda.is_current_stream_capturing()):
        return False
    storage = tensor.untyped_storage()
    with _own_work():
        bits = torch.empty(0, dtype=_INTEGERS[tensor.element_size()], device=storage.device)
        holds = bool((bits.set_(storage, tensor.storage_offset(), tensor.shape, tensor.stride()) == poison).any())
    if not holds and tensor.is_contiguous() and tensor.nbytes == storage.nbytes():
        setattr(storage, _MARK, False)
    return holds


def _finding(operator: str, tensor: Any) -> Finding:
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_LIBRARIES):
        frame = frame.f_back
    message = f"torch's {operator} reads a part of a tensor that nothing has written"
    place = frame.f_code.co_filename, frame.f_lineno
    return Finding("uninitialised read", None, *place, message, shape=str(tuple(tensor.shape)))
