"""What a campaign came to, and the exit status that says so."""

from collections.abc import Sequence
from dataclasses import dataclass

from .plan.trials import Plan
from .results.records import Run, TrialRecord

INTERRUPTED = 130


@dataclass(frozen=True)
class Summary:
    plan: Plan
    records: Sequence[TrialRecord] = ()  # These are of the plan's trials, whether they ran now or before.
    ended_early: str | None = None
    interrupted: bool = False
    build_problems: Sequence[str] = ()

    @property
    def spared(self) -> int:
        """Count the trials without a result. If the run did not end early, they were not needed."""
        return len({trial.name for trial in self.plan.trials} - {record["run"]["trial"] for record in self.records})

    @property
    def exit_status(self) -> int:
        if self.ended_early:
            return INTERRUPTED if self.interrupted else 2
        return 1 if self.build_problems else exit_status([record["run"] for record in self.records])


def exit_status(runs: Sequence[Run]) -> int:
    if runs and all(run["status"] in ("skipped", "unavailable") and not run.get("expected") for run in runs):
        return 2
    return int(any(map(is_unexpected, runs)))


def is_unexpected(run: Run) -> bool:
    if run.get("expected") or (run["status"] == "skipped" and run.get("verdict") != "findings"):
        return False
    return run["status"] != "ok" or run.get("verdict", "clean") != "clean"
