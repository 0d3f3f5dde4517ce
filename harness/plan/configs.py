"""From an experiment's config tables and the command line to each suite's complete configs."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from ..api import Tool
from ..globs import matches
from ..machine.platform import shared_versions
from ..machine.pythons import find_python
from ..model import Config, Factor
from ..request import Request
from ..results.errors import InputError, unknown
from ..suites.base import Context, Suite
from ..tools import installed_tools, load_tool, shipped_tools
from ..tools.wrapper import Wrapper
from .experiment import ConfigSpec, ExperimentSpec, is_tool_file, tool_key
from .loading import load_experiment, shipped_experiments, tool_source

MAX_CONFIGS = 10_000


@dataclass(frozen=True)
class Wanted:
    config: Config
    spec: ConfigSpec


class Configs:
    def __init__(self, experiment: ExperimentSpec, request: Request) -> None:
        self.tools = shipped_tools()
        if taken := self.tools.keys() & experiment.tools.keys():
            raise InputError(f"the tool '{taken.pop()}' is built in; give yours another name")
        self.tools |= {name: Wrapper(name, spec) for name, spec in experiment.tools.items()}
        self._factors = [
            Factor(name, spec.levels, next(iter(spec.levels))) for name, spec in experiment.factors.items()
        ]
        self._environment, self._levels = experiment.environment, dict(request.levels)
        self._offered = self._crossed(experiment.configs)
        self._wanted = self._chosen(experiment, request)

    @property
    def python(self) -> str | None:
        """If every config names a Python, the first one's collects the tests."""
        pythons = [wanted.config.python for wanted in self._wanted]
        return pythons[0] if all(pythons) else None

    def check(self, suites: Sequence[Suite], *, narrowed: bool) -> None:
        """A config that suits no suite would otherwise vanish without a word."""
        for wanted in self._wanted:
            tool = self.tools[wanted.config.tool]
            offered = [suite for suite in suites if _is_for(wanted.spec, suite) and suite.kind in tool.kinds]
            if not offered and not narrowed:
                raise InputError(f"config {wanted.config.name} suits none of: {', '.join(s.name for s in suites)}")
            known = {name for suite in offered for name in self._known(suite.factors, tool)}
            if offered and (strange := wanted.config.levels.keys() - known):
                raise unknown(f"factor in config {wanted.config.name}:", strange.pop(), known)

    def of(self, suite: Suite, context: Context, *, unnarrowed: bool = False) -> list[Config]:
        configs: dict[str, Config] = {}
        for wanted in self._offered if unnarrowed else self._wanted:
            tool = self.tools[wanted.config.tool]
            suits = _is_for(wanted.spec, suite) and suite.kind in tool.kinds
            here = not wanted.spec.devices or context.device in wanted.spec.devices
            if suits and here and wanted.config.levels.keys() <= self._known(suite.factors, tool).keys():
                for partial in suite.configs(wanted.config, context):
                    config = self._complete(partial, suite)
                    if configs.setdefault(config.name, config) != config:
                        raise InputError(f"two different configs of {suite.name} are called '{config.name}'")
        return list(configs.values())

    def _known(self, of_suite: Sequence[Factor], tool: Tool) -> dict[str, Factor]:
        factors = {factor.name: factor for factor in (*of_suite, *tool.factors)}
        if taken := [factor.name for factor in self._factors if factor.name in factors]:
            raise InputError(f"the factor '{taken[0]}' is built in; give yours another name")
        return factors | {factor.name: factor for factor in self._factors}

    def _complete(self, config: Config, suite: Suite) -> Config:
        tool = self.tools[config.tool]
        levels, environment = {}, dict(self._environment)
        given = {**tool.levels, **config.levels, **self._levels}
        for name, factor in self._known(suite.factors_of(config), tool).items():
            levels[name] = _level(factor, given.get(name, factor.default), config)
            environment |= factor.levels[levels[name]]
        return replace(config, levels=levels, environment=environment | dict(config.environment))

    def factors(self, suite: Suite, config: Config) -> dict[str, Factor]:
        return self._known(suite.factors_of(config), self.tools[config.tool])

    def _chosen(self, experiment: ExperimentSpec, request: Request) -> list[Wanted]:
        if not (request.tools or request.configs):
            return self._offered
        chosen, others = [], []
        for given in dict.fromkeys(map(tool_key, request.tools)):
            key = tool_source(given, Path.cwd()) if is_tool_file(given) else given.replace("_", "-")
            key = next((own for own in experiment.tools if own.replace("_", "-") == key), key)
            of_tool = [each for each in self._offered if key in (each.config.tool, self.tools[each.config.tool].name)]
            chosen += of_tool
            others += [] if of_tool else [ConfigSpec(tool=key)]
        chosen += self._crossed(others)
        for name in request.configs:
            chosen += self._named(name, in_experiment=bool(request.experiment))
        return chosen

    def _named(self, name: str, in_experiment: bool) -> list[Wanted]:
        """Without an experiment, a name is looked for in the shipped ones."""
        shipped = (self._crossed(load_experiment(str(path)).configs) for path in shipped_experiments().values())
        names: set[str] = set()
        for candidates in [self._offered] if in_experiment else shipped:
            if found := [wanted for wanted in candidates if matches(name, wanted.config.name)]:
                return found if in_experiment else [Wanted(wanted.config, ConfigSpec()) for wanted in found]
            names.update(wanted.config.name for wanted in candidates)
        raise unknown("config", name, names)

    def _tool(self, key: str) -> Tool:
        if key not in self.tools:
            if not is_tool_file(key) and key not in (installed := installed_tools()):
                raise unknown("tool", key, {*self.tools, *installed})
            self.tools[key] = load_tool(Path(key) if is_tool_file(key) else installed[key])
        return self.tools[key]

    def _crossed(self, specs: Sequence[ConfigSpec]) -> list[Wanted]:
        crossed: list[Wanted] = []
        for spec in specs:
            tool = self._tool(spec.tool)
            namesakes = [other for other in specs if not other.name and self._tool(other.tool).name == tool.name]
            stem = [spec.name] if spec.name else [tool.name, *_differences(spec, namesakes)]
            for chosen in product(*spec.levels.values()):
                if len(crossed) >= MAX_CONFIGS:
                    raise InputError(f"the experiment crosses its factors into more than {MAX_CONFIGS:,} configs")
                levels = dict(zip(spec.levels, chosen, strict=True))
                telling = [
                    f"{name}-{level}" for name, level in levels.items() if not spec.name or spec.levels[name][1:]
                ]
                crossed.append(Wanted(Config("_".join([*stem, *telling]), spec.tool, levels, python=spec.python), spec))
        return crossed


def _level(factor: Factor, given: str, config: Config) -> str:
    for spelling in (given, given.lower(), {"1": "on", "0": "off"}.get(given)):
        if spelling in factor.levels:
            return str(spelling)
    raise unknown(f"level of {factor.name} in config {config.name}:", given, factor.levels)


def _is_for(spec: ConfigSpec, suite: Suite) -> bool:
    return not spec.suites or any(matches(glob, suite.name) for glob in spec.suites)


def _differences(spec: ConfigSpec, namesakes: Sequence[ConfigSpec]) -> Iterator[str]:
    """Name what tells a config from others of its tool: the tool's file, or what its Python has installed."""
    if len(files := {other.tool for other in namesakes}) > 1:
        yield _telling_part(spec.tool, files)
    if len(given := {other.python for other in namesakes}) > 1:
        pythons = {each: find_python(each) for each in given}
        versions = {each: {**python.packages, **shared_versions(python)} for each, python in pythons.items()}
        for name in ("triton", "torch", "python", *sorted(versions[spec.python])):
            if len({own[name] for own in versions.values() if name in own}) == len(given):
                yield f"{name}-{versions[spec.python][name]}"
                return
        yield _telling_part(pythons[spec.python].executable, [python.executable for python in pythons.values()])


def _telling_part(path: str, paths: Iterable[str]) -> str:
    return Path(os.path.relpath(path, os.path.commonpath([*paths]))).parts[0].removesuffix(".py")
