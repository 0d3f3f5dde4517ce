"""Finds each suite's cases, narrowed by selections, node ids, -k and a sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..model import Case, Device
from ..results.errors import InputError, unknown
from ..suites.base import Context, Suite
from ..suites.selection import Entry, holds, read_selection, sample, select, with_twins
from .experiment import ExperimentSpec


@dataclass(frozen=True)
class Found:
    suite: Suite
    cases: list[Case]  # These were chosen.
    seen: list[Case]  # These were found on the way.
    whole: bool  # Nothing narrowed the search, so a case that was not seen is gone.


def find_cases(suites: Sequence[Suite], experiment: ExperimentSpec, context: Context, seed: int = 0) -> list[Found]:
    request, names = context.request, [suite.name for suite in suites]
    if strange := experiment.select.keys() - {"*", *names}:
        raise unknown("suite in the selection", strange.pop(), names)
    sizes = experiment.sample if isinstance(experiment.sample, dict) else dict.fromkeys(names, experiment.sample)
    if not request.suites and (strange := sizes.keys() - names):  # --suite may leave out some that it has sizes for.
        raise unknown("suite in the sample", strange.pop(), names)
    entries = {suite.name: _entries(suite, experiment, context.device) for suite in suites}
    narrowed = bool(request.pattern or request.marks or request.pytest_args)
    unmatched = set() if narrowed else {entry for listed in entries.values() for entry in listed}
    found = []
    for suite in suites:
        listed = entries[suite.name]
        globs = [f"{entry.file}::{entry.node}".removesuffix("::") for entry in listed]
        cases = seen = suite.discover(context, globs or None)
        if listed:
            by_entry = select(seen, listed)
            unmatched -= {entry for entry, chosen in by_entry.items() if chosen}
            chosen_names = {case.name for chosen in by_entry.values() for case in chosen}
            cases = [case for case in seen if case.name in chosen_names]
        elif not seen and not narrowed:
            reason = f"suite {suite.name} has no cases: no script, test or program was found in {suite.home}"
            raise InputError("\n".join([reason, *suite.left_out]))
        if suite.kind == "native":
            cases = [
                case for case in cases if holds(request.pattern or "", case.name) and holds(request.marks or "", "")
            ]
        count = sizes.get(suite.name)
        cases = with_twins(sample(cases, count, seed) if count else cases, seen)
        found.append(Found(suite, cases, seen, not (listed or narrowed)))
    if unmatched:
        raise InputError("\n".join(sorted(f"{entry.place}: '{entry.text}' matches no case" for entry in unmatched)))
    if not any(each.cases for each in found):
        asked = (f"{option} '{text}'" for option, text in (("-k", request.pattern), ("-m", request.marks)) if text)
        raise InputError(f"{' with '.join(asked) or 'the selection'} matches no case")
    return found


def _entries(suite: Suite, experiment: ExperimentSpec, device: Device) -> list[Entry]:
    named = [parts for source in experiment.suites if (parts := source.partition("::"))[0] in suite.sources]
    if suite.sources[1:] or (named and all(node for _, _, node in named)):
        return [Entry(f"{Path(file).name}{colons}{node}", "the node id") for file, colons, node in named]
    entries = []
    for source in experiment.select.get(suite.name) or experiment.select.get("*", ()):
        shipped = suite.selections.get(f"{source.lower()}-{device}") or suite.selections.get(source.lower())
        if (path := Path(source) if "/" in source else shipped) is None:
            raise unknown(f"selection of {suite.name}, and no such file:", source, suite.selections)
        entries += read_selection(path)
    return entries
