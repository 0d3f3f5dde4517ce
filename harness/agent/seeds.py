"""Keeps the ids that a test file draws at random the same in every process that collects it."""

import contextlib
import linecache
import random
import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import pytest

COLLECTION_SEED = 0
_FROM_THE_CLOCK = re.compile(r"seed\(.*\b(time|time_ns|now)\(\)")


def _steady(seed: Callable[..., None]) -> Callable[..., None]:
    def reseed(*arguments: Any, **options: Any) -> None:
        caller = sys._getframe(1)
        line = linecache.getline(caller.f_code.co_filename, caller.f_lineno).partition("#")[0]
        asks_for_any = not (arguments or options) or _FROM_THE_CLOCK.search(line)
        if asks_for_any and caller.f_code.co_name == "<module>":
            arguments, options = (COLLECTION_SEED,), {}
        seed(*arguments, **options)

    return reseed


@contextlib.contextmanager
def no_seeds_from_the_clock() -> Iterator[None]:
    """A module that calls `random.seed(time.time())` asks for any seed at all, and so gets ours. Others keep theirs."""
    with pytest.MonkeyPatch.context() as patch:
        for module in filter(None, (random, sys.modules.get("numpy.random"))):
            patch.setattr(module, "seed", _steady(module.seed))
        yield
