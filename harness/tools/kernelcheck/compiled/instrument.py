"""Rewrites a kernel so that it checks some of its accesses, lane by lane.

The kernel gains parameters, so no address is baked in and it can be cached. A check that fails masks its bad lanes
off, and the first program to fail it fills in a record in host memory.
"""

import functools
import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from .. import poison
from ..rule import outside, severity
from .emit import WORDS, Code, Term
from .flow import STORED, Access, Flow, enclosing, pointee_size
from .mlir import Op, Value
from .shadows import Origins, UndefinedLanes

RECORD_WORDS = 3  # A record holds a claim, the check's code and the program. One spare word comes before the first.
_EXCHANGE = "atomic_rmw_op = 10 : i32, scope = 1 : i32, sem = 1 : i32"  # It is relaxed, and spans the GPU.


@dataclass(frozen=True)
class Plan:
    accesses: tuple[int, ...]  # These are the numbers of the accesses whose bounds the kernel checks.
    gaps: tuple[tuple[int, int], ...]  # Each is an origin, and how many levels of gaps its view has.
    uninitialised: bool


class Check(NamedTuple):
    kind: Literal["bounds", "stored bounds", "unplaced", "poison", "undefined"]
    access: int
    origin: int


class Parameter(NamedTuple):
    """A value that the launcher must add. A span's are its start, its length, and then the numbers of its gaps."""

    kind: Literal["records", "table", "levels", "storage", "view", "poisoned"]
    origin: int = STORED
    position: int = 0

    @property
    def is_pointer(self) -> bool:
        return self.kind in ("records", "table")


class Instrumented:
    def __init__(self, text: str, plan: Plan) -> None:
        self._flow = flow = Flow(text)
        self._plan = plan
        self.checks: list[Check] = []
        self._added: dict[Parameter, dict[Op, Value]] = {}  # Each function gets its own copy of a parameter.
        self._origins = Origins(flow, [flow.accesses[number].pointer for number in plan.accesses])
        numbered = list(enumerate(flow.accesses))
        bare = {each.op: n + 1 for n, each in numbered if each.action == "read" and len(each.op.operands) == 2}
        self._undefined = UndefinedLanes(flow, bare if plan.uninitialised else {})
        for number, access in numbered:
            self._function = next(op for op in enclosing(access.op) if op.name == "tt.func")
            self._instrument(number, access)
        self.parameters = list(self._added)
        self._declare_parameters()
        self.text = str(flow.module)

    def _instrument(self, number: int, access: Access) -> None:
        op = access.op
        code, after = Code(op.before, op.location), Code([], op.location)
        live = permitted = code.term(access.mask or 1, "i1", access.pointer.shape)
        if access.action != "read":
            self._require_defined(number, access, after(live))
        if number in self._plan.accesses:
            faults = list(self._faults(number, access, live))
            permitted = live & ~functools.reduce(operator.or_, (bad for _, bad, _ in faults))
            self._suppress(access, permitted)
            for check, bad, offset in faults:
                self._record(check, after.where(bad, severity(after(offset)), 0))
        if self._plan.uninitialised and op.results and op.numbers("atomic_rmw_op") != [10]:
            self._look_for_poison(number, access, after(permitted))
        op.after[:0] = after.ops

    def _faults(self, number: int, access: Access, live: Term) -> Iterator[tuple[Check, Term, Term]]:
        """Yield each check with its bad lanes, and the offsets that describe them."""
        code, size = live.code, pointee_size(access.pointer)
        address = code(access.pointer).cast("tt.ptr_to_int", "i64")
        for origin in access.origins:
            lanes = self._lanes_from(origin, access, live)
            if origin == STORED:
                base = self._origins.of(access.pointer, code)
                start, length = self._allocation(base)
                unplaced, offset = outside(base - start, 1, length), address - start
                yield Check("unplaced", number, origin), lanes & unplaced, address
                # The host will not know which allocation this was, so it is told how far outside the lane is.
                distance = code.where(offset < 0, offset, offset - length + size)
                yield (
                    Check("stored bounds", number, origin),
                    lanes & ~unplaced & outside(offset, size, length),
                    distance,
                )
                continue
            kind: Literal["storage", "view"] = "storage" if access.action == "read" else "view"
            depth = dict(self._plan.gaps).get(origin, 0) if kind == "view" else 0
            start, length, *gaps = (self._parameter(code, Parameter(kind, origin, at)) for at in range(2 + 2 * depth))
            offset = address - start
            bad = outside(offset, size, length, list(zip(gaps[::2], gaps[1::2], strict=True)))
            yield Check("bounds", number, origin), lanes & bad, offset

    def _lanes_from(self, origin: int, access: Access, live: Term) -> Term:
        if len(access.origins) == 1:
            return live
        actual = self._origins.of(access.pointer, live.code)
        if origin != STORED:
            return live & actual.equals(origin)
        return functools.reduce(operator.and_, (~actual.equals(other) for other in access.origins[1:]), live)

    def _allocation(self, address: Term) -> tuple[Term, Term]:
        """Search the table, which has 2**levels starts and then their lengths, for each lane's allocation."""
        code = address.code
        table, levels = self._parameter(code, Parameter("table")), self._parameter(code, Parameter("levels"))
        zero, one = code.term(0, "i64"), code.term(1, "i64")
        size = one << levels
        body, inner, (level, found) = code.block("i64", "i64")
        found.value.shape = address.shape
        candidate = found + (inner(size) >> (level + 1))
        inner.effect("scf.yield", inner.where(inner.load(inner(table).at(candidate)) > address, found, candidate))
        index = code.op("scf.for", address.shape, "i64", zero, levels, one, code.term(zero, "i64", address.shape))
        code.ops[-1].regions.append([body])
        return code.load(table.at(index)), code.load(table.at(index + size))

    def _suppress(self, access: Access, permitted: Term) -> None:
        op, code = access.op, permitted.code
        if op.name == "tt.atomic_cas":  # It has no mask, so its bad lanes are sent to the spare word.
            spare = self._parameter(code, Parameter("records")).cast("tt.ptr_to_int", "i64")
            address = code.where(permitted, code(access.pointer).cast("tt.ptr_to_int", "i64"), spare)
            op.operands[0] = address.cast("tt.int_to_ptr", access.pointer.element).value
        elif access.action == "read":
            op.operands[1:2] = [permitted.value]
            op.set_segments(1, 1, len(op.operands) - 2)
        else:
            op.operands[2:] = [permitted.value]

    def _look_for_poison(self, number: int, access: Access, permitted: Term) -> None:
        """Poison is replaced with zero, so that it is reported only here."""
        code, result, size = permitted.code, access.op.results[0], pointee_size(access.pointer)
        pattern = poison.pattern(size, not result.is_integer)
        if pattern is None or result.is_pointer or access.origins == (STORED,):
            return
        access.op.results[0] = loaded = Value(result.shape, result.element)
        bits = code(loaded).cast("tt.bitcast", f"i{8 * size}")
        suspect = permitted & bits.equals(pattern)
        for origin in access.origins:
            if origin != STORED:
                poisoned = self._parameter(code, Parameter("poisoned", origin)) > 0
                lanes = self._lanes_from(origin, access, suspect) & poisoned
                self._record(Check("poison", number, origin), lanes.cast("arith.extui", "i32"))
                bits = code.where(lanes, 0, bits)
        code.effect("tt.bitcast", bits).results.append(result)

    def _require_defined(self, number: int, access: Access, live: Term) -> None:
        code, operands = live.code, access.op.operands
        if self._undefined.tainted.intersection(operands):
            written = (self._undefined.of(value, code) for value in operands if value is not access.mask)
            lanes = code.where(live, functools.reduce(Term.maximum, written), 0)
            lanes = lanes.maximum(self._undefined.of(access.mask, code)) if access.mask else lanes
            self._record(Check("undefined", number, STORED), lanes)

    def _record(self, check: Check, codes: Term) -> None:
        """Record the largest code, unless it is zero."""
        worst = codes.largest()
        block, code, _ = codes.code.block()
        claim = self._parameter(code, Parameter("records")).at(1 + RECORD_WORDS * len(self.checks))
        # Atomics on host memory are slow, so a program looks before it tries.
        vacant = code.load(claim, volatile=True).equals(0)
        earlier = code.op("tt.atomic_rmw", (), "i64", claim, code.term(1, "i64"), vacant, properties=_EXCHANGE)
        first = vacant & earlier.equals(0)
        code.effect("tt.store", claim.at(1), code(worst).cast("arith.extui", "i64"), first)
        code.effect("tt.store", claim.at(2), _program(code), first)
        code.effect("scf.yield")
        codes.code.effect("scf.if", ~worst.equals(0), regions=[[block], []])
        self.checks.append(check)

    def _parameter(self, code: Code, parameter: Parameter) -> Term:
        element = WORDS if parameter.is_pointer else "i64"
        if parameter not in self._added:
            self._added[parameter] = {function: Value((), element) for function in self._flow.functions.values()}
        return code(self._added[parameter][self._function])

    def _declare_parameters(self) -> None:
        for function in self._flow.functions.values():
            added = [copies[function] for copies in self._added.values()]
            function.regions[0][0].arguments += added
            results: list[Value] = []
            for op in function.walk():
                if op.name == "tt.call":
                    op.operands += added
                elif op.name == "tt.return":
                    results = op.operands
            types = (", ".join(value.type for value in each) for each in (function.regions[0][0].arguments, results))
            signature = "function_type = ({}) -> ({}), sym_name".format(*types)
            function.properties = re.sub("function_type = .*, sym_name", signature, function.properties)
            if function is self._flow.entry:
                function.properties = function.properties.replace(
                    "], function_type", ", {}" * len(added) + "], function_type"
                )


def _program(code: Code) -> Term:
    """Number the programs with x running fastest."""
    number = code.term(0, "i64")
    for axis in (2, 1, 0):
        count, own = (
            code.op(name, (), "i32", properties=f"axis = {axis} : i32").cast("arith.extui", "i64")
            for name in ("tt.get_num_programs", "tt.get_program_id")
        )
        number = number * count + own
    return number
