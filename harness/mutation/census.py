"""A tool that records which lines of kernels a case really runs, from where it launches them, and if on views."""

import ast
import functools
import json
import os
import re
import sys
import traceback
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kerneltrials.harness.api import CANARIES, Config, Device, Probe, Tool

CENSUS_FILE = "census.json"
# A library may launch through wrappers of its own, so the line that gives the grid is not always the nearest one.
_CALLERS = 4
_LOCATION = re.compile(r'loc\("([^"]+)":(\d+):\d+\)')
_REPORT = "_kerneltrials_ran"  # Triton copies its interpreter's globals into each kernel's, and this is one of them.


class Census(Probe):
    allows_compiling_in_threads = True

    def preload(self) -> None:
        import torch
        import triton

        folders = (Path(torch.__file__).parent, Path(triton.__file__).parent, CANARIES.parents[1])
        self._frameworks = tuple(f"{folder}{os.sep}" for folder in folders)
        if self.device == "cpu":
            self._watch_interpreter()
        else:
            from kerneltrials.harness.agent.tuning import tune_briefly

            self._watch_launcher()
            tune_briefly(lambda: True, torch.cuda.synchronize)  # A full tuning can take a parent past the time limit.

    def begin(self) -> None:
        self._kernels: dict[str, set[int]] = defaultdict(set)
        self._launches: dict[str, set[int]] = defaultdict(set)
        self._seen: set[str] = set()
        self._has_views = False

    def end(self) -> None:
        parts = {"kernels": self._kernels, "launches": self._launches}
        record = {
            part: {os.path.realpath(file): sorted(lines) for file, lines in files.items() if self._is_users(file)}
            for part, files in parts.items()
        }
        (self.folder / f"{os.getpid()}.{CENSUS_FILE}").write_text(
            json.dumps({"lines": record, "views": self._has_views})
        )

    def _is_users(self, file: str) -> bool:
        return file.endswith(".py") and not file.startswith(self._frameworks)

    def _note_launch(self, arguments: tuple[Any, ...]) -> None:
        from kerneltrials.harness.tools.kernelcheck.memory import extent_of, leaves

        extents = filter(None, (extent_of(*leaf) for leaf in leaves("", arguments)))
        self._has_views = self._has_views or any(extent.view != extent.storage for extent in extents)
        frames = ((frame.f_code.co_filename, line) for frame, line in traceback.walk_stack(sys._getframe()))
        for file, line in [frame for frame in frames if self._is_users(frame[0])][:_CALLERS]:
            self._launches[file].add(line)

    def _watch_launcher(self) -> None:
        """Every launch asks for its metadata, even one from a library's own cache. The IR names the live lines."""
        from triton.compiler import CompiledKernel

        launch_metadata = CompiledKernel.launch_metadata

        def watched(kernel: Any, *arguments: Any) -> Any:
            self._note_launch(arguments)
            if kernel.hash not in self._seen:
                self._seen.add(kernel.hash)
                for file, line in _LOCATION.findall(kernel.asm.get("ttir", "")):
                    self._kernels[file].add(int(line))
            return launch_metadata(kernel, *arguments)

        CompiledKernel.launch_metadata = watched

    def _watch_interpreter(self) -> None:
        """Each statement reports itself, because Python's tracing would slow the whole interpreter several times."""
        from triton.runtime import interpreter

        run, define = interpreter.InterpretedFunction.run, interpreter.FunctionRewriter._compile_and_exec

        def define_reporting(rewriter: Any, tree: ast.Module) -> Any:
            _Reporting(rewriter.filename).generic_visit(tree.body[0])
            return define(rewriter, tree)

        @functools.wraps(run)
        def watched(*arguments: Any, **options: Any) -> Any:
            self._note_launch((*arguments, *options.values()))
            return run(*arguments, **options)

        setattr(interpreter, _REPORT, lambda file, line: self._kernels[file].add(line))
        interpreter.InterpretedFunction.run, interpreter.FunctionRewriter._compile_and_exec = watched, define_reporting


class _Reporting(ast.NodeTransformer):
    def __init__(self, file: str) -> None:
        self._file = file

    def visit(self, node: ast.AST) -> Any:
        if not isinstance(node, ast.stmt):
            return node
        report = ast.parse(f"{_REPORT}({self._file!r}, {node.lineno})").body[0]
        return [ast.increment_lineno(report, node.lineno - 1), self.generic_visit(node)]


class CensusTool(Tool):
    name = "census"
    summary = "records the lines of kernels that a case runs"
    kinds = ("triton",)

    def probes(self, config: Config, device: Device) -> Sequence[type[Probe]]:
        return (Census,)


TOOL = CensusTool()
