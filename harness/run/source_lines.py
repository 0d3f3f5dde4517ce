"""Gives a finding the same line and text whichever tool made it, where an access is written over several lines.

Triton's compiler puts such an access on the line of its last argument, and its interpreter on the first line.
"""

import ast
import linecache
import re
import warnings
from functools import cache
from pathlib import Path
from typing import NamedTuple

_READS = re.compile(r"read|load|undefined lanes|use after free")
_WRITES = re.compile(r"write|store|atomic|use after free")


class _Access(NamedTuple):
    only_reads: bool
    first_line: int
    compiled_line: int
    last_line: int


def called(node: ast.AST) -> str:
    """Return the last name of the function that a node calls, or "" if it is no call."""
    if not isinstance(node, ast.Call):
        return ""
    return node.func.attr if isinstance(node.func, ast.Attribute) else getattr(node.func, "id", "")


def names_an_access(function: str) -> bool:
    return function in ("load", "store") or function.startswith("atomic_")


def line_and_text(path: Path, line: int, kind: str) -> tuple[int, str]:
    """Return the line on which the access of this kind begins, and the text of all its lines."""
    meant = [each for each in _accesses(path) if (_READS if each.only_reads else _WRITES).search(kind)]
    here = [each for each in meant if each.first_line == line] or [each for each in meant if each.compiled_line == line]
    first, last = (here[0].first_line, here[0].last_line) if here else (line, line)
    return first, " ".join(linecache.getline(str(path), number).strip() for number in range(first, last + 1))


@cache
def _accesses(path: Path) -> list[_Access]:
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse("".join(linecache.getlines(str(path))))
    except SyntaxError:  # It is not Python, as a native program's source is not.
        return []
    accesses = []
    for call in ast.walk(tree):
        if isinstance(call, ast.Call) and (arguments := call.args or call.keywords):
            name = called(call)
            if names_an_access(name):
                lines = call.lineno, arguments[-1].lineno, call.end_lineno or call.lineno
                accesses.append(_Access(name.endswith("load"), *lines))
    return accesses
