"""Has a process wait for a kernel that another is compiling into their cache, and so leave its core to other work."""

import contextlib
import fcntl
import os
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import triton
from triton.runtime.cache import FileCacheManager

from .patching import around

_compilation: ContextVar[contextlib.ExitStack | None] = ContextVar("compilation", default=None)


def install(is_allowed: Callable[[], bool]) -> None:
    @around(triton.compiler, "compile")
    def keeping_its_lock(compile: Any, *arguments: Any, **options: Any) -> Any:
        with contextlib.ExitStack() as held:
            may_wait = is_allowed() and not triton.knobs.compilation.always_compile
            held.callback(_compilation.reset, _compilation.set(held if may_wait else None))
            return compile(*arguments, **options)

    triton.compile = keeping_its_lock

    @around(FileCacheManager, "get_group")
    def in_turn(look_up: Any, cache: Any, name: str) -> Any:
        if (found := look_up(cache, name)) or (held := _compilation.get()) is None:
            return found
        with contextlib.suppress(OSError):  # NFS cannot lock a folder, and then both processes compile.
            folder = os.open(cache.cache_dir, os.O_RDONLY | os.O_DIRECTORY)
            held.callback(os.close, folder)
            fcntl.flock(folder, fcntl.LOCK_EX)
            held.callback(fcntl.flock, folder, fcntl.LOCK_UN)  # A forked child may hold a copy of the descriptor.
        return look_up(cache, name)
