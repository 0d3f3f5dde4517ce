"""Counts what Triton really does in a trial: launches, compilations and their time."""

import functools
import hashlib
import importlib
import os
from collections.abc import Callable
from typing import Any

import numpy.random  # noqa: F401  # It is imported so that it is seeded.
import triton
from triton.runtime import interpreter
from triton.runtime.autotuner import Autotuner

from .messages import lasting_path
from .patching import around
from .probe import Probe


class TritonWatch(Probe):
    launched: Callable[[], None]
    allows_compiling_in_threads = True
    first_uses = 0  # This counts the kernels that the process has loaded, and the configs that its tuners have tried.

    def preload(self) -> None:
        self.begin()
        _pay_once(self.device)
        _key_kernels_by_file()
        interpret = interpreter.InterpretedFunction.run

        @functools.wraps(interpret)
        def interpreted(*arguments: Any, **options: Any) -> Any:
            if not options.get("warmup"):
                self._count_launch()
                self.notes["interpreted"] += 1
            try:
                return interpret(*arguments, **options)
            except triton.compiler.errors.CompileTimeAssertionFailure:
                self.notes["launches"] -= 1  # On a GPU, this kernel would not have compiled.
                self.notes["interpreted"] -= 1
                raise

        @around(Autotuner, "_bench")
        def tried(bench: Any, *arguments: Any, **options: Any) -> Any:
            self.first_uses += 1
            self.notes["tuned"] = True
            return bench(*arguments, **options)

        interpreter.InterpretedFunction.run = interpreted
        triton.knobs.runtime.launch_enter_hook.add(self._count_launch)

    def begin(self) -> None:
        self.notes = {"launches": 0, "interpreted": 0, "compilations": 0, "compile_s": 0.0, "tuned": False}
        # Triton has one slot for a listener, and a tool may have taken it since the last trial.
        if (listener := triton.knobs.compilation.listener) != self._compiled:
            self._other_listener, triton.knobs.compilation.listener = listener, self._compiled

    def _count_launch(self, _metadata: object = None) -> None:
        self.notes["launches"] += 1
        self.launched()

    def _compiled(self, **event: Any) -> None:
        self.first_uses += 1
        if not event["cache_hit"]:
            seconds = event["times"].total / 1e6  # Another thread may run during this call, but not during the sums.
            self.notes["compilations"] += 1
            self.notes["compile_s"] += seconds
        if self._other_listener:
            self._other_listener(**event)


def _pay_once(device: str) -> None:
    """Do what Triton does once in a process, whatever the case, and that needs no GPU."""
    importlib.import_module("triton.experimental.gluon.nvidia.hopper")  # The first launch would import it.
    if device == "cpu":
        return
    from triton.runtime import build, cache

    cache.triton_key()
    build.platform_key()
    if device == "cuda":
        from triton.backends.nvidia import compiler, driver

        compiler.get_ptxas_version()
        driver.library_dirs()


def _key_kernels_by_file() -> None:
    """Triton's key leaves a kernel's file out, so a shared cache would report a copy of it in the wrong file."""
    owner = next(base for base in triton.JITFunction.__mro__ if "cache_key" in vars(base))
    key_of = owner.cache_key.fget

    def with_file(function: Any) -> str:
        file = lasting_path(function.fn.__code__.co_filename)
        return hashlib.sha256(key_of(function).encode() + os.fsencode(file)).hexdigest()

    def remembered(function: Any) -> str:
        # Some wrappers ask for the key at every launch. Triton forgets `hash` when the source is edited.
        known = vars(function).get("_keyed_by_file")
        if not known or known[0] is not function.hash:
            key = with_file(function)
            known = function._keyed_by_file = function.hash, key
        return str(known[1])

    owner.cache_key = property(remembered)
