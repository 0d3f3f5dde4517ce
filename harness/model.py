"""The nouns that every stage shares. Workers import this too, so it needs only the standard library."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pyarrow as pa

    from .results.traits import FactorRole

Device = Literal["cuda", "rocm", "cpu"]
Start = Literal["shared", "warm", "cold"]
Kind = Literal["triton", "native"]
Status = Literal["ok", "failed", "crashed", "timeout", "skipped", "unavailable"]
Verdict = Literal["findings", "clean", "inconclusive", "tool_error"]
Environment = Mapping[str, str]

# Every stored trial is measured again when this changes. Raise it only when the way of measuring does.
MEASUREMENT_VERSION = 5
# Libraries read variables that start like this without telling Python.
NATIVE_VARIABLES = (
    "OMP_",
    "GOMP_",
    "KMP_",
    "MKL_",
    "OPENBLAS_",
    "CUDA_",
    "CUBLAS",
    "CUDNN_",
    "NCCL_",
    "HIP_",
    "HSA_",
    "LD_",
)

OLDEST_TRITON = "3.4"
_NAMES_OF_TRITON = ("pytorch-triton", "pytorch-triton-rocm", "triton-rocm")  # torch's own indexes ship it under these.


class Unavailable(Exception):
    """A tool, device or suite is missing here. The message says what, and the remedy."""


class NotOffered(Unavailable):
    """This host cannot offer a tool, as when it denies counters. The trials are skipped, and the run does not fail."""


def release(version: str) -> tuple[int, ...]:
    """Return the first two numbers of a version, for comparing."""
    return tuple(map(int, re.findall(r"\d+", version)[:2]))


def digest(*parts: object) -> str:
    """Return a short, stable hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class PythonEnv:
    """The Python that runs the cases, which need not be the one that runs kerneltrials."""

    executable: str
    version: str
    packages: Mapping[str, str]  # The names are in lower case, with hyphens.
    path: Sequence[str]  # This is its sys.path.

    def has(self, module: str) -> bool:
        return module in self.packages or any(Path(entry, module, "__init__.py").exists() for entry in self.path)

    def require(self, package: str) -> str:
        """Return a package's version, or raise Unavailable."""
        if package not in self.packages:
            raise Unavailable(f"the Python package {package} is not installed; install the 'triton' extra")
        return self.packages[package]

    def require_triton(self, user: str, oldest: str = OLDEST_TRITON) -> str:
        """Return Triton's version, or raise Unavailable if it is too old for the tool that is named."""
        version = self.require(next((name for name in _NAMES_OF_TRITON if name in self.packages), "triton"))
        if release(version) < release(oldest):
            raise Unavailable(f"{user} needs Triton {oldest} or newer, and {self.executable} has {version}")
        return version


@dataclass(frozen=True)
class Factor:
    """Something that a config can vary. Each level names the variables that it sets."""

    name: str
    levels: Mapping[str, Environment]
    default: str
    role: FactorRole = "ablation"
    meaning: str = ""  # Captions say this after the factor's name and "is".


@dataclass(frozen=True)
class Config:
    """A tool with a level for each factor. The planner fills in default levels, and the variables that they set."""

    name: str
    tool: str
    levels: Mapping[str, str] = field(default_factory=dict)
    environment: Environment = field(default_factory=dict)
    python: str | None = None  # Its cases run in this Python, and not in the command's.


@dataclass(frozen=True)
class Case:
    """One thing that runs. A suite may subclass this to carry what it needs to start it."""

    name: str
    digest: str  # of everything in the suite that can change the result
    planted: str | None = None
    effort: int = 0  # a guess at how long it takes beside others; where trials share a device, the longest start first
    test: tuple[str, str] | None = None  # A case that can share a session has pytest's file and node here.
    problem: str | None = None  # This is why a test file could not be collected.
    labels: Mapping[str, Any] = field(default_factory=dict, compare=False)  # These say more about a planted bug.

    def seed(self, repeat: int) -> int:
        """One seed for a case and repeat gives every config the same inputs."""
        return int(digest(self.name, repeat)[:7], 16)


@dataclass(frozen=True)
class Finding:
    kind: str
    kernel: str | None = None
    file: str | None = None
    line: int | None = None
    message: str | None = field(default=None, compare=False)
    source: str | None = field(default=None, compare=False)  # The harness looks this up.
    argument: str | None = field(default=None, compare=False)  # This is the kernel's parameter for the tensor.
    shape: str | None = field(default=None, compare=False)  # It is written as Python writes a tuple.
    program: str | None = field(default=None, compare=False)  # So is the program id.
    bytes_outside: int | None = field(default=None, compare=False)  # It is negative before the tensor's start.
    in_storage: bool | None = field(default=None, compare=False)  # The access left its view, but not its storage.

    @property
    def place(self) -> str:
        """Return the words that follow its kind in a message, which are none if its file is unknown."""
        return f" at {self.file}" + (f":{self.line}" if self.line else "") if self.file else ""


@dataclass(frozen=True)
class Metric:
    name: str
    value: float | None
    unit: str | None = None
    kernel: str | None = None


@dataclass(frozen=True)
class Evidence:
    """What a finished trial left behind, for its suite and its tool to read."""

    case: Case
    config: Config
    device: Device
    status: Status
    exit_code: int | None
    log: Path  # stdout and stderr, whole; it may be huge, and in any encoding
    folder: Path  # the trial's own, kept in the campaign unless it stays empty
    cache: Path  # the compile cache that it ran with
    finished: bool = False  # A Python case's own process lived to end its probes.
    launches: int = 0  # These are the Triton launches that began, in all of the case's processes.
    probes: Mapping[str, Sequence[Mapping[str, Any]]] = field(default_factory=dict)

    def notes(self, probe: type) -> Sequence[Mapping[str, Any]]:
        """Return the notes of each process in which the probe ended, with those of the case's own process first."""
        return self.probes.get(probe.__qualname__, ())


@dataclass
class Reading:
    """What a suite or a tool made of the evidence."""

    status: Status | None = None  # replaces "ok", or "failed" if the tool knows better
    detail: str | None = None
    findings: list[Finding] = field(default_factory=list)
    metrics: list[Metric] = field(default_factory=list)
    kernels: pa.Table | None = None  # columns of the kernels table, less trial; absent ones are null
    counters: pa.Table | None = None  # columns of the metrics table, less trial
    columns: dict[str, Any] = field(default_factory=dict)  # of the runs table, such as kernel_method or compile_s
    # For sanitizers. Either of these rules out "clean".
    tool_error: str | None = None  # the tool itself broke
    unproven: str | None = None  # it left no proof that it checked a kernel
    checked: int | None = None  # So do fewer launches whose check ended than launches that began.
