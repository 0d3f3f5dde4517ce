"""The closing summary: what failed, what was found and where, and which log to open."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..results.kernel_names import short_name
from ..results.records import Run, TrialRecord
from ..store.campaign import Campaign
from ..summary import Summary
from .text import counted, say, short_path, table

_MOST_LINES = 20


def show_end(summary: Summary) -> None:
    plan = summary.plan
    if plan.request.build_only:
        say("\n".join(summary.build_problems) or "Everything is built.")
    variants = {trial.variant.config.name: trial.variant for trial in plan.trials}
    show(summary.records, plan.out, {name: (each.tool.name, each.traits.misses) for name, each in variants.items()})
    if summary.ended_early:
        say(f"{summary.ended_early}. Finished trials are kept; the same command goes on from here.")
    elif summary.exit_status == 2:
        say("No case ran: every trial was skipped or unavailable.")
    elif summary.records and (spared := summary.spared):
        say(f"Not run: {counted(spared, 'repeat')} of cases that had run out of time, or that a sanitizer broke on.")


def show(records: Sequence[TrialRecord], campaign: Path, misses: Mapping[str, tuple[str, Sequence[str]]]) -> None:
    """`misses` gives each config's tool, and what its `clean` does not cover."""
    if not records:
        return
    runs = [record["run"] for record in records]
    place = short_path(campaign)
    say(f"\n{_counts(runs)}")
    _section("Findings", _findings(records, place))
    _section("Not run", _unavailable(runs))
    _section("Failures and doubts", _problems(runs, place))
    notes = [
        (sum(bool(run.get("expected")) for run in runs), "ended badly, as the suite or experiment expects"),
        (sum(bool(run.get("disturbed")) for run in runs), "shared the GPU with another process; see --retry-failed"),
    ]
    said_clean = {run["config"] for run in runs if run.get("verdict") == "clean"}
    limits = {
        f"`clean` from {tool} does not cover: {'; '.join(own)}"
        for config, (tool, own) in misses.items()
        if own and config in said_clean
    }
    _section("Notes", [*(f"{counted(count, 'trial')} {text}" for count, text in notes if count), *sorted(limits)])
    say(f"\nResults are in {place}; `kerneltrials report {place}` draws them.")


def show_campaign(campaign: Campaign) -> None:
    records = campaign.history.current()
    last = next((session for session in reversed(campaign.manifest["sessions"]) if "trials" in session), None)
    say(f"{counted(len(records), 'trial')} recorded")
    if last:
        ran = sum(record.get("session") == last["id"] for record in records)
        say(f"The last run, on {last['gpu']} from {last['started']}, has done {ran:,} of its {last['trials']:,}.")
    configs = {
        name.rpartition("/")[2]: own
        for each in campaign.manifest["sessions"]
        for name, own in each.get("configs", {}).items()
    }
    show(
        records,
        campaign.path,
        {name: (own["tool"], own.get("traits", {}).get("misses", ())) for name, own in configs.items()},
    )


def _section(title: str, lines: Sequence[str]) -> None:
    if lines:
        say(f"\n{title}\n" + "\n".join(f"  {line}" for line in lines))


def _counts(runs: Iterable[Run]) -> str:
    groups = defaultdict(list)
    for run in runs:
        groups[run["suite"], run["config"]].append(run)

    def tally(members: list[Run], column: str) -> str:
        counts = Counter(filter(None, (run.get(column) for run in members)))
        return ", ".join(f"{count} {value}" for value, count in counts.most_common())

    rows = [(*key, tally(members, "status"), tally(members, "verdict")) for key, members in groups.items()]
    return table([("suite", "config", "status", "verdict"), *rows])


def _findings(records: Iterable[TrialRecord], place: str) -> list[str]:
    """List a sanitizer's distinct findings, with the new ones last. A profiler's advice is left to the report."""
    seen: dict[tuple[str, ...], list[Run]] = defaultdict(list)
    for record in records:
        run = record["run"]
        for found in record.get("findings", ()) if run.get("verdict") else ():
            where = found.get("file", run["case"]) + (f":{found['line']}" if "line" in found else "")
            what = found["kind"] + (f" in {short_name(found['kernel'])}" if "kernel" in found else "")
            marks = [
                mark
                for mark, holds in (("expected", "expected" in found), ("intermittent", run.get("intermittent")))
                if holds
            ]
            seen[where, what, f" ({', '.join(marks)})" if marks else ""].append(run)
    known: list[str] = []
    new: list[str] = []
    for (where, what, marked), runs in sorted(seen.items()):
        configs = ", ".join(dict.fromkeys(run["config"] for run in runs))
        line = f"{where}: {what}{marked}\n    {_cases(runs)} under {configs}; log {place}/{runs[0]['log']}"
        (known if "expected" in marked else new).append(line)
    return [*_shortened(known, "more that are expected"), *new]


def _cases(runs: Iterable[Run]) -> str:
    first, *others = dict.fromkeys(run["case"] for run in runs)
    return ", ".join((first, *others)) if len(others) < 5 else f"{first} and {len(others):,} other cases"


def _unavailable(runs: Iterable[Run]) -> list[str]:
    reasons = Counter(
        run.get("detail")
        for run in runs
        if run["status"] == "unavailable" or (run["status"] == "skipped" and "exit_code" not in run)
    )
    return [f"{reason} ({counted(count, 'trial')})" for reason, count in reasons.items()]


def _problems(runs: Iterable[Run], place: str) -> list[str]:
    groups: dict[tuple[str, str], list[Run]] = defaultdict(list)
    for run in runs:
        outcome = run.get("verdict") or run["status"]
        told_elsewhere = run["status"] in ("skipped", "unavailable") or run.get("expected")
        if outcome not in ("ok", "clean", "findings") and not told_elsewhere and run.get("log"):
            groups[run["config"], f"{outcome}: {run.get('detail')}"].append(run)
    lines = [
        f"{_cases(own)} under {config}: {reason}\n    log {place}/{own[0]['log']}"
        for (config, reason), own in groups.items()
    ]
    return _shortened(lines, "more")


def _shortened(lines: list[str], rest: str) -> list[str]:
    more = lines[_MOST_LINES:]
    return [*lines[:_MOST_LINES], f"and {len(more):,} {rest}, which the report lists"] if more else lines
