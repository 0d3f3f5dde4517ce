"""Finds the project around a suite, and tells its programs from the files that must not be run."""

import re
from pathlib import Path

PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
PYTEST_FILES = ("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini", "pyproject.toml", "tox.ini", "setup.cfg")
_PYTEST_SECTION = re.compile(r"^\s*\[(tool[.:])?pytest", re.MULTILINE)


def project_root(folder: Path) -> Path:
    """Return the folder in which someone would type `pytest`."""
    chain = [folder, *folder.parents]
    if configured := next((each for each in chain if pytest_settings(each) is not None), None):
        return configured
    if marked := next(filter(is_project, chain), None):
        return marked
    # With no configuration, pytest loads each conftest.py from the folder in which it is typed down to the test.
    top = next((each for each in chain if (each / ".git").exists()), Path.cwd())
    within = (each for each in reversed(chain) if each.is_relative_to(top))
    folder = next((each for each in within if (each / "conftest.py").is_file()), folder)
    while any((folder.parent / name).is_file() for name in ("conftest.py", "__init__.py")) and folder != folder.parent:
        folder = folder.parent
    return folder


def pytest_settings(folder: Path) -> str | None:
    """Return the text of pytest's configuration, if the folder has one."""
    for name in PYTEST_FILES:
        if (file := folder / name).is_file():
            text = file.read_text(errors="replace")
            if "pytest" in name or _PYTEST_SECTION.search(text):
                return text
    return None


def is_project(folder: Path) -> bool:
    return any((folder / name).is_file() for name in PROJECT_FILES)


def has_test_name(file: Path) -> bool:
    return file.name.startswith("test_") or file.name.endswith("_test.py")


def why_no_script(file: Path, suite: Path, has_tests: bool) -> str | None:
    """Return why a file that nobody has named may not be run as a script."""
    folders = [parent for parent in file.parents if parent.is_relative_to(suite)]
    # A repository with tests is a project even if it cannot be installed, and its other programs may train a model.
    if any(is_project(folder) or (has_tests and (folder / ".git").exists()) for folder in folders):
        return "in a project's root only what pytest collects is a case"
    if any((folder / "__init__.py").is_file() for folder in (file.parent, *folders)):
        return "a package's modules are not cases"
    return None
