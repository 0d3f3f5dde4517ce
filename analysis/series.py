"""Decides what may be pooled. A series is the trials of one suite under one config, machine and start mode."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from kerneltrials.harness.results.declarations import BASELINE, Declaration, StoredConfig
from kerneltrials.harness.results.migrations import declaration_of
from kerneltrials.harness.results.traits import FactorRole, ToolTraits

from .loading import Results

UNKNOWN_MACHINE = "unknown machine"

_IDENTITY = [
    "suite",
    "gpu",
    "device",
    "platform",
    "tool",
    "config",
    "config_digest",
    "tool_version",
    "factors",
    "start",
]


@dataclass(frozen=True)
class Series:
    series: int
    machine: str  # This is the device's model, with the platform if that is needed to tell two apart.
    device: str
    suite: str
    config: str  # This is its name, with whatever tells it from others of that name.
    name: str
    tool: str
    version: str
    digest: str
    start: str
    levels: Mapping[str, str]
    declared: Declaration
    instrumented: bool
    computes_results: bool
    method: str  # This is how its kernels were timed.
    knows_origins: bool  # It can tell a case's own launches from those of a library or a tuner.
    campaigns: frozenset[str]
    first_row: int
    entry: int = 0  # Series of one entry are one config on one machine, and have no case in common.

    @property
    def traits(self) -> ToolTraits:
        return self.declared.traits

    @property
    def is_baseline(self) -> bool:
        return self.tool == BASELINE

    def levels_with(self, *roles: FactorRole) -> dict[str, str]:
        return {name: level for name, level in self.levels.items() if self.declared.factors[name].role in roles}

    def place_of_level(self, factor: str) -> int:
        """Levels that nothing declared are in the order in which they were stored."""
        order, level = self.declared.factors[factor].levels, self.levels[factor]
        return order.index(level) if level in order else len(order) + self.first_row

    @property
    def departures(self) -> dict[str, str]:
        """These are the levels that are not the tool's defaults."""
        return {name: level for name, level in self.levels.items() if level != self.declared.factors[name].default}

    @property
    def mode(self) -> str | None:
        """This is how a native program was built."""
        return next(iter(self.levels_with("build").values()), None)

    @property
    def is_jit(self) -> bool:
        """The first way to build a program is the ordinary one, ahead of time."""
        return any(self.place_of_level(factor) for factor in self.levels_with("build"))

    @property
    def times_kernels(self) -> bool:
        """This is true of a tool whose timing of kernels is switched on, and false of a profiler."""
        return any(self.place_of_level(factor) for factor in self.levels_with("timing"))

    @property
    def checks_addresses(self) -> bool:
        return "out-of-bounds" in self.traits.detects

    @property
    def software(self) -> tuple[object, ...]:
        return self.version, *sorted(self.declared.versions.items())

    @property
    def settings(self) -> str:
        """Configs with equal settings do the same and were measured alike, whatever their names, suites and starts."""
        levels, environment = sorted(self.levels.items()), sorted(self.declared.environment.items())
        return repr((self.tool, self.software, release_of(self.declared), levels, environment))


def release_of(declared: Declaration) -> str:
    """Return, for example, "kerneltrials 0.1". A patch release measures as the one before it did."""
    return declared.release and f"kerneltrials {'.'.join(declared.release.split('.')[:2])}"


def into_series(results: Results) -> tuple[pd.DataFrame, list[Series]]:
    """Return the runs with a `series` column, and with a case's name extended where it has several sources."""
    runs = results.runs
    runs = runs.assign(**{column: runs[column].fillna("") for column in [*_IDENTITY, "case", "case_digest"]})
    runs["series"] = runs.groupby(_IDENTITY).ngroup()
    found = _described(runs, results)
    series = [_series(number, row) for number, row in enumerate(found.itertuples())]

    runs["native"] = runs.series.isin([each.series for each in series if each.mode])
    runs["times_kernels"] = runs.series.isin([each.series for each in series if each.times_kernels])
    runs["run_s"] = runs.run_s.fillna(runs.wall_s.where(runs.native))  # A native run is its whole process.
    runs["machine"] = runs.series.map(found.machine)
    sources = runs.groupby(["machine", "suite", "case"]).case_digest.transform("nunique")
    runs["case_name"] = runs.case
    runs["case"] = runs.case.where(sources == 1, runs.case + " [" + runs.case_digest.str[:6] + "]")
    runs["config"] = runs.series.map(found.label)
    return runs, _with_entries(series, runs)


def _described(runs: pd.DataFrame, results: Results) -> pd.DataFrame:
    grouped = runs.groupby("series")
    found = grouped[[*_IDENTITY, "kernel_method", "measurement"]].first()
    found["levels"] = [json.loads(factors or "{}") for factors in found.factors]
    found["instrumented"] = grouped.instrumented.any()
    found["computes_results"] = grouped.computes_results.all()
    found["gives_verdicts"] = grouped.verdict.count() > 0
    found["campaigns"] = grouped.campaign.unique()
    with_origins = results.kernels.measurement[results.kernels.origin.notna()].unique()
    found["knows_origins"] = runs.measurement.isin(with_origins).groupby(runs.series).any()
    found["declared"] = pd.Series([_declaration(row, results) for row in found.itertuples()], found.index, object)

    found["machine"] = list(map(_machine, found.gpu, found.device, strict=True))
    platform = (found.device + " " + found.platform.str[:6]).str.strip().replace("", "unknown platform")
    platforms = platform.groupby([found.suite, found.machine]).transform("nunique")
    found["machine"] = found.machine.where(platforms == 1, found.machine + " [" + platform + "]")
    found["label"] = found.config
    for _, namesakes in found.groupby(["suite", "machine", "config"]):
        found.loc[namesakes.index, "label"] += _distinctions(namesakes)
    return found


def _declaration(row: Any, results: Results) -> Declaration:
    sessions = [each for campaign in results.campaigns if campaign.name in row.campaigns for each in campaign.sessions]
    stored = StoredConfig(row.suite, row.config, row.tool, row.config_digest, row.levels, row.gives_verdicts)
    return declaration_of(stored, sessions)


def _machine(model: str, device: str) -> str:
    if device == "cpu":
        model = re.sub(r"\((R|TM)\)| Processor| CPU", "", model)
        return f"CPU ({model})" if model else "CPU"
    return model or device or UNKNOWN_MACHINE


def _series(number: int, row: Any) -> Series:
    return Series(
        series=number,
        machine=row.machine,
        device=row.device,
        suite=row.suite,
        config=row.label,
        name=row.config,
        tool=row.tool,
        version=row.tool_version,
        digest=row.config_digest,
        start=row.start,
        levels=row.levels,
        declared=row.declared,
        instrumented=bool(row.instrumented),
        computes_results=bool(row.computes_results),
        method=row.kernel_method if isinstance(row.kernel_method, str) else "",
        knows_origins=bool(row.knows_origins),
        campaigns=frozenset(row.campaigns),
        first_row=int(row.measurement),
    )


def _distinctions(namesakes: pd.DataFrame) -> list[str]:
    """For configs of one name, return the most readable suffixes that tell them apart."""

    def unshared(mappings: list[Mapping[str, str]]) -> list[str]:
        shared = set.intersection(*(set(each.items()) for each in mappings))
        return [", ".join(f"{k}={v}" for k, v in each.items() if (k, v) not in shared) for each in mappings]

    identities = list(namesakes.tool + namesakes.config_digest + namesakes.tool_version + namesakes.factors)
    digests = [hashlib.sha256(identity.encode()).hexdigest()[:6] for identity in identities]
    levels, pythons = unshared(list(namesakes.levels)), unshared([each.versions for each in namesakes.declared])
    releases = list(map(release_of, namesakes.declared))
    choices = ([""] * len(digests), levels, list(namesakes.tool_version), pythons, releases, digests)
    marks = next(marks for marks in choices if len(set(marks)) == len(set(digests)))
    return [f" [{mark}]" if mark else "" for mark in marks]


def _with_entries(series: list[Series], runs: pd.DataFrame) -> list[Series]:
    """A config is followed across suites, and across start modes so long as no case would count twice."""
    cases = runs[["series", "suite", "case_name"]].drop_duplicates()
    keys = pd.Series([repr((each.machine, each.name, each.settings, each.instrumented)) for each in series])
    for part in ("start", "digest"):
        keyed = cases.assign(key=cases.series.map(keys))
        repeating = keyed.key[keyed.duplicated(["key", "suite", "case_name"])]
        keys = keys.mask(keys.isin(repeating), keys + pd.Series([getattr(each, part) for each in series]))
    return [replace(each, entry=int(entry)) for each, entry in zip(series, pd.factorize(keys)[0], strict=True)]
