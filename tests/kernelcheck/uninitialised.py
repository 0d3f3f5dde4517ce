"""Scenarios of the second level. Each must come out the same on a GPU and under the interpreter."""

import warnings

import torch
import triton
import triton.language as tl
from bounds import copy, ramp
from rig import DEVICE, found, source_of, trial


def empty(count, dtype=torch.float32):
    return torch.empty(count, dtype=dtype, device=DEVICE)


def scenario_a_kernel_may_read_only_what_was_written():
    def partly_written(count):
        half, out = empty(16), ramp(16)
        copy[1, 1](ramp(16), half, 0, 8)
        half[8:10] = 1
        copy[1, 1](half.clone(), out, 0, count)
        assert out.isfinite().all()

    assert not found(lambda: partly_written(10))
    (finding,) = found(lambda: partly_written(11))
    assert (finding.kind, finding.argument, finding.shape) == ("uninitialised read", "source", "(16,)")


def scenario_each_wide_type_is_poisoned():
    @triton.jit
    def bump(x):
        tl.atomic_add(x, 1)

    for dtype in (torch.float16, torch.float64, torch.int32, torch.int64):
        assert [f.kind for f in found(lambda dtype=dtype: bump[(1,)](empty(1, dtype)))] == ["uninitialised read"]


def scenario_the_pattern_is_ordinary_data_in_a_tensor_that_was_never_empty():
    data, out = torch.full((16,), 0x7FFB7FFB, dtype=torch.int32, device=DEVICE).view(torch.float32), ramp(16)
    assert not found(lambda: copy[1, 1](data, out, 0, 16))
    assert torch.equal(data.view(torch.int32), out.view(torch.int32))


def scenario_torch_may_move_what_nothing_wrote_but_not_compute_with_it():
    def use(compute):
        out = empty(16)
        copy[1, 1](ramp(16), out, 0, 12)
        compute(torch.cat([out, out]).cpu())

    assert not found(lambda: use(lambda both: (both[:12].sum(), torch.zeros_like(both), both.normal_().sum())))
    (finding,) = found(lambda: use(lambda both: both.sum()))
    assert (finding.kind, finding.file, finding.kernel) == ("uninitialised read", __file__, None)
    assert "both.sum()" in source_of(finding)
    assert found(lambda: use(lambda both: both.half()))


def scenario_an_operator_written_in_python_is_watched_inside():
    def short(x):
        out = torch.empty_like(x)
        copy[1, 1](x, out, 0, 12)
        return out

    library = torch.library.Library("scenario", "DEF")
    library.define("short(Tensor x) -> Tensor")
    library.impl("short", short, "CompositeExplicitAutograd")
    assert not found(lambda: torch.ops.scenario.short(ramp(12)).sum())
    assert found(lambda: torch.ops.scenario.short(ramp(16)).sum())


def scenario_a_replaced_operator_of_torch_can_take_a_number():
    def first(x, count, alpha=1):
        copy[1, 1](x, out := torch.empty_like(x), 0, count)
        return out

    with warnings.catch_warnings(action="ignore"), torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("sub.Tensor", first, DEVICE.upper())
        assert not found(lambda: (ramp(16) - 16).sum())
        assert found(lambda: (ramp(16) - 12).sum())


def scenario_an_output_or_an_ignored_addend_is_not_read():
    square = ramp(4, 4)
    assert not trial(lambda: torch.addmm(empty(4), square, square, beta=0, out=empty(16).view(4, 4))).findings


@triton.jit
def spread(x, out, count, USE: tl.constexpr):
    lanes = tl.arange(0, 16)
    inside = lanes < count
    result = tl.zeros((16,), tl.float32)
    for _ in range(count // 4):
        result += tl.load(x + lanes, inside)
    if USE == "masked store":
        tl.store(out + lanes, result * 2, inside)
    elif USE == "plain store":
        tl.store(out + lanes, result * 2)
    elif USE == "maximum":
        tl.store(out, tl.max(result, 0))
    elif USE == "guarded maximum":
        tl.store(out, tl.max(tl.where(inside, result, 0.0), 0))
    elif USE == "running sum":
        tl.store(out + lanes, tl.cumsum(result, 0), inside)
    elif USE == "index":
        tl.store(out + lanes, tl.load(x + lanes, inside & (result.to(tl.int32) > 0), 0.0))
    else:
        rows = result[:, None] + tl.zeros((16, 16), tl.float32)
        product = tl.dot(rows if USE == "outer rows" else tl.trans(rows), tl.full((16, 16), 1.0, tl.float32))
        tl.store(out + lanes, tl.sum(product, 1), inside)


def scenario_masked_off_lanes_are_reported_only_if_they_reach_a_result():
    harmless = ("masked store", "guarded maximum", "running sum", "index", "outer rows")
    for use in (*harmless, "plain store", "maximum", "inner columns"):
        findings = found(lambda use=use: spread[(1,)](ramp(12), ramp(16), 12, use))
        expected = [] if use in harmless else [("undefined lanes", "result += tl.load(x + lanes, inside)")]
        assert [(finding.kind, source_of(finding)) for finding in findings] == expected, use
    assert not found(lambda: spread[(1,)](ramp(16), ramp(16), 16, "maximum"))
