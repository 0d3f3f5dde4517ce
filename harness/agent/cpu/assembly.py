"""Inline PTX of the kind that kernels use for fast maths, which is straight lines of float32 instructions."""

import re
import struct
import types
from collections.abc import Callable
from typing import Any

import numpy as np
import triton.language as tl
from triton.runtime.interpreter import InterpreterBuilder

from .numbers import rounded

_MODIFIERS = {"approx", "ftz", "full", "rn"}
_INSTRUCTIONS: dict[str, Callable[..., Any]] = {
    "abs.f32": np.abs,
    "add.f32": np.add,
    "cos.f32": np.cos,
    "div.f32": np.divide,
    "ex2.f32": np.exp2,
    "fma.f32": lambda x, y, z: x * y + z,
    "lg2.f32": np.log2,
    "max.f32": np.fmax,
    "min.f32": np.fmin,
    "mov.f32": np.copy,
    "mul.f32": np.multiply,
    "neg.f32": np.negative,
    "rcp.f32": np.reciprocal,
    "rsqrt.f32": lambda x: 1 / np.sqrt(x),
    "selp.f32": lambda x, y, choice: np.where(choice, x, y),
    "setp.ge.f32": np.greater_equal,
    "setp.gt.f32": np.greater,
    "setp.le.f32": np.less_equal,
    "setp.lt.f32": np.less,
    "sin.f32": np.sin,
    "sqrt.f32": np.sqrt,
    "sub.f32": np.subtract,
    "tanh.f32": np.tanh,
}


def _execute(statement: str, registers: dict[str, Any]) -> None:
    def read(operand: str) -> Any:
        if operand in registers:
            return registers[operand]
        return struct.unpack(">f", bytes.fromhex(operand[2:]))[0] if operand[:2].lower() == "0f" else float(operand)

    words = statement.replace(",", " ").split()
    guard = words.pop(0) if words[0].startswith("@") else None
    instruction = ".".join(part for part in words[0].split(".") if part not in _MODIFIERS)
    if instruction not in _INSTRUCTIONS:
        raise NotImplementedError(f"the inline assembly `{statement}` cannot run on a CPU")
    result = _INSTRUCTIONS[instruction](*map(read, words[2:]))
    if guard:
        result = np.where(registers[guard.lstrip("@!")] != ("!" in guard), result, registers.get(words[1], 0))
    registers[words[1]] = result


def _run(
    _builder: Any, text: str, _constraints: str, handles: list[Any], dtypes: list[Any], _pure: bool, pack: int
) -> Any:
    outputs = len(dtypes) * pack
    columns = [column for handle in handles for column in handle.data.reshape(-1, pack).T]
    registers = {f"${outputs + place}": column for place, column in enumerate(columns)}
    statements = filter(None, map(str.strip, re.sub(r"//.*|[{}]", "", text).split(";")))
    for statement in statements:
        if statement.startswith((".reg", "griddepcontrol", "bar.sync")):  # Nothing on a CPU overlaps.
            continue
        if any(each.scalar != tl.float32 for each in [*dtypes, *(handle.dtype for handle in handles)]):
            raise NotImplementedError(f"the inline assembly `{statement}` cannot run on a CPU")
        _execute(statement, registers)

    def result(index: int) -> Any:
        values = np.stack([registers.get(f"${index * pack + place}", [0]) for place in range(pack)], axis=-1)
        return rounded(values.reshape(handles[0].data.shape if handles else -1), dtypes[index])

    return types.SimpleNamespace(get_result=result)


def install() -> None:
    InterpreterBuilder.create_inline_asm = _run
