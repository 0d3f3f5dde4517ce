"""Puts kernelcheck into Triton's compiler.

A kernel's first build checks the accesses that no launch could prove safe. If a launch cannot prove the others, a
variant that checks those too is built from the same IR.
"""

import functools
import hashlib
import re
import tempfile
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypedDict

import triton
from triton._C.libtriton import ir, passes
from triton.backends import backends
from triton.compiler import ASTSource
from triton.runtime.errors import PTXASError

from ..patching import wrap
from ..probe import source_digest
from .flow import Flow
from .instrument import Check, Instrumented, Parameter, Plan
from .ordering import in_one_order
from .proof import foreseeable

_rebuilding: ContextVar[object] = ContextVar("rebuilding", default=None)  # Triton's stages do not see the source.


class Build(TypedDict):
    """What the launcher needs to know. It is cached with the kernel, as the metadata `kernelcheck`."""

    ttir: str  # This is the kernel as it was before any check.
    accesses: list[int]
    checks: list[Check]
    parameters: list[Parameter]
    rewritten: bool  # If not, this is the kernel that Triton would have built.
    num_ctas: int  # This is the number that was asked for.


class Variant(ASTSource):  # type: ignore[misc]
    def __init__(self, source: Any, ttir: str, plan: Plan) -> None:
        self.__dict__.update(vars(source))
        self.ttir, self.plan = ttir, plan

    def hash(self) -> str:
        return _digest(self.ttir, self.plan)

    def make_ir(self, *arguments: Any) -> Any:
        return _parsed(self.ttir, arguments[-1])


class _Unchecked(ASTSource):  # type: ignore[misc]
    def __init__(self, source: Any) -> None:
        self.__dict__.update(vars(source))

    def hash(self) -> str:
        return _digest(super().hash(), "unchecked")


def rebuilt(source: Any, metadata: Any, **changes: object) -> Any:
    """Compile a source with the options of an earlier build."""
    options = {name: tuple(value) if type(value) is list else value for name, value in metadata._asdict().items()}
    token = _rebuilding.set(source)
    try:
        return triton.compile(source, metadata.target, options | changes)
    finally:
        _rebuilding.reset(token)


def fits_unchecked(kernel: Any, shared_bytes: int) -> bool:
    """Return whether a kernel that needs more shared memory than this would have fitted without kernelcheck."""
    build: Build | str = getattr(kernel.metadata, "kernelcheck", "")
    if isinstance(build, str) or not build["rewritten"]:
        return False
    if isinstance(kernel.src, Variant):
        return True  # Its first build has been loaded.
    plain = rebuilt(_Unchecked(kernel.src), kernel.metadata, num_ctas=build["num_ctas"])
    return bool(plain.metadata.shared <= shared_bytes)


def install(uninitialised: bool, doubt: Callable[[str], None]) -> None:
    def add_stages(method: Any, backend: Any, stages: dict[str, Any], options: Any, *more: Any) -> None:
        method(backend, stages, options, *more)
        if "ttir" in stages and not isinstance(_rebuilding.get(), _Unchecked):
            stages["ttir"] = functools.partial(_stage, stages["ttir"], options, uninitialised)
            if "cubin" in stages:
                stages["cubin"] = functools.partial(_assembled, stages["cubin"], doubt)

    for backend in backends.values():
        wrap(backend.compiler, "add_stages", add_stages)
    wrap(ASTSource, "hash", lambda method, source: _digest(method(source), uninitialised))


def _stage(
    optimise: Callable[..., Any], options: Any, uninitialised: bool, module: Any, metadata: dict[str, Any]
) -> Any:
    context = module.context
    if isinstance(variant := _rebuilding.get(), Variant):
        return _instrumented(variant.ttir, variant.plan, context, options, metadata)
    if has_descriptors := "!tt.tensordesc" in str(module):
        ttir = _without_loop_hints(_generic_form(optimise(_without_descriptors(module), metadata)))
    else:
        ttir = _generic_form(optimise(module, metadata))
    try:
        if ordered := in_one_order(ttir):
            ttir = _generic_form(_parsed(ordered, context))
        flow = Flow(ttir)
        unforeseeable = tuple(number for number, access in enumerate(flow.accesses) if not foreseeable(flow, access))
        module = _instrumented(ttir, Plan(unforeseeable, (), uninitialised), context, options, metadata)
    except Exception as error:  # The kernel then runs as it is, and its case is not called clean.
        metadata["kernelcheck"] = f"{type(error).__name__}: {error}".splitlines()[0]
        return _parsed(ttir, context)
    metadata["kernelcheck"]["rewritten"] |= has_descriptors or bool(ordered)
    return module


def _assembled(assemble: Callable[..., Any], doubt: Callable[[str], None], ptx: str, metadata: dict[str, Any]) -> Any:
    """A tuner passes over a config that ptxas refuses, though it might run it without us."""
    try:
        return assemble(ptx, metadata)
    except PTXASError:
        if isinstance(build := metadata.get("kernelcheck"), dict) and build["rewritten"]:
            doubt(f"ptxas refused {metadata['name']} with its checks")
        raise


def _instrumented(ttir: str, plan: Plan, context: Any, options: Any, metadata: dict[str, Any]) -> Any:
    checked = Instrumented(ttir, plan)
    metadata["kernelcheck"] = Build(
        ttir=ttir,
        accesses=list(plan.accesses),
        checks=checked.checks,
        parameters=checked.parameters,
        rewritten=bool(checked.checks),
        num_ctas=options.num_ctas,
    )
    if not checked.checks:
        return _parsed(ttir, context)
    # A check reduces a block to one number, which Triton cannot do for a program that spans a cluster.
    vars(options)["num_ctas"] = metadata["num_ctas"] = 1
    module = _parsed(_without_loop_hints(checked.text), context)
    return _run(module, passes.common.add_canonicalizer, passes.common.add_cse)


def _without_descriptors(module: Any) -> Any:
    """Descriptors become plain pointers, as they do on any GPU that has no hardware for them.

    This must come before Triton's optimiser, which folds a reshape into a descriptor's load that then has no rewrite.
    """
    return _run(module, passes.common.add_inliner, passes.ttir.add_rewrite_tensor_descriptor_to_pointer)


def _without_loop_hints(ttir: str) -> str:
    """These only ask for speed, and the passes behind them fail on a loop that we have rewritten."""
    return re.sub(r"(?<=[{ ])tt\.(flatten|warp_specialize)(?=[,}])", r"tt.ignored_\1", ttir)


def _generic_form(module: Any) -> str:
    """MLIR prints a module in this form if it is invalid, as it is with an attribute of no dialect. That spoils it."""
    module.set_attr("generic", ir.builder(module.context).get_bool_attr(True))
    body, _, end = str(module).rpartition("generic = true")
    return body + end.removeprefix(", ")


def _parsed(text: str, context: Any) -> Any:
    with tempfile.NamedTemporaryFile("w", suffix=".ttir") as file:
        file.write(text)
        file.flush()
        module = ir.parse_mlir_module(file.name, context)
    module.context = context
    return module


def _run(module: Any, *steps: Callable[[Any], None]) -> Any:
    manager = ir.pass_manager(module.context)
    for add in steps:
        add(manager)
    manager.run(module, *(["kernelcheck"] if "arg1" in manager.run.__doc__ else []))  # Triton 3.5 added the name.
    return module


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr((source_digest(), *parts)).encode()).hexdigest()
