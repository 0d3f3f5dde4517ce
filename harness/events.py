"""What a campaign tells while it runs. The store and the console both listen."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .plan.resume import Pending
    from .plan.trials import Plan, Trial
    from .results.records import InputSet, TrialRecord
    from .store.campaign import Writer


class Listener:
    """Lanes call these from their own threads."""

    def planned(self, plan: Plan, pending: Sequence[Pending]) -> None:
        """The plan is made, and these of its trials are still to run."""

    def stage(self, text: str) -> None:
        """A stage of the work begins."""

    def running(self, trial: Trial) -> None:
        """This is called now and then while a trial runs."""

    def canary_ran(self, suite: str, config: str, missed: str | None) -> None:
        """A sanitizer has been tried on its planted bug."""

    def noted(self, inputs: InputSet) -> None:
        """A record that follows will name this set."""

    def finished(self, record: TrialRecord) -> None:
        """A trial has ended."""

    def spared(self, trial: Trial) -> None:
        """A trial will not run, because an earlier repeat has left its case without a time."""


class Storing(Listener):
    """Puts each event on disk, and then passes it on."""

    def __init__(self, campaign: Writer, then: Listener) -> None:
        self.unstored: list[TrialRecord] = []
        self.answered: set[str] = set()
        self.spared_trials: list[Trial] = []
        self._campaign, self._then = campaign, then
        self._measured = {_slot(each) for each in campaign.history.current() if not _is_refusal(each)}

    def stage(self, text: str) -> None:
        self._then.stage(text)

    def running(self, trial: Trial) -> None:
        self._then.running(trial)

    def canary_ran(self, suite: str, config: str, missed: str | None) -> None:
        self._campaign.append({"canary": (suite, config), "missed": bool(missed)})
        self._then.canary_ran(suite, config, missed)

    def noted(self, inputs: InputSet) -> None:
        self._campaign.append(inputs)

    def finished(self, record: TrialRecord) -> None:
        self.answered.add(record["run"]["trial"])
        if _is_refusal(record) and _slot(record) in self._measured:
            self.unstored.append(record)  # A tool that is missing today must not displace what it once measured.
        else:
            self._campaign.append(record)
        self._then.finished(record)

    def spared(self, trial: Trial) -> None:
        self.answered.add(trial.name)
        self.spared_trials.append(trial)
        self._then.spared(trial)


def _slot(record: TrialRecord) -> tuple[str, str, str]:
    return record["run"]["suite"], record["run"]["case"], record["run"]["config"]


def _is_refusal(record: TrialRecord) -> bool:
    status = record["run"]["status"]
    return status == "unavailable" or (status == "skipped" and record.get("provisional", False))
