"""Scenarios of the atomic loads and stores of the newest Triton."""

import torch
import triton
import triton.language as tl
from bounds import brief, ramp
from rig import DEVICE, LEVEL, found


@triton.jit(do_not_specialize=["loaded", "stored"])
def relay(source, target, loaded, stored):
    lanes = tl.arange(0, 8)
    tl.atomic_store(target + lanes, tl.atomic_load(source + lanes, lanes < loaded), lanes < stored)


def scenario_atomic_loads_and_stores_are_checked():
    source, whole = ramp(5), torch.zeros(8, device=DEVICE)
    assert not found(lambda: relay[(1,)](source, whole[:4], 4, 4))
    faults = found(lambda: relay[(1,)](source, whole[:4], 7, 7))
    assert brief(faults) == [("invalid read", "source", 8), ("invalid write", "target", 12)]
    assert whole.tolist() == [0, 1, 2, 3, 0, 0, 0, 0]


def scenario_lanes_that_an_atomic_load_masks_off_are_undefined():
    kinds = [finding.kind for finding in found(lambda: relay[(1,)](ramp(8), ramp(8), 4, 8))]
    assert kinds == (["undefined lanes"] if LEVEL == "on" else [])
