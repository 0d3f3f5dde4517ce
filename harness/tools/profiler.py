"""What the vendors' profilers share: each wraps one cold process, and leaves files that become the kernels table."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..api import Config, Evidence, Factor, NotOffered, Reading, Start, Tool, ToolTraits
from ..model import Status
from ..results.errors import InputError

COLLECT = Factor("collect", {"trace": {}, "counters": {}}, "trace", role="variant")
COUNTERS_VARIABLE = "KERNELTRIALS_COUNTERS"

_MESSAGE_BYTES = 1 << 20


class Profiler(Tool):
    outputs: Sequence[str]  # globs below the trial's folder
    # Files that hold the user's whole environment. They are deleted once read.
    private: Sequence[str] = ()
    default_counters: Sequence[str] = ()
    # These give the remedy for each message with which it declines to work. A denial is the host's, and no failure.
    denials: Mapping[str, str] = {}
    refusals: Mapping[str, str] = {}
    no_kernels_hint = ""

    traits = ToolTraits(instrumented=True)

    def start(self, config: Config) -> Start:
        return "cold"

    def counters(self, config: Config) -> Sequence[str]:
        """Return the counters that the config reads. A trace reads none."""
        if config.levels.get(COLLECT.name) != "counters":
            return ()
        return re.findall(r"[^\s,]+", config.environment.get(COUNTERS_VARIABLE, "")) or self.default_counters

    def check_counters(self) -> None:
        """Raise NotOffered, with the remedy, if this host is known to deny the counters or to get them wrong."""

    def read(self, evidence: Evidence) -> Reading:
        try:
            if self.counters(evidence.config):
                self.check_counters()
            reading = self.interpret(evidence, self._files(evidence)) if evidence.status == "ok" else Reading()
            return reading if reading.kernels is not None else self._refusal(evidence) or reading
        except NotOffered as error:
            return Reading(status="skipped", detail=str(error))
        finally:
            for pattern in self.private:
                for file in evidence.folder.glob(pattern):
                    file.unlink()

    def interpret(self, evidence: Evidence, files: Sequence[Path]) -> Reading:
        """Read the files of a case that ran to its end."""
        from .profiles.formats import kernel_method, read_launches
        from .profiles.launches import NoKernels, joined, profile

        try:
            parts = []
            for file in files:
                try:
                    parts.append(read_launches(file))
                except NoKernels:
                    continue  # a helper process, such as a compiler
            if not parts:
                raise NoKernels(self.name)
            launches = joined(parts)
            reading = profile(launches, kernel_method(self.name, launches), self.name)
        except NoKernels as error:
            return Reading(status="failed", detail=f"{error}{self.no_kernels_hint}")
        except InputError as error:
            return Reading(status="failed", detail=str(error))
        asked = self.counters(evidence.config)
        if asked and not any(
            counter.is_known() and counter.name.startswith(tuple(asked)) for counter in launches.counters
        ):
            remedy = f"check that this GPU has them and this user may read them, or set {COUNTERS_VARIABLE}"
            return Reading(status="unavailable", detail=f"{self.name} read none of {', '.join(asked)}; {remedy}")
        return reading

    def _files(self, evidence: Evidence) -> list[Path]:
        return sorted(file for pattern in self.outputs for file in evidence.folder.glob(pattern))

    def _refusal(self, evidence: Evidence) -> Reading | None:
        remedies = {**self.denials, **self.refusals}
        for path in (*self._files(evidence), evidence.log) if remedies else ():
            messages = opening(path)
            if words := next((words for words in remedies if words in messages), None):
                status: Status = "skipped" if words in self.denials else "unavailable"
                return Reading(status=status, detail=f"{self.name}: {remedies[words]}")
        return None


def opening(path: Path) -> str:
    """Return the start of a file, where a profiler says that it cannot work."""
    with path.open(errors="replace") as file:
        return file.read(_MESSAGE_BYTES)
