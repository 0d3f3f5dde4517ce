"""Scenarios of block pointers, which Triton 3.9 removed."""

import triton
import triton.language as tl
from bounds import brief, ramp
from rig import found


def scenario_block_pointers_are_checked():
    @triton.jit
    def total(x, out, rows):
        block = tl.make_block_ptr(x, (rows, 8), (8, 1), (0, 0), (4, 8), (1, 0))
        sums = tl.zeros((4, 8), tl.float32)
        for _ in range(0, rows, 4):
            sums += tl.load(block, boundary_check=(0,), padding_option="zero")
            block = tl.advance(block, (4, 0))
        tl.store(out, tl.sum(tl.sum(sums, 0), 0))

    assert not found(lambda: total[(1,)](ramp(6, 8), ramp(1), 6))
    assert brief(found(lambda: total[(1,)](ramp(6, 8), ramp(1), 7))) == [("invalid read", "x", 32)]
