"""Sets a plan against what a campaign already holds."""

import json
import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ..model import Case
from ..results.records import Event, Run, TrialRecord
from ..store.dependencies import Dependencies
from ..store.history import History
from ..suites.base import Suite
from ..suites.expectation import with_reasons
from .cases import Found
from .trials import Plan, Trial

DependenciesOf = Callable[[Suite], Dependencies]


@dataclass(frozen=True, slots=True)
class Pending:
    trial: Trial
    reason: str | None = None  # This says why it runs again. A trial that has never run has none.
    inputs_changed: bool = False
    stored: TrialRecord | None = None  # This run of the very same work stands until it is replaced.


def still_to_run(plan: Plan, history: History, dependencies: DependenciesOf) -> list[Pending]:
    before = {_place(record): record for record in history.records.values()}
    pending, without_a_time = [], set()
    for trial in plan.trials:
        if (record := history.records.get(trial.name)) is None:
            older = before.get((trial.suite.name, trial.case.name, trial.variant.config.name, trial.repeat))
            pending.append(Pending(trial, older and _difference(trial, older, plan, dependencies)))
        elif change := dependencies(trial.suite).change(record.get("inputs", ())):
            pending.append(Pending(trial, change, inputs_changed=True))
        elif reason := _doubt(record, plan):
            pending.append(Pending(trial, reason, stored=record))
        elif plan.request.timed and rules_out_a_time(record["run"]):
            without_a_time.add(trial.identity)
    return [each for each in pending if each.stored or each.trial.identity not in without_a_time]


def rules_out_a_time(run: Run) -> bool:
    """A case has a time only if all its repeats do. After these slow endings the others are not run."""
    is_counted = not (run["shared"] or run.get("disturbed"))
    return is_counted and (run["status"] == "timeout" or run.get("verdict") == "tool_error")


def limits(plan: Plan) -> list[float | None]:
    """These are kept with a trial that ran into one of them, which is the only kind whose result they change."""
    return [plan.experiment.timeout, plan.request.memory_limit_bytes]


def in_order(pending: Sequence[Pending], seed: int, timed: bool) -> list[Pending]:
    """Timed trials go round after round, each in its own random order, so that drift falls on every config alike.

    Within a session, the tests of a file and of a class stay together, as their fixtures need.
    """
    if not timed:
        configs = {variant: index for index, variant in enumerate({each.trial.variant: None for each in pending})}
        return sorted(pending, key=lambda each: (configs[each.trial.variant], each.trial.repeat))
    draws = random.Random(seed)
    lots: dict[object, float] = defaultdict(draws.random)

    def position(each: Pending) -> tuple[float, ...]:
        trial = each.trial
        if trial.start != "shared" or not trial.case.test:
            return trial.repeat, draws.random()
        file, node = trial.case.test
        groups = [file, *node.partition("[")[0].split("::")[:-1]]
        shared = (lots[trial.repeat, trial.variant, *groups[: depth + 1]] for depth in range(len(groups)))
        return trial.repeat, *shared, draws.random()

    return sorted(pending, key=position)


def corrections(plan: Plan, history: History, dependencies: DependenciesOf) -> Iterator[Event]:
    """Outdate stored trials that no longer hold, whether or not they are in the plan, and relabel those that do."""
    planned = {trial.name for trial in plan.trials}
    digests = {(trial.suite.name, trial.variant.config.name): trial.variant for trial in plan.trials}
    found = {each.suite.name: (each, {case.name: case for case in each.seen}) for each in plan.found}
    outdated = []
    for name, record in list(history.records.items()):
        run = record["run"]
        is_current = history.is_current(record)
        if run["suite"] not in found or "identity" not in record or not (is_current or name in planned):
            continue
        own, cases = found[run["suite"]]
        slot, is_ours = (run["suite"], run["config"]), record.get("experiment") == plan.experiment_key
        variant = digests.get(slot)
        if variant and variant.unavailable:
            continue  # A tool that is missing today takes nothing away from what it once measured.
        redefined = is_ours and (
            plan.definitions.get(slot, record.get("definition")) != record.get("definition")
            if variant is None
            else variant.digest != run["config_digest"]
        )
        if (
            redefined
            or not _has_its_source(record, own, cases)
            or dependencies(own.suite).change(record.get("inputs", ()))
        ):
            outdated += [name] if is_current else []
            continue
        corrected = _relabelled(record, cases.get(run["case"]))
        if name in planned or is_ours:
            corrected = with_reasons(corrected, (*plan.experiment.expected, *own.suite.expected))
        if corrected != record or (not is_current and run["status"] != "unavailable"):
            yield {**corrected, "experiment": plan.experiment_key} if name in planned else corrected
    if outdated:
        yield {"outdated": outdated}


def _has_its_source(record: TrialRecord, found: Found, cases: dict[str, Case]) -> bool:
    name, was = record["run"]["case"], record["run"]["case_digest"]
    if name in cases:
        return cases[name].digest == was
    return not found.whole and found.suite.digest_now(name, was) == was


def _relabelled(record: TrialRecord, case: Case | None) -> TrialRecord:
    if case is None:
        return record
    labels = {"planted": case.planted, "labels": json.dumps(case.labels) if case.labels else None}
    run: Any = {column: value for column, value in {**record["run"], **labels}.items() if value is not None}
    return {**record, "run": run}


def _doubt(record: TrialRecord, plan: Plan) -> str | None:
    """Return why a stored trial whose inputs are unchanged must still run again."""
    run, request = record["run"], plan.request
    if run["status"] == "unavailable" or record.get("provisional"):
        return "the tool, or its planted bug, could not run last time"
    if request.retry_failed and (
        run["status"] in ("failed", "crashed", "timeout") or run.get("verdict") == "tool_error"
    ):
        return "--retry-failed asks for it"
    if request.retry_failed and run.get("disturbed"):
        return "another process used the GPU"
    if run["shared"] and request.timed:
        return "it ran beside others, so its time does not count"
    return "a limit that it ran into has changed" if record.get("limits", limits(plan)) != limits(plan) else None


def _difference(trial: Trial, older: TrialRecord, plan: Plan, dependencies: DependenciesOf) -> str | None:
    """Return how a trial differs from the last one of its case and config."""
    run = older["run"]
    if "identity" not in older or older.get("experiment", plan.experiment_key) != plan.experiment_key:
        return None
    if "experiment" not in older:
        return "an older kerneltrials measured it in another way"
    if run["platform"] != plan.platform.digest:
        return "the GPU, its driver, Python, torch, Triton or the image has changed"
    if run["config_digest"] != trial.variant.digest:
        return f"the config {run['config']} or its tool has changed"
    if run["start"] != trial.start:
        return f"it started {run['start']} last time"
    return dependencies(trial.suite).change(older.get("inputs", ())) or "its source, build or settings have changed"


def _place(record: TrialRecord) -> tuple[str, str, str, int]:
    run = record["run"]
    return run["suite"], run["case"], run["config"], run.get("repeat", 0)
