"""Torch's rules for tensors on a card, where they differ from the CPU's."""

import copy
import io
import pickle

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

from kernels import SIZE, plus_one, zeros


def ones(*shape, dtype=torch.float32):
    return torch.ones(shape, device="cuda").to(dtype)


@pytest.fixture
def names():
    tensors = {"f32": ones(16, 16), "f16": ones(16, 16, dtype=torch.float16), "host": torch.ones(16, 16)}
    tensors |= {"bf16": ones(16, 16, dtype=torch.bfloat16), "i32": ones(16, 16, dtype=torch.int32)}
    return {"torch": torch, "F": F, "np": np, "ones": ones, **tensors}


REFUSED = {
    "f32 + host": RuntimeError,
    "f32 @ host": RuntimeError,
    "torch.cat([f32, host])": RuntimeError,
    "host[i32.long()]": (RuntimeError, IndexError),
    "bf16 @ f32": RuntimeError,
    "bf16 @ f16": RuntimeError,
    "torch.bmm(f16[None], f32[None])": RuntimeError,
    "torch.addmm(f32, bf16, bf16)": RuntimeError,
    "F.linear(bf16, f32)": RuntimeError,
    "F.conv1d(bf16[None], f32[..., None])": RuntimeError,
    "F.conv1d(bf16[None], bf16[..., None], f32[0])": RuntimeError,
    "i32 @ i32": RuntimeError,
    "i32.long() @ i32.long()[0]": RuntimeError,
    "torch.bmm(i32[None], i32[None])": RuntimeError,
    "F.layer_norm(bf16, [16], f32[0])": RuntimeError,
    "torch.mm(f32, f32, out_dtype=torch.float16)": RuntimeError,
    "f32.numpy()": TypeError,
    "np.asarray(f32)": TypeError,
    "f32.pin_memory()": RuntimeError,
    "torch.ones(2, device='cuda', pin_memory=True)": RuntimeError,
    "host.record_stream(torch.cuda.Stream())": RuntimeError,
}
ACCEPTED = {
    "f32 + host[0, 0]": torch.float32,
    "f32[host.long()]": torch.float32,
    "bf16 + f32": torch.float32,
    "torch.mm(bf16, bf16, out_dtype=torch.float32)": torch.float32,
    "torch.bmm(f16[None], f16[None], out_dtype=torch.float32)": torch.float32,
    "torch.addmm(f32, bf16, bf16, out_dtype=torch.float32)": torch.float32,
    "torch.mm(bf16, bf16, out=bf16.clone())": torch.bfloat16,
    "torch.softmax(f16, -1, dtype=torch.float32)": torch.float32,
    "torch._softmax(f16, -1, True)": torch.float32,
    "torch.histc(i32, 2)": torch.int32,
    "torch._int_mm(ones(32, 16, dtype=torch.int8), ones(16, 16, dtype=torch.int8).t())": torch.int32,
    "F.batch_norm(bf16, None, None, f32[0], f32[0], True)": torch.bfloat16,
    "F.scaled_dot_product_attention(*[bf16[None, None]] * 3)": torch.bfloat16,
    "torch.ops.aten._fused_rms_norm(bf16, [16], bf16[0], 1e-5)[0]": torch.bfloat16,
    "f32.to_sparse().to_dense()": torch.float32,
    "torch.sparse.mm(f32.to_sparse_csr(), f32)": torch.float32,
    "torch.nn.utils.rnn.pack_padded_sequence(f32, torch.full((16,), 3)).data": torch.float32,
    "host.type('torch.cuda.HalfTensor')": torch.float16,
    "host.type(f16.type())": torch.float16,
    "torch.from_dlpack(f32)": torch.float32,
}


@pytest.mark.parametrize("code", REFUSED)
def test_refused(code, names):
    with pytest.raises(REFUSED[code]):
        eval(code, names)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("code", ACCEPTED)
def test_accepted(code, names):
    result = eval(code, names)
    assert (result.dtype, result.is_cuda) == (ACCEPTED[code], True)


@pytest.mark.parametrize("kind", ["flash", "efficient"])
def test_fused_attention_by_its_own_name(kind):
    q = torch.randn(1, 2, 40, 32, device="cuda", dtype=torch.float16, requires_grad=True)
    fused, more = (
        getattr(torch.ops.aten, f"_scaled_dot_product_{kind}_attention"),
        {"flash": (), "efficient": (None, True)},
    )
    out, sums, *_ = fused(q, q, q, *more[kind], scale=0.25)
    scores = q.float() @ q.float().mT / 4
    expected = scores.softmax(-1) @ q.float()
    pairs = [(out, expected), (sums[..., :40], scores.logsumexp(-1))]
    pairs.append(tuple(torch.autograd.grad(each.sum(), q)[0] for each in (out, expected)))
    for actual, wanted in pairs:
        torch.testing.assert_close(actual.float(), wanted.float(), atol=2e-2, rtol=1e-2)


def test_causal_flash_attention_puts_the_last_query_with_the_last_key():
    q, k = ones(1, 1, 1, 32, dtype=torch.float16), ones(1, 1, 8, 32, dtype=torch.float16)
    out = torch.ops.aten._scaled_dot_product_flash_attention(q, k, k.cumsum(2), is_causal=True)[0]
    assert out.eq(4.5).all()


def test_a_device_tensor_says_where_it_is():
    x = ones(2)
    assert (x.device, x.get_device(), x.type()) == (torch.device("cuda", 0), 0, "torch.cuda.FloatTensor")
    assert not x.is_pinned() and not x.cpu().is_cuda


def test_numpy_by_force_is_a_copy():
    x = ones(2)
    x.numpy(force=True)[0] = 5
    assert x.tolist() == [1, 1]


def test_copies_stay_on_the_card():
    x, saved = ones(2), io.BytesIO()
    torch.save(x, saved)
    loaded = torch.load(io.BytesIO(saved.getvalue()))
    assert [each.is_cuda for each in (copy.deepcopy(x), loaded, pickle.loads(pickle.dumps(x)))] == [True] * 3
    assert not torch.load(io.BytesIO(saved.getvalue()), map_location="cpu").is_cuda


def test_a_tensor_grows_after_a_launch():
    x = plus_one(zeros())
    x.resize_(2 * SIZE)[SIZE:] = 1
    assert plus_one(x).eq(2).all()
    assert torch.add(x, 1, out=plus_one(zeros()).resize_(0)).numel() == 2 * SIZE


def test_a_storage_is_freed_and_allocated_again():
    x = plus_one(zeros())
    x.untyped_storage().resize_(0)
    x.untyped_storage().resize_(4 * SIZE)
    assert plus_one(x.fill_(2)).eq(3).all()


def test_pin_memory_copies_once():
    host = torch.zeros(4)
    pinned = host.pin_memory().add_(1)
    assert pinned.is_pinned() and pinned[1:].is_pinned() and pinned.device.type == "cpu"
    assert not host.any() and not host.is_pinned()
    assert pinned.pin_memory().data_ptr() == pinned.data_ptr()
    assert not pinned.clone().is_pinned() and not (pinned + 1).is_pinned()
    assert torch.empty(2, pin_memory=True).is_pinned() and torch.tensor([1], pin_memory=True).is_pinned()


def test_a_kernel_reaches_pinned_memory():
    source, target = torch.ones(SIZE, pin_memory=True), torch.empty(SIZE, pin_memory=True)
    plus_one(source, target)
    torch.cuda.synchronize()
    assert target.eq(2).all()


def test_a_data_loader_pins():
    (batch,) = torch.utils.data.DataLoader(torch.ones(2, 3), batch_size=2, pin_memory=True)
    assert batch.is_pinned()


def test_a_gradient_goes_where_its_tensor_is():
    host, device = torch.ones(4, requires_grad=True), ones(4).requires_grad_()
    ((host * 2).cuda() * device).sum().backward()
    assert (host.grad.is_cuda, device.grad.is_cuda) == (False, True)
    assert host.grad.numpy().tolist() == device.grad.tolist() == [2] * 4
    device.grad = None
    (device * 2).cpu().sum().backward()
    assert device.grad.is_cuda


class PlusOne(torch.autograd.Function):
    """Its backward launches too, and is wrong by one so that this shows."""

    @staticmethod
    def forward(context, x):
        return plus_one(x)

    @staticmethod
    def backward(context, gradient):
        assert gradient.is_cuda
        return plus_one(gradient.contiguous(), torch.empty(SIZE, device="cuda"))


GRADIENTS = {
    "backward": lambda x: (PlusOne.apply(x).sum().backward(), x.grad)[1],
    "grad": lambda x: torch.autograd.grad(PlusOne.apply(x), x, ones(SIZE))[0],
    "from the host": lambda x: torch.autograd.grad(PlusOne.apply(x).cpu().sum(), x)[0],
    "checkpoint": lambda x: torch.autograd.grad(checkpoint(PlusOne.apply, x, use_reentrant=False).sum(), x)[0],
    "reentrant": lambda x: (checkpoint(PlusOne.apply, x, use_reentrant=True).sum().backward(), x.grad)[1],
}


@pytest.mark.parametrize("way", GRADIENTS)
def test_backward_launches(way):
    gradient = GRADIENTS[way](zeros().requires_grad_())
    assert gradient.is_cuda and gradient.eq(2).all()


def test_an_unused_output_gets_a_gradient_of_zeros_on_the_card():
    class Two(torch.autograd.Function):
        @staticmethod
        def forward(context, x):
            return x.clone(), x.clone()

        @staticmethod
        def backward(context, first, second):
            return plus_one(second)

    x = zeros().requires_grad_()
    assert torch.autograd.grad(Two.apply(x)[0].sum(), x)[0].eq(1).all()


@pytest.mark.parametrize("options", [{"foreach": True}, {"fused": True}, {"capturable": True}])
def test_an_optimizer_steps(options):
    weight = ones(4).requires_grad_()
    weight.sum().backward()
    torch.optim.Adam([weight], lr=0.5, **options).step()
    torch.testing.assert_close(weight.detach(), ones(4) / 2)


def test_a_gradient_scaler_steps():
    weight, scaler = ones(4).requires_grad_(), torch.amp.GradScaler()
    scaler.scale(weight.sum()).backward()
    scaler.step(torch.optim.SGD([weight], lr=0.5))
    scaler.update()
    assert scaler.is_enabled() and weight.tolist() == [0.5] * 4


def test_the_build_is_one_vendors():
    assert (torch.version.hip is None) != (torch.version.cuda is None)
