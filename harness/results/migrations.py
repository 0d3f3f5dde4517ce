"""Supplies what format 1 campaigns and imported files do not declare.

This is the only place that knows their tools and factors by name. It describes release 0.1, and does not follow changes
to today's tools, which declare themselves in the manifest.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from .declarations import Declaration, DeclaredFactor, Session, StoredConfig, declared
from .traits import Bug, ToolTraits

_CHECKS: dict[str, tuple[Bug, ...]] = {
    "memcheck": ("out-of-bounds", "use-after-free"),
    "initcheck": ("uninitialised",),
    "racecheck": ("race",),
    "synccheck": ("barrier",),
}
_PROFILERS = ("kernel-time", "ncu", "nsys", "nvprof", "perfxpert", "rocprof", "rocprofv3")
_TRAITS = dict.fromkeys(_PROFILERS, ToolTraits(instrumented=True)) | {
    "amd-asan": ToolTraits(title="AddressSanitizer", detects=_CHECKS["memcheck"], compilation="changed"),
    "compute-sanitizer": ToolTraits(detects=_CHECKS["memcheck"]),
    "triton-profiler": ToolTraits(compilation="none"),
    "triton-sanitizer": ToolTraits(detects=("out-of-bounds",), computes_results=False, compilation="none"),
}


def _switch(meaning: str) -> DeclaredFactor:
    return DeclaredFactor("ablation", ("on", "off"), "on", meaning)


_FACTORS = {
    "compile_cache": _switch("whether kernels come from Triton's cache, or are compiled in every trial"),
    "allocator": _switch("whether PyTorch's caching allocator pools GPU memory"),
    "stored_cache": _switch("whether Proteus keeps compiled kernels on disk between runs"),
    "specialize_args": _switch("whether Proteus compiles the values of arguments into a kernel"),
    "specialize_dims": _switch("whether Proteus compiles the grid's and blocks' sizes into a kernel"),
    "launch_bounds": _switch("whether Proteus tells the compiler how many threads a block has"),
    "padding": DeclaredFactor(
        "ablation", ("0", "32", "512", "4096", "65536"), "4096", "the bytes of guard space after each allocation"
    ),
    "tensors": DeclaredFactor("ablation", ("off", "on"), "off", "whether the trace describes each launch's tensors"),
    "mode": DeclaredFactor("build", ("aot", "proteus", "jitify"), "aot"),
    "kernel_timing": DeclaredFactor("timing", ("off", "on"), "off"),
    "check": DeclaredFactor("variant", tuple(_CHECKS), "memcheck"),
    "method": DeclaredFactor("variant", ("cupti", "cuda-events"), "cupti"),
    "collect": DeclaredFactor("variant", ("trace", "counters"), "trace"),
    "format": DeclaredFactor("variant", ("csv", "rocpd"), "csv"),
}
_OWN_DEFAULTS = {
    ("amd-asan", "allocator"): "off",
    ("compute-sanitizer", "allocator"): "off",
    ("ncu", "collect"): "counters",
}

# The old runner's name for each (tool, compile_cache, allocator), in the order of its columns.
OLD_RUNNER_CONFIGS = {
    (tool, cache, allocator): f"{tool.replace('-', '_')}_{name}"
    for tool in ("baseline", "compute-sanitizer", "triton-sanitizer")
    for cache, allocator, name in (
        ("off", "off", "compile_no_cache"),
        ("on", "on", "no_compile_with_cache"),
        ("off", "on", "compile_with_cache"),
        ("on", "off", "no_compile_no_cache"),
    )
}


def declaration_of(config: StoredConfig, sessions: Sequence[Session]) -> Declaration:
    """Return what the manifest declares of a config, or else what was true of it in release 0.1."""
    return declared(config, sessions) or _supplied(config, sessions)


def with_every_column(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Format 2 only added columns, so an older table gets them as nulls."""
    for field in schema:
        if field.name not in table.column_names:
            table = table.append_column(field, pa.nulls(table.num_rows, field.type))
    return table.select(schema.names)


def with_twins(runs: pa.Table) -> pa.Table:
    """Format 1 had no labels. In its one suite of planted bugs, NAME_fixed.py was the correct twin of NAME.py."""
    if "labels" in runs.column_names or "planted" not in runs.column_names:
        return runs
    labels = [
        json.dumps({"twin": run["case"].replace(".py", "_fixed.py")})
        if run["suite"] == "faults" and run["planted"] not in (None, "none")
        else None
        for run in runs.select(["suite", "case", "planted"]).to_pylist()
    ]
    return runs.append_column("labels", pa.array(labels, pa.string()))


def old_runner_name(tool: str, levels: dict[str, str]) -> str | None:
    """Return the old runner's column for a config, if it had one. It ran no check but memcheck."""
    setting = (tool, levels.get("compile_cache", ""), levels.get("allocator", ""))
    return OLD_RUNNER_CONFIGS.get(setting) if levels.get("check", "memcheck") == "memcheck" else None


def _supplied(config: StoredConfig, sessions: Sequence[Session]) -> Declaration:
    key = f"{config.suite}/{config.name}"
    ran_it = (
        each for each in reversed(sessions) if each.get("configs", {}).get(key, {}).get("levels") == config.levels
    )
    session: Session = next(ran_it, {})
    # A user's own factor could have the name of one that only another tool or suite had.
    own = session.get("asked", {}).get("experiment", {}).get("factors", {})
    factors = {
        name: DeclaredFactor("ablation", tuple(own[name]["levels"]), next(iter(own[name]["levels"])))
        if name in own
        else _shipped_factor(config.tool, name, level)
        for name, level in config.levels.items()
    }
    traits = _TRAITS.get(config.tool, ToolTraits(detects=("out-of-bounds",) if config.gives_verdicts else ()))
    if config.tool == "compute-sanitizer":
        traits = replace(traits, detects=_CHECKS.get(config.levels.get("check", ""), traits.detects))
    versions = dict(session.get("versions", {}))
    release = versions.pop("kerneltrials", "")
    environment = session.get("configs", {}).get(key, {}).get("environment", {})
    return Declaration(traits, factors, versions, environment, release)


def _shipped_factor(tool: str, name: str, level: str) -> DeclaredFactor:
    if name not in _FACTORS or level not in _FACTORS[name].levels:
        return DeclaredFactor()
    return replace(_FACTORS[name], default=_OWN_DEFAULTS.get((tool, name), _FACTORS[name].default))
