"""Lets the operators that a case registers with torch for CUDA serve the tensors that would be there."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._library.utils import lookup_op

from . import host
from .asking import answer


def _with_tensors(name: str, arguments: Sequence[Any]) -> Iterator[Any]:
    """torch gives Python a number for the 1 in `x + 1`, but takes only a tensor back."""
    for parameter, value in zip(lookup_op(name)._schema.arguments, arguments, strict=False):
        if isinstance(parameter.type, torch.TensorType) and isinstance(value, int | float | complex):
            other = next((each for each in arguments if isinstance(each, torch.Tensor)), value)
            value = torch.tensor(value, dtype=torch.result_type(other, value))
        yield value


def _except_on_host(operator: Any, replacement: Callable[..., Any], with_keyset: bool) -> Callable[..., Any]:
    """A library that replaces one of torch's own operators, as FlagGems does, leaves the host's tensors to torch."""
    name = f"aten::{operator.removeprefix('aten::')}" if isinstance(operator, str) else operator.name()
    exists = torch._C._dispatch_has_kernel(name) and torch._C._dispatch_has_computed_kernel_for_dispatch_key(
        name, "CPU"
    )
    original = torch.library.get_kernel(name, "CPU") if exists else None

    def either(keyset: Any, *arguments: Any, **options: Any) -> Any:
        if original and host.is_computing():
            return original.call_boxed(keyset, *_with_tensors(name, arguments), **options)
        if options.get("device") is not None:
            options["device"] = torch.device("cuda:0")
        return replacement(*([keyset] if with_keyset else []), *arguments, **options)

    return either


def install() -> None:
    custom_op, impl = torch.library.custom_op, torch.library.Library.impl

    def for_any_device(*arguments: Any, device_types: Any = None, **options: Any) -> Any:
        return custom_op(*arguments, device_types=None if "cuda" in (device_types or ()) else device_types, **options)

    def for_the_cpu(library: Any, op_name: Any, fn: Any, dispatch_key: str = "", **options: Any) -> Any:
        if (dispatch_key or library.dispatch_key) != "CUDA":
            return impl(library, op_name, fn, dispatch_key, **options)
        if library.ns != "aten":  # This key serves every device that has no version of its own.
            return impl(library, op_name, fn, "CompositeExplicitAutograd", **options)
        either = _except_on_host(op_name, fn, options.get("with_keyset", False))
        return impl(library, op_name, either, "CPU", **options | {"with_keyset": True})

    answer(torch.library, "custom_op", for_any_device)
    answer(torch.library.Library, "impl", for_the_cpu)
    torch.library.wrap_triton = torch._library.wrap_triton = lambda kernel: kernel  # It refuses an interpreted one.
