"""How values flow through a kernel: its accesses, and the argument that each pointer came from."""

import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from ..rule import Action
from .mlir import Block, Module, Op, Value

STORED = -1  # This is the origin of a pointer that was loaded or cast. Any other is the position of a parameter.
# These only move lanes about.
MOVES = ("tt.splat", "tt.unsplat", "tt.broadcast", "tt.expand_dims", "tt.reshape", "tt.trans", "tt.join", "tt.split")

_ACTIONS: dict[str, Action] = {
    "tt.load": "read",
    "tt.atomic_load": "read",
    "tt.store": "write",
    "tt.atomic_store": "write",
    "tt.atomic_rmw": "atomic",
    "tt.atomic_cas": "atomic",
}
_HARMLESS = ("tt.ptr_to_int", "tt.print", "tt.addptr", "tt.bitcast", "tt.cat", "tt.gather", "tt.call", "tt.return")
_TOUCHES_MEMORY = re.compile(
    r"\b(?:ld|ldu|st|atom|red|cp|multimem)\.(?!shared|param|local)|\b(?:global|flat|buffer)_(?:load|store|atomic)"
)


@dataclass
class Junction:
    """A place where control flow hands values on. Each list of values, from its start, lines up with the others."""

    senders: list[tuple[Op, list[Value], int]]
    receivers: list[tuple[list[Value], int]]


@dataclass(frozen=True)
class Access:
    op: Op
    action: Action
    pointer: Value
    mask: Value | None
    origins: tuple[int, ...]


class Flow:
    def __init__(self, text: str) -> None:
        self.module = Module(text)
        self.ops = list(self.module.top.walk())
        self.functions = {_symbol(op, "sym_name"): op for op in self.ops if op.name == "tt.func"}
        self.entry = next(op for op in self.functions.values() if '"private"' not in op.properties)
        self.parameters = list(self.entry.regions[0][0].arguments)
        self.junction_of: dict[Value, tuple[Junction, int]] = {}
        for junction in self._junctions():
            for values, start in junction.receivers:
                self.junction_of.update((value, (junction, at)) for at, value in enumerate(values[start:]))
        blocks = (block for op in self.ops for block in itertools.chain(*op.regions))
        self.values = [value for block in blocks for value in block.arguments]
        self.values += [value for op in self.ops for value in op.results]
        self.origins = self._trace()
        self.accesses = [self._access(op) for op in self.ops if op.name in _ACTIONS]

    def sent_to(self, value: Value) -> list[Value]:
        junction, position = self.junction_of[value]
        return [values[start + position] for _, values, start in junction.senders]

    def sources(self, value: Value) -> list[Value]:
        """Return the values that this one is computed from, or that are handed on to it."""
        if value in self.junction_of:
            return self.sent_to(value)
        return value.owner.operands if isinstance(value.owner, Op) else []

    def pointer_sources(self, pointer: Value) -> list[Value]:
        """Return the pointers that this one is derived from. An origin has none."""
        if pointer in self.junction_of:
            return self.sent_to(pointer)
        op = pointer.owner
        if not isinstance(op, Op) or op.name not in (*MOVES, "tt.addptr", "tt.bitcast", "arith.select"):
            return []
        return [value for value in op.operands if value.is_pointer]

    def opaque_accesses(self) -> Iterator[Op]:
        """Yield the operations that may touch memory in a way that cannot be checked."""
        known = (*_ACTIONS, *_HARMLESS, *MOVES, "arith.select")
        for op in self.ops:
            if op.name == "tt.elementwise_inline_asm":
                opaque = bool(_TOUCHES_MEMORY.search(re.sub(r"\\[0-9A-F]{2}", " ", op.properties)))
            else:
                addressed = any(value.is_pointer or "tensordesc" in value.element for value in op.operands)
                opaque = addressed and op.name not in known and not op.name.startswith(("scf.", "cf."))
            if opaque:
                yield op

    def _trace(self) -> dict[Value, set[int]]:
        pointers = [value for value in self.values if value.is_pointer]
        starts: dict[int, list[Value]] = defaultdict(list)
        for pointer in pointers:
            unset = isinstance(pointer.owner, Op) and pointer.owner.name == "ub.poison"
            if not unset and not self.pointer_sources(pointer):
                starts[self.parameters.index(pointer) if pointer in self.parameters else STORED].append(pointer)
        derived = inverse(pointers, self.pointer_sources)
        origins: dict[Value, set[int]] = {pointer: set() for pointer in pointers}
        for origin, values in starts.items():
            for pointer in closure(values, derived):
                origins[pointer].add(origin)
        return origins

    def _access(self, op: Op) -> Access:
        position = 1 if _ACTIONS[op.name] == "read" else 2
        masked = op.name != "tt.atomic_cas" and len(op.operands) > position
        origins = tuple(sorted(self.origins[op.operands[0]])) or (STORED,)
        return Access(op, _ACTIONS[op.name], op.operands[0], op.operands[position] if masked else None, origins)

    def _junctions(self) -> Iterator[Junction]:
        for op in self.ops:
            firsts = [region[0] for region in op.regions if region]
            ends = [(block.ops[-1], block.ops[-1].operands, 0) for block in firsts]
            if op.name == "scf.for":
                yield Junction([(op, op.operands, 3), *ends], [(firsts[0].arguments, 1), (op.results, 0)])
            elif op.name == "scf.if":
                yield Junction(ends, [(op.results, 0)])
            elif op.name == "scf.while":
                yield Junction([(op, op.operands, 0), ends[1]], [(firsts[0].arguments, 0)])
                yield Junction([(*ends[0][:2], 1)], [(firsts[1].arguments, 0), (op.results, 0)])
            elif op.name == "tt.func":
                yield from self._junctions_of(op)

    def _junctions_of(self, function: Op) -> Iterator[Junction]:
        first, *others = blocks = function.regions[0]
        ends = [block.ops[-1] for block in blocks]
        for block in others:
            branches = [(end, values, 0) for end in ends for label, values in end.edges if label == block.label]
            yield Junction(branches, [(block.arguments, 0)])
        if function is not self.entry:
            calls = [op for op in self.ops if op.name == "tt.call" and self.callee(op) is function]
            yield Junction([(call, call.operands, 0) for call in calls], [(first.arguments, 0)])
            returns = [(end, end.operands, 0) for end in ends if end.name == "tt.return"]
            yield Junction(returns, [(call.results, 0) for call in calls])

    def callee(self, call: Op) -> Op:
        return self.functions[_symbol(call, "callee")]


def closure(starts: Iterable[Value], following: Callable[[Value], Iterable[Value]]) -> set[Value]:
    reached = set(starts)
    waiting = list(reached)
    while waiting:
        new = set(following(waiting.pop())) - reached
        reached |= new
        waiting += new
    return reached


def inverse(values: Iterable[Value], sources: Callable[[Value], Iterable[Value]]) -> Callable[[Value], list[Value]]:
    users: dict[Value, list[Value]] = defaultdict(list)
    for value in values:
        for source in sources(value):
            users[source].append(value)
    return users.__getitem__


def enclosing(item: Op | Block | None) -> Iterator[Op]:
    """Yield the operations around something, from the inside out."""
    block = item.block if isinstance(item, Op) else item
    while block and block.parent:
        yield block.parent
        block = block.parent.block


def loop_of(value: Value) -> tuple[Op, int] | None:
    """Return the `for` loop whose variable this is, and its position there. The counter's is 0."""
    block = value.owner
    if isinstance(block, Block) and block.parent and block.parent.name == "scf.for":
        return block.parent, block.arguments.index(value)
    return None


def pointee_size(pointer: Value) -> int:
    pointee = pointer.element.removeprefix("!tt.ptr<")
    bits = re.match(r"[a-z]+(\d+)", pointee)
    return max(1, int(bits[1]) // 8) if bits else 8


def _symbol(op: Op, name: str) -> str:
    return re.findall(rf'{name} = @?("[^"]*"|[^,}}]+)', op.properties)[0].strip('"')  # type: ignore[no-any-return]
