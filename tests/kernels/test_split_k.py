"""The split-K handshake on the emulator. Inputs are small integers, so one lost or repeated add changes the result."""

import pytest
import torch

import irguard
from kernels.gemm_a16w16 import Tile, gemm_a16w16
from kernels.gemm_a16w16.host import new_semaphores
from kernels.gemm_a16w16.splitk import CLAIM, PASSED, READY, WORDS_PER_TILE


class Product:
    def __init__(self, m, splits, dtype=torch.float16, out_dtype=torch.float16):
        generator = torch.Generator().manual_seed(m)
        k = 64 * splits
        self.a, self.b, self.bias = (
            torch.randint(-1, 2, shape, generator=generator).to(dtype) for shape in ((m, k), (64, k), (64,))
        )
        self.out = torch.full((m, 64), torch.nan, dtype=out_dtype)
        self.tile = Tile(16, 32, 64, 1, 2, splits)

    def launch(self, semaphores=None):
        gemm_a16w16(self.a, self.b, self.out, self.bias, tile=self.tile, semaphores=semaphores)

    def is_exact(self):
        return torch.equal(self.out.double(), self.a.double() @ self.b.double().T + self.bias)


def run(products, semaphores):
    with irguard.emulate("gfx942", sanitize=True):
        for product in products:
            product.launch(semaphores)


def test_launches_of_different_shapes_and_splits_share_an_array_and_leave_no_token():
    kinds = [(2, torch.float16, torch.float16), (3, torch.bfloat16, torch.bfloat16), (7, torch.float16, torch.float32)]
    products = [Product(m, *kind) for m in (40, 1, 17) for kind in kinds]
    semaphores = new_semaphores("cpu")
    run(products, semaphores)
    assert [product.is_exact() for product in products] == [True] * 9
    assert not semaphores.view(-1, WORDS_PER_TILE)[:, [CLAIM, READY]].any()


@pytest.mark.parametrize(
    "left",
    [{CLAIM: 2**40}, {CLAIM: 2**40, READY: 2**40}, {CLAIM: 2**40, READY: 2**40, PASSED: 1}, {PASSED: -1, READY: -1}],
    ids=["claimed", "published", "partly-passed", "garbage"],
)
def test_what_an_aborted_launch_left_does_not_matter(left):
    semaphores = new_semaphores("cpu")
    for word, value in left.items():
        semaphores[word::WORDS_PER_TILE] = value
    products = [Product(17, 3, torch.bfloat16, torch.bfloat16) for _ in range(2)]
    run(products, semaphores)
    assert all(product.is_exact() for product in products)


def test_streams_that_run_together_do_not_disturb_one_another():
    products = [Product(m, 2) for m in (17, 18, 19, 20)]
    with irguard.emulate("gfx942", sanitize=True):
        streams = [torch.cuda.Stream(), torch.cuda.Stream()]
        for product, stream in zip(products, streams * 2, strict=True):
            with torch.cuda.stream(stream):
                product.launch()
    assert all(product.is_exact() for product in products)
