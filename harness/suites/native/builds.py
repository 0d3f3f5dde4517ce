"""The folder of finished builds. Nothing in it names a path, so it can be moved to another machine.

A build is the folder NAME-MODE-RECIPE-TOOLCHAIN, where the last two are digests. It is finished once it has a record.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock
from pydantic import BaseModel, ValidationError

from ...inputs import read_text
from ...machine.platform import cores
from ...model import Unavailable, digest
from ...results.errors import InputError
from ..base import CannotStart, Context
from .benchmark import Recipe, kept_as
from .builder import make
from .buildtools import BuildTools, keep_shared, linking_variables, tools_for
from .sources import Sources, named_in

RECORD = "build.json"
CORES_PER_BUILD = 4  # so that builds which run side by side do not slow each other


class Record(BaseModel):
    name: str
    mode: str
    build_s: float | None
    toolchain: dict[str, str]
    libraries: list[str]  # folders, below that of all builds


class Builds:
    def __init__(self, context: Context, suite: str, root: Path) -> None:
        self.folder = (context.request.native.builds or context.out / "builds").absolute()
        self.records: dict[Recipe, Record] = {}
        self._context, self._root = context, root.resolve()
        self._places: dict[Recipe, Path | None] = {}
        self._failures: dict[Recipe, Unavailable | CannotStart] = {}
        # Files that builds leave among the sources are not sources, or no build would ever be reused.
        self._generated = self.folder / f"{_safe(suite)}.generated"
        names = read_text(self._generated).splitlines() if self._generated.exists() else []
        self.sources = Sources({self._root.joinpath(name).resolve() for name in names})

    def recipe_digest(self, recipe: Recipe) -> str:
        # Absolute paths name tools and libraries, which the machine that runs the programs need not have.
        names = {Path(name) for name in named_in("\n".join(recipe.commands))} - set(map(Path, recipe.programs))
        named = self.sources.of_files(recipe.folder, sorted(str(name) for name in names if not name.is_absolute()))
        target = recipe.machine or self._context.device
        return digest(recipe.commands, recipe.programs, target, self.sources.of_folder(recipe.folder), named)

    def place(self, recipe: Recipe) -> Path | None:
        """Where its build is, or will be. None if there is none, and it cannot be built here."""
        if recipe not in self._places:
            self._places[recipe] = self._choose(recipe)
        return self._places[recipe]

    def ensure(self, recipes: Iterable[Recipe]) -> None:
        waiting = [recipe for recipe in dict.fromkeys(recipes) if recipe not in self.records and self.place(recipe)]
        for recipe in waiting:
            if recipe.in_place:  # such builds share folders, and often use every core
                self._ensure(recipe)
        with ThreadPoolExecutor(max(1, cores() // CORES_PER_BUILD)) as pool:
            list(pool.map(self._ensure, [recipe for recipe in waiting if not recipe.in_place]))

    def finished(self, recipe: Recipe) -> tuple[Path, Record]:
        """Raises what stopped the build, if anything did."""
        place = self.place(recipe)
        if recipe in self._failures:
            raise self._failures[recipe].with_traceback(None)
        assert place
        return place, self.records[recipe]

    def _choose(self, recipe: Recipe) -> Path | None:
        request, prefix = self._context.request, f"{_safe(recipe.name)}-{recipe.mode}-{self.recipe_digest(recipe)}"
        existing = self._newest(prefix)
        asked_for_tools = request.build_only or request.native.compiler or request.native.proteus_path
        if existing and request.native.builds and not asked_for_tools:
            return existing
        try:
            tools = tools_for(recipe, self._context)
        except Unavailable as missing:
            if not existing:
                stale = "the builds folder has no program from these sources for this architecture, and "
                self._failures[recipe] = Unavailable(f"{stale if request.native.builds else ''}{missing}")
            return existing
        if existing and not tools.compiler:
            return existing
        place = self.folder / f"{prefix}-{digest(tools.facts)}"
        if recipe.in_place and (place / RECORD).exists() and _read(place / RECORD).build_s is None:
            # The recipe did not make these programs, so whatever did may have replaced them since.
            programs = self.sources.of_files(recipe.folder, recipe.programs)
            if programs != self.sources.of_files(place, map(kept_as, recipe.programs)):
                return place.with_name(f"{place.name}-{programs}")
        return place

    def _newest(self, prefix: str) -> Path | None:
        arch = self._context.request.native.arch or self._context.arch
        records = sorted(self.folder.glob(f"{prefix}-*/{RECORD}"), key=lambda file: -file.stat().st_mtime)
        return next((file.parent for file in records if arch in (None, _read(file).toolchain.get("arch", arch))), None)

    def _ensure(self, recipe: Recipe) -> None:
        place = self.place(recipe)
        assert place
        try:
            if not (place / RECORD).exists():
                self.folder.mkdir(parents=True, exist_ok=True)
                with FileLock(f"{place}.lock"):
                    if not (place / RECORD).exists():  # or else another shard has just built it
                        self._build(recipe, tools_for(recipe, self._context), place)
            self.records[recipe] = _read(place / RECORD)
        except (Unavailable, CannotStart) as failure:
            self._failures[recipe] = failure

    def _build(self, recipe: Recipe, tools: BuildTools, place: Path) -> None:
        variables, libraries = dict(tools.variables), []
        if tools.proteus:
            runtime = self.folder / f"proteus-{tools.facts['proteus_digest']}"
            libraries.append(runtime)
            if tools.compiler and not recipe.machine:
                variables |= linking_variables(tools.proteus, runtime, tools.compiler, self._context)
            else:
                keep_shared(tools.proteus, runtime)

        staging, log = Path(tempfile.mkdtemp(dir=self._context.scratch)), Path(f"{place}.log")
        made = make(recipe, variables, self._context, staging, log)
        if made.appeared:
            with self._generated.open("a", errors="replace") as listing:
                listing.writelines(f"{os.path.relpath(file, self._root)}\n" for file in made.appeared)
        if not any((staging / kept_as(program)).is_file() for program in recipe.programs):
            where = "its folder" if recipe.in_place else "$BUILD"
            raise CannotStart(f"the build left no {recipe.programs[0]} in {where}", log if log.exists() else None)

        shutil.rmtree(place, ignore_errors=True)
        staging.chmod(self.folder.stat().st_mode)
        shutil.move(staging, place)
        libraries[:0] = sorted({file.parent for file in place.rglob("*.so*")})
        record = Record(
            name=recipe.name,
            mode=recipe.mode,
            build_s=made.build_s,
            toolchain=tools.facts,
            libraries=[str(folder.relative_to(self.folder)) for folder in libraries],
        )
        (place / "partial.json").write_text(record.model_dump_json(indent=2))
        (place / "partial.json").rename(place / RECORD)


def _read(file: Path) -> Record:
    try:
        return Record.model_validate_json(read_text(file))
    except ValidationError:
        raise InputError(f"{file}: not a build record; delete its folder to build the program again") from None


def _safe(name: str) -> str:
    return re.sub(r"\W", "_", name)[:60]
