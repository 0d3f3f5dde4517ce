"""Gives one order to lanes that the compiler may shuffle, where they address memory.

The compiler may repeat such an operation in two layouts. A check would then see the lanes in another order than the
access does, and would mask off the wrong ones.
"""

import re

from .emit import Code
from .flow import Flow, closure
from .mlir import Value

_SHUFFLES = re.compile(r"tt\.cat\b|\ballow_reorder\b")


def in_one_order(ttir: str) -> str | None:
    """Return None if no access depends on the order. Otherwise all lanes keep theirs, as stored values must match."""
    if not _SHUFFLES.search(ttir):
        return None
    flow = Flow(ttir)
    shuffles = [op for op in flow.ops if op.name == "tt.cat" or "allow_reorder" in op.properties]
    if _addressing(flow).isdisjoint(op.results[0] for op in shuffles):
        return None
    for op in shuffles:
        if op.name == "tt.cat":
            code, first = Code(op.before, op.location), op.operands[0]
            pairs = code.op("tt.join", (*first.shape, 2), first.element, *map(code, op.operands))
            rows = code.op("tt.trans", (2, *first.shape), first.element, pairs, properties="order = array<i32: 1, 0>")
            op.operands = [rows.value]
        op.name, op.properties = "tt.reshape", ""
    return str(flow.module)


def _addressing(flow: Flow) -> set[Value]:
    """Return the blocks whose lanes reach a pointer or a mask. A reduction to one number forgets their order."""
    starts = (value for each in flow.accesses for value in (each.pointer, each.mask) if value)
    return closure(starts, lambda value: flow.sources(value) if value.shape else [])
