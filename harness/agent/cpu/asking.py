"""Gives the case answers of its own.

torch, Triton and the tools are told the truth, since they would otherwise call a driver that is not there.
"""

import functools
import sys
from collections.abc import Callable
from typing import Any

_KNOW_THE_TRUTH = {"torch", "triton", "tilelens", "tritonparse", "kerneltrials", __name__.partition(".")[0]}


def case_asks(*or_modules: str) -> bool:
    """Tell whether the caller of this function's caller belongs to the case, or is one of these modules."""
    module = sys._getframe(2).f_globals.get("__name__", "")
    return module.partition(".")[0] not in _KNOW_THE_TRUTH or module in or_modules


def answer(owner: Any, name: str, substitute: Callable[..., Any]) -> None:
    """Replace a function, for the case alone."""
    real = getattr(owner, name)

    @functools.wraps(real, updated=())
    def either(*arguments: Any, **options: Any) -> Any:
        return (substitute if case_asks() else real)(*arguments, **options)

    setattr(owner, name, either)
