"""Carries a fact about each lane alongside a kernel's values, through its loops, branches and calls.

A pointer's *origin* is the position of the parameter that it came from, or else the address that it was cast from.
A lane is *undefined* if a load masked it off and gave it no value. It then holds that load's number, and otherwise 0.
"""

import functools
from collections.abc import Collection, Mapping, Sequence

from .emit import Code, Term
from .flow import MOVES, STORED, Flow, Junction, closure, inverse
from .mlir import Op, Shape, Value


class _Shadows:
    element: str

    def __init__(self, flow: Flow, shadowed: Collection[Value]) -> None:
        self._flow, self._shadowed = flow, shadowed
        self._shadows: dict[Value, Value] = {}
        # The order is the kernel's own, so that the same kernel always gives the same code.
        ordered = [value for value in flow.values if value in shadowed]
        channels: list[tuple[Junction, int, Shape]] = []
        for value in ordered:
            if value in flow.junction_of and value not in self._shadows:
                junction, position = flow.junction_of[value]
                channels.append((junction, position, self._shape(value)))
                for values, start in junction.receivers:
                    values.append(Value(self._shape(value), self.element))
                    self._shadows[values[start + position]] = values[-1]
        for value in ordered:
            self._shadow(value)
        for junction, position, shape in channels:
            for op, values, start in junction.senders:
                values.append(self.of(values[start + position], Code(op.before, op.location), shape).value)

    def of(self, value: Value, code: Code, shape: Shape | None = None) -> Term:
        shadow = self._shadow(value) if value in self._shadowed else self._constant(value)
        return code.term(shadow, self.element, self._shape(value) if shape is None else shape)

    def _shadow(self, value: Value) -> Value:
        if value not in self._shadows:
            op = value.owner
            assert isinstance(op, Op)
            shadows = self._derive(op, Code(op.after, op.location))
            self._shadows.update(zip(op.results, (term.value for term in shadows), strict=False))
        return self._shadows[value]

    def _moved(self, op: Op, code: Code, *operands: Term) -> list[Term]:
        """Repeat an operation on shadows."""
        copy = code.effect(op.name, *operands)
        copy.properties = op.properties
        copy.results = [Value(result.shape, self.element) for result in op.results]
        return [code(result) for result in copy.results]

    def _shape(self, value: Value) -> Shape:
        return value.shape

    def _constant(self, value: Value) -> int:
        return 0

    def _derive(self, op: Op, code: Code) -> list[Term]:
        raise NotImplementedError


class Origins(_Shadows):
    element = "i64"

    def __init__(self, flow: Flow, pointers: Sequence[Value]) -> None:
        def varies(pointer: Value) -> bool:
            return len(flow.origins[pointer]) > 1 or STORED in flow.origins[pointer]

        def mixes_lanes(pointer: Value) -> bool:
            op = pointer.owner
            if not isinstance(op, Op) or pointer in flow.junction_of:
                return False
            by_lane = op.name == "tt.join" or (op.name == "arith.select" and op.operands[0].shape)
            return bool(by_lane or (pointer.shape and not flow.pointer_sources(pointer)))

        shadowed = closure(filter(varies, pointers), lambda pointer: filter(varies, flow.pointer_sources(pointer)))
        self._uniform = not any(map(mixes_lanes, shadowed))  # One scalar then serves for a whole block.
        super().__init__(flow, shadowed)

    def _shape(self, value: Value) -> Shape:
        return () if self._uniform else value.shape

    def _constant(self, value: Value) -> int:
        return min(self._flow.origins[value], default=0)

    def _derive(self, op: Op, code: Code) -> list[Term]:
        sources = [self.of(source, code) for source in self._flow.pointer_sources(op.results[0])]
        if not sources:
            return [code(result).cast("tt.ptr_to_int", "i64") for result in op.results]
        if op.name == "arith.select":
            return [code.where(code(op.operands[0]), *sources[:2])]  # type: ignore[arg-type]
        return self._moved(op, code, *sources) if op.name in MOVES and not self._uniform else sources * 2


class UndefinedLanes(_Shadows):
    element = "i16"

    def __init__(self, flow: Flow, loads: Mapping[Op, int]) -> None:
        def sources(value: Value) -> list[Value]:
            is_atomic = isinstance(op := value.owner, Op) and op.name in ("tt.atomic_rmw", "tt.atomic_cas")
            return [] if is_atomic else flow.sources(value)

        self._loads = loads
        self.tainted = closure((load.results[0] for load in loads), inverse(flow.values, sources))
        super().__init__(flow, self.tainted)

    def _derive(self, op: Op, code: Code) -> list[Term]:
        name, shape = op.name, op.results[0].shape
        lanes = [self.of(operand, code) for operand in op.operands]
        if name in MOVES:
            return self._moved(op, code, *lanes)
        if name == "tt.gather":
            return [self._moved(op, code, lanes[0], code(op.operands[1]))[0].maximum(lanes[1])]
        if name in ("tt.load", "tt.atomic_load") and len(lanes) > 1:
            unloaded = self._loads.get(op) or lanes[2]
            return [code.where(code(op.operands[1]), lanes[0], unloaded).maximum(lanes[1])]
        if name == "arith.select":
            return [code.where(code(op.operands[0]), lanes[1], lanes[2]).maximum(lanes[0])]
        if name == "tt.dot":
            rank = len(shape)
            return [_spread(lanes[0], rank - 1, shape).maximum(_spread(lanes[1], rank - 2, shape)).maximum(lanes[2])]
        if name in ("tt.reduce", "tt.scan"):
            merged = functools.reduce(Term.maximum, lanes)
            return [code.combined(name, merged, shape, op.properties[2:-2])] * len(op.results)
        if name == "tt.histogram" or any(each.shape not in (shape, ()) for each in lanes):
            lanes = [each.largest() for each in lanes]
        merged = code.term(functools.reduce(Term.maximum, lanes), self.element, shape)
        if name == "arith.andi" or (name == "arith.ori" and op.results[0].element == "i1"):
            for operand, own in zip(
                op.operands, lanes, strict=True
            ):  # One defined operand can decide the result alone.
                merged = code.where(own.equals(0) & code(operand).equals(int(name == "arith.ori")), 0, merged)
        return [merged] * len(op.results)


def _spread(lanes: Term, axis: int, shape: Shape) -> Term:
    """Give each row or column of a product the largest of the lanes that it sums over."""
    code, line = lanes.code, lanes.largest_along(axis)
    thin = (*line.shape[:axis], 1, *line.shape[axis:])
    line = code.op("tt.expand_dims", thin, line.element, line, properties=f"axis = {axis} : i32")
    return code.op("tt.broadcast", shape, line.element, line)
