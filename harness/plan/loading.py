"""Finds an experiment, and lays the command line over it."""

import os
from pathlib import Path

from ..inputs import read_toml, validated
from ..request import Request
from ..results.errors import InputError, unknown
from ..suites.names import SHIPPED, shipped_name, shipped_suites, suite_name
from ..suites.upstream import LEFT_OUT_VARIABLE
from .experiment import ConfigSpec, ExperimentSpec, is_tool_file


def shipped_experiments() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SHIPPED.glob("experiments/*.toml"))}


def load_experiment(name_or_path: str) -> ExperimentSpec:
    """Load an experiment with what it includes, and make each path in it absolute."""
    path = Path(name_or_path)
    if not path.is_file():
        is_suite = path.is_dir() or "::" in name_or_path
        if path.suffix or len(path.parts) > 1 or (path.is_dir() and name_or_path not in shipped_experiments()):
            raise InputError(f"{path} is not an experiment's file" + ("; for a suite, use --suite" if is_suite else ""))
        if (found := shipped_experiments().get(name_or_path.lower())) is None:
            raise unknown("experiment", name_or_path, shipped_experiments())
        path = found
    if path.suffix == ".py":
        raise InputError(f"{path} is not an experiment's file; for a script, use --suite")
    spec = validated(ExperimentSpec, read_toml(path), path)
    if not spec.model_fields_set:
        raise InputError(f"{path} is empty")
    folder = path.absolute().parent
    if strange := set(spec.include) - shipped_experiments().keys():
        raise unknown(f"experiment included by {path}:", strange.pop(), shipped_experiments())
    parts = [load_experiment(str(shipped_experiments()[name])) for name in spec.include]
    own_suites = (_suite_source(source, folder) for source in spec.suites)
    included_configs = (
        config.model_copy(update={"suites": config.suites or part.suites}) for part in parts for config in part.configs
    )
    return spec.model_copy(
        update={
            "include": (),
            "suites": (*own_suites, *(suite for part in parts for suite in part.suites)),
            "configs": (*included_configs, *(_seen_from(config, folder) for config in spec.configs)),
            "expected": (*spec.expected, *(known for part in parts for known in part.expected)),
            "select": {
                shipped_name(suite): tuple(_selection_source(source, folder) for source in sources)
                for suite, sources in spec.select.items()
            },
            "tools": {name.lower(): tool.seen_from(folder, name) for name, tool in spec.tools.items()},
        }
    )


def resolve(request: Request) -> ExperimentSpec:
    """Return the experiment that a command line means. Selections under "*" are for whichever suite they match."""
    bare = not (request.suites or request.tools or request.configs)
    name = request.experiment or ("default" if bare else None)
    spec = load_experiment(name) if name else ExperimentSpec()
    if not request.suites:
        spec = _without(spec, os.environ.get(LEFT_OUT_VARIABLE, "").split())
    suites = tuple(_suite_source(source, Path.cwd()) for source in request.suites) or spec.suites or ("builtin",)
    select: dict[str, tuple[str, ...]] = {}
    for given in request.selections:
        suite, equals, source = given.partition("=")
        if not equals or Path(given).exists():
            suite, source = "*", given
        key = shipped_name(suite)
        select[key] = (*select.get(key, ()), _selection_source(source, Path.cwd()))
    if "*" not in select:
        # The experiment's own selections may be for suites that --suite has left out.
        select = {key: value for key, value in spec.select.items() if not request.suites or key in suites} | select
    given_values = {
        "repeats": request.repeats,
        "timeout": request.timeout_s,
        "start": request.start,
        "device": request.device,
        "seed": request.seed,
        "sample": request.sample,
    }
    own_tools = (ConfigSpec(tool=tool) for tool in ("baseline", *spec.tools))
    return spec.model_copy(
        update={"suites": tuple(dict.fromkeys(suites)), "select": select, "configs": spec.configs or tuple(own_tools)}
        | {key: value for key, value in given_values.items() if value is not None}
    )


def _without(spec: ExperimentSpec, absent: list[str]) -> ExperimentSpec:
    """Drop the suites that this image was built without, and what is only for them."""
    suites = tuple(suite for suite in spec.suites if suite not in absent)
    if spec.suites and not suites:
        raise InputError(f"this image was built without {', '.join(spec.suites)}, so there is nothing to run")
    configs = tuple(config for config in spec.configs if not config.suites or set(config.suites) - set(absent))
    select = {suite: names for suite, names in spec.select.items() if suite not in absent}
    sample = spec.sample
    if isinstance(sample, dict):
        sample = {suite: size for suite, size in sample.items() if suite not in absent}
    return spec.model_copy(update={"suites": suites, "configs": configs, "select": select, "sample": sample})


def default_out(request: Request) -> Path:
    if request.experiment:
        return Path("results", Path(request.experiment).stem)
    return Path(
        "results",
        "+".join(dict.fromkeys(suite_name(Path(source.partition("::")[0])) for source in request.suites)) or "default",
    )


def tool_source(tool: str, folder: Path) -> str:
    """Return a tool's name, or the absolute path of its file."""
    if not is_tool_file(tool):
        return tool
    if not (path := folder / Path(tool).expanduser()).is_file():
        raise InputError(f"the tool {path} does not exist")
    return str(path.resolve())


def _seen_from(config: ConfigSpec, folder: Path) -> ConfigSpec:
    python = config.python
    if python and ("/" in python or (folder / python).exists()):
        python = os.path.normpath(folder / Path(python).expanduser())
    return config.model_copy(update={"tool": tool_source(config.tool, folder), "python": python})


def _suite_source(source: str, folder: Path) -> str:
    """Return a shipped suite's name, or an absolute path. A bare word is the shipped suite; ./word is the folder."""
    if shipped_name(source) in shipped_suites():
        return shipped_name(source)
    file, separator, node = source.partition("::")
    path = folder / Path(file).expanduser()
    if path.exists():
        return f"{path.resolve()}{separator}{node}"
    if "/" in source or path.suffix:
        raise InputError(f"the suite {path} does not exist")
    raise unknown("suite", source, shipped_suites())


def _selection_source(source: str, folder: Path) -> str:
    """Return a selection's name, or an absolute path."""
    path = folder / Path(source).expanduser()
    return str(path) if path.is_file() or "/" in source or path.suffix else source
