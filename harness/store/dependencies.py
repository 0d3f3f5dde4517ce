"""Turns what trials read into sets of inputs with their states, and says which of those have changed since."""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path
from stat import S_ISREG

from ..agent.messages import Input
from ..machine.environment import is_secret
from ..machine.pythons import find_python
from ..model import NATIVE_VARIABLES, Environment, PythonEnv, digest, file_digest
from ..results.errors import InputError
from ..results.records import InputSet
from .folder import files_below

_ROOT, _PYTHON = "{root}", "{python}"
# A larger file counts by its size and date, so that planning need not read it.
_MOST_HASHED_BYTES = 64 << 20
# These differ from one terminal or job to the next, and libraries read them without any effect on a result.
_OF_THE_SESSION = re.compile(
    r"_|(OLD)?PWD|SHLVL|(PYTHON)?PATH|VIRTUAL_ENV.*|TERM.*|COLUMNS|LINES|.*COLOR.*|TMP(DIR)?|TEMP|DISPLAY|HOSTNAME"
    r"|(SSH|XDG|SLURM|SUBMITIT|TMUX|PYTEST|NOX)(_.*)?|.*_VISIBLE_DEVICES"
)
_STARTED_NS = time.time_ns()


@dataclass(frozen=True, eq=False)
class Reads:
    """What a process read between two of its reports, after all that `before` holds."""

    inputs: Sequence[Input]
    before: "Reads | None" = None
    python: str | None = None  # This is the config's own Python, if it has one.


def content_digest(path: str | Path) -> str | None:
    """Return None if there is no such file."""
    try:
        stat = os.stat(path)  # noqa: PTH116
        if not S_ISREG(stat.st_mode):
            return None
        if stat.st_size > _MOST_HASHED_BYTES:
            return digest(stat.st_size, stat.st_mtime_ns)
        # A file that changed since this command started may change again within one tick of the clock.
        return file_digest(Path(path)) if stat.st_ctime_ns >= _STARTED_NS else _digest_once(path, stat.st_ctime_ns)
    except (OSError, ValueError):
        return None


@cache
def _digest_once(path: str | Path, changed_ns: int) -> str:
    """Collecting and running import the same thousands of files."""
    return file_digest(Path(path))


class Dependencies:
    """The inputs of one suite's trials. Paths below its root are stored relative to it, so that a project can move."""

    def __init__(
        self, root: Path, out: Path, python: PythonEnv, environment: Environment, sets: Mapping[str, InputSet]
    ) -> None:
        self._root, self._out, self._python, self._environment = str(root), out, python, environment
        self._sets = sets
        self._state = cache(self._find_state)
        self._names: dict[Reads, str] = {}
        self._changes: dict[str, str | None] = {}
        self._lock = threading.Lock()

    def name(self, reads: Reads, keep: Callable[[InputSet], None]) -> str:
        """Return the name of the set for all that was read. `keep` must store each set that it is given."""
        with self._lock:
            unnamed, link = [], reads
            while link and link not in self._names:
                unnamed.append(link)
                link = link.before  # type: ignore[assignment]
            for link in reversed(unnamed):
                made = self._set_of(link)
                self._names[link] = made["set"]
                if made["set"] not in self._sets:
                    keep(made)
            return self._names[reads]

    def change(self, names: Sequence[str]) -> str | None:
        """Describe the first input of these sets that is no longer as it was."""
        for name in names:
            unknown, link = [], name
            while link in self._sets and link not in self._changes:
                unknown.append(link)
                link = self._sets[link].get("parent", "")
            change = self._changes.get(link, "the record of what it read is lost" if link else None)
            for link in reversed(unknown):
                change = self._changes[link] = change or self._own_change(self._sets[link])
            if change:
                return change
        return None

    def _set_of(self, reads: Reads) -> InputSet:
        base = set((find_python(reads.python) if reads.python else self._python).path)
        entries = {}
        for kind, name, search in self._spelled_out(reads.inputs):
            if not (kind == "variable" and _OF_THE_SESSION.fullmatch(name)):
                path = tuple(dict.fromkeys(_PYTHON if entry in base else self._stored(entry) for entry in search))
                key = (kind, self._stored(name), path)
                # What a trial read of a file that has been edited since this command started is not known.
                entries[key] = "edited" if kind == "file" and _is_new(name) else self._state(*key, reads.python)
        made: InputSet = {"set": "", "entries": [(*key[:2], state, list(key[2])) for key, state in entries.items()]}
        if reads.before:
            made["parent"] = self._names[reads.before]
        if reads.python:
            made["python"] = reads.python
        made["set"] = digest(made)
        return made

    def _spelled_out(self, inputs: Sequence[Input]) -> Iterator[Input]:
        """Put each of the libraries' variables before their group, so that a change to one of them can be named.

        The user's other variables share one digest, because that of a short value alone would give it away.
        """
        for each in inputs:
            if each == Input("variables", ""):
                yield from (Input("variable", name) for name in self._group(each.name))
            yield each

    def _group(self, name: str) -> list[str]:
        return sorted(each for each in self._environment if each.startswith("" if name == "*" else NATIVE_VARIABLES))

    def _own_change(self, inputs: InputSet) -> str | None:
        for kind, name, was, search in inputs["entries"]:
            if self._state(kind, name, tuple(search), inputs.get("python")) != was:
                shown = name.removeprefix(f"{_ROOT}/").replace(_ROOT, ".").rpartition("-packages/")[2]
                return _CHANGES[kind].format(shown)
        return None

    def _stored(self, path: str) -> str:
        return _ROOT + path[len(self._root) :] if f"{path}/".startswith(f"{self._root}/") else path

    def _real(self, path: str) -> str:
        return self._root + path[len(_ROOT) :] if path.startswith(_ROOT) else path

    def _find_state(self, kind: str, name: str, search: tuple[str, ...], python: str | None) -> str | None:
        path = self._real(name)
        match kind:
            case "file":
                return content_digest(path)
            case "exists":
                return "yes" if os.path.exists(path) or self._out.is_relative_to(path) else None  # noqa: PTH110
            case "folder":
                return digest(sorted(self._listing(path))) if os.path.isdir(path) else None  # noqa: PTH112
            case "data":
                files = (file for file in files_below(Path(self._root)) if file.suffix != ".py" and file.exists())
                return digest([(self._stored(str(file)), content_digest(file)) for file in files])
            case "module":
                return self._module(name, search, python)
            case "variable":
                return self._values([name])
            case "variables":
                return self._values(self._group(name))
        # A program reads its variables unseen, but it must hold their names.
        text = Path(path).read_bytes() if os.path.isfile(path) else os.fsencode(name)  # noqa: PTH113
        return self._values([each for each in self._environment if os.fsencode(each) in text])

    def _listing(self, folder: str) -> Iterator[str]:
        for name in os.listdir(folder) if os.access(folder, os.R_OK) else ():  # noqa: PTH208
            if not (name.startswith(".") or name == "__pycache__" or f"{self._out}/".startswith(f"{folder}/{name}/")):
                yield name

    def _module(self, name: str, search: tuple[str, ...], python: str | None) -> str | None:
        try:
            base = (find_python(python) if python else self._python).path
        except InputError:
            return "its Python is gone"
        path = [real for entry in search for real in (base if entry == _PYTHON else [self._real(entry)])]
        spec = PathFinder.find_spec(name, path)
        if spec is None or (spec.origin is None and name in self._out.parts):
            return None
        return self._stored(spec.origin or "a folder")

    def _values(self, names: Sequence[str]) -> str | None:
        """A secret counts only by its presence, since even its digest could give it away."""
        present = (name for name in sorted(names) if name in self._environment and not _OF_THE_SESSION.fullmatch(name))
        values = {name: is_secret(name, value := self._environment[name]) or value for name in present}
        return digest(values) if values else None


_CHANGES = {
    "file": "{} has changed",
    "exists": "{} has appeared or gone",
    "folder": "the folder {} has other files",
    "data": "a data file of the project has changed",
    "module": "the module {} is now found elsewhere",
    "variable": "the variable {} has changed",
    "variables": "a new variable is set, or one that it may read unseen has changed",
    "named variables": "a variable that {} names has changed",
}


def _is_new(path: str) -> bool:
    try:
        return _STARTED_NS <= os.stat(path).st_mtime_ns <= time.time_ns() and Path(path).is_file()  # noqa: PTH116
    except (OSError, ValueError):
        return False
