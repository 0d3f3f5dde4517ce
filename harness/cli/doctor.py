"""What `doctor` prints."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path

from ..api import Host, Tool
from ..machine.platform import Platform
from ..machine.programs import find_program
from ..model import Device, NotOffered, PythonEnv, Unavailable
from ..results.errors import InputError
from ..suites.native import toolchain
from ..suites.native.buildtools import installed_proteus
from ..tools import ToolError, guarded, installed_tools, load_tool, shipped_tools
from ..tools.profiler import COLLECT, Profiler
from .text import table


def findings(device: Device | None, executable: str | None = None) -> str:
    platform = Platform.detect(device, executable)
    python = platform.python
    checks: dict[str, Callable[[], str]] = {"device": partial(_device, platform)}
    checks |= {"python": lambda: f"{python.version}, {python.executable}", "torch": partial(_torch, platform)}
    checks |= {"triton": partial(python.require_triton, "kerneltrials"), "pytest": partial(python.require, "pytest")}
    checks["launcher builds"] = partial(_launcher_builds, python)
    checks["git"] = partial(find_program, "git", "it obtains the upstream suites")
    checks["native compiler"] = partial(_compiler, platform.device)
    checks["proteus"] = partial(installed_proteus, platform.device)
    checks |= {name: partial(_tool, tool, platform) for name, tool in sorted(_tools().items())}
    with ThreadPoolExecutor() as pool:
        return table((name, *answer) for name, answer in zip(checks, pool.map(_ask, checks.values()), strict=True))


def _tools() -> dict[str, Tool | InputError]:
    """Return every tool that a run can name, or the error that importing it gives."""
    tools: dict[str, Tool | InputError] = {}
    for name, point in installed_tools().items():
        try:
            tools[name] = load_tool(point)
        except InputError as error:
            tools[name] = error
    return {**tools, **shipped_tools()}


def _ask(check: Callable[[], str]) -> tuple[str, str]:
    try:
        return "ok", check()
    except NotOffered as error:
        return "not here", str(error)
    except (Unavailable, ToolError) as error:
        return "missing", str(error)


def _device(platform: Platform) -> str:
    if platform.missing:
        raise Unavailable(f"no {platform.device} GPU answers")
    if not platform.gpus:
        return "cpu: no GPU was found, so Triton kernels run under its interpreter"
    gpu = platform.gpus[0]
    return f"{platform.device}: {len(platform.gpus)} x {gpu.model}, {gpu.arch}, driver {gpu.driver}"


def _torch(platform: Platform) -> str:
    """Its own record says what it was built for, which saves the seconds that importing it takes."""
    version = platform.python.require("torch")
    records = (Path(entry, "torch/version.py") for entry in platform.python.path)
    record = next((path.read_text() for path in records if path.is_file()), "")
    key = {"cuda": "cuda", "rocm": "hip"}.get(platform.device)
    if key and re.search(rf"^{key}\b.*= None$", record, re.MULTILINE):
        raise Unavailable(f"torch {version} was built without {platform.device}; install a build that has it")
    return version


@cache
def _launcher_builds(python: PythonEnv) -> str:
    asking = [python.executable, "-c", "import sysconfig; print(sysconfig.get_path('include'), end='')"]
    headers = subprocess.check_output(asking, text=True).rpartition("\n")[2]
    compiler = os.environ.get("CC") or shutil.which("gcc") or shutil.which("clang")
    if not compiler or not Path(headers, "Python.h").exists():
        raise Unavailable("on a GPU, Triton needs gcc and Python's headers")
    return "a C compiler and Python.h"


def _compiler(device: Device) -> str:
    compiler = toolchain.find_compiler(None, device, toolchain.pinned_proteus(device), os.environ)
    return toolchain.compiler_version(compiler)


def _tool(tool: Tool | InputError, platform: Platform) -> str:
    """Return its version, and what it cannot do here. It is ok only if some of its trials would run."""
    if isinstance(tool, InputError):
        raise Unavailable(str(tool))
    if platform.device not in tool.devices:
        raise NotOffered(f"needs a {' or '.join(tool.devices)} device")
    host = Host(platform.device, platform.python, platform.gpus[0].arch if platform.gpus else None)
    version = guarded(tool, "version", str, host)
    if platform.missing:
        raise NotOffered(f"needs a {platform.device} GPU" + (f"; {version} is installed" if version else ""))
    parts = [version]
    if "triton" in tool.kinds and (obstacle := _obstacle_to_triton(platform)):
        if "native" not in tool.kinds:
            raise obstacle
        parts.append(f"not for Triton kernels: {obstacle}")
    if isinstance(tool, Profiler) and COLLECT in tool.factors:
        try:
            tool.check_counters()
        except NotOffered as denial:
            parts.append(f"not for counters: {denial}")
    return "; ".join(filter(None, parts))


def _obstacle_to_triton(platform: Platform) -> Unavailable | None:
    try:
        _torch(platform)
        platform.python.require_triton("kerneltrials")
        if platform.gpus:
            _launcher_builds(platform.python)
    except Unavailable as obstacle:
        return obstacle
    return None
