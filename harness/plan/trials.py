"""The plan: an experiment's trials, each with its identity."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from ..agent.timers import EventTimer, InterpreterTimer
from ..api import KERNEL_TIMING, Host, Probe, Tool, ToolTraits
from ..machine.environment import is_secret
from ..machine.platform import Platform, shared_versions
from ..model import MEASUREMENT_VERSION, Case, Config, Device, Factor, Start, Unavailable, digest
from ..request import Request
from ..results.errors import InputError
from ..store.dependencies import content_digest
from ..suites.base import Context, Suite
from ..suites.python.suite import COMPILE_CACHE
from ..tools import ToolError, baseline, guarded
from .cases import Found
from .configs import Configs
from .experiment import ExperimentSpec

MAX_TRIALS = 2_000_000
_BY_ISOLATION: tuple[Start, ...] = ("shared", "warm", "cold")


@dataclass(frozen=True, eq=False)
class Variant:
    """A config as it is on this machine."""

    config: Config
    tool: Tool
    start: Start  # This is the least isolation that its trials may have.
    version: str | None = None
    unavailable: Unavailable | ToolError | None = None
    packages: Mapping[str, str] | None = None  # A config with a Python of its own has that Python's versions here.
    known_factors: Sequence[Factor] = ()

    @cached_property
    def definition(self) -> str:
        return definition_of(self.config, self.tool)

    @cached_property
    def digest(self) -> str:
        return digest(self.definition, self.version, self.packages)

    @cached_property
    def factors(self) -> str:
        return json.dumps(self.config.levels, sort_keys=True)

    @cached_property
    def traits(self) -> ToolTraits:
        traits = self.tool.traits if self.unavailable else self.tool.traits_of(self.config)
        return replace(traits, instrumented=True) if self._times_kernels else traits

    @property
    def leaves_files(self) -> bool:
        return self.tool is not baseline.TOOL

    def probes(self, device: Device) -> list[type[Probe]]:
        timer = self.tool.timer or (InterpreterTimer if device == "cpu" else EventTimer)
        return [*self.tool.probes(self.config, device), *([timer] if self._times_kernels else [])]

    @property
    def _times_kernels(self) -> bool:
        return self.config.levels.get(KERNEL_TIMING.name) == "on"


@dataclass(frozen=True, slots=True)
class Trial:
    suite: Suite
    case: Case
    variant: Variant
    start: Start
    identity: str
    repeat: int

    @property
    def name(self) -> str:
        return f"{self.identity}-{self.repeat}"

    def tunes_anew(self, times_count: bool) -> bool:
        """Tell whether it starts with no tuning results, and leaves none that a later command will use.

        A timed session must choose with the GPU to itself, and a sanitizer must see every config that a tuner tries.
        """
        return self.start == "shared" if times_count else self.variant.traits.sanitizer


@dataclass(frozen=True)
class Plan:
    request: Request
    experiment: ExperimentSpec
    platform: Platform
    out: Path
    seed: int
    found: list[Found]
    trials: list[Trial]
    definitions: Mapping[tuple[str, str], str]  # Every config of the experiment is here, by suite and name.

    @cached_property
    def experiment_key(self) -> str:
        given = self.request.experiment
        return digest(os.path.relpath(given, self.out) if given and Path(given).is_file() else given)[:8]


def definition_of(config: Config, tool: Tool) -> str:
    """Return a digest of all that a config is, short of the versions of what it runs."""
    own = (getattr(tool, "definition", None), [*map(content_digest, tool.files)])
    return digest(tool.name, own, config.levels, config.environment, MEASUREMENT_VERSION)


def variants_of(suite: Suite, configs: Configs, experiment: ExperimentSpec, context: Context) -> list[Variant]:
    own = configs.of(suite, context)
    # A session keeps its kernels in memory, so it cannot compile them in every trial. The configs that such a config
    # is compared with must start as it does.
    always_compiles = {config.name for config in own if config.levels.get(COMPILE_CACHE.name) == "off"}
    asked = experiment.start or ("warm" if always_compiles else "shared")
    variants = []
    for config in own:
        tool, python = configs.tools[config.tool], context.python_of(config)
        least: Start = "cold" if suite.kind != "triton" else "warm" if config.name in always_compiles else "shared"
        start, version, unavailable = _ask(tool, config, Host(context.device, python, context.arch))
        packages = {**shared_versions(python), "all": digest(python.packages)} if config.python else None
        factors = tuple(configs.factors(suite, config).values())
        variants.append(
            Variant(config, tool, _most_isolated(asked, least, start), version, unavailable, packages, factors)
        )
    return variants


def plan_trials(
    found: Sequence[Found], variants: Sequence[Sequence[Variant]], experiment: ExperimentSpec, context: Context
) -> list[Trial]:
    size = sum(len(each.cases) * len(own) for each, own in zip(found, variants, strict=True)) * experiment.repeats
    if size > MAX_TRIALS:
        raise InputError(f"the plan has {size:,} trials, and the limit is {MAX_TRIALS:,}")
    passed = {name: is_secret(name, os.environ[name]) or os.environ[name] for name in experiment.pass_environment}
    circumstances = digest(context.circumstances, passed)
    trials = [
        Trial(each.suite, case, variant, start, identity, repeat)
        for each, own in zip(found, variants, strict=True)
        for case, variant, start, identity in _pairs(each, own, circumstances, context)
        for repeat in range(experiment.repeats)
    ]
    if not trials:
        raise InputError(f"nothing to run: no config suits these suites on {context.device}")
    return trials


def shard_of(trials: Sequence[Trial], index: int, count: int) -> list[Trial]:
    """Return every count-th case, with all its configs, so that they share a GPU."""
    cases = sorted({(trial.suite.name, trial.case.name) for trial in trials})
    own = set(cases[index::count])
    return [trial for trial in trials if (trial.suite.name, trial.case.name) in own]


def _pairs(
    found: Found, variants: Sequence[Variant], circumstances: str, context: Context
) -> Iterator[tuple[Case, Variant, Start, str]]:
    starts = {least: list(_starts(variants, least, context.request.timed)) for least in _BY_ISOLATION[:2]}
    for case in found.cases:
        for variant, start in starts["shared" if case.test else "warm"]:
            if (more := found.suite.identity(case, variant.config, context)) is not None:
                own = (found.suite.name, case.name, case.digest, variant.config.name, variant.digest, start)
                yield case, variant, start, digest(*own, more, circumstances)


def _starts(variants: Sequence[Variant], least: Start, timed: bool) -> Iterator[tuple[Variant, Start]]:
    """Times are compared only between trials that started alike, so a baseline starts as each tool does."""
    tools = (each for each in variants if each.tool is not baseline.TOOL and not each.unavailable)
    needed = {_most_isolated(each.start, least) for each in tools if timed and not each.traits.instrumented}
    for variant in variants:
        own = _most_isolated(variant.start, least)
        if variant.tool is not baseline.TOOL:
            yield variant, own
            continue
        first, *others = sorted({_most_isolated(own, start) for start in needed} or {own}, key=_BY_ISOLATION.index)
        yield replace(variant, start=first) if first == "cold" != variant.start else variant, first
        for start in others:
            twin = replace(variant.config, name=f"{variant.config.name}-{start}")
            yield replace(variant, config=twin, start=start), start


def _most_isolated(*starts: Start) -> Start:
    return max(starts, key=_BY_ISOLATION.index)


def _ask(tool: Tool, config: Config, host: Host) -> tuple[Start, str | None, Unavailable | ToolError | None]:
    """Return how a tool can start and its version, or else why it cannot run."""
    if host.device not in tool.devices:
        return (
            "shared",
            None,
            Unavailable(f"{tool.name} needs a {' or '.join(tool.devices)} device, and this is {host.device}"),
        )
    try:
        guarded(tool, "traits_of", ToolTraits, config)
        guarded(tool, "probes", Sequence[type], config, host.device)
        if (start := guarded(tool, "start", str, config)) not in _BY_ISOLATION:
            raise ToolError(f"{tool.name}'s start() returned '{start}', and not one of {', '.join(_BY_ISOLATION)}")
        return start, _version(tool, host) or None, None
    except (Unavailable, ToolError) as error:
        return "shared", None, error


@cache
def _version(tool: Tool, host: Host) -> str:
    return str(guarded(tool, "version", str, host))
