"""Works out all that is needed to start one case under one config on one device."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from ..agent.messages import ProbeName, ProcessSetup, TaskRequest
from ..api import Probe, Setting
from ..machine.environment import user_cache
from ..machine.gpus import Gpu
from ..model import Environment, Kind
from ..plan.trials import Variant
from ..suites.base import Context, Launch
from ..tools import file_of_module
from .processes import Keepers
from .workers import Recipe, Workers


@dataclass(frozen=True)
class Caches:
    compiled: Path  # This holds compiled kernels.
    tuned: Path  # This holds libraries' tuning results and generated code, which decide what is launched.

    def has_choices(self, since: float = 0) -> bool:
        """Each library stores what its tuners chose in its own way, so any file counts."""
        return any(path.is_file() and path.stat().st_mtime >= since for path in self.tuned.rglob("*"))


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    launch: Launch
    log: Path
    folder: Path
    process: ProcessSetup | None = None  # A program has neither this nor a task.
    task: TaskRequest | None = None


@dataclass(frozen=True)
class Site:
    """The place where jobs run, which is one GPU or the CPU."""

    context: Context
    keepers: Keepers
    workers: Workers
    gpu: Gpu | None
    timeout_s: float
    # For each file, these are the variables that it was seen to set before its imports.
    early_variables: dict[str, dict[str, Environment]] = field(default_factory=dict)
    bytecode: str = field(default_factory=lambda: f"{user_cache()}/bytecode")

    def recipe(self, launch: Launch, variant: Variant, kind: Kind) -> Recipe:
        config, context = variant.config, self.context
        environment = {
            **context.environment,
            **(self.gpu.selector if self.gpu else {}),
            "KERNELTRIALS_COMPUTES_RESULTS": str(int(variant.traits.computes_results)),
            **launch.environment,
            **config.environment,
        }
        setting = Setting(config, context.device, kind, context.scratch)
        if launch.python is None:
            return Recipe(variant.tool, setting, environment)
        python, probes = context.python_of(config), tuple(map(_name_of, variant.probes(context.device)))
        setup = replace(
            launch.python.worker,
            frameworks=bool(probes)
            or (launch.python.worker.frameworks and python.has("torch") and python.has("triton")),
            probes=probes,
            levels={factor.name: config.levels[factor.name] for factor in variant.tool.factors},
        )
        if variant.start != "cold":
            late = launch.python.read_after_import
            environment = {name: value for name, value in environment.items() if name not in late}
        return Recipe(variant.tool, setting, environment, python.executable, setup, config.python)

    def job(self, launch: Launch, recipe: Recipe, caches: Caches, log: Path, folder: Path) -> Job:
        if (python := launch.python) is None:
            return Job(recipe, launch, log, folder)
        given = {**launch.environment, **recipe.setting.config.environment}
        environment = {
            **{name: value for name, value in given.items() if name in python.read_after_import},
            **{name: f"{caches.tuned}/kerneltrials.{name}" for name in python.cache_variables},
            "TRITON_CACHE_DIR": f"{caches.compiled}/triton",
        }
        ignored = (f"{self.context.out}/", f"{self.context.scratch}/", f"{self.bytecode}/")
        process = ProcessSetup(python.workspace, environment, self.bytecode, ignored, python.pytest)
        return Job(recipe, launch, log, folder, process, replace(python.task, log=str(log), folder=str(folder)))


def _name_of(probe: type[Probe]) -> ProbeName:
    return ProbeName(probe.__module__, probe.__qualname__, file_of_module(probe.__module__))
