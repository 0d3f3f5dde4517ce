"""Scenarios of the first level. Each must come out the same on a GPU and under the interpreter."""

import functools
import sys
import threading
from pathlib import Path

import torch
import triton
import triton.language as tl
from rig import DEVICE, MODE, found, source_of, trial
from triton.tools.tensor_descriptor import TensorDescriptor

from kerneltrials.harness.run.source_lines import line_and_text


def ramp(*shape):
    return torch.arange(torch.Size(shape).numel(), dtype=torch.float32, device=DEVICE).reshape(shape)


def brief(findings):
    return sorted((finding.kind, finding.argument, finding.bytes_outside) for finding in findings)


@triton.jit(do_not_specialize=["shift", "count"])
def copy(source, target, shift, count):
    lanes = tl.program_id(1) * 16 + tl.arange(0, 16)
    values = tl.load(source + lanes + shift, lanes < count, 0.0)
    tl.store(target + lanes, values, lanes < count)


def scenario_a_finding_says_where_and_how_far():
    source, target = ramp(5, 6), ramp(32)
    (finding,) = found(lambda: copy[1, 2](source, target, 0, 32))
    assert (finding.kind, finding.kernel, finding.file) == ("invalid read", "copy", __file__)
    assert source_of(finding).startswith("values = tl.load")
    assert (finding.argument, finding.shape, finding.program) == ("source", "(5, 6)", "(0, 1, 0)")
    assert (finding.bytes_outside, finding.in_storage) == (8, False)
    assert finding.message == "read 8 bytes past the end of source"
    assert target.tolist() == [*range(30), 0, 0]


def scenario_each_trial_reports_a_line_once():
    def twice():
        for _ in range(2):
            copy[1, 1](ramp(16), ramp(16), -3, 16)

    for _ in range(2):
        outcome = trial(twice)
        assert (brief(outcome.findings), outcome.checked) == ([("invalid read", "source", -12)], 2)
    assert not found(lambda: copy[1, 1](ramp(16), ramp(16), 0, 16))


def scenario_a_load_may_leave_its_view_but_a_store_may_not():
    whole = ramp(20)
    (finding,) = found(lambda: copy[1, 1](ramp(20)[2:4], whole[:10], -2, 16))
    assert (finding.kind, finding.bytes_outside, finding.in_storage) == ("invalid write", 24, True)
    assert whole.tolist() == list(range(20))


def scenario_a_store_may_not_fall_between_the_rows_of_a_view():
    whole = torch.zeros(4, 6, device=DEVICE)
    (finding,) = found(lambda: copy[1, 1](ramp(17), whole[:, :4], 1, 16))
    assert finding.message == "write 8 bytes into a gap between the elements of target"
    assert whole[:, 4:].count_nonzero() == 0 and whole[:, :4].count_nonzero() == 12


def scenario_empty_and_expanded_tensors_own_only_their_storage():
    assert brief(found(lambda: copy[1, 1](ramp(0), ramp(16), 0, 1))) == [("invalid read", "source", 4)]
    assert brief(found(lambda: copy[1, 1](ramp(1).expand(9), ramp(16), 0, 9))) == [("invalid read", "source", 32)]
    assert not found(lambda: copy[1, 1](ramp(0), ramp(0), 0, 0))


class Reversed:
    """It has what FlagGems's StridedBuffer has, which is no tensor and may have negative strides."""

    def __init__(self, tensor):
        self.dtype, self.shape, self.element_size = tensor.dtype, tensor.shape, tensor.element_size
        self.untyped_storage, self.data_ptr, self.stride = tensor.untyped_storage, tensor[-1].data_ptr, lambda: (-1,)


def scenario_wrappers_of_tensors_are_traced():
    words = triton.reinterpret(ramp(10).int(), tl.float32)
    assert brief(found(lambda: copy[1, 1](words, ramp(16), 0, 11))) == [("invalid read", "source", 4)]
    if MODE != "interpreter":  # It accepts only tensors.
        assert brief(found(lambda: copy[1, 1](ramp(16), Reversed(ramp(9)), 0, 2))) == [("invalid write", "target", 4)]


def scenario_an_offset_that_wraps_is_found():
    @triton.jit
    def rows(x, stride):
        tl.store(x + tl.program_id(0) * stride, 1, tl.program_id(0) == 2)

    x = torch.empty(2**31 + 8, dtype=torch.int8, device=DEVICE)
    assert brief(found(lambda: rows[(3,)](x, 2**30 + 1))) == [("invalid write", "x", 2 - 2**31)]
    assert not found(lambda: rows[(3,)](x, 2**30 - 1))


def scenario_atomics_are_checked_and_do_no_harm():
    @triton.jit
    def count(totals, locks):
        lanes = tl.arange(0, 4)
        tl.atomic_add(totals + lanes, 1)
        tl.atomic_cas(locks + lanes, lanes * 0, lanes * 0 + 7)

    whole = torch.zeros(2, 4, dtype=torch.int32, device=DEVICE)
    findings = found(lambda: count[(1,)](whole[0, :3], whole[1, :2]))
    assert brief(findings) == [("invalid atomic", "locks", 8), ("invalid atomic", "totals", 4)]
    assert whole.tolist() == [[1, 1, 1, 0], [7, 7, 0, 0]]


def scenario_an_access_over_several_lines_is_placed_on_its_first():
    @triton.jit
    def spread(source, target):
        lanes = tl.arange(0, 8)
        tl.store(
            target + lanes,
            1
            + tl.load(
                source + lanes,
                mask=lanes < 8,
            ),
        )
        tl.store(
            target + lanes,
            tl.load(source + lanes + 1),
        )

    findings = found(lambda: spread[(1,)](ramp(7), ramp(7)))
    placed = sorted(line_and_text(Path(each.file), each.line, each.kind) for each in findings)
    assert [(line - placed[0][0], text) for line, text in placed] == [
        (0, "tl.store( target + lanes, 1 + tl.load( source + lanes, mask=lanes < 8, ), )"),
        (3, "+ tl.load( source + lanes, mask=lanes < 8, ),"),
        (8, "tl.store( target + lanes, tl.load(source + lanes + 1), )"),
        (10, "tl.load(source + lanes + 1),"),
    ]


def scenario_descriptors_are_checked():
    @triton.jit
    def move(given, out, rows):
        made = tl.make_tensor_descriptor(out, [rows, 8], [8, 1], [8, 8])
        made.store([0, 0], given.load([0, 0]))

    def launch(claimed, rows):
        return brief(found(lambda: move[(1,)](TensorDescriptor(x, [claimed, 8], [8, 1], [8, 8]), out, rows)))

    x, out = ramp(6, 8), torch.zeros(6, 8, device=DEVICE)
    assert launch(6, 6) == [] and torch.equal(x, out)
    assert launch(7, 8) == [("invalid read", "given", 32), ("invalid write", "out", 64)]


def scenario_a_descriptors_block_may_lose_its_outer_dimension():
    @triton.jit
    def pick(x, out, batches):
        described = tl.make_tensor_descriptor(x, [batches, 8, 8], [64, 8, 1], [1, 8, 8])
        lanes = tl.arange(0, 8)
        tl.store(out + 8 * lanes[:, None] + lanes[None, :], described.load([batches - 1, 0, 0]).reshape(8, 8))

    x, out = ramp(2, 8, 8), ramp(8, 8)
    assert not found(lambda: pick[(1,)](x, out, 2)) and torch.equal(out, x[1])
    assert brief(found(lambda: pick[(1,)](x, out, 3))) == [("invalid read", "x", 256)]


def scenario_an_atomic_through_a_descriptor_is_checked():
    @triton.jit
    def add(out, rows):
        made = tl.make_tensor_descriptor(out, [rows, 8], [8, 1], [8, 8])
        made.atomic_add([0, 0], tl.full((8, 8), 1.0, tl.float32))

    out = ramp(6, 8)
    assert not found(lambda: add[(1,)](out, 6)) and torch.equal(out, ramp(6, 8) + 1)
    assert brief(found(lambda: add[(1,)](out, 7))) == [("invalid atomic", "out", 32)]


def scenario_a_chosen_pointer_is_held_to_its_own_tensor():
    @triton.jit
    def alternate(pair, turns):
        first, second = pair
        turn = 0
        while turn < turns:
            first, second = second + 1, first
            turn += 1
        tl.store(first + tl.arange(0, 4), 0.0)

    whole = ramp(12)
    assert not found(lambda: alternate[(1,)]((whole[4:], whole[:4]), 2))
    assert brief(found(lambda: alternate[(1,)]((whole[4:], whole[:4]), 3))) == [("invalid write", "pair[1]", 8)]


@triton.jit(noinline=True)
def clear_next(pointer):
    tl.store(pointer + 1, 0.0)
    return pointer + 1


def scenario_a_helper_is_blamed_for_its_own_line():
    @triton.jit
    def caller(long, short):
        clear_next(clear_next(long))
        tl.store(clear_next(short) - 1, 0.0)

    (finding,) = found(lambda: caller[(1,)](ramp(3), ramp(1)))
    assert (finding.kernel, finding.argument, source_of(finding)) == ("caller", "short", "tl.store(pointer + 1, 0.0)")


@triton.jit(do_not_specialize=["count"])
def through_table(addresses, out, count):
    lanes = tl.arange(0, 8)
    source = tl.load(addresses + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(out + tl.program_id(0) * 8 + lanes, tl.load(source + lanes, lanes < count, 0.0))


@triton.jit
def sort_by_sign(source, positive, negative, flattens: tl.constexpr):
    lanes = tl.arange(0, 64)
    values = tl.load(source + lanes)
    if flattens:
        pointers = tl.reshape(tl.join(positive + lanes, negative + lanes), (128,), can_reorder=True)
        mask = tl.reshape(tl.join(values > 0, values < 0), (128,), can_reorder=True)
    else:
        pointers = tl.cat(positive + lanes, negative + lanes, can_reorder=True)
        mask = tl.cat(values > 0, values < 0, can_reorder=True)
    tl.store(pointers, 1.0, mask)


def scenario_lanes_that_may_be_reordered_keep_their_masks_and_their_tensors():
    for flattens in (False, True):
        source, positive, negative = ramp(64).int() - 40, 0 * ramp(64), 0 * ramp(40)
        launch = functools.partial(sort_by_sign[(1,)], num_warps=1, flattens=flattens)
        assert not found(functools.partial(launch, source, positive, negative))
        assert (positive.tolist(), negative.tolist()) == ([0] * 41 + [1] * 23, [1] * 40)
        overrun = functools.partial(launch, source - 2, positive, negative)
        assert brief(found(overrun)) == [("invalid write", "negative", 8)]


def scenario_a_stored_address_is_held_to_its_allocation():
    first, second, out = ramp(8), ramp(6) + 8, ramp(16)
    table = torch.tensor([first.data_ptr(), second.data_ptr()], device=DEVICE)
    assert not found(lambda: through_table[(2,)](table, out, 6))
    assert brief(found(lambda: through_table[(2,)](table, out, 8))) == [("invalid read", None, 8)]
    assert out.tolist() == [*range(14), 0, 0]


def scenario_each_lane_may_have_its_own_stored_address():
    @triton.jit
    def seconds(addresses, out):
        lanes = tl.arange(0, 2)
        tl.store(out + lanes, tl.load(tl.load(addresses + lanes).to(tl.pointer_type(tl.float32)) + 1))

    long, short, out = ramp(2), ramp(1), ramp(2)
    table = torch.tensor([long.data_ptr(), short.data_ptr()], device=DEVICE)
    assert brief(found(lambda: seconds[(1,)](table, out))) == [("invalid read", None, 4)]
    assert out.tolist() == [1, 0]


def scenario_a_wild_address_leaves_a_doubt_and_no_crash():
    outcome = trial(lambda: through_table[(1,)](torch.tensor([1 << 20], device=DEVICE), ramp(8), 8))
    assert not outcome.findings and "no known allocation" in outcome.doubt


def scenario_threads_are_checked():
    def work():
        threads = [threading.Thread(target=copy[1, 1], args=(ramp(16), ramp(16), shift, 16)) for shift in (0, 1, 0)]
        for step in (threading.Thread.start, threading.Thread.join):
            for thread in threads:
                step(thread)

    outcome = trial(work)
    assert (brief(outcome.findings), outcome.checked) == ([("invalid read", "source", 4)], 3)


def scenario_what_a_launch_can_prove_is_not_checked_again():
    @triton.jit
    def product(a, b, c, m, n, k):
        rows = (tl.program_id(0) // tl.cdiv(n, 16) * 16 + tl.arange(0, 16)) % m
        columns, inner = tl.program_id(0) % tl.cdiv(n, 16) * 16 + tl.arange(0, 16), tl.arange(0, 16)
        a += rows[:, None] * k + inner[None, :]
        b += inner[:, None] * n + columns[None, :] % n
        total = tl.zeros((16, 16), tl.float32)
        for step in range(tl.cdiv(k, 16)):
            left = k - step * 16
            total += tl.dot(tl.load(a, inner[None, :] < left, 0.0), tl.load(b, inner[:, None] < left, 0.0))
            a += 16
            b += 16 * n
        tl.store(c + rows[:, None] * n + columns[None, :], total, columns[None, :] < n)

    assert not found(lambda: product[(4,)](ramp(20, 37), ramp(37, 19), ramp(20, 19), 20, 19, 37))
    if MODE == "synthetic":
        assert sys.modules["numpy_gpu"].launched[-1] == 0
    findings = found(lambda: product[(4,)](ramp(20, 37), ramp(37 * 19 - 1), ramp(20, 19), 20, 19, 37))
    assert brief(findings) == [("invalid read", "b", 4)]
    if MODE == "synthetic":
        assert sys.modules["numpy_gpu"].launched[-1] == 1
