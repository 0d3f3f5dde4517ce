"""Stands in for Triton's launcher, which every launch passes through, however it was made."""

import copy
import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from triton.compiler import CompiledKernel
from triton.errors import TritonError
from triton.runtime import driver
from triton.runtime.errors import OutOfResources

from ..memory import Allocations
from ..patching import wrap
from ..probe import Checking
from . import compiler, records
from .compiler import Build, Variant
from .instrument import RECORD_WORDS, Check, Parameter, Plan
from .kernel import Arguments, Kernel
from .records import Launch, Launches


def install(probe: Checking) -> Launches:
    launches = Launches(probe)

    def load(method: Any, kernel: Any) -> Any:
        # The driver cannot be touched any earlier, because that would start the GPU.
        if not isinstance(driver.active.launcher_cls, _Factory):
            driver.active.launcher_cls = _Factory(driver.active.launcher_cls, probe, launches)
        try:
            return method(kernel)
        except OutOfResources as shortage:
            if shortage.name != "shared memory" or not compiler.fits_unchecked(kernel, shortage.limit):
                raise
            # A tuner would pass over this config unchecked, though it runs it without us. One stage takes less room.
            leaner = compiler.rebuilt(kernel.src, kernel.metadata, num_stages=1)
            if leaner.metadata.shared > shortage.limit:
                probe.doubt(f"{kernel.name} needs more shared memory with its checks than this GPU has")
                raise
        vars(kernel).update(vars(leaner))
        return method(kernel)

    compiler.install(probe.uninitialised, probe.doubt)
    wrap(CompiledKernel, "_init_handles", load)
    return launches


@dataclass
class _Factory:
    make_plain: Callable[[Any, Any], Any]
    probe: Checking
    launches: Launches

    def __call__(self, source: Any, metadata: Any) -> Callable[..., None]:
        build = getattr(metadata, "kernelcheck", "it is written in Gluon or in IR")
        if isinstance(build, str):
            return functools.partial(self._unchecked, self.make_plain(source, metadata), metadata.name, build)
        if isinstance(source, Variant):
            return _Build(self, source, metadata)
        return _Launcher(self, source, metadata)

    def _unchecked(self, launch: Callable[..., None], name: str, reason: str, *arguments: Any) -> None:
        self.probe.doubt(f"kernelcheck cannot check {name}: {reason}")
        launch(*arguments)


class _Build:
    """Launches one build of a kernel, with the parameters that its checks have added."""

    def __init__(self, factory: _Factory, source: Any, metadata: Any) -> None:
        self._factory, self._source, self._metadata = factory, source, metadata
        build: Build = metadata.kernelcheck
        self._checks = [Check(*check) for check in build["checks"]]
        self._parameters = [Parameter(*parameter) for parameter in build["parameters"]]
        self._launch: Callable[..., None] | None = None  # A C compiler makes this, so it waits until it is needed.

    def __call__(self, kernel: Kernel, arguments: Arguments, *call: Any) -> None:
        if self._launch is None:
            source = copy.copy(self._source)
            added = {
                f"kernelcheck {n}": "*i64" if each.is_pointer else "i64" for n, each in enumerate(self._parameters)
            }
            source.signature = kernel.signature | added
            self._launch = self._factory.make_plain(source, self._metadata)
        if not self._checks:
            self._launch(*call)
            self._factory.probe.checked()
            return
        allocations = Allocations.on_gpu() if Parameter("table") in self._parameters else None
        table_at = 1 + RECORD_WORDS * len(self._checks)
        levels = (len(allocations.starts) - 1).bit_length() if allocations else 0
        words = records.host_words(table_at + (2 << levels))
        if allocations:
            for row, column in zip(
                words[table_at:].reshape(2, -1), (allocations.starts, allocations.lengths), strict=True
            ):
                row[:] = np.pad(column, (0, len(row) - len(column)), "edge")
        shared = {"records": words.ctypes.data, "table": words[table_at:].ctypes.data, "levels": levels}
        self._launch(
            *call,
            *(shared[each.kind] if each.kind in shared else _of_tensor(each, arguments) for each in self._parameters),
        )
        self._factory.launches.add(Launch(kernel, self._checks, call[:3], arguments, words, allocations), call[3])


def _of_tensor(parameter: Parameter, arguments: Arguments) -> int:
    extent = arguments.extents[parameter.origin]
    if parameter.kind == "poisoned":
        return int(extent.poisoned)
    start, length, gaps = extent.storage if parameter.kind == "storage" else extent.view
    return (start, length, *(number for gap in gaps for number in gap))[parameter.position]


class _Launcher:
    """Chooses the build that checks whatever a launch cannot prove."""

    def __init__(self, factory: _Factory, source: Any, metadata: Any) -> None:
        self._probe, self._source, self._metadata = factory.probe, source, metadata
        self._first = _Build(factory, source, metadata)
        self._variants: dict[Plan, Any] = {}

    @functools.cached_property
    def _kernel(self) -> Kernel:
        return Kernel(self._source, self._metadata.name, self._metadata.kernelcheck, self._probe.uninitialised)

    def __call__(self, x: int, y: int, z: int, stream: int, function: Any, packed: Any, *rest: Any) -> None:
        kernel, name, grid = self._kernel, self._metadata.name, (int(x), int(y), int(z))
        arguments = kernel.arguments(rest[3:])  # The launch's metadata and its two hooks come first.
        for line in kernel.opaque_lines:
            self._probe.doubt(f"line {line} of {name} reaches memory through assembly, an external function or a poll")
        for argument in arguments.unknown:
            self._probe.doubt(f"the argument {argument} of {name} is an address in no known allocation")
        launch = self._first
        if all(grid) and (plan := kernel.plan(grid, arguments)):
            if variant := self._variant(plan):
                launch, function, packed = variant.run, variant.function, variant.packed_metadata
            else:
                self._probe.doubt(f"Triton could not build {name} for this GPU with its checks")
        launch(kernel, arguments, *grid, stream, function, packed, *rest)

    def _variant(self, plan: Plan) -> Any:
        if plan not in self._variants:
            try:
                variant = compiler.rebuilt(
                    Variant(self._source, self._metadata.kernelcheck["ttir"], plan), self._metadata
                )
                variant._init_handles()
            except (TritonError, RuntimeError):  # It may need more shared memory than there is, for one thing.
                variant = None
            self._variants[plan] = variant
        return self._variants[plan]
