"""Selection files: one case, file, test function or glob a line."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import CodeType

from ..globs import matches
from ..inputs import read_text
from ..model import Case, digest
from ..results.errors import InputError


@dataclass(frozen=True)
class Entry:
    text: str
    place: str  # file and line

    @property
    def file(self) -> str:
        return self.text.partition("::")[0].strip().replace("\\", "/").removeprefix("./")

    @property
    def node(self) -> str:
        return self.text.partition("::")[2].strip()


def read_selection(path: Path) -> list[Entry]:
    lines = enumerate(map(str.strip, read_text(path).split("\n")), 1)
    entries = [Entry(line, f"{path}:{number}") for number, line in lines if line and not line.startswith("#")]
    if not entries:
        raise InputError(f"{path} selects nothing: it has only comments and empty lines")
    return entries


def names_file(glob: str, name: str) -> bool:
    """Return whether a glob means this file: by its path, a folder above it, or a longer path that ends with it.

    A bare name means a file in any folder, with or without .py, as in the old whitelists.
    """
    base = name.rpartition("/")[2]
    forms = (name, name.removesuffix(".py"), base, base.removesuffix(".py"))
    within = matches(f"{glob.rstrip('/')}/*", name)
    return within or glob.endswith(f"/{name}") or any(matches(glob, form) for form in forms)


def select(cases: Sequence[Case], entries: Iterable[Entry]) -> dict[Entry, list[Case]]:
    """Return the cases that each entry matches."""
    by_name = {case.name: case for case in cases}
    by_file = defaultdict(list)
    for case in cases:
        by_file[case.name.partition("::")[0]].append(case)
    chosen = {}
    for entry in entries:
        # An id may itself contain * or ?, so an exact name is never read as a glob.
        if exact := by_name.get(entry.text):
            chosen[entry] = [exact]
            continue
        files = [entry.file] if entry.file in by_file else [file for file in by_file if names_file(entry.file, file)]
        chosen[entry] = [case for file in files for case in by_file[file] if _names_node(entry.node, case)]
    return chosen


def _names_node(glob: str, case: Case) -> bool:
    node = case.name.partition("::")[2]
    if not node:  # a test file that could not be collected stands for all of its tests
        return not glob or case.problem is not None
    return not glob or any(matches(form, node) for form in (glob, f"{glob}[*", f"{glob}::*"))


def is_for_pytest(pattern: str) -> bool:
    """pytest can match no glob, path or whole id with -k, so such a pattern is matched against the cases' names."""
    return bool(re.fullmatch(r"[\w\s()+.\[\]-]*", pattern)) and _as_python(pattern, bool) is not None


def holds(expression: str, name: str) -> bool:
    """Evaluate a pattern of -k or -m, with `and`, `or` and `not`, against a name."""
    name = name.lower()
    if matches(f"*{expression.lower()}*", name):
        return True
    code = _as_python(expression, lambda word: matches(f"*{word.lower()}*", name))
    return code is not None and bool(eval(code, {"__builtins__": {}}))


def _as_python(expression: str, truth: Callable[[str], bool]) -> CodeType | None:
    words = re.findall(r"[()]|[^\s()]+", expression)
    text = " ".join(word if word in ("(", ")", "and", "or", "not") else str(truth(word)) for word in words)
    if re.search(r"(True|False|\)) \(", text):
        return None
    try:
        return compile(text, "-k", "eval")
    except SyntaxError:
        return None


def with_twins(chosen: Sequence[Case], cases: Sequence[Case]) -> list[Case]:
    """Add each chosen bug's correct twin, without which it cannot be scored."""
    names = {name for case in chosen for name in (case.name, case.labels.get("twin"))}
    return [case for case in cases if case.name in names]


def sample(cases: Sequence[Case], count: int, seed: int) -> list[Case]:
    """Draw at random, taking a second case of a test function only when every function has given one."""
    taken: dict[str, int] = defaultdict(int)
    turns = {}
    for case in sorted(cases, key=lambda case: digest(seed, case.name)):
        function = case.name.partition("[")[0]
        taken[function] += 1
        turns[case.name] = taken[function], digest(seed, "function", function)
    drawn = set(sorted(turns, key=turns.__getitem__)[:count])
    return [case for case in cases if case.name in drawn]
