"""`torch.compile`, with the user's kernels inside it, and `flex_attention`."""

import pytest
import torch
import triton
import triton.language as tl
from torch._dynamo.testing import CompileCounter
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from torch.testing import assert_close


@triton.jit
def scale(source, target, size, factor, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + at, tl.load(source + at, at < size) * factor, at < size)


tuned = triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], ["size"])(scale)


def double(x, extra=0):
    assert x.is_cuda
    target = torch.empty(x.shape, device=x.device)
    scale[(triton.cdiv(x.numel(), 64),)](x.contiguous(), target, x.numel() + extra, 2.0, 64)
    return target


def double_tuned(x):
    target = torch.empty_like(x)
    tuned[lambda meta: (triton.cdiv(x.numel(), meta["BLOCK"]),)](x, target, x.numel(), 2.0)
    return target


class Double(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return double(x)

    @staticmethod
    def backward(context, gradient):
        return double(gradient)


@torch.library.custom_op("compiled::double", mutates_args=(), device_types="cuda")
def double_op(x: torch.Tensor) -> torch.Tensor:
    return double(x)


@torch.library.triton_op("compiled::double_traced", mutates_args=())
def double_traced_op(x: torch.Tensor) -> torch.Tensor:
    target = torch.empty(x.shape, device="cuda")
    torch.library.wrap_triton(scale)[(triton.cdiv(x.numel(), 64),)](x.contiguous(), target, x.numel(), 2.0, 64)
    return target


@triton.jit
def add_one(total):
    at = total + tl.arange(0, 64)
    tl.store(at, tl.load(at) + 1)


def increment(total: torch.Tensor) -> None:
    add_one[(1,)](total)


increment_op = torch.library.custom_op("compiled::increment", increment, mutates_args=["total"])
double_op.register_fake(torch.empty_like)
double_op.register_autograd(lambda context, gradient: double_op(gradient))
double_traced_op.register_autograd(lambda context, gradient: double_traced_op(gradient))


@torch.compile(fullgraph=True)
def decorated(x):
    return double(x + 1)


@pytest.fixture(autouse=True)
def fresh():
    torch.compiler.reset()


def some(*shape, **options):
    return torch.randn(shape or 100, device="cuda", **options)


def test_fullgraph_refuses_a_graph_break():
    def broken(x):
        torch._dynamo.graph_break()
        return x + 1

    with pytest.raises(torch._dynamo.exc.Unsupported):
        torch.compile(broken, fullgraph=True)(some())


def test_a_backend_gets_one_graph_for_each_device():
    counter = CompileCounter()
    branching = torch.compile(lambda x: x + 1 if x.is_cuda and x.device.type == "cuda" else x - 1, backend=counter)
    for _ in range(3):
        assert (branching(torch.zeros(4, device="cuda")) == 1).all() and (branching(torch.zeros(4)) == -1).all()
    assert counter.frame_count == 2


@pytest.mark.parametrize("backend", ["eager", "inductor"])
def test_traced_code_makes_tensors_on_either_side(backend):
    def make(x, host):
        on_card = [torch.ones(4, device=0), torch.tensor([1.0], device=x.device), host.cuda(), x.new_ones(4)]
        return [*on_card, host.to(x), torch.ones_like(host, device="cuda")], [x.cpu(), torch.ones(4), host + 1]

    on_card, on_host = torch.compile(make, fullgraph=True, backend=backend)(some(), torch.ones(4))
    assert all(torch.equal(double(each), 2 * each) for each in on_card) and not any(it.is_cuda for it in on_host)


def test_traced_code_follows_the_default_device():
    torch.set_default_device("cuda")
    try:
        assert torch.compile(lambda x: x + torch.ones(100), fullgraph=True)(some()).is_cuda
    finally:
        torch.set_default_device(None)


def test_traced_code_asks_about_the_card():
    def ask(x):
        with torch.cuda.device(x.device.index):
            units = torch.cuda.get_device_properties(x.device).multi_processor_count
            return x + units + torch.cuda.current_device() + torch.cuda.get_device_capability()[0]

    x = some()
    assert_close(torch.compile(ask, fullgraph=True)(x), ask(x))


@pytest.mark.parametrize("backend", ["eager", "inductor"])
def test_traced_code_follows_autocast(backend):
    def multiply(x):
        with torch.autocast("cuda", torch.float16):
            inner = (x + 0) @ (x + 0)  # torch would keep its cast of a leaf, and use that for the other type too
        return x @ x, inner, inner.softmax(-1), inner.dtype

    compiled, x = torch.compile(multiply, fullgraph=True, backend=backend), some(8, 8, requires_grad=True)
    for is_on, dtypes in ((True, [torch.bfloat16, torch.float32]), (False, [torch.float32, torch.float16])):
        with torch.autocast("cuda", torch.bfloat16, enabled=is_on):
            outer, inner, shares, seen = compiled(x)
        assert [outer.dtype, shares.dtype] == dtypes and inner.dtype == seen == torch.float16
        assert torch.autograd.grad(outer.sum() + inner.sum(), x)[0].dtype == torch.float32


def test_tracing_refuses_mixed_devices():
    with pytest.raises(RuntimeError, match="device"):
        torch.compile(lambda x: x + torch.ones(100))(some())


@pytest.mark.parametrize("launch", [double, double_tuned])
def test_a_kernel_runs_in_a_graph(launch):
    x = some()
    assert_close(torch.compile(lambda x: launch(x + 1) + 1, fullgraph=True)(x), 2 * x + 3)


@pytest.mark.parametrize("launch", [Double.apply, double_op, double_traced_op], ids=["function", "op", "triton_op"])
def test_a_kernel_runs_forward_and_backward(launch):
    x = some(requires_grad=True)
    result = torch.compile(lambda x: launch(x.sin())[:50].sum() + x.sum(), fullgraph=True)(x)
    result.backward()
    assert_close(result, 2 * x.sin()[:50].sum() + x.sum(), atol=1e-4, rtol=1e-4)
    assert_close(double(x.grad), 4 * x.cos() * (torch.arange(100, device="cuda") < 50) + 2)


def test_a_kernel_writes_an_input():
    x, ones = torch.zeros(200, device="cuda"), torch.ones(100, device="cuda")
    torch.compile(lambda: scale[(2,)](ones, x[100:], 100, 2.0, 64), fullgraph=True)()
    assert x.tolist() == [0] * 100 + [2] * 100


@pytest.mark.parametrize("launch", [increment, increment_op], ids=["function", "op"])
def test_a_kernel_leaves_an_earlier_value_alone(launch):
    def count(x):
        before = (total := x + 1).clone()
        launch(total)
        launch(x)
        return before, total

    x = torch.zeros(64, device="cuda")
    assert [each.tolist() for each in (*torch.compile(count, fullgraph=True)(x), x)] == [[1] * 64, [2] * 64, [1] * 64]


def test_streams_order_a_kernel():
    side = torch.cuda.Stream()

    def on_the_side(x, main):
        y = x + 1
        side.wait_stream(main)
        with torch.cuda.stream(side):
            z = double(y)
        main.wait_stream(side)
        torch.cuda.synchronize()
        return z + y

    x = some()
    assert_close(torch.compile(on_the_side, backend="eager")(x, torch.cuda.current_stream()), 3 * (x + 1))


def test_an_optimizer_makes_its_state_on_the_card():
    weight = torch.ones(4, device="cuda", requires_grad=True)
    optimizer, weight.grad = torch.optim.Adam([weight], lr=0.5), torch.ones_like(weight)
    torch.compile(optimizer.step, backend="eager")()
    assert_close(double(weight.detach()), torch.ones_like(weight))


def test_a_kernel_runs_between_graphs():
    counter, x = CompileCounter(), some()

    def interrupted(x):
        with torch.cuda.device(x.device.index):
            return torch.compiler.disable(double)(x + 1) * x.tolist()[0]

    assert_close(torch.compile(interrupted, backend=counter)(x), 2 * (x + 1) * x[0])
    assert counter.frame_count > 1


def test_a_function_is_decorated_on_import():
    x = some()
    assert_close(decorated(x), 2 * x + 2)


def test_dynamic_sizes_share_a_graph():
    compiled = torch.compile(lambda x: double(x + 1), dynamic=True, fullgraph=True)
    compiled(some(70))
    with torch.compiler.set_stance("fail_on_recompile"):
        x = some(300)
        assert_close(compiled(x), 2 * x + 2)


@pytest.mark.parametrize(
    "options", [{"mode": "reduce-overhead"}, {"mode": "max-autotune"}, {"options": {"epilogue_fusion": False}}], ids=str
)
def test_modes_and_options(options):
    compiled = torch.compile(lambda x: double(x + 1), **options)
    for x in (some(), some(), some()):
        assert_close(compiled(x), 2 * x + 2)


def test_an_unknown_option_is_refused():
    with pytest.raises(RuntimeError, match="Unexpected optimization option"):
        torch.compile(double, options={"no_such_option": True})


def test_a_module_trains():
    class Layer(torch.nn.Linear):
        def forward(self, x):
            return Double.apply(super().forward(x)).sin()

    model, x = Layer(8, 8).cuda(), some(4, 8)
    (expected,) = torch.autograd.grad(model(x).sum(), model.weight)
    model.compile(fullgraph=True)
    model(x).sum().backward()
    assert_close(double(model.weight.grad), 2 * expected, atol=1e-3, rtol=1e-3)


def test_a_kernel_runs_in_a_branch():
    def choose(x):
        return torch.cond(x.sum() > 0, lambda x: double_op(x), lambda x: -x, (x,))

    x = some().abs()
    assert_close(torch.compile(choose, fullgraph=True)(x), 2 * x)


@pytest.mark.bug("out-of-bounds", shows=False)
def test_a_kernel_in_a_graph_passes_its_tensor():
    torch.compile(lambda x: double(x + 1, extra=1), fullgraph=True)(some())


@pytest.mark.bug("uninitialized", shows=False)
@pytest.mark.parametrize("launch", [increment, increment_op], ids=["function", "op"])
def test_a_kernel_in_a_graph_adds_to_what_nothing_wrote(launch):
    def count(x):
        launch(total := torch.empty_like(x))
        return total + x

    torch.compile(count, fullgraph=True)(some(64))


@pytest.mark.parametrize("attend", [flex_attention, torch.compile(flex_attention)], ids=["eager", "compiled"])
def test_flex_attention(attend):
    inputs = q, k, v = [some(1, 2, 128, 16, requires_grad=True) for _ in range(3)]
    slopes, at = some(2) / 64, torch.arange(128, device="cuda")
    mask = create_block_mask(lambda batch, head, row, column: row >= column, None, None, 128, 128, device="cuda")
    result = attend(q, k, v, lambda score, batch, head, row, column: score + slopes[head] * (row - column), mask)
    distance = at[:, None] - at
    scores = (q @ k.mT / 4 + slopes[:, None, None] * distance).masked_fill(distance < 0, -torch.inf)
    expected, gradient = scores.softmax(-1) @ v, some(1, 2, 128, 16)
    assert_close(double(result.detach()), 2 * expected, atol=1e-2, rtol=1e-2)
    gradients = [torch.autograd.grad(each, inputs, gradient) for each in (result, expected)]
    assert_close(*gradients, atol=1e-2, rtol=1e-2)
