"""A kernel's source as the edits need it: its accesses, and what their masks and addresses are computed from."""

import ast
import re
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path

from ..agent.messages import Edit
from ..run.source_lines import called, names_an_access

Change = tuple[Edit, ...]  # One mutant may need several edits, such as the two brackets round an expression.


def argument(call: ast.Call, position: int, name: str) -> ast.expr | None:
    given = [*call.args[position : position + 1], *(word.value for word in call.keywords if word.arg == name)]
    return next((each for each in given if not (isinstance(each, ast.Constant) and each.value is None)), None)


def span(node: ast.stmt | ast.expr) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


@dataclass(frozen=True)
class Access:
    call: ast.Call
    pointer: ast.expr
    mask: ast.expr | None
    other: ast.expr | None
    boundary_check: ast.expr | None


class Source:
    """One file. No edit changes the number of a line, so that a finding in a mutant points into the original."""

    def __init__(self, path: Path) -> None:
        self.path = path
        text = decode_source(path.read_bytes())
        self._lines = text.encode().split(b"\n")
        with warnings.catch_warnings(action="ignore"):
            self.tree = ast.parse(text)

    def replace(self, node: ast.expr, text: str) -> Change:
        return self._replace(_start(node), _end(node), text)

    def wrap(self, node: ast.expr, before: str, after: str) -> Change:
        return self._replace(_start(node), _start(node), before) + self._replace(_end(node), _end(node), after)

    def add(self, node: ast.expr, term: str) -> Change:
        """Put a term such as "+ 1" after an expression, with brackets only where they are needed."""
        tight = isinstance(node, ast.Name | ast.Constant | ast.Call | ast.Subscript | ast.Attribute) or (
            isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub | ast.Mult | ast.FloorDiv | ast.Mod)
        )
        return self._replace(_end(node), _end(node), f" {term}") if tight else self.wrap(node, "(", f") {term}")

    def replace_operator(self, left: ast.expr, operator: str, text: str) -> Change:
        line, column = self._operator_after(left, operator)
        return self._replace((line, column), (line, column + len(operator)), text)

    def drop_operand(self, node: ast.BinOp, operand: ast.expr, operator: str) -> Change:
        line, column = self._operator_after(node.left, operator)
        if operand is node.left:
            rest = self._lines[line - 1][column + len(operator) :]
            return self._replace(_start(node), (line, len(self._lines[line - 1]) - len(rest.lstrip(b" "))), "")
        return self._replace((line, column), _end(node), "")

    def _operator_after(self, left: ast.expr, operator: str) -> tuple[int, int]:
        """`ast` gives no place for an operator. Only brackets, spaces and comments can come before it."""
        line, column = _end(left)
        while not (found := re.match(rb"[\s)]*(?=%s)" % re.escape(operator).encode(), self._lines[line - 1][column:])):
            line, column = line + 1, 0
        return line, column + found.end()

    def _replace(self, start: tuple[int, int], end: tuple[int, int], text: str) -> Change:
        kept_lines = ("\\\n" + " " * start[1]) * (end[0] - start[0])
        return (Edit(str(self.path), *start, *end, kept_lines + text),)


class Kernel:
    """A function that Triton compiles: one that is launched, or a helper that such a one calls."""

    def __init__(self, source: Source, function: ast.FunctionDef, ran: Collection[int]) -> None:
        self.source, self.name = source, function.name
        self.parameters = [each.arg for each in (*function.args.posonlyargs, *function.args.args)]
        # An edit in a branch that the case never takes would be harmless, and would show nothing about any tool.
        self.statements = [
            node
            for statement in function.body
            for node in ast.walk(statement)
            if isinstance(node, ast.stmt) and any(line in ran for line in span(node))
        ]

    @cached_property
    def expressions(self) -> list[ast.expr]:
        tops = (part for statement in self.statements for part in ast.iter_child_nodes(statement))
        return [
            node for top in tops if isinstance(top, ast.expr) for node in ast.walk(top) if isinstance(node, ast.expr)
        ]

    @cached_property
    def accesses(self) -> list[Access]:
        return [access for node in self.expressions if (access := _access(node))]

    def sources_of(self, results: Iterable[ast.expr | None]) -> list[ast.expr]:
        """Return every expression that these are computed from, by the kernel's assignments, as far as a load."""
        found: dict[ast.expr, None] = {}
        pending = [each for each in results if each]
        while pending:
            if (node := pending.pop()) not in found and not _access(node):
                found[node] = None
                parts = (part.value if isinstance(part, ast.keyword) else part for part in ast.iter_child_nodes(node))
                pending += [part for part in parts if isinstance(part, ast.expr)]
                pending += self._assigned.get(node.id, []) if isinstance(node, ast.Name) else ()
        return sorted(found, key=lambda node: (_start(node), _end(node)))

    @cached_property
    def _assigned(self) -> Mapping[str, list[ast.expr]]:
        values: dict[str, list[ast.expr]] = {}
        for statement in self.statements:
            if isinstance(statement, ast.Assign | ast.AugAssign | ast.AnnAssign) and statement.value:
                for target in statement.targets if isinstance(statement, ast.Assign) else [statement.target]:
                    for name, value in _bindings(target, statement.value):
                        values.setdefault(name, []).append(value)
        return values


def kernels_in(source: Source, ran: Collection[int]) -> list[Kernel]:
    """Triton allows no function inside a kernel, so a kernel is a function that holds lines which ran, and no other."""
    functions = [node for node in ast.walk(source.tree) if isinstance(node, ast.FunctionDef)]
    innermost = (each for each in functions if sum(isinstance(node, ast.FunctionDef) for node in ast.walk(each)) == 1)
    return [kernel for function in innermost if (kernel := Kernel(source, function, ran)).statements]


def _bindings(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
        for pair in zip(target.elts, value.elts, strict=False):
            yield from _bindings(*pair)
    else:
        yield from ((node.id, value) for node in ast.walk(target) if isinstance(node, ast.Name))


def _access(node: ast.AST) -> Access | None:
    name = called(node)
    if not isinstance(node, ast.Call) or not names_an_access(name):
        return None
    pointer = argument(node, 0, "pointer")
    if pointer is None or isinstance(pointer, ast.List | ast.Tuple):  # A tensor descriptor's methods take a list.
        return None
    if name == "load":
        masking = argument(node, 1, "mask"), argument(node, 2, "other")
    else:
        masking = None if name == "atomic_cas" else argument(node, 2, "mask"), None
    return Access(node, pointer, *masking, None if "atomic" in name else argument(node, 3, "boundary_check"))


def _start(node: ast.expr) -> tuple[int, int]:
    return node.lineno, node.col_offset


def _end(node: ast.expr) -> tuple[int, int]:
    return node.end_lineno or node.lineno, node.end_col_offset or 0
