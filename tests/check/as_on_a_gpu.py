"""A script whose every check holds on a GPU, and fails under Triton's interpreter as it is shipped."""

import io
import os
import threading
import warnings

import torch
import triton
import triton.language as tl
from torch.testing import assert_close
from triton._C.libtriton import ir
from triton.language.extra import libdevice
from triton.language.extra.cuda.libdevice import rsqrt
from triton.language.math import exp2
from triton.language.semantic import TritonSemantic

SIZE = tl.constexpr(64)
TRITON = tuple(map(int, triton.__version__.split(".")[:2]))


def applied(function, x, dtype=None):
    """Run a helper on a whole vector. The kernel is also a check that closures work."""

    @triton.jit
    def apply(source, target, size: "tl.constexpr"):  # noqa: UP037  # Real kernels quote it too.
        lanes = tl.arange(0, size)
        tl.store(target + lanes, function(tl.load(source + lanes)))

    out = torch.empty_like(x, dtype=dtype)
    apply[(1,)](x, out, len(x))
    return out


def noise(dtype=torch.float32):
    return torch.randn(SIZE.value, device="cuda").to(dtype)


def check_logic_on_blocks():
    @triton.jit
    def logic(x):
        return (x > 0 and x < 1) or not x > -1

    x = noise()
    assert_close(applied(logic, x, torch.bool), (x > 0) & (x < 1) | (x <= -1))


def check_builtins_and_constants():
    @triton.jit
    def clamp(x):
        low, high = -1, 1
        return (SIZE * min(max(x, low.to(tl.float32)), high)).to(tl.float32)

    x = noise()
    assert_close(applied(clamp, x), 64 * x.clamp(-1, 1))


def check_integers_divided_by_zero():
    @triton.jit
    def quotient(x):
        return 32 // x

    x = torch.tensor([0, 5, 0, -5], dtype=torch.int32, device="cuda")
    assert applied(quotient, x).tolist() == [-1, 6, -1, -6]


def check_loops_count_in_the_type_of_their_bounds():
    @triton.jit
    def products(out, narrow, wide: tl.int64, scale, flag):
        for i in range(narrow - 1, narrow):
            tl.store(out, (i * 65536).to(tl.int64))
        for j in tl.range(wide - 1, wide):
            tl.store(out + 1, j * 65536)
        if flag:
            tl.store(out + 2, scale.to(tl.int64))

    out = torch.zeros(3, dtype=torch.int64, device="cuda")
    products[lambda given: [given["out"].numel() // 3]](out, 65538, 65538, 2.5, True)
    assert out.tolist() == [65536, 65537 * 65536, 2]


def check_integers_keep_their_width():
    @triton.jit
    def sums(out, large, small):
        tl.store(out, large + large)
        tl.store(out + 1, (large > 0) + (small > 0))
        tl.store(out + 2, (large < 0) - (small > 0))

    out = torch.zeros(3, dtype=torch.int64, device="cuda")
    sums[(1,)](out, 2**31 + 5, 2)
    assert out.tolist() == [2**32 + 10, 0, 1]


def check_bfloat16():
    @triton.jit
    def arithmetic(x):
        return tl.where(x > 0, x * x, -x) + tl.full(x.shape, 0.5, tl.bfloat16)

    @triton.jit
    def square_and_add(source, product, total):
        lanes = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
        x = tl.load(source + lanes)
        tl.store(product + lanes, tl.dot(x, x))
        tl.atomic_add(total + lanes % 2, x)
        tl.store(total + 2, tl.sum(x))

    x = noise(torch.bfloat16)
    assert_close(applied(arithmetic, x), torch.where(x > 0, x * x, -x) + 0.5)
    x = torch.randint(-1, 2, (16, 16), device="cuda").bfloat16()
    product, total = torch.empty(16, 16, device="cuda"), x.new_zeros(3)
    square_and_add[(1,)](x, product, total)
    assert_close(product, x.float() @ x.float())
    assert total.tolist() == [x[:, 0::2].sum(), x[:, 1::2].sum(), x.sum()]


def check_rounding():
    @triton.jit
    def same(x):
        return x

    ties = torch.arange(-1024, 1024, device="cuda") / 256
    x = torch.cat([ties, torch.randn(2048, device="cuda") * torch.logspace(-4, 2, 2048, device="cuda")])
    for dtype in (torch.bfloat16, torch.float8_e4m3fn, torch.float8_e5m2):
        narrow = applied(same, x, dtype)
        assert torch.equal(narrow.float(), x.to(dtype).float()), dtype
        assert torch.equal(applied(same, narrow, torch.float32), narrow.float()), dtype


def check_libdevice_and_assembly():
    @triton.jit
    def maths(x):
        fast = tl.inline_asm_elementwise("tanh.approx.f32 $0, $1;", "=f,f", [x], tl.float32, True, 1)
        return libdevice.pow(exp2(x), 2) + rsqrt(libdevice.cosh(x)) + libdevice.erfc(x) + fast

    @triton.jit
    def integers(x):
        tl.inline_asm_elementwise("bar.sync 0;", "=r", [], tl.int32, False, 1)
        return libdevice.llrint(x) + libdevice.float2int_rd(x) + libdevice.popc(libdevice.float_as_int(x) & 7)

    x = noise()
    assert_close(applied(maths, x), 4**x + x.cosh().rsqrt() + x.erfc() + x.tanh(), rtol=2e-3, atol=2e-3)
    ones = sum(x.view(torch.int32) >> bit & 1 for bit in range(3))
    assert_close(applied(integers, x, torch.int64), (x.round() + x.floor() + ones).long())


@triton.jit
def compose(scale, shift, next_scale, next_shift):
    return scale * next_scale, shift * next_scale + next_shift


@triton.jit
def larger(a, b):
    if a > b:
        return a
    else:  # noqa: RET505
        return b


def check_reductions_and_scans():
    @triton.jit
    def recurrence(x):
        return tl.associative_scan((tl.full(x.shape, 0.5, tl.float32), x), 0, compose)[1]

    @triton.jit
    def rank(x):
        return tl.sort(x) - tl.reduce(x, 0, larger)

    x = noise()
    expected = [x[0]]
    for value in x[1:]:
        expected.append(expected[-1] / 2 + value)
    assert_close(applied(recurrence, x), torch.stack(expected))
    assert_close(applied(rank, x), x.sort().values - x.max())


def check_tuning():
    configs = [triton.Config({"block": block}, num_warps=warps) for block in (128, 32, 64) for warps in (1, 2)]

    @triton.autotune(configs, key=[])
    @triton.jit
    def mark(seen, block: tl.constexpr):
        tl.static_assert(block.value < 128)
        tl.store(seen + block // 32, 1)

    seen = torch.zeros(5, dtype=torch.int32, device=triton.runtime.driver.active.get_active_torch_device())
    assert triton.testing.do_bench(lambda: mark[(1,)](seen)) > 0
    assert seen.tolist() == [0, 1, 1, 0, 0]


def check_the_device():
    class Double(torch.autograd.Function):
        @staticmethod
        def forward(_context, x):
            assert torch.is_autocast_enabled("cuda")
            return 2 * x

        @staticmethod
        def backward(_context, gradient):
            return gradient * torch.full((), 2.0, device="cuda")

    assert torch.cuda.is_available()
    assert torch.cuda.get_device_capability() >= (8, 0)
    layer = torch.nn.Linear(2, 2).cuda()
    x = torch.rand(2, 2, device="cuda", generator=torch.Generator("cuda"), requires_grad=True)
    assert (x.is_cuda, x.is_cpu) == (True, False)
    assert x.device == layer.weight.device == torch.device("cuda", torch.cuda.current_device())
    with torch.cuda.device(x.device.index), torch.autocast("cuda"):
        assert layer(x).dtype == torch.float16
        assert torch.is_autocast_enabled()
        assert layer(x).softmax(1).dtype == torch.nn.functional.layer_norm(layer(x), (2,)).dtype == torch.float32
        Double.apply(x).sum().backward()
    assert x.grad.eq(2).all()
    made = []
    thread = threading.Thread(target=lambda: made.append(noise()))
    thread.start()
    thread.join()
    assert made


def check_other_ways_to_name_the_device():
    assert torch.accelerator.current_accelerator().type == "cuda"
    x = noise().to(0)
    assert x.get_device() == 0
    x.record_stream(torch.cuda.current_stream())
    torch.save(x, saved := io.BytesIO())
    assert_close(torch.load(io.BytesIO(saved.getvalue()), map_location="cuda"), x)
    with torch.random.fork_rng(devices=[0]):
        first = noise()
    assert_close(noise(), first)


def check_a_moved_slice_leaves_its_storage_behind():
    ones, there = torch.ones(10, 100), torch.ones(10, 100, device="cuda")
    made = (ones, torch.ones(10, 100, device="cpu"), torch.from_numpy(ones.numpy()), torch.tensor(ones.tolist()))
    computed = (2 * ones, torch.cat([ones[:5], ones[5:]]), ones.sort().values, torch.nn.Linear(100, 100)(ones))
    for whole in (*made, *computed, there.cpu(), there.to("cpu"), torch.ones_like(there, device="cpu")):
        part = whole[:, :50]
        for moved in (part.cuda(), part.to(0), part.to("cuda"), part.to(device="cuda"), part.to(there)):
            assert (moved.stride(), moved.untyped_storage().nbytes()) == ((50, 1), 2000)
    layers = (torch.nn.Linear(2, 64).cuda(), torch.nn.Linear(2, 64).to("cuda"), torch.nn.Linear(2, 64, device="cuda"))
    with torch.device("cuda"):
        by_default = torch.ones(64)
    scaled = torch.tensor(2.0) * noise()
    for whole in (noise(), ones[0].cuda(), by_default, scaled, *(layer.bias for layer in layers)):
        assert whole[1:].to("cuda").data_ptr() == whole[1:].cuda().data_ptr() == whole.data_ptr() + 4


def check_each_device_has_its_own_copy():
    here = 2 * torch.ones(4)
    there = here.cuda()
    before = there.cpu()
    there += 1
    assert here.tolist() == before.tolist() == [2] * 4


def check_padding_with_not_a_number():
    @triton.jit
    def pad(source, target):
        block = tl.make_block_ptr(source, (8,), (1,), (0,), (16,), (0,))
        tl.store(target + tl.arange(0, 16), tl.load(block, boundary_check=(0,), padding_option="nan"))

    if not hasattr(TritonSemantic, "make_block_ptr"):
        return
    x = noise(torch.bfloat16)[:8]
    pad[(1,)](x, out := x.new_zeros(16))
    assert out.isnan().tolist() == [False] * 8 + [True] * 8


def check_exchanging_floats():
    @triton.jit
    def exchange(target, source):
        lanes = tl.arange(0, SIZE)
        tl.store(source + lanes, tl.atomic_xchg(target + lanes, tl.load(source + lanes)))

    for dtype in (torch.float32, torch.float64):
        first, second = noise(dtype), noise(dtype)
        swapped = second.clone(), first.clone()
        exchange[(1,)](first, second)
        assert_close((first, second), swapped, rtol=0, atol=0)


def check_clamping_not_a_number():
    @triton.jit
    def ignoring(x):
        return tl.clamp(x, -1.0, 2.0)

    @triton.jit
    def keeping(x):
        return tl.clamp(x, -1.0, 2.0, propagate_nan=tl.PropagateNan.ALL)

    x = noise()
    x[0] = torch.nan
    assert_close(applied(ignoring, x), x.nan_to_num(-1).clamp(-1, 2))
    assert_close(applied(keeping, x), x.clamp(-1, 2), equal_nan=True)


def check_sums_wrap():
    @triton.jit
    def total(x):
        return tl.sum(x) + tl.zeros(x.shape, tl.int32)

    @triton.jit
    def parity(x):
        return tl.sum(x > 0, dtype=tl.int1).to(tl.int32) + tl.zeros(x.shape, tl.int32)

    x = torch.tensor([2**30, 2**30, 0, 0], dtype=torch.int32, device="cuda")
    assert applied(total, x).tolist() == [-(2**31)] * 4
    assert applied(parity, x).tolist() == [0] * 4


def check_a_product_in_three_parts():
    if not hasattr(ir.INPUT_PRECISION, "BF16x3"):  # Triton 3.4 lacks it on a GPU too.
        return

    @triton.jit
    def square(x):
        return tl.dot(x.reshape(16, 16), x.reshape(16, 16), input_precision="bf16x3").reshape(256)

    x = torch.arange(256.0, device="cuda") % 5
    assert_close(applied(square, x), (x.view(16, 16) @ x.view(16, 16)).flatten())


def check_a_product_of_scaled_blocks():
    @triton.jit
    def multiply(packed, scales, other, out):
        rows, halves, inner = tl.arange(0, 64)[:, None], tl.arange(0, 32)[None, :], tl.arange(0, 64)[None, :]
        left, factors = tl.load(packed + 32 * rows + halves), tl.load(scales + 2 * rows + tl.arange(0, 2)[None, :])
        product = tl.dot_scaled(left, factors, "e2m1", tl.load(other + 64 * rows + inner), None, "bf16")
        tl.store(out + 64 * rows + inner, product)

    packed = torch.full((64, 32), 0xF3, dtype=torch.uint8, device="cuda")  # Each byte is 1.5 and then -6.
    scales = torch.tensor([[128, 125]] * 64, dtype=torch.uint8, device="cuda")  # These are 2 and 0.25.
    identity, out = torch.eye(64, dtype=torch.bfloat16, device="cuda"), torch.empty(64, 64, device="cuda")
    multiply[(1,)](packed, scales, identity, out)
    assert out.tolist() == [[3, -12] * 16 + [0.375, -1.5] * 16] * 64


def check_a_product_with_float8_scales():
    @triton.jit
    def multiply(packed, scales, out):
        rows, halves = tl.arange(0, 128)[:, None], tl.arange(0, 32)[None, :]
        left, factors = tl.load(packed + 32 * rows + halves), tl.load(scales + 4 * rows + tl.arange(0, 4)[None, :])
        product = tl.dot_scaled(left, factors, "e2m1", left.T, factors, "e2m1")
        tl.store(out + 128 * rows + tl.arange(0, 128)[None, :], product)

    if TRITON < (3, 6) or os.environ["KERNELTRIALS_DEVICE"] != "cpu":  # Only the newest cards have such scales.
        return
    packed = torch.full((128, 32), 0x22, dtype=torch.uint8, device="cuda")  # Each number is 1.
    scales, out = torch.full((128, 4), 1.5, device="cuda").to(torch.float8_e4m3fn), torch.empty(128, 128, device="cuda")
    multiply[(1,)](packed, scales, out)
    assert out.unique().tolist() == [64 * 1.5**2]


def check_a_tuple_unpacks_into_declared_constants():
    @triton.jit
    def count(out, shape: tl.constexpr):
        size: tl.constexpr
        size, step = shape
        tl.store(out + tl.arange(0, size), tl.arange(0, size) * step.to(tl.float32))

    if TRITON < (3, 9):
        return
    count[(1,)](out := torch.zeros(4, device="cuda"), (4, 3))
    assert out.tolist() == [0, 3, 6, 9]


def check_operators_for_cuda():
    @triton.jit
    def double(x, size: tl.constexpr):
        tl.store(x + tl.arange(0, size), 2 * tl.load(x + tl.arange(0, size)))

    def doubled(x: torch.Tensor) -> torch.Tensor:
        torch.library.wrap_triton(double)[(1,)](out := x + torch.zeros(len(x), device=x.device), len(x))
        return out

    torch.library.triton_op("mine::traced", doubled, mutates_args=())
    torch.library.custom_op("mine::custom", doubled, mutates_args=(), device_types="cuda")
    library = torch.library.Library("mine", "FRAGMENT")
    library.define("plain(Tensor x) -> Tensor")
    library.impl("plain", doubled, "CUDA")
    for operator in (torch.ops.mine.traced, torch.ops.mine.custom, torch.ops.mine.plain):
        assert_close(operator(x := noise()), 2 * x)


def check_replacing_an_operator_of_torch():
    @triton.jit
    def subtract(x, size: tl.constexpr):
        tl.store(x + tl.arange(0, size), tl.load(x + tl.arange(0, size)) - 1)

    def lowered(x, other, alpha=1):
        subtract[(1,)](x, len(x))
        return x

    def twos(size, **options):
        return torch.full(size, 2.0, device=options["device"])

    there, here = torch.zeros(4, device="cuda"), torch.zeros(4)
    with warnings.catch_warnings(action="ignore"), torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("add_.Tensor", lowered, "CUDA")
        library.impl(torch.ops.aten.ones.default, twos, "CUDA")
        there += 5
        here += 5
        made = torch.ones(4, device="cuda")
        composite = torch._C.DispatchKeySet(torch._C.DispatchKey.CompositeExplicitAutograd)
        assert torch.ops.aten._to_copy.default.redispatch(composite, made, device=made.device).tolist() == [2] * 4
        assert (made.tolist(), torch.ones(4).tolist()) == ([2] * 4, [1] * 4)
    assert made.cuda().data_ptr() == made.data_ptr()
    assert (there.tolist(), here.tolist(), (there.add_(1)).tolist()) == ([-1] * 4, [5] * 4, [0] * 4)


def check_a_wrapper_that_looks_for_the_kernel():
    @triton.jit
    def helper(x):
        return x + 1

    @triton.heuristics({"size": lambda given: len(given["x"])})
    @triton.jit(do_not_specialize=["step"])
    def add(x, step, size: tl.constexpr):
        tl.store(x + tl.arange(0, size), helper(step))

    kernel = add
    while not isinstance(kernel, triton.runtime.JITFunction):
        kernel = kernel.fn
    assert [each.do_not_specialize for each in kernel.params] == [False, True, False]
    assert kernel.cache_key != helper.cache_key
    x = torch._C._dynamo.guards._empty_strided_cuda((4,), (1,), torch.float32)  # Inductor's code allocates so.
    add[(1,)](x, 2)
    assert x.tolist() == [3] * 4


for name, check in list(globals().items()):
    if name.startswith("check_"):
        check()
        print("passed", name)
