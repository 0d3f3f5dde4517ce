"""What all cases of a process share: the imports, the tool's probes and the device."""

import contextlib
import ctypes
import gc
import importlib
import io
import json
import operator
import random
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .early_variables import FRAMEWORKS, variables_set
from .loading import load_file
from .messages import ProbeName, TaskRequest, WorkerSetup
from .probe import Probe


def summary_of(error: BaseException) -> str:
    """Triton wraps an error once for each helper on its way, and its text starts with an excerpt of the kernel."""
    cause = error
    while type(cause).__module__.startswith("triton.") and cause.__cause__:
        cause = cause.__cause__
    names = dict.fromkeys(type(each).__name__ for each in (error, cause))
    text = getattr(cause, "error_message", None) if type(cause).__module__ == "triton.compiler.errors" else None
    return f"{': '.join(names)}: {text or cause}".strip().splitlines()[0].removesuffix(":")


class Runtime:
    def __init__(self, setup: WorkerSetup) -> None:
        self.setup = setup
        self.torch: Any = None
        self.probes: list[Probe] = []
        self.tool_error: str | None = None
        self.task = TaskRequest("script")  # A process that is given no task goes by the defaults.
        self._frozen_files: list[Any] = []
        self._watch: Any = None
        self.launched: Callable[[], None] = lambda: None  # This is called as each launch begins.

    def import_all(self) -> None:
        sys.path[:0] = self.setup.python_path
        # An import that asks whether there is a GPU would otherwise start the driver, which does not survive a fork.
        with variables_set({"PYTORCH_NVML_BASED_CUDA_CHECK": "1"}):
            if self.setup.frameworks:
                self.import_frameworks()
            with variables_set(self._latest_variables), self._one_amd_gpu():
                for name in self.setup.preload:
                    importlib.import_module(name)
            if self.setup.pytest:
                from . import pytest_session

                pytest_session.preload()
        gc.freeze()  # No file that the imports have opened is a case's.

    def freeze(self) -> None:
        """Hide what exists from the garbage collector, or whichever case sets it off would pay for walking it all."""
        self._frozen_files += _open_files()
        gc.freeze()

    def flush_files(self) -> None:
        """Do what the interpreter's own exit would do for open files."""
        for file in (*self._frozen_files, *_open_files(), sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                file.flush()
        ctypes.CDLL(None).fflush(None)

    @contextlib.contextmanager
    def _one_amd_gpu(self) -> Iterator[None]:
        """Without the amdsmi package, torch counts AMD GPUs by starting the driver. A case is always given one."""
        if self.torch is None or self.setup.device != "rocm":
            yield
            return
        count, self.torch._C._cuda_getDeviceCount = self.torch._C._cuda_getDeviceCount, lambda: 1
        yield
        self.torch._C._cuda_getDeviceCount = count

    def import_frameworks(self) -> None:
        for name in FRAMEWORKS:
            with variables_set(self.setup.before_import.get(name, {})):
                importlib.import_module(name)
        from . import older_triton, triton_watch

        older_triton.update()
        self.torch = sys.modules["torch"]
        levels, device = self.setup.levels, self.setup.device
        with variables_set(self._latest_variables), self._one_amd_gpu():
            if device == "cpu":
                from . import cpu

                cpu.install(self.setup.redirect_cuda)
            watch = self._watch = triton_watch.TritonWatch(levels, device)
            watch.launched = lambda: self.launched()
            self.probes = [watch, *(_probe_class(name)(levels, device) for name in self.setup.probes)]
            for probe in self.probes:
                probe.preload()
            if device != "cpu":
                from . import compile_ahead, compile_once, tuning

                compile_once.install(lambda: not self.task.timed)
                tuning.keep_results_apart()
                tuning.tune_briefly(lambda: self.task.tunes_briefly, self.synchronise)
                if all(probe.allows_compiling_in_threads for probe in self.probes):
                    compile_ahead.install(lambda: not self.task.timed)

    @property
    def _latest_variables(self) -> dict[str, str]:
        return dict(self.setup.before_import.get(FRAMEWORKS[-1], {}))

    def begin_probes(self, folder: str) -> None:
        for probe in self.probes:
            probe.folder, probe.notes = Path(folder), {}
        self.tell_probes(operator.methodcaller("begin"))

    def end_probes(self) -> dict[str, Any]:
        """Return their notes, which pass through JSON so that no object of the case's reaches the supervisor."""
        notes: dict[str, Any] = {}

        def end(probe: Probe) -> None:
            probe.end()
            notes[type(probe).__qualname__] = json.loads(json.dumps(probe.notes))

        self.tell_probes(end)
        return notes

    def tell_probes(self, call: Callable[[Probe], object]) -> None:
        """A probe that raises costs its trial the tool's answer, and nothing else."""
        for probe in self.probes:
            try:
                call(probe)
            except Exception as error:
                traceback.print_exc()
                self.tool_error = self.tool_error or f"the probe {type(probe).__qualname__} raised {summary_of(error)}"

    @property
    def first_uses(self) -> tuple[int, int]:
        """This changes when a module is imported or a kernel is loaded or tuned, as a repeat's own inputs can cause."""
        return len(sys.modules), self._watch.first_uses if self._watch else 0

    @property
    def on_gpu(self) -> bool:
        return self.torch is not None and self.setup.device != "cpu" and self.torch.cuda.is_initialized()

    def start_device(self) -> None:
        if self.torch is not None and self.setup.device != "cpu":
            with variables_set(self._latest_variables):
                self.torch.cuda.synchronize()
                sys.modules["triton"].runtime.driver.active.get_current_target()

    def seed(self, seed: int) -> None:
        random.seed(seed)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed(seed)
        if self.torch:
            self.torch.default_generator.manual_seed(seed)
        if self.torch and self.setup.device != "cpu":
            with contextlib.suppress(RuntimeError):  # A kernel has faulted, which the next synchronise reports.
                self.torch.cuda.manual_seed_all(seed)

    def synchronise(self) -> None:
        if self.on_gpu:
            self.torch.cuda.synchronize()


def _open_files() -> list[Any]:
    return [item for item in gc.get_objects() if type(item) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom)]


def _probe_class(name: ProbeName) -> type[Probe]:
    module = load_file(name.module, name.file) if name.file else importlib.import_module(name.module)
    found: type[Probe] = operator.attrgetter(name.name)(module)
    return found
