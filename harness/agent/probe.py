"""The base of what a tool runs inside a case."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..model import Device, Finding

FINDINGS_FILE = "findings.jsonl"


class Probe:
    """The part of a tool that runs inside a Python case's process, and inside each Python that the case starts.

    `preload` is called once. Then `begin` and `end` are called around each trial, of which a shared session has many.
    """

    folder: Path  # This is the current trial's folder, which the campaign keeps unless it stays empty.
    allows_compiling_in_threads = False  # If every probe does, an untimed trial compiles a tuner's configs at once.

    def __init__(self, levels: Mapping[str, str], device: Device) -> None:
        self.levels = levels
        self.device = device
        self.notes: dict[str, Any] = {}  # These JSON values are emptied before `begin`, and reach `Evidence.notes`.

    def preload(self) -> None:
        """Import and patch, after torch and Triton and before any fork. This must not touch the GPU."""

    def begin(self) -> None:
        """Start a trial, before its timed span. A process that the case forks calls this again."""

    def failed(self, error: BaseException) -> None:
        """Learn of an exception that ended the case or one of its threads."""

    def end(self) -> None:
        """Finish a trial, after its timed span, however the case ended short of a crash."""

    def report(self, finding: Finding) -> None:
        """Put a finding on disk at once, so that it counts even if the case then crashes."""
        with (self.folder / FINDINGS_FILE).open("a") as file:
            file.write(json.dumps(asdict(finding)) + "\n")
