"""Notes what a process really imports and reads, so that its result stands only while all of that does."""

import functools
import os
import re
import sys
import sysconfig
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.machinery import PathFinder
from types import FrameType
from typing import Any

from .messages import Input, Mailbox

_HARNESS = os.path.dirname(os.path.dirname(__file__)) + os.sep  # noqa: PTH120
_STANDARD = sysconfig.get_path("stdlib") + os.sep
# These look at every file of a folder, or at every variable, whether or not the case has any use for it.
_BROWSERS = ("importlib", "_frozen_importlib", "_pytest", "zipimport", "pkgutil", "pkg_resources", "kerneltrials")
# These read files without telling Python, so a case that uses one depends on all the data of its project.
_NATIVE_READERS = {"safetensors", "h5py", "pyarrow", "cv2", "netCDF4", "torch.utils.cpp_extension", "decord", "polars"}
_WALKING = ("pytest_ignore_collect", "_in_venv", "collect")  # The listing of the folder covers what these ask.
_WRITING = os.O_WRONLY | os.O_RDWR
_WORD = re.compile(r"""[^\s"'<>|&;=()]+""")
_access = os.access  # This one is never watched.


def is_installed(path: str) -> bool:
    return "-packages/" in path or path.startswith((_STANDARD, _HARNESS, "<"))


class Inputs:
    def __init__(self, mailbox: Mailbox) -> None:
        self.mailbox = mailbox
        self.ignored: tuple[str, ...] = ("/proc/", "/sys/", "/dev/", _HARNESS)
        self.original: Callable[[str], str] = str  # A workspace shows the user's files at other paths.
        self.listing_tests = False  # While pytest looks for tests, the folders that it looks into are inputs.
        self.variables: set[str] = set()
        self._seen: set[Input] = set()
        self._paused = self._watching_torch = False

    def install(self) -> None:
        for module in list(sys.modules.values()):  # A launcher or a .pth file may have imported these.
            if isinstance(file := getattr(module, "__file__", None), str):
                self.path("file", file)
        sys.meta_path.insert(0, self)
        sys.addaudithook(self._audit)
        self._watch_variables()
        for name in ("stat", "lstat", "access"):
            self._watch_stat(name)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._paused = True
        yield
        self._paused = False

    def add(self, found: Input) -> None:
        if found not in self._seen and not self._paused:
            self._seen.add(found)
            self.mailbox.post(found)

    def path(self, kind: Any, path: object) -> None:
        if not isinstance(path, (str, bytes, os.PathLike)):
            return
        try:
            name = self.original(os.path.abspath(os.fsdecode(path)))  # noqa: PTH100
        except OSError:  # The working folder has been deleted.
            return
        standard = name.startswith(_STANDARD) and "-packages/" not in name
        metadata = ".dist-info" in name or ".egg-info" in name or "__pycache__" in name or name.endswith(".pyc")
        if not (standard or metadata or f"{name}/".startswith(self.ignored)):
            self.add(Input(kind, name))

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> None:
        """As the first finder, note where a module is looked for, since one may appear there or hide another."""
        if path is None and name not in sys.stdlib_module_names and name != "kerneltrials":
            self.add(Input("module", name, tuple(self.original(os.path.abspath(entry)) for entry in sys.path)))  # noqa: PTH100
        elif path and not is_installed(folder := next(iter(path))) and not PathFinder.find_spec(name, path):
            self.path("exists", f"{folder}/{name.rpartition('.')[2]}.py")
        if name in _NATIVE_READERS:
            self.add(Input("data", ""))
        if not self._watching_torch and hasattr(torch := sys.modules.get("torch"), "compile"):
            # Its import is now nearly over. These two map a file without telling Python, for safetensors too.
            self._watching_torch = True
            self._watch_reader(torch, "from_file")
            self._watch_reader(sys.modules["torch.storage"].UntypedStorage, "from_file")

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            path, _, flags = arguments
            if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL | os.O_DIRECTORY):
                self.path("file", path)
            if flags & _WRITING:
                self.path("written", path)
        elif event in ("import", "ctypes.dlopen", "sqlite3.connect"):
            if (path := arguments[event == "import"]) and (event == "sqlite3.connect" or os.sep in str(path)):
                self.path("file", path)
        elif event in ("os.listdir", "os.scandir"):
            asker = _asker(sys._getframe(1)).f_globals.get("__name__", "")
            if not asker.startswith(_BROWSERS) or (self.listing_tests and asker.startswith("_pytest")):
                self.path("folder", arguments[0] or ".")
        elif event in ("os.mkdir", "os.remove"):
            self.path("written", arguments[0])
        elif event == "subprocess.Popen" and _case_asks():
            self._started(arguments[1], arguments[2] or "")
        elif event == "os.system" and _case_asks():
            self._started(arguments, "")

    def _started(self, command: Sequence[Any], folder: Any) -> None:
        """A program reads unseen, so it may depend on any data, on any variable, and on what its command names."""
        self.add(Input("data", ""))
        self.add(Input("variables", "*"))
        for argument in map(os.fsdecode, command):
            for word in (argument, *_WORD.findall(argument)):
                if word and _access(path := os.path.join(os.fsdecode(folder), word), os.F_OK):  # noqa: PTH118
                    self.path("file", path)
                    self.path("folder", path)

    def _watch_variables(self) -> None:
        read, names = type(os.environ).__getitem__, type(os.environ).__iter__
        # The standard library passes `dict(os.environ)` to subprocesses, which lists and reads in one instruction.
        listings = set()

        def watched(environment: Any, name: Any) -> Any:
            if name not in self.variables and isinstance(name, str):
                frame = sys._getframe(1)
                # Copying the environment, as for a subprocess, reads every variable and uses none.
                if frame.f_code.co_name not in ("__iter__", "copy") and (frame.f_code, frame.f_lasti) not in listings:
                    self.variables.add(name)
                    self.add(Input("variable", name))
            return read(environment, name)

        def listed(environment: Any) -> Any:
            if (caller := sys._getframe(1).f_back) and _is_standard(caller.f_globals.get("__name__", "")):
                listings.add((caller.f_code, caller.f_lasti))
            if _case_asks():
                self.add(Input("variables", "*"))
            return names(environment)

        type(os.environ).__getitem__ = watched  # type: ignore[method-assign]
        type(os.environ).__iter__ = listed  # type: ignore[method-assign]

    def _watch_stat(self, name: str) -> None:
        """Python audits no call that asks about a path. The case itself may be asking for a file's size."""
        ask = getattr(os, name)

        def watched(path: Any, *arguments: Any, **options: Any) -> Any:
            asker = _asker(sys._getframe(1)).f_code
            if options.get("dir_fd") is None and not (self.listing_tests and asker.co_name in _WALKING):
                if name == "stat" or not is_installed(asker.co_filename):
                    self.path("exists", path)
                if not is_installed(asker.co_filename):
                    self.path("file", path)
            return ask(path, *arguments, **options)

        for supported in (os.supports_dir_fd, os.supports_fd, os.supports_follow_symlinks, os.supports_effective_ids):
            if ask in supported:
                supported.add(watched)
        setattr(os, name, watched)

    def _watch_reader(self, owner: Any, name: str) -> None:
        read = getattr(owner, name)

        @functools.wraps(read)
        def watched(filename: Any, *arguments: Any, **options: Any) -> Any:
            self.path("file", filename)
            return read(filename, *arguments, **options)

        setattr(owner, name, staticmethod(watched) if isinstance(owner, type) else watched)


def _is_standard(module: str) -> bool:
    return module.partition(".")[0] in sys.stdlib_module_names


def _case_asks() -> bool:
    """Tell whether the caller of this function's caller is the project's own code."""
    return not is_installed(_asker(sys._getframe(2)).f_code.co_filename)


def _asker(frame: FrameType) -> FrameType:
    """Return the nearest frame that is neither one of the standard library's helpers nor our wrapper of Popen."""
    while frame.f_back:
        name = frame.f_globals.get("__name__", "")
        is_helper = _is_standard(name) and not name.startswith(_BROWSERS)
        if not is_helper and name != f"{__package__}.children":
            break
        frame = frame.f_back
    return frame
