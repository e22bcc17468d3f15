"""The card's autocast has lists of its own, and leaves host tensors alone."""

import pytest
import torch
import torch.nn.functional as F

HALF, WIDE = torch.bfloat16, torch.float32
TYPES = {
    "wide @ wide": HALF,
    "half @ wide": HALF,
    "other @ other": HALF,
    "wide.double() @ wide.double()": torch.float64,
    "F.linear(wide, wide, wide[0])": HALF,
    "torch.mv(wide, wide[0])": HALF,
    "torch.einsum('ij,ij->i', wide, wide)": HALF,
    "F.conv1d(wide[None], wide[..., None])": HALF,
    "F.scaled_dot_product_attention(*[wide[None, None]] * 3)": HALF,
    "F.prelu(wide, wide[0])": HALF,
    "torch.nn.MultiheadAttention(8, 2).cuda()(wide, wide, wide)[0]": HALF,
    "torch.mm(wide, wide, out=wide.clone())": WIDE,
    "half.exp()": WIDE,
    "half ** 2": WIDE,
    "half.rsqrt()": WIDE,
    "1 / half": WIDE,
    "half.softmax(-1)": WIDE,
    "half.log_softmax(-1)": WIDE,
    "half.sum()": WIDE,
    "half.sum(0)": WIDE,
    "half.sum(0, dtype=half.dtype)": HALF,
    "half.long().sum()": torch.int64,
    "half.prod(0)": WIDE,
    "half.cumsum(0)": WIDE,
    "half.norm()": WIDE,
    "torch.norm(half, 1, 0)": WIDE,
    "F.layer_norm(half, [8])": WIDE,
    "F.group_norm(half, 2)": WIDE,
    "F.softplus(half)": WIDE,
    "F.mse_loss(half, half)": WIDE,
    "F.cross_entropy(half, half[0].long())": WIDE,
    "F.interpolate(half[None], scale_factor=2)": WIDE,
    "torch.addcmul(half, half, wide)": WIDE,
    "torch.dot(half[0], wide[0])": WIDE,
    "torch.dot(half[0], half[0])": HALF,
    "half.scatter_add(0, half.long(), wide)": WIDE,
    "half + 1": HALF,
    "half.mean()": HALF,
    "half.sigmoid()": HALF,
    "half.clone().exp_()": HALF,
    "half.trace()": WIDE,
    "F.pad(half[None], (1, 1), 'reflect')": HALF,
    "F.max_pool3d(half[None, None], 1)": HALF,
    "torch.cat([other, other])": torch.float16,
    "torch.stack([half, other])": WIDE,
    "torch.cat([wide.to(torch.float8_e4m3fn)] * 2)": torch.float8_e4m3fn,
    "host @ host": WIDE,
    "host.bfloat16().exp()": HALF,
}


@pytest.fixture
def names():
    wide = torch.ones(8, 8, device="cuda")
    return {"torch": torch, "F": F, "wide": wide, "half": wide.to(HALF), "other": wide.half(), "host": wide.cpu()}


@pytest.mark.parametrize("code", TYPES)
def test_the_type_of_a_result(code, names):
    with torch.autocast("cuda", HALF):
        assert eval(code, names).dtype == TYPES[code]


def test_the_hosts_autocast_leaves_the_card_alone(names):
    with torch.autocast("cpu", HALF):
        assert [eval(code, names).dtype for code in ("host @ host", "wide @ wide")] == [HALF, WIDE]
        with torch.autocast("cuda", torch.float16):
            assert [eval(code, names).dtype for code in ("host @ host", "wide @ wide")] == [HALF, torch.float16]


def test_it_nests_and_ends(names):
    wide = names["wide"]
    with torch.autocast("cuda"):
        assert (wide @ wide).dtype == torch.float16 and not torch.is_autocast_enabled("cpu")
        with torch.autocast("cuda", enabled=False):
            assert (wide @ wide).dtype == WIDE
    assert (wide @ wide).dtype == WIDE


def test_binary_cross_entropy_is_refused(names):
    with torch.autocast("cuda"), pytest.raises(RuntimeError, match="unsafe to autocast"):
        F.binary_cross_entropy(names["wide"], names["wide"])


def test_a_gradient_has_its_tensors_type(names):
    weight = names["wide"].requires_grad_()
    with torch.autocast("cuda", HALF):
        loss = (weight @ weight).sum()
    loss.backward()
    assert weight.grad.dtype == WIDE and weight.grad.eq(16).all()


def test_custom_fwd_casts_its_inputs(names):
    class Same(torch.autograd.Function):
        @staticmethod
        @torch.amp.custom_fwd(device_type="cuda", cast_inputs=WIDE)
        def forward(context, x):
            return x @ x

    with torch.autocast("cuda", HALF):
        assert Same.apply(names["half"]).dtype == WIDE


def test_register_autocast(names):
    @torch.library.custom_op("conformance::same", mutates_args=())
    def same(x: torch.Tensor) -> torch.Tensor:
        return x.clone()

    same.register_autocast("cuda", torch.float16)
    with torch.autocast("cuda", HALF):
        assert same(names["wide"]).dtype == torch.float16
