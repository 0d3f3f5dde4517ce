"""Checked kernels go through the whole of Triton's compiler for each kind of GPU. Nothing runs."""

import contextlib
import functools
import importlib
import itertools
import re

import torch
import triton
import triton.language as tl
from atomic_loads import relay
from bounds import clear_next, ramp, sort_by_sign
from rig import trial
from triton.backends.compiler import GPUTarget

from kerneltrials.harness.tools.kernelcheck.compiled import compiler

TARGETS = [("cuda", 90, 32), ("hip", "gfx90a", 64), ("hip", "gfx942", 64), ("hip", "gfx1100", 32)]
driver, builds = triton.runtime.driver.active, []
cards = itertools.count(len(TARGETS))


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


@triton.jit
def products_and_gathers(a, b, picks, out, depth, multiplies: tl.constexpr):
    lanes, total, gathered = tl.arange(0, 64), tl.zeros((64, 64), tl.int32), tl.zeros((128,), tl.int32)
    tile = lanes[:, None] * 64 + lanes[None, :]
    left = tl.load(a + tile)
    for step in range(depth):
        gathered += tl.load(out + tl.load(picks + tl.arange(0, 128) + step))
        total = tl.dot(left, tl.load(b + tile + step * 4096).T, total, out_dtype=tl.int32)
    if multiplies:
        tl.store(out + tile, total)
    tl.store(out + tl.arange(0, 128), gathered)


def on_a_new_card(shared_bytes=1 << 20):
    device = next(cards)
    driver.get_current_device, driver.get_current_target = lambda: device, lambda: GPUTarget(*TARGETS[0])
    driver.utils.get_device_properties = lambda _: {"max_shared_mem": shared_bytes}


def scenario_a_config_that_fits_only_without_checks_is_not_passed_over():
    def tried(multiplies, spare_bytes):
        """Tries a config as a tuner does, on a card with this much more shared memory than it needs unchecked."""
        built = products_and_gathers.warmup(*arguments, multiplies, grid=(1,), num_stages=4)
        on_a_new_card(compiler.rebuilt(compiler._Unchecked(built.src), built.metadata).metadata.shared + spare_bytes)
        outcome = trial(lambda: launch(multiplies))
        on_a_new_card()
        return outcome.checked, outcome.doubt

    def launch(multiplies):
        with contextlib.suppress(triton.OutOfResources):
            products_and_gathers[(1,)](*arguments, multiplies, num_stages=4)

    driver.launcher_cls, small = launcher, torch.zeros(3, 64, 64, dtype=torch.int8)
    arguments = (small, small, small, small, 2)
    assert tried(True, 0) == (1, None) and builds[-1].num_stages == 1
    assert tried(True, -1) == (0, None)
    assert tried(False, 0) == (0, "products_and_gathers needs more shared memory with its checks than this GPU has")


@triton.jit
def fill(out, picks, gathers: tl.constexpr):
    tl.store(out + (tl.load(picks) if gathers else 0), 1)


def scenario_a_config_that_ptxas_refuses_with_checks_is_not_passed_over():
    def launch(gathers):
        with contextlib.suppress(triton.runtime.errors.PTXASError):
            fill[(1,)](numbers, numbers, gathers, ptx_options="--no-such-option")

    on_a_new_card()
    numbers = torch.zeros(4, dtype=torch.int32)
    assert trial(lambda: launch(True)).doubt == "ptxas refused fill with its checks"
    assert trial(lambda: launch(False)).doubt is None


@triton.jit
def at_total(picks, out):
    lanes = tl.arange(0, 16)
    tl.store(out + tl.sum(tl.load(picks + 16 * lanes[:, None] + lanes[None, :])) + lanes, 1)


def scenario_only_lanes_that_address_memory_lose_their_freedom_of_order():
    on_a_new_card()
    for flattens in (False, True):
        built = sort_by_sign.warmup(ramp(64), ramp(64), ramp(64), flattens, grid=(1,))
        assert not re.search(r"tt\.cat|allow_reorder", built.asm["ttgir"])
    assert "allow_reorder" in at_total.warmup(ramp(256).int(), ramp(16), grid=(1,)).metadata.kernelcheck["ttir"]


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
