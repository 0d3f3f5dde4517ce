"""The kinds of edit. Each function yields every change of its kind that a kernel allows."""

import ast
from collections.abc import Callable, Collection, Iterator, Mapping

from ..run.source_lines import called
from .syntax import Access, Change, Kernel, Source, argument, span

GRID_TOO_LONG = "grid too long"


def dropped_mask(kernel: Kernel) -> Iterator[Change]:
    for access in kernel.accesses:
        if access.mask:
            # Triton refuses an `other` without a mask.
            parts = filter(None, (access.mask, access.other))
            yield tuple(edit for part in parts for edit in kernel.source.replace(part, "None"))


def loosened_mask(kernel: Kernel) -> Iterator[Change]:
    for node in kernel.sources_of(access.mask for access in kernel.accesses):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd):
            yield from (kernel.source.drop_operand(node, operand, "&") for operand in (node.left, node.right))
        else:
            yield from _made_inclusive(kernel.source, node)


def index_off_by_one(kernel: Kernel) -> Iterator[Change]:
    for access in _through_plain_pointers(kernel):
        yield from (kernel.source.add(access.pointer, term) for term in ("+ 1", "- 1"))
    for node in _address_parts(kernel):
        if called(node) == "program_id":
            yield kernel.source.wrap(node, "(", " + 1)")


def wrong_stride(kernel: Kernel) -> Iterator[Change]:
    """A stride is a parameter that multiplies an index, or that is given as a stride of a block pointer."""
    blocks = set(_block_sizes(kernel)) & set(kernel.parameters)
    factors = [node for part in _address_parts(kernel) for node in _factors(part, blocks) if isinstance(node, ast.Name)]
    strides = [node for node in factors if node.id in kernel.parameters and node.id not in blocks]
    strides = [node for node in strides if "stride" in node.id.lower()] or strides
    # Where a kernel has only one stride, the mistake that is left is to use the padded width of its block.
    for node in strides:
        others = {each.id for each in strides} - {node.id} or blocks
        yield from (kernel.source.replace(node, other) for other in sorted(others))


def loop_too_long(kernel: Kernel) -> Iterator[Change]:
    for loop in kernel.statements:
        if isinstance(loop, ast.While):
            yield from _made_inclusive(kernel.source, loop.test)
        elif isinstance(loop, ast.For) and isinstance(loop.iter, ast.Call) and called(loop.iter).endswith("range"):
            step = argument(loop.iter, 2, "step") or ast.Constant(1)
            for stop in loop.iter.args[:2][-1:]:
                yield kernel.source.add(stop, ast.unparse(ast.BinOp(ast.Name("_"), ast.Add(), step)).removeprefix("_ "))


def dropped_boundary_check(kernel: Kernel) -> Iterator[Change]:
    for access in kernel.accesses:
        if checked := access.boundary_check:
            axes = checked.elts if isinstance(checked, ast.Tuple | ast.List) else []
            kept = [f"({ast.unparse(axis)},)" for axis in axes] if len(axes) > 1 else []
            yield from (kernel.source.replace(checked, text) for text in ("()", *kept))


def narrowed_offset(kernel: Kernel) -> Iterator[Change]:
    """Few tests are large enough to wrap 32 bits, so an offset is also cut to 16, which wraps at 32,768 elements."""
    for node in _address_parts(kernel):
        if isinstance(node, ast.Attribute) and node.attr == "int64":
            yield kernel.source.replace(node, f"{ast.unparse(node.value)}.int32")
    for access in _through_plain_pointers(kernel):
        total, function = access.pointer, access.call.func
        if isinstance(total, ast.BinOp) and isinstance(total.op, ast.Add) and isinstance(function, ast.Attribute):
            language = ast.unparse(function.value)
            yield kernel.source.wrap(total.right, f"{language}.cast(", f", {language}.int16)")


IN_KERNELS: Mapping[str, Callable[[Kernel], Iterator[Change]]] = {
    "dropped mask": dropped_mask,
    "loosened mask": loosened_mask,
    "index off by one": index_off_by_one,
    "wrong stride": wrong_stride,
    "loop too long": loop_too_long,
    "dropped boundary check": dropped_boundary_check,
    "narrowed offset": narrowed_offset,
}


def grid_too_long(source: Source, launches: Collection[int], kernel: str) -> Iterator[Change]:
    """Lengthen one axis of a grid with which these lines launch the kernel."""
    for call in ast.walk(source.tree):
        if not (isinstance(call, ast.Call) and isinstance(call.func, ast.Subscript)):
            continue
        if ast.unparse(call.func.value).rpartition(".")[2] == kernel and any(line in launches for line in span(call)):
            yield from (source.add(axis, "+ 1") for axis in _axes(source, call.func.slice))


def _axes(source: Source, grid: ast.AST | None) -> list[ast.expr]:
    """A grid is a tuple, a function that returns one, or the name of either."""
    if isinstance(grid, ast.Tuple | ast.List):
        return [axis for axis in grid.elts if not isinstance(axis, ast.Starred)]
    if isinstance(grid, ast.Lambda):
        return _axes(source, grid.body)
    if isinstance(grid, ast.FunctionDef):
        return _axes(source, grid.body[-1].value) if isinstance(grid.body[-1], ast.Return) else []
    return _axes(source, _definition(source, grid)) if isinstance(grid, ast.Name) else []


def _definition(source: Source, name: ast.Name) -> ast.AST | None:
    """Return what the name was last given, before this use of it, in the innermost function that holds the use."""
    functions = [node for node in ast.walk(source.tree) if isinstance(node, ast.FunctionDef)]
    scope = [source.tree, *(function for function in functions if name.lineno in span(function))][-1]
    given: dict[int, ast.AST] = {}
    for node in ast.walk(scope):
        if isinstance(node, ast.FunctionDef) and node.name == name.id:
            given[span(node)[-1]] = node
        elif isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == name.id:
            given[span(node)[-1]] = node.value
    return given.get(max((line for line in given if line < name.lineno), default=0))


def _made_inclusive(source: Source, node: ast.expr) -> Iterator[Change]:
    if isinstance(node, ast.Compare) and isinstance(node.ops[0], ast.Lt | ast.Gt):
        operator = "<" if isinstance(node.ops[0], ast.Lt) else ">"
        yield source.replace_operator(node.left, operator, f"{operator}=")


def _address_parts(kernel: Kernel) -> list[ast.expr]:
    return kernel.sources_of(access.pointer for access in kernel.accesses)


def _through_plain_pointers(kernel: Kernel) -> Iterator[Access]:
    for access in kernel.accesses:
        makers = {called(node) for node in kernel.sources_of([access.pointer])}
        if not access.boundary_check and not makers & {"make_block_ptr", "advance"}:
            yield access


def _block_sizes(kernel: Kernel) -> Iterator[str]:
    for call in (node for node in kernel.expressions if isinstance(node, ast.Call)):
        shape = {"arange": call, "make_block_ptr": argument(call, 4, "block_shape")}.get(called(call))
        yield from (node.id for node in (ast.walk(shape) if shape else ()) if isinstance(node, ast.Name))


def _factors(node: ast.expr, blocks: Collection[str]) -> list[ast.expr]:
    """What multiplies a block's size is the number of a block, and no stride."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult):
        sides = [node.left, node.right]
        return [] if any(getattr(side, "id", "") in blocks for side in sides) else sides
    strides = argument(node, 2, "strides") if isinstance(node, ast.Call) and called(node) == "make_block_ptr" else None
    return strides.elts if isinstance(strides, ast.Tuple | ast.List) else []
