"""The name, place and colour of each series, alike in every figure and table.

A config is named by its tool and by what sets it apart, since its name in an experiment means little to a reader.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import cycle
from typing import Any

import pandas as pd

from .series import UNKNOWN_MACHINE, Series, release_of
from .view import View

# These are from Paul Tol's schemes, and each has a marker, so that no colour carries a meaning alone.
COLOURS = ("#004488", "#DDAA33", "#BB5566", "#117733", "#88CCEE", "#882255", "#44AA99", "#EE8866", "#999933", "#663333")
MARKERS = "sD^vPX<>ph*o"
_NO_TOOL = ("#999999", "o")

STACK = {"triton": "Triton", "torch": "torch", "python": "Python"}  # A baseline should have the same of each.
_MANY_SWITCHES = 3
# Configs that would have one label are told apart by the first of these that differs.
_MARKS: tuple[Callable[[Series], str], ...] = (
    lambda each: release_of(each.declared),
    lambda each: each.name,
    lambda each: each.config,
    lambda each: each.digest[:6],
)


def describe(series: list[Series], view: View) -> pd.DataFrame:
    """Return the columns that name each series, indexed by its number."""
    columns = ("machine", "device", "suite", "tool", "config", "start", "computes_results", "entry", "times_kernels")
    names = pd.DataFrame({column: [getattr(each, column) for each in series] for column in columns})
    names["mode"] = [each.mode or "" for each in series]
    names["suite_shown"] = [view.names.get(each.suite, each.suite) for each in series]
    machines = [view.names.get(each.machine, each.machine) for each in series]
    names["on_machine"] = ["" if machine == UNKNOWN_MACHINE else f" on {machine}" for machine in machines]
    names["title"] = [_title(each, view) for each in series]
    names["shown"] = _labels(series, view)
    names["build"] = [view.names.get(each.mode, build_title(each.mode)) if each.mode else "" for each in series]
    names["config_position"] = _positions([_config_order(each, view) for each in series])
    names["position"] = _positions(
        [
            (each.device == "cpu", each.machine, _place([each.suite], view.suites), each.suite, position)
            for each, position in zip(series, names.config_position, strict=True)
        ]
    )
    looks = _looks(series)
    chosen = [_chosen_colour(each, view) for each in series]
    names["colour"] = [colour or looks[_subject(each)][0] for each, colour in zip(series, chosen, strict=True)]
    names["colour_chosen"] = list(map(bool, chosen))
    names["marker"] = [looks[_subject(each)][1] for each in series]
    return names


def is_shown(series: Series, view: View) -> bool:
    in_suites = not view.suites or series.suite in view.suites
    return in_suites and (not view.configs or any(name in view.configs for name in aliases(series)))


def aliases(series: Series) -> tuple[str, ...]:
    """Return what a user may call a series, with the most exact first."""
    return series.config, series.name, _subject(series), series.tool


def words(name: str) -> str:
    return name.replace("_", " ")


def setting(factor: str, level: str) -> str:
    """Return "allocator off" or "padding 32", but "caches: symbol only"."""
    return f"{words(factor)}{':' if _speaks_for_itself(level) else ''} {words(level)}"


def build_title(mode: str) -> str:
    return mode.upper() if len(mode) <= 3 else mode.capitalize()


def version_order(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]


def software_of(series: Series, others: Iterable[Series], packages: Iterable[str]) -> list[str]:
    """Return the series' versions of those packages in which some of the others differ, such as "Triton 3.4.0"."""
    own, others = series.declared.versions, list(others)
    differing = (
        name
        for name in packages
        if name in own and any(other.declared.versions.get(name, own[name]) != own[name] for other in others)
    )
    return [f"{STACK.get(name, name)} {own[name]}" for name in differing]


def _subject(series: Series) -> str:
    """A native program that runs under no tool, or only under a profiler, is known by how it was built."""
    return series.mode if series.mode and (series.is_baseline or series.traits.instrumented) else series.tool


def _title(series: Series, view: View) -> str:
    tool = view.names.get(series.tool, series.traits.title or series.tool)
    if not series.mode:
        return tool
    build = view.names.get(series.mode, build_title(series.mode))
    return build if series.is_baseline else f"{build} under {tool}"


def _labels(series: list[Series], view: View) -> list[str]:
    kin = defaultdict(list)
    for each in series:
        kin[each.machine, each.tool].append(each)
    labels = [_label(each, kin[each.machine, each.tool], view) for each in series]
    # Start modes and the timing of kernels are named only where a figure has both kinds.
    for mark in _MARKS:
        alike = defaultdict(list)
        for each, label in zip(series, labels, strict=True):
            alike[each.machine, each.start, each.times_kernels, label].append(each)
        for group in alike.values():
            if len({each.entry for each in group}) > 1 and len(set(map(mark, group))) > 1:
                for each in group:
                    labels[each.series] += f" ({mark(each)})" if mark(each) else ""
    return labels


def _label(series: Series, kin: Sequence[Series], view: View) -> str:
    # A name for a tool's plain config is taken for the tool's, so that its other configs and versions follow it.
    for name in (series.config, series.name):
        if name in view.names and name not in (series.tool, series.mode):
            return view.names[name]
    head = [_title(series, view)]
    if len({each.version for each in kin} - {""}) > 1:
        head.append(series.version)
    for factor, level in series.levels_with("variant").items():
        varies = any(each.levels.get(factor, level) != level for each in kin)
        if _speaks_for_itself(level) and (varies or factor in series.departures):
            head.append(level)
    same_version = [each for each in kin if each.version == series.version]
    software = software_of(series, kin, STACK) or software_of(series, same_version, series.declared.versions)
    return ", ".join([" ".join(head).strip(), *_settings(series, kin), *software])


def _speaks_for_itself(level: str) -> bool:
    return level[:1].isalpha() and level not in ("on", "off")


def _settings(series: Series, kin: Sequence[Series]) -> list[str]:
    """Return the levels that are not the defaults. Of many switches that are off, it is shorter to say which are on."""
    variants = {name: level for name, level in series.levels_with("variant").items() if not _speaks_for_itself(level)}
    levels = variants | series.levels_with("ablation")
    # A level is also named where another config of the tool does not have the factor at all.
    lacking = {
        name
        for each in kin
        for name in series.levels_with("ablation").keys() - each.levels.keys()
        if each.mode == series.mode
    }
    changed = {name: level for name, level in levels.items() if name in series.departures or name in lacking}
    if list(changed.values()).count("off") >= _MANY_SWITCHES and set(levels.values()) <= {"on", "off"}:
        on = " and ".join(words(name) for name, level in levels.items() if level == "on")
        return [f"only {on} on" if on else "every option off"]
    return [setting(name, level) for name, level in changed.items()]


def _positions(keys: list[tuple[Any, ...]]) -> list[int]:
    positions = {number: position for position, number in enumerate(sorted(range(len(keys)), key=keys.__getitem__))}
    return [positions[number] for number in range(len(keys))]


def _place(names: Sequence[str], order: Sequence[str]) -> int:
    return next((order.index(name) for name in names if name in order), len(order))


def _config_order(series: Series, view: View) -> tuple[Any, ...]:
    """The baseline comes first, then sanitizers and other tools, each from its defaults outwards, and then JITs."""
    build = [series.place_of_level(factor) for factor in series.levels_with("build")]
    tool = (bool(build), not series.is_baseline, not series.traits.sanitizer, series.tool, build)
    versions = [
        version_order(series.version),
        *(version_order(series.declared.versions.get(name, "")) for name in STACK),
    ]
    levels = (len(series.departures), [series.place_of_level(factor) for factor in sorted(series.levels)])
    return _place(aliases(series), view.configs), *tool, versions, *levels, series.config, series.start


def _looks(series: list[Series]) -> dict[str, tuple[str, str]]:
    """Sanitizers come first, so that they keep their colours whichever profilers ran beside them."""
    plain = {_subject(each) for each in series if each.is_baseline and not each.is_jit}
    ordered = sorted(series, key=lambda each: (not each.traits.sanitizer, not each.is_jit, _subject(each)))
    subjects = [subject for subject in dict.fromkeys(map(_subject, ordered)) if subject not in plain]
    looks = zip(cycle(COLOURS), cycle(MARKERS))
    return dict(zip(subjects, looks, strict=False)) | dict.fromkeys(plain, _NO_TOOL)


def _chosen_colour(series: Series, view: View) -> str | None:
    return next((view.colours[name] for name in aliases(series) if name in view.colours), None)
