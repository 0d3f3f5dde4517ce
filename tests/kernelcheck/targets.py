"""Checked kernels go through the whole of Triton's compiler for each kind of GPU. Nothing runs."""

import functools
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


@triton.jit
def persistent(a, b, out, size, specialised: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [size, size], [size, 1], [64, 64])
    right = tl.make_tensor_descriptor(b, [size, size], [size, 1], [64, 64])
    product = tl.make_tensor_descriptor(out, [size, size], [size, 1], [64, 64])
    for row in tl.range(0, size, 64, flatten=True, warp_specialize=specialised):
        total = tl.zeros((64, 64), tl.float32)
        for step in range(0, size, 64):
            total = tl.dot(left.load([row, step]), right.load([step, 0]), total)
        product.store([row, 0], total.to(tl.float16))


def scenario_kernels_that_are_tuned_for_hopper_compile():
    driver.launcher_cls = launcher
    short = torch.zeros(64, 64, dtype=torch.float16)
    for specialised, blocks in ((False, 1), (True, 1), (False, 2)):
        launch = functools.partial(persistent[(1,)], short, short, short, 128, specialised, num_ctas=blocks)
        assert trial(launch).doubt is None
        assert (len(builds[-1].kernelcheck["accesses"]), builds[-1].num_ctas) == (3, 1)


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
