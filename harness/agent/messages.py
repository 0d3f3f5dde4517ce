"""What the supervisor and a case's process tell each other, and the files through which they do it."""

from __future__ import annotations

import os
import pickle
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..model import Device, Environment
from .workspace import Workspace

ORDERS, REPORTS = "orders", "reports"  # These are the mailboxes in a process's scratch folder.
SCRATCH_VARIABLE = "KERNELTRIALS_SCRATCH"
TUNING_VARIABLE = "KERNELTRIALS_TUNING"  # It names the folder for the results that Triton's tuners store.


def lasting_path(path: str) -> str:
    """Take out of a path what differs from trial to trial: the place of a view, or of a cache of generated code."""
    return re.sub(r".*/kerneltrials\.(?=[A-Z_]+/)", "$", re.sub(r".*/kerneltrials-\w+/\d+/view(?=/)", "", path))


@dataclass(frozen=True)
class ProbeName:
    module: str
    name: str
    file: str | None = None  # A tool that was given as a file is loaded from there.


@dataclass(frozen=True)
class WorkerSetup:
    """What is imported before any case. Configs whose setups are equal share a worker."""

    device: Device
    frameworks: bool  # torch and Triton are imported.
    pytest: bool
    redirect_cuda: bool
    python_path: tuple[str, ...] = ()
    preload: tuple[str, ...] = ()
    probes: tuple[ProbeName, ...] = ()
    levels: Mapping[str, str] = field(default_factory=dict)
    # For each framework, these are the variables that the case sets before it imports that framework.
    before_import: Mapping[str, Environment] = field(default_factory=dict)


@dataclass(frozen=True)
class PytestSetup:
    root: str  # pytest starts as it would in this folder.
    paths: tuple[str, ...]
    arguments: tuple[str, ...]
    # Only these tests of a file are collected. A test function stands for all its ids, and no entry for all tests.
    wanted: Mapping[str, tuple[str, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class Edit:
    """A change to a source file that only the case's process sees. Lines and columns count as in `ast`."""

    file: str
    line: int
    column: int
    end_line: int
    end_column: int
    text: str


@dataclass(frozen=True)
class ProcessSetup:
    """What a case's process sets once, after it has been forked."""

    workspace: Workspace
    environment: Environment
    bytecode: str
    ignored: tuple[str, ...]  # Nothing below these folders is an input.
    pytest: PytestSetup | None = None
    shared: bool = False  # It asks for another task after each one.
    batched: bool = False  # It waits for its turn before the timed span, and for its batch before it exits.
    check_early_variables: bool = True


@dataclass(frozen=True)
class TaskRequest:
    action: Literal["script", "test", "list files", "list tests"]
    file: str = ""
    node: str = ""  # It is empty for a test file that could not be collected.
    edits: tuple[Edit, ...] = ()
    seed: int = 0
    log: str = ""
    folder: str = ""
    following: tuple[str, str] | None = None  # Fixtures that this file and node share with the test stay set up.
    timed: bool = True  # Otherwise its time does not count, and it may use cores that are idle.
    tunes_briefly: bool = False  # No timed trial will use what its tuners choose.
    rehearse: bool = False  # If the test pays for the first use of something, it is run again for its time.


@dataclass(frozen=True)
class TaskReport:
    """How far a task has come. Each report replaces the one before."""

    phase: Literal["imported", "preparing", "running", "ended", "restart"]
    at: float  # This is the monotonic clock's time.
    child: int | None = None  # A process that the case started gives its id.
    code: int = 0
    error: str | None = None
    skipped: str | None = None
    repeated: bool = False  # A rehearsal came before.
    keeps_fixtures: bool = True  # Otherwise the running test will leave none set up for the following one.
    in_teardown: bool = False  # Only the teardown of a fixture that serves several tests has failed.
    stays: bool = False  # The session is fit for another task.
    tool_error: str | None = None
    unproven: str | None = None
    measurements: Mapping[str, float | None] = field(default_factory=dict)  # These are columns of the runs table.
    notes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # Each probe's are under its class's name.
    listed: tuple[str, ...] = ()
    has_tests: bool = False  # The file has some, even if all were deselected.
    before_import: Mapping[str, Environment] | None = None  # A restart needs these variables, if they are known.
    for_all_tests: bool = False  # Those variables were set before any test file was imported.


class Input(NamedTuple):
    """Something that a process read, or looked for. A path that it wrote to is no input from then on."""

    kind: Literal["file", "exists", "folder", "data", "module", "variable", "variables", "named variables", "written"]
    name: str
    search: tuple[str, ...] = ()  # A module was looked for in these folders.


class Mailbox:
    """An append-only file of messages, so that what was sent survives the sender's crash. Any process may post."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_APPEND | os.O_CREAT, 0o600)
        self._taken = 0

    def post(self, message: object) -> None:
        body = pickle.dumps(message, protocol=5)
        os.write(self._file, len(body).to_bytes(4, "big") + body)

    def take(self) -> list[Any]:
        """Return the whole messages that have come since the last call."""
        unread = os.pread(self._file, os.fstat(self._file).st_size - self._taken, self._taken)
        messages, start = [], 0
        while (end := start + 4 + int.from_bytes(unread[start : start + 4], "big")) <= len(unread):
            messages.append(pickle.loads(unread[start + 4 : end]))
            start = end
        self._taken += start
        return messages

    def close(self) -> None:
        os.close(self._file)
