"""What kernelcheck runs inside a case: it installs the checks, and keeps each trial's account."""

import functools
import hashlib
import threading
from collections.abc import Callable
from pathlib import Path

from ...api import Finding, Probe


@functools.cache
def source_digest() -> str:
    """This is kernelcheck's version, so any change to it outdates stored trials and cached kernels."""
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]


class Checking(Probe):
    allows_compiling_in_threads = True

    def preload(self) -> None:
        self.uninitialised = self.levels.get("uninitialised") == "on"
        self._running = False
        self._lock = threading.Lock()
        self._settle: Callable[[], None] = lambda: None
        if self.device == "cpu":
            from .interpreted import checks

            checks.install(self)
        else:
            from .compiled import launcher

            self._settle = launcher.install(self).settle
        if self.uninitialised:
            from . import poison

            poison.install(self.found, "cpu" if self.device == "cpu" else "cuda")

    def begin(self) -> None:
        self._lock = threading.Lock()  # A fork may have copied it while another thread held it.
        self._reported: set[Finding] = set()
        self.notes["checked"] = 0
        self._running = True

    def end(self) -> None:
        self._settle()
        self._running = False

    def found(self, finding: Finding) -> None:
        """Report a faulty line, once in each trial."""
        with self._lock:
            if self._running and finding not in self._reported:
                self._reported.add(finding)
                self.report(finding)

    def checked(self) -> None:
        """Count a launch whose check has ended."""
        with self._lock:
            if self._running:
                self.notes["checked"] += 1

    def doubt(self, reason: str) -> None:
        """Rule out `clean` for this trial."""
        if self._running:
            self.notes.setdefault("doubt", reason)
