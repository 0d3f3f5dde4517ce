"""Gives a kernel's Python the meaning that Triton's compiler gives it.

The interpreter runs a kernel as plain Python, where `a and b` on two blocks is `b`, a loop's counter never wraps,
and a function imported by name gets no builder. Each such construct is rewritten as a call to this module.
"""

import ast
import builtins
import functools
import inspect
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import triton.language as tl
from triton.runtime import interpreter

from ..patching import around
from . import libdevice

_ALIAS = "_kerneltrials_syntax"  # Triton copies its interpreter's globals into each kernel's, and this is one of them.
_semantic = interpreter.interpreter_semantic


def plain(value: Any) -> Any:
    """Unwrap a constexpr, whose operators would otherwise put a whole tensor into a constexpr."""
    return value.value if isinstance(value, tl.constexpr) else value


def value_of(owner: Any) -> Any:
    """Return `owner.value`, for a constant that the compiler would have wrapped in a constexpr."""
    return getattr(owner, "value", owner)


def connect(method: str, *operands: Callable[[], Any]) -> Any:
    """Evaluate `and` or `or`. Only a constant cuts it short, so every load among the operands takes place."""
    tensors = []
    for operand in operands:
        value = operand()
        if isinstance(value, tl.tensor):
            tensors.append(value)
        elif bool(value) == (method == "logical_or"):
            return value
    return functools.reduce(getattr(_semantic, method), tensors) if tensors else value


def negate(value: Any) -> Any:
    return _semantic.not_(value) if isinstance(value, tl.tensor) else not value


def tensors(values: Any, constant_at: tuple[int, ...] = ()) -> tuple[Any, ...]:
    return tuple(
        value if at in constant_at else _semantic.to_tensor(plain(value), False) for at, value in enumerate(values)
    )


def steps(arg1: Any, arg2: Any = None, step: Any = None, **_hints: Any) -> Iterator[Any]:
    """Count as `range` and `tl.range` do when compiled: in the widest type of the bounds, and at least 32 bits."""
    first, last = (0, arg1) if arg2 is None else (arg1, arg2)
    bounds = tensors((first, last, 1 if step is None else step))
    dtype = functools.reduce(_semantic.integer_promote_impl, [bound.dtype for bound in bounds])
    for index in range(*bounds):
        yield _semantic.scalar_constant(index, dtype)


def _extreme(of_constants: Callable[..., Any], name: str, *values: Any, **options: Any) -> Any:
    if any(isinstance(value, tl.tensor) for value in values):
        return functools.reduce(functools.partial(getattr(tl, name), **options), values)
    return of_constants(*map(plain, values))


def callee(function: Any) -> Any:
    """Return what the compiler would call. The call itself stays in the kernel's frame, where tools look for it."""
    function = plain(function)
    if function is builtins.min or function is builtins.max:
        return functools.partial(_extreme, function, f"{function.__name__}imum")
    if isinstance(function, types.FunctionType):
        function = libdevice.implementation(function)
        if tl.core.is_builtin(function):
            return functools.partial(function, _semantic=_semantic)
    return function


def _call(name: str, *arguments: ast.expr, like: ast.AST) -> ast.Call:
    function = ast.Attribute(ast.Name(_ALIAS, ast.Load()), name, ast.Load())
    return ast.copy_location(ast.Call(function, list(arguments), []), like)


class _AsCompiled(ast.NodeTransformer):
    def __init__(self) -> None:
        self._constants: set[str] = set()

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.body = [self.visit(statement) for statement in node.body]  # Its defaults and annotations are plain Python.
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.AST:
        method = ast.Constant("logical_and" if isinstance(node.op, ast.And) else "logical_or")
        none = ast.arguments(posonlyargs=[], args=[], kwonlyargs=[], kw_defaults=[], defaults=[])
        operands = [ast.copy_location(ast.Lambda(none, self.visit(value)), value) for value in node.values]
        return _call("connect", method, *operands, like=node)

    def visit_UnaryOp(self, node: ast.UnaryOp) -> ast.AST:
        self.generic_visit(node)
        return _call("negate", node.operand, like=node) if isinstance(node.op, ast.Not) else node

    def visit_BinOp(self, node: ast.BinOp) -> ast.AST:
        self.generic_visit(node)
        node.left = _call("plain", node.left, like=node.left)
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        self.generic_visit(node)
        node.left = _call("plain", node.left, like=node.left)
        node.comparators = [_call("plain", value, like=value) for value in node.comparators]
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if node.attr == "value" and isinstance(node.ctx, ast.Load):
            return _call("value_of", node.value, like=node)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if ast.unparse(node.func) == "interpreter_semantic.to_tensor":  # Triton has put this around an assigned value.
            node.args[0] = _call("plain", node.args[0], like=node.args[0])
        else:
            node.func = _call("callee", node.func, like=node.func)
        return node

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        if node.value is None and ast.unparse(node.annotation).endswith("constexpr"):
            self._constants.add(ast.unparse(node.target))  # It stays a constant when a tuple is unpacked into it.
        return self.generic_visit(node)

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self.generic_visit(node)
        if isinstance(target := node.targets[0], ast.Tuple):
            constant_at = [
                ast.Constant(at) for at, name in enumerate(target.elts) if ast.unparse(name) in self._constants
            ]
            node.value = _call("tensors", node.value, ast.Tuple([*constant_at], ast.Load()), like=node.value)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        loop = node.iter
        counted = isinstance(loop, ast.Call) and ast.unparse(loop.func).rpartition(".")[2] == "range"
        self.generic_visit(node)
        if counted and isinstance(loop, ast.Call):
            loop.func = _call("steps", like=loop).func
        return node


class _Transformer(interpreter.ASTTransformer):  # type: ignore[misc]
    def visit_Module(self, node: ast.Module) -> Any:
        """Let Triton's own pass go first, with whatever a tool has added to it."""
        return _AsCompiled().visit(self.generic_visit(node))


def install() -> None:
    setattr(interpreter, _ALIAS, sys.modules[__name__])
    interpreter.FunctionRewriter.ast_transformer = _Transformer()

    @around(interpreter.FunctionRewriter, "_compile_and_exec")
    def with_closure(compile_and_exec: Callable[..., Any], rewriter: Any, tree: ast.Module) -> Any:
        """Triton defines the function again at the top of its module, out of sight of the function that enclosed it."""
        function = compile_and_exec(rewriter, tree)
        function.__annotations__ = rewriter.fn.__annotations__  # Triton would quote "tl.constexpr" a second time.
        if not rewriter.fn.__closure__:
            return function
        scope = function.__globals__ | dict(inspect.getclosurevars(rewriter.fn).nonlocals)
        enclosed = types.FunctionType(function.__code__, scope, function.__name__, function.__defaults__)
        enclosed.__kwdefaults__, enclosed.__annotations__ = function.__kwdefaults__, function.__annotations__
        return enclosed
