"""Python kernels that stand for torch's own on the GPU. Most are wrong on purpose, so that it shows which one ran."""

import contextlib
import gc

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from kernels import SIZE, plus_one, zeros

aten = torch.ops.aten
Key = torch._C.DispatchKey
ANY_DEVICE = torch._C.DispatchKeySet(Key.CompositeExplicitAutograd)
pytestmark = pytest.mark.filterwarnings("ignore:Warning only once for all operators")


@contextlib.contextmanager
def overridden(name, kernel, key="CUDA", **options):
    library = torch.library.Library("aten", "IMPL")
    library.impl(name, kernel, key, **options)
    try:
        yield
    finally:
        library._destroy()


def value(tensor):
    (only,) = set(tensor.tolist())
    return only


class PlusOne(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        assert x.is_cuda
        return plus_one(x)

    @staticmethod
    def backward(ctx, gradient):
        return plus_one(gradient.contiguous())


# `sinh` has a kernel for each device, `arcsinh` only calls `asinh`, and `special_expit` only calls `sigmoid`.
@pytest.mark.parametrize("name", ["sinh", "arcsinh"])
@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.no_grad, torch.inference_mode])
def test_an_override_runs_for_the_card_alone_and_until_it_is_destroyed(name, mode):
    function = getattr(torch, name)
    with mode():
        with overridden(name, plus_one):
            result = function(zeros())
            assert result.is_cuda and value(result) == value(getattr(zeros(), name)()) == 1
            assert value(function(torch.zeros(SIZE))) == value(function(zeros().cpu())) == 0
        assert value(function(zeros())) == 0


def test_an_override_ends_with_its_library():
    library = torch.library.Library("aten", "IMPL", "CUDA")
    library.impl(aten.sinh.default, plus_one)
    assert value(zeros().sinh()) == 1
    del library
    gc.collect()
    assert value(zeros().sinh()) == 0


@pytest.mark.parametrize("name", ["sinh", "arcsinh"])
def test_the_newest_override_runs_and_then_the_one_before(name):
    function = getattr(torch, name)
    with overridden(name, plus_one):
        with overridden(name, lambda x: plus_one(plus_one(x)), allow_override=True):
            assert value(function(zeros())) == 2
        assert value(function(zeros())) == 1


def test_the_host_keeps_the_gradient_of_an_overridden_composite():
    x = torch.zeros(SIZE, requires_grad=True)
    with overridden("arcsinh", plus_one):
        x.arcsinh().sum().backward()
    assert value(x.grad) == 1


def test_a_number_comes_as_a_number():
    seen = []

    def kernel(x, other):
        seen.append(other)
        return plus_one(x)

    with overridden("mul.Tensor", kernel), overridden("true_divide.Tensor", kernel):
        assert value(zeros() * 3) == value(torch.true_divide(zeros(), 2.5)) == 1
    assert seen == [3, 2.5]


def test_an_overridden_factory_is_told_the_device():
    def ones(size, *, device, **options):
        assert device.type == "cuda"
        return plus_one(plus_one(torch.zeros(size, device=device)))

    with overridden("ones", ones):
        assert value(torch.ones(SIZE, device="cuda")) == 2 and value(torch.ones(SIZE)) == 1


def test_an_override_of_a_copy_is_told_both_sides():
    moves = []

    def to_copy(x, **options):
        moves.append((x.device.type, (options.get("device") or x.device).type))
        return aten._to_copy.default.redispatch(ANY_DEVICE, x, **options)

    with overridden("_to_copy", to_copy):
        on_host = plus_one(torch.zeros(SIZE).half().cuda().float()).cpu()
    assert moves == [("cpu", "cuda"), ("cuda", "cuda"), ("cuda", "cpu")]
    assert value(on_host) == 1 and not on_host.is_cuda


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode])
def test_the_parts_of_a_composite_meet_overrides(mode):
    with mode():
        x = zeros()
        with overridden("sigmoid", plus_one):
            assert value(torch.special.expit(x)) == 1
        with overridden("copy_", lambda target, source, non_blocking=False: plus_one(source, target)):
            copied, on_host = x.clone(), torch.zeros(SIZE).clone()
        assert (value(copied), value(on_host)) == (1, 0)
        with overridden("fill_.Scalar", lambda target, number: plus_one(x, target)):
            assert value(torch.full((SIZE,), 5.0, device="cuda")) == 1


def test_an_operator_with_a_kernel_of_its_own_does_not_call_its_out_form():
    with overridden("sinh.out", lambda x, *, out: plus_one(x, out)):
        assert value(zeros().sinh()) == 0 and value(torch.sinh(zeros(), out=zeros())) == 1
        assert value(aten.sinh.default.redispatch(ANY_DEVICE, zeros())) == 1


def test_an_override_meets_other_overrides():
    with overridden("sinh", plus_one), overridden("tanh", lambda x: x.sinh().sinh()):
        assert value(zeros().tanh()) == 2


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode])
@pytest.mark.parametrize(
    ("backend", "name", "shape"),
    [
        (SDPBackend.FLASH_ATTENTION, "_scaled_dot_product_flash_attention", (1, 2, 8, 16)),
        (SDPBackend.FLASH_ATTENTION, "_flash_attention_forward", (1, 8, 2, 16)),
        (SDPBackend.EFFICIENT_ATTENTION, "_scaled_dot_product_efficient_attention", (1, 2, 8, 16)),
        (SDPBackend.EFFICIENT_ATTENTION, "_efficient_attention_forward", (1, 8, 2, 16)),
    ],
)
def test_attention_calls_a_fused_operator(mode, backend, name, shape):
    def kernel(q, *args, **options):
        assert q.shape == shape
        others = getattr(aten, name).default._schema.returns[1:]
        return plus_one(q), *(zeros() if str(each.type) == "Tensor" else 8 for each in others)

    with mode(), overridden(name, kernel), sdpa_kernel(backend):
        q = zeros().half().view(1, 2, 8, 16)
        result = torch.nn.functional.scaled_dot_product_attention(q, q, q)
    assert result.shape == q.shape and value(result.flatten()) == 1


@pytest.mark.parametrize("mode", [contextlib.nullcontext, torch.inference_mode])
def test_dropout_calls_the_fused_operator(mode):
    with mode(), overridden("native_dropout", lambda x, p, train: (plus_one(x), x == 0)):
        assert value(torch.nn.functional.dropout(zeros(), 0.5)) == 1
        assert value(torch.nn.functional.dropout(zeros(), 0.5, training=False)) == 0


def test_what_a_fallback_copies_is_written():
    def copy(target, source, non_blocking=False):
        return aten.copy_.default.redispatch(ANY_DEVICE, target, source, non_blocking)

    with overridden("copy_", copy):
        assert value(plus_one(torch.empty(SIZE, device="cuda").copy_(plus_one(zeros())))) == 2


@pytest.mark.skipif(not hasattr(torch.library, "get_kernel"), reason="for torch 2.9 and later")
def test_an_override_calls_the_kernel_that_it_replaced():
    def after(earlier):
        return lambda keyset, x: plus_one(earlier.call_boxed(keyset, x))

    with overridden("cosh", after(torch.library.get_kernel("aten::cosh", "CUDA")), with_keyset=True):
        assert value(zeros().cosh()) == 2


def test_autograd_stays_torchs_and_its_backward_pass_meets_overrides():
    x, y = zeros().requires_grad_(), zeros().requires_grad_()
    with overridden("sinh", plus_one), overridden("cosh", lambda x: plus_one(plus_one(x))):
        x.sinh().sum().backward()
        y.sinh().cpu().sum().backward()
    assert value(x.grad) == value(y.grad) == 2


@pytest.mark.parametrize("name", ["sinh", "arcsinh"])
def test_an_override_of_autograd(name):
    x, on_host = zeros().requires_grad_(), torch.zeros(SIZE, requires_grad=True)
    with overridden(name, PlusOne.apply, "AutogradCUDA"):
        result = getattr(torch, name)(x)
        result.sum().backward()
        getattr(torch, name)(on_host).sum().backward()
    assert (value(result), value(x.grad), value(on_host.grad)) == (1, 2, 1)


def test_an_override_of_autograd_goes_on_to_the_kernel():
    def kernel(keyset, x):
        return plus_one(aten.cosh.default.redispatch(keyset & torch._C._after_autograd_keyset, x))

    with overridden("cosh", kernel, "AutogradCUDA", with_keyset=True):
        assert value(zeros().cosh()) == 2


@pytest.mark.filterwarnings("ignore:.*an autograd kernel was not registered")
def test_an_override_of_a_composite_brings_its_own_gradient():
    x = zeros().requires_grad_()
    with overridden("arcsinh", PlusOne.apply):
        x.arcsinh().sum().backward()
    assert value(x.grad) == 2


def test_a_graph_replays_the_override_that_it_captured():
    x, graph = zeros(), torch.cuda.CUDAGraph()
    plus_one(x)
    with overridden("sinh", plus_one), torch.cuda.graph(graph):
        result = x.sinh()
    x.fill_(4)
    graph.replay()
    assert value(result) == 5


@pytest.mark.bug("out-of-bounds", shows=False)
def test_an_override_that_writes_past_its_result():
    with overridden("sinh", lambda x: plus_one(x, torch.empty(SIZE - 1, device="cuda"))):
        zeros().sinh()


def test_an_override_of_a_copy_may_move_what_was_never_written():
    source = torch.empty(SIZE, device="cuda")
    with overridden("copy_", lambda target, source, non_blocking=False: plus_one(source, target)):
        source.clone()


@pytest.mark.bug("uninitialized", shows=False)
def test_no_other_override_may():
    with overridden("sinh", plus_one):
        torch.empty(SIZE, device="cuda").sinh()
