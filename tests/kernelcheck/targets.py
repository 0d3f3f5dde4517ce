"""Checked kernels go through the whole of Triton's compiler for each kind of GPU. Nothing runs."""

import importlib
import re

import torch
import triton
import triton.language as tl
from atomic_loads import relay
from bounds import clear_next, ramp
from rig import trial
from triton.backends.compiler import GPUTarget

TARGETS = [("cuda", 90, 32), ("hip", "gfx90a", 64), ("hip", "gfx942", 64), ("hip", "gfx1100", 32)]
driver, builds = triton.runtime.driver.active, []


def argument_format(source, metadata):
    """Returns the format that Triton's own launcher would parse the arguments with. The newest reads the signature."""
    vendor = {"cuda": "nvidia", "hip": "amd"}[metadata.target.backend]
    backend = importlib.import_module(f"triton.backends.{vendor}.driver")
    if not hasattr(backend, "make_launcher"):
        return ["L" if kind[0] == "i" else "O" for kind in source.signature.values()]
    backend._get_path_to_hip_runtime_dylib = lambda: "absent"
    code = backend.make_launcher({}, source.signature, *([metadata.warp_size] if vendor == "amd" else []), None)
    return re.search(r'PyArg_ParseTuple\(args, "(\w+)"', code)[1].removeprefix(backend._BASE_ARGS_FORMAT)


def launcher(source, metadata):
    letters = argument_format(source, metadata)

    def launch(*call):
        for letter, argument in zip(letters, call[9:], strict=True):
            assert letter == "O" or type(argument) is int
        builds.append(metadata)

    return launch


@triton.jit
def everything(a, b, table, out, locks, depth):
    rows, total = tl.arange(0, 16), tl.zeros((16, 16), tl.float32)
    tile = rows[:, None] * 16 + rows[None, :]
    stored = tl.load(table).to(tl.pointer_type(tl.float16))
    for step in range(depth):
        total = tl.dot(tl.load(a + tile, tile < depth), tl.load(stored + tile + step * 256), total)
        a = tl.where(step % 2 == 0, a + 256, b)
    tl.atomic_add(out + tile, total + tl.load(b + depth * tile))
    tl.atomic_cas(locks + depth, 0, 1)
    clear_next(out)


def scenario_checked_kernels_compile():
    driver.launcher_cls = launcher
    half, whole = torch.zeros(16, 16, dtype=torch.float16), torch.zeros(16, 32)
    arguments = (half, half, torch.zeros(1, dtype=torch.int64), whole[:, :16], torch.zeros(1, dtype=torch.int32), 3)
    for index, target in enumerate(TARGETS):
        driver.get_current_device, driver.get_current_target = lambda i=index: i, lambda t=target: GPUTarget(*t)
        assert trial(lambda: everything[(1,)](*arguments)).doubt is None
        assert builds[-1].target.arch == target[1]
        kinds = {kind for kind, _, _ in builds[-1].kernelcheck["checks"]}
        assert kinds == {"bounds", "stored bounds", "unplaced", "poison", "undefined"}
        assert len(builds[-1].kernelcheck["accesses"]) == 6
        if hasattr(tl, "atomic_load"):
            assert trial(lambda: relay[(1,)](ramp(4), ramp(4), 8, 8)).doubt is None
            assert len(builds[-1].kernelcheck["accesses"]) == 2
