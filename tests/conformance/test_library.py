"""`torch.library` ops, with real, fake and meta tensors."""

import pytest
import torch
import triton
import triton.language as tl
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.library import custom_op, opcheck, triton_op, wrap_triton
from torch.testing._internal.optests import OpCheckError
from torch.utils._pytree import tree_map_only
from torch.utils.flop_counter import FlopCounterMode

real_calls = []


@triton.jit
def scale(source, target, size, factor, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + at, tl.load(source + at, at < size) * factor, at < size)


def scaled(x, factor, target=None, kernel=scale):
    assert x.is_cuda and x.device.type == "cuda"
    target = torch.empty(x.shape, device=x.device) if target is None else target
    kernel[(triton.cdiv(x.numel(), 64),)](x, target, x.numel(), factor, 64)
    return target


def some(size=100, **options):
    return torch.randn(size, device="cuda", **options)


@custom_op("conformance::double", mutates_args=(), device_types="cuda")
def double(x: torch.Tensor) -> torch.Tensor:
    real_calls.append(x.shape)
    return scaled(x.contiguous(), 2.0)


@triton_op("conformance::triple", mutates_args=())
def triple(x: torch.Tensor) -> torch.Tensor:
    return scaled(x.contiguous(), 3.0, kernel=wrap_triton(scale))


@custom_op("conformance::double_in_place", mutates_args=["x"])
def double_in_place(x: torch.Tensor) -> None:
    scaled(x, 2.0, x)


@triton_op("conformance::triple_in_place", mutates_args=["x"])
def triple_in_place(x: torch.Tensor) -> None:
    scaled(x, 3.0, x, wrap_triton(scale))


double.register_fake(lambda x: torch.empty(x.shape, device=x.device))
double.register_autograd(lambda context, gradient: double(gradient))
triple.register_autograd(lambda context, gradient: triple(gradient))


@pytest.mark.parametrize("op", [double, triple], ids=["custom_op", "triton_op"])
def test_opcheck_accepts_an_op_with_a_gradient(op):
    assert set(opcheck(op, (some(requires_grad=True),)).values()) == {"SUCCESS"}


@pytest.mark.parametrize("op", [double_in_place, triple_in_place], ids=["custom_op", "triton_op"])
def test_opcheck_accepts_a_declared_mutation(op):
    assert set(opcheck(op, (some(),)).values()) == {"SUCCESS"}


WRONG_FAKES = {
    "shape": lambda x: x.new_empty(x.numel() + 1),
    "dtype": lambda x: torch.empty_like(x, dtype=torch.float16),
    "device": lambda x: torch.empty(x.shape),
}


@pytest.mark.parametrize("mistake", WRONG_FAKES)
def test_opcheck_refuses_a_wrong_fake_kernel(mistake):
    @custom_op(f"conformance::wrong_{mistake}", mutates_args=())
    def op(x: torch.Tensor) -> torch.Tensor:
        return scaled(x, 2.0)

    op.register_fake(WRONG_FAKES[mistake])
    with pytest.raises(OpCheckError, match=r"test_faketensor failed.*mismatched tensor metadata"):
        opcheck(op, (some(),))


def test_opcheck_refuses_a_mutation_that_is_not_declared():
    @custom_op("conformance::mutates", mutates_args=())
    def op(x: torch.Tensor) -> None:
        scaled(x, 2.0, x)

    with pytest.raises(OpCheckError, match="not defined as mutable but was mutated"):
        opcheck(op, (some(),))


def test_a_fake_tensor_is_where_its_real_one_is():
    mode = FakeTensorMode()
    on_card, on_host = mode.from_tensor(some()), mode.from_tensor(torch.ones(100))
    assert (on_card.device, on_card.is_cuda, on_card.is_cpu) == (torch.device("cuda", 0), True, False)
    assert (on_host.device, on_host.is_cuda, on_host.is_cpu) == (torch.device("cpu"), False, True)
    with mode:
        assert on_card.to("cuda") is on_card and on_card.cuda() is on_card and on_card.cpu().is_cpu
        made = [on_host.cuda(), on_card.new_ones(3), torch.tensor([1, 2], device="cuda"), torch.ones(3, device="cuda")]
        assert [each.device for each in made] == [on_card.device] * 4
        with pytest.raises(RuntimeError, match="device"):
            on_card + on_host


def test_fake_and_meta_tensors_run_only_the_fake_kernel():
    real_calls.clear()
    assert double(torch.empty(7, device="meta")).is_meta
    with FakeTensorMode():
        x = some(1 << 40, requires_grad=True)
        (gradient,) = torch.autograd.grad(double(x).sum(), x)
    assert gradient.is_cuda and gradient.shape == x.shape and not real_calls


@pytest.mark.parametrize("tracing_mode", ["fake", "symbolic", "real"])
def test_a_traced_graph_runs_on_the_card(tracing_mode):
    graph = make_fx(lambda x: double(torch.ones(x.shape, device=x.device) + x), tracing_mode=tracing_mode)(some())
    x = some()
    assert torch.ops.conformance.double.default in [node.target for node in graph.graph.nodes]
    assert torch.equal(scaled(graph(x), 2.0), 4 * (1 + x))


def test_a_lazy_module_makes_its_parameters_on_the_card():
    layer = torch.nn.LazyLinear(3, device="cuda")
    assert double(layer(some())).is_cuda and layer.weight.is_cuda


class Boxed(torch.Tensor):
    def __new__(cls, inner):
        return torch.Tensor._make_wrapper_subclass(cls, inner.shape, dtype=inner.dtype, device=inner.device)

    def __init__(self, inner):
        self.inner = inner

    __torch_function__ = torch._C._disabled_torch_function_impl

    @classmethod
    def __torch_dispatch__(cls, op, types, args=(), kwargs=None):
        args, kwargs = tree_map_only(cls, lambda each: each.inner, (args, kwargs or {}))
        assert args[0].is_cuda
        return tree_map_only(torch.Tensor, cls, op(*args, **kwargs))


def test_a_subclass_handles_its_own_operations():
    x = some()
    boxed = Boxed(x).requires_grad_()
    result = double(boxed + 1)
    result.backward(Boxed(x))
    assert isinstance(result, Boxed) and result.is_cuda and torch.equal(result.inner, 2 * (x + 1))
    assert torch.equal(scaled(boxed.grad.inner, 1.0), 2 * x)


def test_another_mode_sees_each_operation_once():
    x = some().view(10, 10)
    with FlopCounterMode(display=False) as counter:
        result = double(x @ x)
    assert counter.get_total_flops() == 2000 and torch.equal(result, 2 * (x @ x))
