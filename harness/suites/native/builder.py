"""Runs one recipe, and gathers what it made in a folder of its own."""

import os
import re
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from ...model import Environment, digest
from ..base import CannotStart, Context
from .benchmark import Recipe, kept_as
from .command import SHELL

BUILD_TIMEOUT_S = 6 * 3600


@dataclass(frozen=True)
class Made:
    build_s: float | None  # None if the build left its programs as they were
    appeared: Sequence[Path] = ()  # new files among the sources


def make(recipe: Recipe, variables: Environment, context: Context, into: Path, log: Path) -> Made:
    """Raises CannotStart if the build fails."""
    environment = {**context.environment, **variables, "BUILD": str(into)}
    if not recipe.in_place:
        _run("clean", recipe.clean, recipe.folder, environment, context, log)
        return Made(_run("build", recipe.commands, recipe.folder, environment, context, log))

    folder = _writable(recipe.folder.resolve(), context.scratch)
    # Shards share the builds folder, and other campaigns on this machine may share the sources.
    elsewhere = Path(tempfile.gettempdir(), f"kerneltrials-{digest(os.getuid(), folder)}.lock")
    with FileLock(log.parent / "in-place.lock"), FileLock(elsewhere):
        untouched = _change_times(folder, context.out)
        _run("clean", recipe.clean, folder, environment, context, log)
        programs = [Path(os.path.normpath(folder / program)) for program in recipe.programs]
        before = [_change_time(program) for program in programs]
        build_s = _run("build", recipe.commands, folder, environment, context, log)

        # Libraries and helper programs go along, since another mode's clean will remove them too.
        changed = [file for file, time in _change_times(folder, context.out).items() if time != untouched.get(file)]
        kept = {file.relative_to(folder): file for file in changed if os.access(file, os.X_OK)}
        kept |= {Path(kept_as(name)): program for name, program in zip(recipe.programs, programs, strict=True)}
        for name, file in kept.items():
            if file.is_file():
                (into / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(file, into / name)
        rebuilt = before != [_change_time(program) for program in programs]
    return Made(build_s if rebuilt else None, [file for file in changed if file not in untouched])


def _run(
    step: str, commands: Sequence[str], folder: Path, environment: Environment, context: Context, log: Path
) -> float | None:
    if not commands:
        return None
    script = " && ".join(f"(\n{command}\n)" for command in commands if command.strip())
    log.unlink(missing_ok=True)
    argv = [SHELL, "-c", script]
    try:
        end = context.run(argv, environment=environment, cwd=folder, log=log, timeout_s=BUILD_TIMEOUT_S)
    finally:
        context.redactor.file(log)  # A verbose build prints its environment, and the campaign keeps this log.
    if end.code or end.stopped:
        ending = f"was stopped ({end.stopped})" if end.stopped else f"exited with {end.code}"
        raise CannotStart(f"the {step} command {ending}{_wrong_compiler(log) or _first_error(log)}", log)
    return end.wall_s


def _wrong_compiler(log: Path) -> str | None:
    """nvcc is the default where there is no clang, and many Makefiles pass flags that only clang knows."""
    with log.open(errors="replace") as lines:
        refusals = (re.match(r"nvcc fatal\s*: (?:Unknown option|Value) ('.*?')", line) for line in lines)
        flag = next((found[1] for found in refusals if found and not found[1].startswith(("'sm_", "'compute_"))), None)
    return flag and f": nvcc does not accept {flag}; if this build is written for clang, pass --compiler clang++"


def _first_error(log: Path) -> str:
    with log.open(errors="replace") as lines:
        pattern = re.compile(
            r"error|fatal|undefined reference|not found|cannot find|No such file|: \*\*\* ", re.IGNORECASE
        )
        errors = (line.strip() for line in lines if pattern.search(re.sub(r"-W\S+", "", line)))
        return next((f": {line[:300]}" for line in errors), "")


def _change_time(file: Path) -> int | None:
    return file.stat().st_ctime_ns if file.exists() else None


def _change_times(folder: Path, campaign: Path) -> dict[Path, int | None]:
    times: dict[Path, int | None] = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "." and Path(parent, name) != campaign.resolve()]
        times |= {Path(parent, name): _change_time(Path(parent, name)) for name in names}
    return times


def _writable(folder: Path, scratch: Path) -> Path:
    """Return the folder, or a copy if it is read-only, from which ../ paths still lead to the rest."""
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    if os.access(existing, os.W_OK):
        folder.mkdir(parents=True, exist_ok=True)
        return folder
    top = Path(tempfile.mkdtemp(dir=scratch))
    copy = top / folder.relative_to(folder.anchor)
    if folder.exists():
        shutil.copytree(folder, copy, symlinks=True)
    copy.mkdir(parents=True, exist_ok=True)
    for path in (copy, *copy.rglob("*")):
        if not path.is_symlink():
            path.chmod(path.stat().st_mode | 0o200)
    for original, copied in zip(folder.parents[:-1], copy.parents, strict=False):
        for sibling in original.glob("*"):
            if not (copied / sibling.name).exists():
                (copied / sibling.name).symlink_to(sibling)
    return copy
