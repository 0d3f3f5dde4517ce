"""A synthetic GPU: it runs the Triton IR of a kernel, checks included, with NumPy on the host's memory.

Everything of kernelcheck's is real: the proof, the rewriting, the launcher's arguments and the records. Triton's own
lowering is skipped, and targets.py covers it.
"""

import ctypes
import functools
import itertools
import re
import types

import numpy as np
import triton
from triton._C.libtriton import interpreter
from triton.backends.compiler import GPUTarget
from triton.backends.nvidia.compiler import CUDABackend

from kerneltrials.harness.tools.kernelcheck import poison
from kerneltrials.harness.tools.kernelcheck.compiled import compiler, records
from kerneltrials.harness.tools.kernelcheck.compiled.flow import Flow, pointee_size
from kerneltrials.harness.tools.kernelcheck.memory import Allocations

TYPES = {"i1": bool, "i8": "i1", "i16": "i2", "i32": "i4", "i64": "i8", "f16": "f2", "f32": "f4", "f64": "f8"}
COMPARISONS = (np.equal, np.not_equal, *(np.less, np.less_equal, np.greater, np.greater_equal) * 2)
ARITHMETIC = {
    **dict.fromkeys(("addi", "addf"), np.add),
    **dict.fromkeys(("subi", "subf"), np.subtract),
    **dict.fromkeys(("muli", "mulf"), np.multiply),
    **dict.fromkeys(("maxsi", "maxui", "maxnumf"), np.maximum),
    **dict.fromkeys(("minsi", "minui"), np.minimum),
    **dict.fromkeys(("remsi", "remui"), np.fmod),
    **dict.fromkeys(("shrsi", "shrui"), np.right_shift),
    **dict.fromkeys(("divsi", "divui"), lambda a, b: (a - np.fmod(a, b)) // b),
    **dict.fromkeys(("extsi", "extui", "trunci", "sitofp", "fptosi", "extf", "truncf"), lambda a: a),
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "shli": np.left_shift,
    "select": np.where,
}
launched = []  # Each launch adds the number of checks that its build holds.


def dtype(value):
    return np.dtype(TYPES.get(value.element, "i8"))


def unsigned(array):
    return array if array.dtype == bool else array.view(f"u{array.itemsize}")


def element_at(address, kind):
    return np.frombuffer((ctypes.c_char * kind.itemsize).from_address(int(address)), kind)


class Program:
    def __init__(self, flow, grid, index):
        self.flow, self.grid, self.index, self.values = flow, grid, index, {}

    def region(self, blocks, arguments):
        block = blocks[0]
        while True:
            self.values.update(zip(block.arguments, arguments, strict=True))
            for op in block.ops[:-1]:
                results = self.run(op, *(self.values[operand] for operand in op.operands))
                for value, result in zip(op.results, results if isinstance(results, list) else [results], strict=False):
                    self.values[value] = np.broadcast_to(np.asarray(result).astype(dtype(value)), value.shape)
            end = block.ops[-1]
            if not end.edges:
                return [self.values[operand] for operand in end.operands]
            label, passed = end.edges[0 if not end.operands or self.values[end.operands[0]] else 1]
            block, arguments = next(b for b in blocks if b.label == label), [self.values[value] for value in passed]

    def run(self, op, *x):
        name, result = op.name.partition(".")[2], op.results[0] if op.results else None
        if name in ARITHMETIC:
            return ARITHMETIC[name](*(map(unsigned, x) if name.endswith("ui") else x))
        match name:
            case "constant":
                text = re.search(r"value = (?:dense<)?([^ >}]+)", op.properties)[1]
                if text.startswith("0x"):
                    return np.array(int(text, 16), f"u{dtype(result).itemsize}").view(dtype(result))
                return text == "true" if result.element == "i1" else int(text) if result.is_integer else float(text)
            case "cmpi":
                (predicate,) = op.numbers("predicate")
                return COMPARISONS[predicate](*(map(unsigned, x) if predicate > 5 else x))
            case "get_program_id" | "get_num_programs":
                return (self.index if name == "get_program_id" else self.grid)[op.numbers("axis")[0]]
            case "make_range":
                return np.arange(*op.numbers("start"), *op.numbers("end"))
            case "splat" | "broadcast" | "ptr_to_int" | "int_to_ptr":
                return x[0]
            case "expand_dims" | "reshape":
                return x[0].reshape(result.shape)
            case "join":
                return np.stack(x, axis=-1)
            case "trans":
                return x[0].transpose(op.numbers("order"))
            case "bitcast":
                return x[0].view(dtype(result))
            case "poison":
                return 0
            case "dot":
                return x[0].astype(x[2].dtype) @ x[1] + x[2]
            case "addptr":
                return x[0] + x[1].astype("i8") * pointee_size(result)
            case "reduce" | "scan":
                inner = op.regions[0][0].ops[0].name.partition(".")[2]
                fold = ARITHMETIC[inner].reduce if name == "reduce" else ARITHMETIC[inner].accumulate
                return fold(unsigned(x[0]) if inner.endswith("ui") else x[0], op.numbers("axis")[0])
            case "load" | "store" | "atomic_rmw" | "atomic_cas":
                return self.access(op, name, *x)
            case "atomic_load" | "atomic_store":
                return self.access(op, name.removeprefix("atomic_"), *x)
            case "if":
                chosen = op.regions[0 if x[0] else 1]
                return self.region(chosen, []) if chosen else []
            case "for":
                carried = list(x[3:])
                for counter in range(*x[:3]):
                    carried = self.region(op.regions[0], [np.array(counter, x[0].dtype), *carried])
                return carried
            case "while":
                while (passed := self.region(op.regions[0], x))[0]:
                    x = self.region(op.regions[1], passed[1:])
                return passed[1:]
            case "call":
                return self.region(self.flow.callee(op).regions[0], x)
        raise NotImplementedError(op.name)

    def access(self, op, name, addresses, *x):
        flat = addresses.flatten().view("u8")
        masks = () if name == "atomic_cas" else x[:1] if name == "load" else x[1:]
        live = np.ascontiguousarray(masks[0]).ravel() if masks else np.ones(flat.shape, bool)
        if name == "store":
            return interpreter.store(flat, x[0].flatten(), live)
        kind = dtype(op.results[0])
        other = np.ascontiguousarray(x[1]).ravel() if name == "load" and x[1:] else np.zeros(flat.shape, kind)
        old = interpreter.load(flat, live, other, kind)
        for lane in np.flatnonzero(live) if name != "load" else ():
            cell = element_at(flat[lane], kind)
            old[lane] = cell[0]
            if name == "atomic_cas":
                cell[0] = x[1].flat[lane] if cell[0] == x[0].flat[lane] else cell[0]
            else:
                kept = {4: cell[0], 5: cell[0], 10: 0}[op.numbers("atomic_rmw_op")[0]]  # These add, or exchange.
                cell[0] = kept + x[0].flat[lane]
        return old.reshape(addresses.shape)


def flattened(kind, value):
    if isinstance(kind, tuple):
        return [leaf for pair in zip(kind, value, strict=True) for leaf in flattened(*pair)]
    if kind.startswith("tensordesc"):
        flags = [False] * (1 + hasattr(value, "round_f32_to_tf32"))
        return [value.base, *value.shape, *value.strides, *flags, *value.shape, *value.strides]
    return [] if kind == "constexpr" else [value]


def launcher(source, metadata):
    flow = Flow(metadata.generic)

    def launch(x, y, z, _stream, _function, _packed, _metadata, _enter, _exit, *arguments):
        given = flattened(tuple(source.signature.values()), arguments)
        numbers = [value.data_ptr() if hasattr(value, "data_ptr") else value for value in given]
        values = [np.array(number).astype(dtype(value)) for number, value in zip(numbers, flow.parameters, strict=True)]
        launched.append(len(metadata.kernelcheck["checks"]))
        with np.errstate(all="ignore"):
            for index in itertools.product(range(x), range(y), range(z)):
                Program(flow, (x, y, z), index).region(flow.entry.regions[0], values)

    return launch


def skip_lowering():
    def finish(module, metadata):
        metadata.update(name=module.get_entry_func_name(), shared=0, generic=compiler._generic_form(module))
        return b""

    def add_stages(backend, stages, options, _language):
        stages["ttir"] = functools.partial(backend.make_ttir, opt=options, capability=90)
        stages["cubin"] = finish

    CUDABackend.add_stages, CUDABackend.hash = add_stages, lambda _: "synthetic"
    triton.runtime.cache.triton_key = lambda: "synthetic"  # It would hash the whole of Triton.


def install(lowering):
    """With `lowering`, Triton compiles all the way, and the caller must replace the launcher."""
    if not lowering:
        skip_lowering()
    utilities = types.SimpleNamespace(
        load_binary=lambda *_: (1, 1, 32, 0, 1024),
        unload_module=lambda _: None,
        get_device_properties=lambda _: {"max_shared_mem": 1 << 20},
    )
    triton.runtime.driver.set_active(
        types.SimpleNamespace(
            get_current_device=lambda: 0,
            get_current_stream=lambda _: 0,
            get_current_target=lambda: GPUTarget("cuda", 90, 32),
            launcher_cls=launcher,
            utils=utilities,
        )
    )
    records.host_words = lambda count: np.zeros(count, np.int64)
    records._marker = lambda _: types.SimpleNamespace(query=lambda: True)
    Allocations.on_gpu = Allocations.on_host
    poison_on = poison.install
    poison.install = lambda found, _device: poison_on(found, "cpu")
