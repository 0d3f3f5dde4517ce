"""A folder of Python scripts and pytest files."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from ...agent.messages import TUNING_VARIABLE, Edit, PytestSetup, TaskRequest, WorkerSetup
from ...agent.workspace import plan_workspace
from ...globs import matches
from ...machine.environment import user_cache
from ...machine.pythons import package_name
from ...model import Case, Config, Factor, PythonEnv, Unavailable, digest
from ...results.errors import InputError
from ...store.folder import files_below
from ..base import CannotStart, Context, Launch, Listing, PythonLaunch, Suite
from ..names import SHIPPED
from ..selection import holds, is_for_pytest, names_file
from ..upstream import commit_of, find_checkout
from .collection import Collector
from .project import PYTEST_FILES, has_test_name, is_project, project_root, pytest_settings, why_no_script
from .sources import Sources
from .spec import SuiteSpec

COMPILE_CACHE = Factor(
    "compile_cache",
    {"on": {}, "off": {"TRITON_ALWAYS_COMPILE": "1"}},
    "on",
    meaning="whether kernels come from Triton's cache, or are compiled in every trial",
)
# "On" sets nothing, because older torch takes any value, even 0, as off.
_NO_CACHING = {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1", "PYTORCH_NO_HIP_MEMORY_CACHING": "1"}
ALLOCATOR = Factor(
    "allocator", {"on": {}, "off": _NO_CACHING}, "on", meaning="whether PyTorch's caching allocator pools GPU memory"
)
_READ_AFTER_IMPORT = frozenset({*COMPILE_CACHE.levels["off"], *_NO_CACHING})
_MOST_FILES_NAMED = 8


@dataclass(frozen=True, kw_only=True)
class PythonCase(Case):
    file: Path
    node: str | None = None  # A script has none. It is empty for a test file that could not be collected.
    edits: tuple[Edit, ...] = ()


class PythonSuite(Suite):
    kind = "triton"
    factors = (COMPILE_CACHE, ALLOCATOR)
    shares_caches = True

    def __init__(self, spec: SuiteSpec, home: Path, checkout: Path | None = None, only: Sequence[Path] = ()) -> None:
        self.name = spec.name or home.name
        self.description = spec.description
        self.expected = spec.expected
        self.selections = {path.stem: path for path in sorted(home.glob("selections/*.txt"))}
        self._spec, self._home, self._checkout, self._only = spec, home, checkout, only
        self._uses_pytest = False
        self._digest = cache(self._find_digest)
        self._workspace = cache(lambda cwd, out, scratch: plan_workspace(self.root, cwd, [out, scratch, user_cache()]))

    @property
    def home(self) -> Path:
        return self._only[0] if len(self._only) == 1 else self._home

    @cached_property
    def root(self) -> Path:  # type: ignore[override]
        if self._spec.upstream or self._home.is_relative_to(SHIPPED):
            return self._base
        return project_root(self._folder)

    def discover(self, context: Context, files: Sequence[str] | None) -> list[Case]:
        self._context = context
        self._globs = None if files is None else [entry.partition("::")[0] for entry in files]
        every = self._only or files_below(self._folder, ".py")
        candidates = [path for path in every if self._is_wanted(path)]
        listings = self._tests(candidates, files or (), context)
        scripts = self._scripts(candidates, listings)
        cases = [case for path, listing in listings.items() for case in self._test_cases(path, listing)]
        cases += [self._case(path) for path in scripts if self._is_chosen(self._name(path))]
        return sorted(cases, key=lambda case: case.name.partition("::")[0])

    def case_named(self, name: str) -> PythonCase:
        """Return a case after `discover`, even one that was not collected. Its trial then says what is wrong."""
        file, _, node = name.partition("::")
        return self._case(Path(os.path.normpath(self._folder / file)), node or None)

    def digest_now(self, case: str, otherwise: str | None) -> str | None:
        name, is_test, _ = case.partition("::")
        if self._is_excluded(name) or not (path := Path(os.path.normpath(self._folder / name))).is_file():
            return None
        return self._digest(path, True) if is_test else otherwise if has_test_name(path) else self._digest(path, False)

    def canary(self, script: Path, context: Context) -> Launch:
        return self._launch(context, TaskRequest("script", str(script)), frameworks=True)

    def cache_key(self, case: Case, config: Config) -> str | None:
        if self._context.device == "cpu" or not self._imports_packages:
            return None
        # Even a config that always compiles is primed, because the launchers that gcc builds are no part of its cost.
        return digest(self.for_priming(config).environment, config.python)

    def for_priming(self, config: Config) -> Config:
        environment = {name: value for name, value in config.environment.items() if name not in _READ_AFTER_IMPORT}
        levels = {**config.levels, **{factor.name: factor.default for factor in self.factors}}
        return replace(config, levels=levels, environment=environment)

    def launch(self, case: Case, config: Config, context: Context, cache: Path, folder: Path) -> Launch:
        assert isinstance(case, PythonCase)
        if obstacle := self._obstacle(case.name, context.python_of(config)):
            raise obstacle
        file = str(case.file)
        if case.node is None:
            return self._launch(context, TaskRequest("script", file, edits=case.edits))
        alone = PytestSetup(str(self.root), (file,), self._pytest_arguments, {file: (case.node,)} if case.node else {})
        return self._launch(context, TaskRequest("test", file, case.node, case.edits), alone)

    def provenance(self) -> Mapping[str, Any]:
        pinned = {"url": self._spec.upstream.url, "pinned": self._spec.upstream.commit} if self._spec.upstream else {}
        return pinned | {"commit": commit_of(self.root), "versions": self._required(self._context.python)}

    @cached_property
    def _base(self) -> Path:
        """The paths in the suite's file start here."""
        if self._checkout or not self._spec.upstream:
            return self._checkout or self._home
        return find_checkout(self._spec.name or self._home.name, self._spec.upstream, self._home)

    @cached_property
    def _folder(self) -> Path:
        if not (folder := (self._base / self._spec.folder).resolve()).is_dir():
            raise InputError(f"suite {self.name}: its folder {folder} does not exist")
        return folder

    @cached_property
    def _python_path(self) -> tuple[str, ...]:
        return tuple(os.path.normpath(self._base / entry) for entry in self._spec.python_path)

    @cached_property
    def _sources(self) -> Sources:
        return Sources(self.root, [self._folder, self.root / "src", *map(Path, self._python_path)])

    @cached_property
    def _imports_packages(self) -> bool:
        """If not, no case can reach torch or Triton, and a worker need not import them."""
        return bool(self._sources.packages - {"pytest", "__main__"})

    @cached_property
    def _pytest_arguments(self) -> tuple[str, ...]:
        request = self._context.request
        keywords = ("-k", request.pattern) if request.pattern and is_for_pytest(request.pattern) else ()
        marks = () if request.marks is None else ("-m", request.marks)
        return (*self._spec.pytest_args, *keywords, *marks, *request.pytest_args)

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self._folder)

    def _is_excluded(self, name: str) -> bool:
        return any(names_file(glob, name) for glob in self._spec.exclude)

    def _is_wanted(self, path: Path) -> bool:
        name = self._name(path)
        return not self._is_excluded(name) and (self._globs is None or any(names_file(g, name) for g in self._globs))

    def _is_chosen(self, name: str) -> bool:
        """Apply -k and -m where pytest does not. Such a case has no marks."""
        request = self._context.request
        return holds(request.pattern or "", name) and holds(request.marks or "", "")

    def _tests(self, candidates: Sequence[Path], entries: Sequence[str], context: Context) -> dict[Path, Listing]:
        """Return the tests of each file that pytest collects."""
        likely = list(filter(has_test_name, candidates))
        whole_project = not self._only and self._folder == self.root and is_project(self.root)
        self._uses_pytest = bool(likely) or whole_project or "python_files" in (pytest_settings(self.root) or "")
        for path in candidates:  # This finds the packages that they import, which workers then preload.
            if path in likely or self._only or not why_no_script(path, self._folder, bool(likely)):
                self._digest(path, path in likely)
        if not self._uses_pytest:
            return {}
        if obstacle := self._obstacle("*", context.python):
            return {path: Listing((), None, str(obstacle)) for path in likely}
        paths = () if self._folder == self.root and not self._only else tuple(map(str, self._only or [self._folder]))
        together = PytestSetup(str(self.root), paths, self._pytest_arguments, self._wanted_nodes(candidates, entries))
        collector = Collector(
            self.root, context, [vars(together), self._spec.model_dump(exclude={"planted", "expected"})]
        )
        files = collector.ask({"": self._launch(context, TaskRequest("list files"), together)})[""]
        if files.error and not likely:
            raise InputError(f"pytest cannot collect {self._folder}: {files.error}")
        launches = {}
        # One broken conftest.py must hide no other folder's tests, so after an error each file is tried alone.
        for path in likely if files.error or files.skipped else filter(self._is_wanted, map(Path, files.listed)):
            setup = replace(together, paths=(str(path),)) if files.error or files.skipped else together
            if not self._obstacle(self._name(path), context.python):
                launches[str(path)] = self._launch(context, TaskRequest("list tests", str(path)), setup)
        skipped = {
            path: Listing((), None, skipped=True) for path in likely if self._obstacle(self._name(path), context.python)
        }
        return skipped | {Path(file): listing for file, listing in collector.ask(launches).items()}

    def _wanted_nodes(self, candidates: Sequence[Path], entries: Sequence[str]) -> dict[str, tuple[str, ...]]:
        """Return the nodes of those files from which only plainly named tests are selected."""
        by_glob = defaultdict(list)
        for glob, _, node in (entry.partition("::") for entry in entries):
            by_glob[glob].append(node)
        wanted = {}
        for path in candidates if entries else ():
            nodes = [node for glob, own in by_glob.items() if names_file(glob, self._name(path)) for node in own]
            if all(node and not {"*", "?"} & set(node) for node in nodes):
                wanted[str(path)] = tuple(nodes)
        return wanted

    def _scripts(self, candidates: Sequence[Path], listings: Mapping[Path, Listing]) -> list[Path]:
        with_tests = {path for path, own in listings.items() if own.has_tests or own.error or own.skipped}
        helpers = {file for path in with_tests for file in self._sources.closure(*self._with_settings(path))}
        scripts, left_out = [], defaultdict(list)
        for path in candidates:
            if path in with_tests or (
                path not in self._only and (path.name.startswith("_") or path.name == "conftest.py")
            ):
                continue
            name = self._name(path)
            named = path in self._only or bool({name, name.removesuffix(".py")} & set(self._globs or ()))
            why = why_no_script(path, self._folder, bool(with_tests))
            why = why or ("tests import them" if str(path) in helpers else None)
            if has_test_name(path) and self._uses_pytest and path not in listings:
                why = "pytest's configuration leaves them out"
            elif why and path in listings:
                why = "they are named like test files but hold no test"
            if why and not named:
                left_out[why].append(name)
            else:
                scripts.append(path)
        self.left_out = [f"Left out, because {why}: {_some(names)}" for why, names in left_out.items()]
        return scripts

    def _test_cases(self, path: Path, listing: Listing) -> Iterator[Case]:
        pattern = self._context.request.pattern or ""
        if listing.error:
            yield self._case(path, "", listing.error)
        elif listing.skipped and not listing.listed and self._is_chosen(self._name(path)):
            yield self._case(path, "", "the whole file is skipped")
        for node in listing.listed if not listing.error else ():
            if not pattern or is_for_pytest(pattern) or holds(pattern, f"{self._name(path)}::{node}"):
                yield self._case(path, node)

    def _case(self, path: Path, node: str | None = None, problem: str | None = None) -> PythonCase:
        name = f"{self._name(path)}::{node}" if node else self._name(path)
        planted = next((kind for glob, kind in self._spec.planted.items() if matches(glob, name)), None)
        effort = path.read_bytes().count(b"autotune") if node is None and not self._context.request.timed else 0
        source = self._digest(path, node is not None)
        has_twin = self._spec.twin_suffix and planted not in (None, "none")
        labels = {"twin": name.replace(".py", f"{self._spec.twin_suffix}.py", 1)} if has_twin else {}
        test = (str(path), node) if node else None
        return PythonCase(name, source, planted, effort, test, problem, labels, file=path, node=node)

    def _required(self, python: PythonEnv) -> dict[str, str]:
        names = map(package_name, self._spec.requires)
        return {name: python.packages[name] for name in names if name in python.packages}

    def _obstacle(self, name: str, python: PythonEnv) -> Exception | None:
        if self._context.device == "cpu" and any(matches(glob, name) for glob in self._spec.gpu_only):
            return CannotStart("needs a GPU", status="skipped")
        needed = {*map(package_name, self._spec.requires)} - python.packages.keys()
        imported = self._sources.packages & {"torch", "triton"} | ({"pytest"} if self._uses_pytest else set())
        if missing := sorted(needed | {module for module in imported if not python.has(module)}):
            extra = "suites" if self._spec.upstream and needed else "triton"
            remedy = f"install the '{extra}' extra, or choose another Python with --python"
            return Unavailable(f"suite {self.name} needs {', '.join(missing)}; {remedy}")
        return None

    def _with_settings(self, test_file: Path) -> list[Path]:
        above = [parent for parent in test_file.parents if parent.is_relative_to(self.root)]
        return [
            test_file,
            *(parent / name for parent in above for name in ("conftest.py", "__init__.py", *PYTEST_FILES)),
        ]

    def _find_digest(self, path: Path, is_test: bool) -> str:
        files = self._sources.closure(*(self._with_settings(path) if is_test else [path]))
        spec = self._spec.model_dump(include={"pytest_args", "python_path", "preload", "redirect_cuda"})
        spec["environment"] = self._environment(self._context)
        more = self._context.request.pytest_args if is_test else ()
        return digest(self._sources.digest(files), spec, more, self._required(self._context.python))

    def _environment(self, context: Context) -> dict[str, str]:
        return self._spec.environment | (self._spec.cpu_environment if context.device == "cpu" else {})

    def _launch(
        self, context: Context, task: TaskRequest, pytest: PytestSetup | None = None, frameworks: bool = False
    ) -> Launch:
        spec = self._spec
        redirect = spec.redirect_cuda and context.device == "cpu"
        frameworks = frameworks or self._imports_packages
        worker = WorkerSetup(context.device, frameworks, self._uses_pytest, redirect, self._python_path, spec.preload)
        workspace = self._workspace(self.root if pytest else self._folder, context.out, context.scratch)
        caches = ("TORCHINDUCTOR_CACHE_DIR", TUNING_VARIABLE, *spec.cache_variables)
        environment = {
            "PYTHONHASHSEED": "0",  # Ids that come from sets are then the same in every process.
            "KERNELTRIALS_DEVICE": context.device,
            **({"TRITON_INTERPRET": "1"} if context.device == "cpu" else {}),
            **self._environment(context),
        }
        python = PythonLaunch(worker, workspace, task, pytest, caches, _READ_AFTER_IMPORT)
        return Launch(python=python, environment=environment)


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_FILES_NAMED:,} more" if names[_MOST_FILES_NAMED:] else ""
    return ", ".join(names[:_MOST_FILES_NAMED]) + more
