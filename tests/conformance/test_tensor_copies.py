"""gfx1250's tensor copies, whose side in global memory lasts until their wait."""

import pytest
import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.amd.gfx1250 import tdm

pytestmark = pytest.mark.on("gfx1250")
EARLY_AND_LATE = [False, pytest.param(True, marks=pytest.mark.bug("missing-wait", shows=False))]


@gluon.jit
def beside_a_copy(x, out, STORES: gl.constexpr, IS_EARLY: gl.constexpr):
    lanes: gl.constexpr = gl.BlockedLayout([1, 4], [4, 8], [4, 1], [1, 0])
    plain: gl.constexpr = gl.SwizzledSharedLayout(1, 1, 1, [1, 0])
    at = gl.arange(0, 16, gl.SliceLayout(1, lanes))[:, None] * 32 + gl.arange(0, 32, gl.SliceLayout(0, lanes))[None, :]
    descriptor = tdm.make_tensor_descriptor(x, [16, 32], [32, 1], [16, 32], plain)
    tile = gl.allocate_shared_memory(gl.float32, [16, 32], plain, at.to(gl.float32))
    gl.barrier()
    if STORES:
        tdm.async_store(descriptor, [0, 0], tile)
    else:
        tdm.async_load(descriptor, [0, 0], tile)
    if not IS_EARLY:
        tdm.async_wait(0)
    gl.barrier()
    if STORES:
        gl.store(out + at, gl.load(x + 511 - at))
    else:
        gl.store(x + 511 - at, 0.0)
    tdm.async_wait(0)
    gl.barrier()
    if not STORES:
        gl.store(out + at, tile.load(lanes))


@pytest.mark.parametrize("is_early", EARLY_AND_LATE)
def test_reading_what_a_tensor_store_wrote(is_early):
    out = torch.zeros(512, device="cuda")
    beside_a_copy[(1,)](torch.ones(512, device="cuda"), out, STORES=True, IS_EARLY=is_early)
    assert torch.equal(out.cpu(), 511 - torch.arange(512.0))


@pytest.mark.parametrize("is_early", EARLY_AND_LATE)
def test_overwriting_what_a_tensor_load_read(is_early):
    out = torch.zeros(512, device="cuda")
    beside_a_copy[(1,)](torch.ones(512, device="cuda"), out, STORES=False, IS_EARLY=is_early)
    assert (out == 1).all()
