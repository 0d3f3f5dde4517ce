"""Notices a case that sets variables before it imports a framework which its worker has imported already.

Such a case is started again, from a worker that had those variables set during that import.
"""

import builtins
import os
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from ..model import NATIVE_VARIABLES, Environment

FRAMEWORKS = ("numpy", "torch", "triton")
_READ_BY_FRAMEWORKS = (*NATIVE_VARIABLES, "TRITON_", "TORCH", "PYTORCH_", "MLIR_", "LLVM_")

# It gets the variables for each framework, and whether they were set before any test file was imported.
Restart = Callable[[Mapping[str, Environment] | None, bool], None]


@contextmanager
def variables_set(variables: Environment) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    yield
    for name, value in before.items():
        os.environ.pop(name, None) if value is None else os.environ.update({name: value})


class EarlyVariables:
    def __init__(self, applied: Mapping[str, Environment], read: Collection[str], restart: Restart) -> None:
        """`applied` are those that the worker had set, and `read` those that its imports read from Python."""
        self._applied, self._read, self._restart = applied, frozenset(read), restart
        self._before = os.environ.copy()
        self._import = builtins.__import__
        self._awaited: set[str] = set()
        self._reached: set[str] = set()
        self._left_to_files: set[str] = set()  # No plugin or conftest.py has imported these.
        self._common: Environment | None = None  # Plugins and conftests have set these.
        self._is_first_file = True

    def watch(self, frameworks: Collection[str]) -> None:
        self._awaited = set(frameworks)
        if self._awaited:
            builtins.__import__ = self._importing
        elif builtins.__import__ == self._importing:
            builtins.__import__ = self._import

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """A test file answers for the variables that it sets, and not for those that its session had before."""
        if self._common is None:
            self._common, self._left_to_files = self._changes(), set(self._awaited)
        else:
            self._before, self._is_first_file = os.environ.copy(), False
        self.watch(self._left_to_files)
        yield
        # The file may have imported the rest through a library that an earlier file had loaded.
        self.watch(self._awaited - self._reached)

    def _importing(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        if not level and (framework := name.partition(".")[0]) in self._awaited:
            reached = {framework} if framework == "numpy" else {framework, "numpy"} & self._awaited
            self._check([self._applied.get(each, {}) for each in reached])
            self._reached |= reached
            self.watch(self._awaited - reached)
        try:
            return self._import(name, globals, locals, fromlist, level)
        except BaseException as error:
            # Libraries tell an absent module from a broken one by the depth of the traceback.
            error.__traceback__ = error.__traceback__ and error.__traceback__.tb_next
            raise

    # A module's warning is meant for its importer, and Python looks past frames of this name to find that.
    _importing.__code__ = _importing.__code__.replace(co_filename="<frozen importlib._bootstrap>")

    def _check(self, applied: Sequence[Environment]) -> None:
        changes = self._changes()
        if not self._is_first_file:
            if any(changes.items() - each.items() for each in applied):
                self._restart(None, False)  # Only a new session shows what the file does on its own.
        elif any(changes != each for each in applied):
            wanted = {**self._applied, **dict.fromkeys(self._awaited, changes)}
            self._restart({name: own for name, own in wanted.items() if own}, self._common in (None, changes))

    def _changes(self) -> dict[str, str]:
        changed = os.environ.copy().items() - self._before.items()
        return {name: value for name, value in changed if name in self._read or name.startswith(_READ_BY_FRAMEWORKS)}
