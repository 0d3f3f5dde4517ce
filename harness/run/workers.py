"""Warm workers: started ahead, shared by the configs that can share them, and replaced when they die."""

import os
import select
import socket
import struct
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..agent import boot
from ..agent.messages import SCRATCH_VARIABLE, WorkerSetup
from ..api import Setting, Tool
from ..model import Environment, Unavailable, digest
from ..suites.base import Exit
from ..tools import guarded
from ..tools.wrapper import SCRIPT
from .channel import Channel
from .logs import last_error, last_line
from .processes import Keepers, Process

START_LIMIT_S = 600  # Imports from a cold network file system are slow.
_LAST_WORDS_S = 2


@dataclass(frozen=True)
class Recipe:
    """How to start a process under a tool."""

    tool: Tool
    setting: Setting
    environment: Environment
    executable: str | None = None  # A Python process has this and a setup.
    setup: WorkerSetup | None = None
    own_python: str | None = None  # The config has named this Python.

    @cached_property
    def key(self) -> str:
        return digest(self._under_tool(self.setting), self.executable, self.setup and vars(self.setup))

    @cached_property
    def exclusive(self) -> bool:
        """A wrapper's output can be told apart only if it serves one child at a time."""
        return bool(self._under_tool(self.setting)[0] or guarded(self.tool, "stream", object, self.setting))

    def start(self, keepers: Keepers, argv: Sequence[str], folder: Path, cwd: Path, log: Path) -> Process:
        prefix, environment = self._under_tool(replace(self.setting, folder=folder))
        if self.executable:
            environment[SCRATCH_VARIABLE] = str(cwd)
            argv = [boot.__file__] if SCRIPT in prefix else [self.executable, boot.__file__]
        place = prefix.index(SCRIPT) if SCRIPT in prefix else len(prefix)
        return keepers.start([*prefix[:place], *argv, *prefix[place + 1 :]], environment=environment, cwd=cwd, log=log)

    def _under_tool(self, setting: Setting) -> tuple[list[str], dict[str, str]]:
        variables = guarded(self.tool, "environment", Mapping[str, str], setting)
        return guarded(self.tool, "prefix", list[str], setting), {**self.environment, **variables}


class Worker:
    def __init__(self, recipe: Recipe, keepers: Keepers, scratch: Path) -> None:
        self.recipe = recipe
        self.busy = False
        self.channel = Channel(scratch, recipe.own_python)
        self.channel.orders.post(recipe.setup)
        folder = self.channel.folder
        self.stream = recipe.tool.stream(replace(recipe.setting, folder=folder))
        self.log = folder / "worker.out"
        self._lock = threading.RLock()
        self._control: socket.socket | None = None
        self._listener = socket.socket(socket.AF_UNIX)
        self._listener.bind(f"\0{scratch.name}-{folder.name}")
        self._listener.listen()
        self._process = recipe.start(keepers, (), folder, folder, self.log)

    def settle(self) -> socket.socket | None:
        """Wait until it has finished starting. None if it failed to."""
        with self._lock:
            deadline = time.monotonic() + START_LIMIT_S
            while self._control is None and self._process.alive() and time.monotonic() < deadline:
                waiting = select.poll()
                waiting.register(self._listener, select.POLLIN)
                if waiting.poll(100):
                    line, _ = self._listener.accept()
                    _, user, _ = struct.unpack("3i", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
                    self._control = line if user == os.geteuid() else None
                    self.channel.refresh()
            self._listener.close()
            return self._control

    def failure(self) -> Unavailable:
        said = "; ".join(last_error(log) for log in (self.log, *self.log.parent.glob("*.log")))
        return Unavailable(f"a worker under {self.recipe.tool.name} did not start: {said}")

    def fork(self, request: Mapping[str, object], ended: Callable[[bool], None]) -> Process:
        assert self._control
        return Process(self._control, request, ended)

    def alive(self) -> bool:
        with self._lock:
            return self._process.alive()

    def wait_for_end(self) -> Exit:
        """A wrapper outlives a lost worker by a moment, in which it may write down why."""
        with self._lock:
            return self._process.wait(_LAST_WORDS_S)

    def how_it_ended(self) -> str:
        exit = self.wait_for_end()
        ending = "stopped answering" if exit.stopped else f"ended with status {exit.code}"
        return f"this case's worker {ending}, and its last line was: {last_line(self.log)}"

    def stop(self) -> None:
        with self._lock:
            self._process.stop()
            self._listener.close()
            if self._control:
                self._control.close()


class Workers:
    """The workers of one GPU."""

    def __init__(self, keepers: Keepers, scratch: Path) -> None:
        self._keepers, self._scratch = keepers, scratch
        self._by_key: dict[str, list[Worker]] = defaultdict(list)
        self._failures: dict[str, Unavailable] = {}
        self._lock = threading.Lock()

    def start(self, recipe: Recipe, count: int) -> None:
        """Have this many starting or started, without waiting for them."""
        with self._lock:
            workers = self._by_key[recipe.key]
            workers += [Worker(recipe, self._keepers, self._scratch) for _ in range(count - len(workers))]

    def count(self, recipe: Recipe) -> int:
        return len(self._by_key[recipe.key])

    def lease(self, recipe: Recipe) -> Worker:
        while recipe.key not in self._failures:
            with self._lock:
                workers = self._by_key[recipe.key]
                if (worker := next((worker for worker in workers if not worker.busy), None)) is None:
                    workers.append(worker := Worker(recipe, self._keepers, self._scratch))
                worker.busy = recipe.exclusive
            if worker.settle() is None:
                self._keepers.check()
                self._failures[recipe.key] = worker.failure()
            elif worker.alive():
                return worker
            self.retire(worker)
        raise self._failures[recipe.key]

    def retire(self, worker: Worker) -> None:
        with self._lock:
            if worker in self._by_key[worker.recipe.key]:
                self._by_key[worker.recipe.key].remove(worker)
        worker.stop()

    def settle(self) -> None:
        """Wait for those that are starting, which would disturb a timed span."""
        for workers in list(self._by_key.values()):
            for worker in list(workers):
                worker.settle()

    def keep_only(self, keys: set[str]) -> None:
        for key in self._by_key.keys() - keys:
            for worker in self._by_key.pop(key):
                worker.stop()
