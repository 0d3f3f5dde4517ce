"""Which profiler a runconfig's `profiler` and `metrics` modes mean on this machine."""

from typing import Literal

from ..api import Host, Tool
from ..machine.pythons import find_python
from ..model import Device, NotOffered, Unavailable
from . import ncu, nsys, nvprof, rocprof, rocprofv3


def profiler_for(
    machine: Literal["nvidia", "amd"], profmode: Literal["profiler", "metrics"]
) -> tuple[str, dict[str, str]]:
    """Return a tool's name and levels: the vendor's current profiler, or its legacy one where only that can run."""
    levels = {"collect": "counters" if profmode == "metrics" else "trace"}
    if machine == "amd":
        tool = _first_available("rocm", rocprofv3.TOOL, rocprof.TOOL)
    else:
        tool = _first_available("cuda", ncu.TOOL if profmode == "metrics" else nsys.TOOL, nvprof.TOOL)
    return tool.name, {factor.name: levels[factor.name] for factor in tool.factors if factor.name in levels}


def _first_available(device: Device, *tools: Tool) -> Tool:
    """With none available it is the first, whose trials then say what to install."""
    for tool in tools:
        try:
            tool.version(Host(device, find_python()))
        except NotOffered:
            pass  # The host would deny the older profiler too, and this one's trials give the remedy.
        except Unavailable:
            continue
        return tool
    return tools[0]
