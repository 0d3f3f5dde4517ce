"""Chooses what each series is compared with, for each question that a report asks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import pandas as pd

from kerneltrials.harness.results.declarations import BASELINE
from kerneltrials.harness.results.errors import unknown

from .loading import Campaign
from .naming import STACK, build_title, setting, software_of, version_order
from .series import Series, release_of

THE_BASELINE = "the baseline"
_OVERHEADS = ("run", "process", "kernels", "host_memory", "gpu_memory")
_SPEEDUPS = ("run", "kernels", "each_kernel", "build", "program_size")
_TIMES = ("run", "process", "kernels")


@dataclass(frozen=True)
class Pairing:
    question: str  # This is "tool", "jit", "factor" or "version".
    factor: str
    series: int
    references: tuple[int, ...]  # They have equal settings, and each case is compared with the first that ran it.
    against: str  # A reader knows the reference by these words.
    note: str = ""  # This says how the reference falls short of an exact match, or why there is none.


@dataclass(frozen=True)
class Choice:
    """A reference that a user named in place of the baseline."""

    series: list[Series]
    title: str
    exact: bool  # A config was named, and not a tool, so its levels are as the user wants them.


Choices = dict[tuple[str, str], Choice]  # The key is a machine and a suite.


def choices_of(series: list[Series], names: pd.DataFrame, campaigns: list[Campaign], asked: str | None) -> Choices:
    """The command's reference holds everywhere. An experiment's holds where it ran, and the newest one wins."""
    if asked and asked != BASELINE and not _called(asked, series, names):
        raise unknown("reference", asked, {name for each in series for name in (each.config, each.tool)})
    choices = {}
    for place, group in _by_place(series).items():
        name = asked or _experiments_reference(group, campaigns)
        if name and name != BASELINE:
            choice = _called(name, group, names) or (_called(name, series, names) if asked else None)
            if choice:
                choices[place] = choice
    return choices


def _experiments_reference(group: list[Series], campaigns: list[Campaign]) -> str | None:
    ran_in = {name for each in group for name in each.campaigns}
    sessions = [session for campaign in campaigns if campaign.name in ran_in for session in campaign.sessions]
    of_suite = [session for session in sessions if group[0].suite in session.get("suites", ())]
    newest = sorted(of_suite, key=lambda session: str(session.get("started")))[-1:]
    return newest[0].get("reference") if newest else None


def _called(name: str, series: list[Series], names: pd.DataFrame) -> Choice | None:
    if found := [each for each in series if each.config == name] or [each for each in series if each.name == name]:
        labels = names.shown[[each.series for each in found]]
        return Choice(found, labels.iloc[0] if labels.nunique() == 1 else names.title[found[0].series], exact=True)
    if found := [each for each in series if each.tool == name or (each.is_baseline and each.mode == name)]:
        return Choice(found, names.title[found[0].series], exact=False)
    return None


def _by_place(series: Sequence[Series]) -> dict[tuple[str, str], list[Series]]:
    groups = defaultdict(list)
    for each in series:
        groups[each.machine, each.suite].append(each)
    return groups


def pairings(measure: str, series: list[Series], choices: Choices) -> Iterator[Pairing]:
    """Pair the series that have this measure. Different machines and suites are never compared."""
    for place, group in _by_place(series).items():
        choice = choices.get(place)
        of_build = choice if choice and choice.series[0].mode and choice.series[0].is_baseline else None
        for each in group:
            # A forked child's run_s means what a new process's does. Its memory does not.
            peers = [peer for peer in group if peer.start == each.start or not measure.endswith("memory")]
            if measure in _OVERHEADS:
                yield from _over_choice(each, peers, choice) if choice and not of_build else _tool(measure, each, peers)
            if measure in _SPEEDUPS and each.mode:
                yield from _build(each, peers, of_build)
            if measure in _TIMES:
                yield from _factors(each, peers)
                yield from _versions(each, peers)


def _tool(measure: str, series: Series, peers: list[Series]) -> Iterator[Pairing]:
    def is_plain(each: Series) -> bool:
        """A profiler's kernel times are the thing measured, and not a cost."""
        return each.is_baseline or (measure == "kernels" and not each.times_kernels)

    if not is_plain(series):
        candidates = [peer for peer in peers if is_plain(peer) and peer.mode == series.mode]
        absent = "no config timed these kernels under no tool" if measure == "kernels" else ""
        yield _nearest("tool", series, candidates, THE_BASELINE, absent or "no baseline config was measured this way")


def _over_choice(series: Series, peers: list[Series], choice: Choice) -> Iterator[Pairing]:
    def is_chosen(each: Series) -> bool:
        return any(each.entry == one.entry or _times_kernels_of(one, each) for one in choice.series)

    if not is_chosen(series):
        candidates = [peer for peer in peers if is_chosen(peer) and peer.mode == series.mode]
        absent = f"{choice.title} was not measured this way"
        yield _nearest("tool", series, candidates, choice.title, absent, any_settings=choice.exact)


def _build(series: Series, peers: list[Series], choice: Choice | None) -> Iterator[Pairing]:
    def is_base(each: Series) -> bool:
        builds = each.levels_with("build", "ablation").items()
        return any(one.levels.items() <= builds for one in choice.series) if choice else not each.is_jit

    if not is_base(series):
        (factor,) = series.levels_with("build")
        against = choice.title if choice else build_title(series.declared.factors[factor].levels[0])
        candidates = [peer for peer in peers if peer.tool == series.tool and is_base(peer)]
        absent = f"no {against} config under {series.tool}"
        yield _nearest("jit", series, candidates, against, absent, any_settings=bool(choice and choice.exact))


def _factors(series: Series, peers: list[Series]) -> Iterator[Pairing]:
    """Compare with the config that differs in one factor alone, and has the earliest of its levels."""
    kin = [
        peer for peer in peers if (peer.tool, peer.start, peer.software) == (series.tool, series.start, series.software)
    ]
    for factor, level in sorted(series.levels_with("ablation").items()):
        family = [peer for peer in kin if factor in peer.levels and {**peer.levels, factor: level} == series.levels]
        base = min(family, key=lambda peer: peer.place_of_level(factor)).levels[factor]
        if level != base:
            bases = [peer for peer in family if peer.levels[factor] == base]
            pairing = _nearest("factor", series, bases, setting(factor, base), "", any_settings=True)
            yield replace(pairing, factor=factor)


def _versions(series: Series, peers: list[Series]) -> Iterator[Pairing]:
    """Compare with the oldest software under which the same tool ran with the same levels."""

    def age(each: Series) -> list[list[int]]:
        versions = each.declared.versions
        return [version_order(each.version), *(version_order(versions.get(name, "")) for name in [*STACK, *versions])]

    family = [
        peer for peer in peers if (peer.tool, peer.start, peer.levels) == (series.tool, series.start, series.levels)
    ]
    oldest = min(family, key=lambda each: (age(each), each.first_row))
    packages = sorted(oldest.declared.versions, key=lambda name: (name not in STACK, name != "triton", name))
    differences = software_of(oldest, [series], packages)
    if oldest.version and series.version and oldest.version != series.version:
        differences.insert(0, f"{oldest.traits.title or oldest.tool} {oldest.version}")
    if differences:
        bases = [peer for peer in family if peer.software == oldest.software]
        yield _nearest("version", series, bases, ", ".join(differences), "", any_settings=True)


def _nearest(
    question: str, series: Series, candidates: list[Series], against: str, absent: str, *, any_settings: bool = False
) -> Pairing:
    def differing(other: Series) -> list[str]:
        own, theirs = series.levels_with("ablation"), other.levels_with("ablation")
        if other.tool == series.tool:
            own, theirs = series.levels_with("ablation", "variant"), other.levels_with("ablation", "variant")
        levels = [f"{name}={theirs[name]}" for name in sorted(own.keys() & theirs.keys()) if own[name] != theirs[name]]
        release = {release_of(other.declared)} - {release_of(series.declared), ""}
        return [*levels, *software_of(other, [series], STACK), *release]

    def distance(other: Series) -> tuple[object, ...]:
        clock = other.knows_origins != series.knows_origins, other.method != series.method
        circumstances = other.declared.versions != series.declared.versions, not series.campaigns & other.campaigns
        ordinary = len(other.departures), len(other.config), other.config
        return len(differing(other)), other.start != series.start, *clock, *circumstances, *ordinary

    if not candidates:
        return Pairing(question, "", series.series, (), against, absent)
    best, *others = sorted(candidates, key=distance)
    alike = [other.series for other in others if (other.settings, other.start) == (best.settings, best.start)]
    differences = [] if any_settings else differing(best)
    if best.start != series.start:
        differences.append(f"a {best.start} start")
    note = f"the nearest reference has {', '.join(differences)}" if differences else ""
    return Pairing(question, "", series.series, (best.series, *alike), against, note)


def _times_kernels_of(series: Series, other: Series) -> bool:
    """Say whether the other does the same work with its kernels timed: under the same tool, or a profiler for none."""
    if series.is_baseline:
        same_tool = other.instrumented and (other.is_baseline or not other.times_kernels)
    else:
        same_tool = (other.tool, other.version) == (series.tool, series.version) and other.instrumented
    own = series.levels_with("ablation", "variant", "build")
    same_levels = all(other.levels.get(name, level) == level for name, level in own.items())
    return same_tool and same_levels and not software_of(other, [series], STACK)


def kernel_timed_twin(series: Series, timed: list[Series]) -> int | None:
    here = [other for other in timed if (other.machine, other.suite) == (series.machine, series.suite)]
    twins = [other for other in here if _times_kernels_of(series, other)]
    return next(iter(_nearest("", replace(series, knows_origins=True), twins, "", "").references), None)
