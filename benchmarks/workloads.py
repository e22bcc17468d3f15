"""What the emulator's benchmarks launch, on gfx950."""

from collections.abc import Callable
from dataclasses import dataclass

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch

from benchmarks.attention import DIM, attention
from kernels.common import device
from kernels.common.host import pointer
from kernels.gdn_decode.dispatch import select_tile
from kernels.gdn_decode.host import gdn_decode
from kernels.gemm_a16w16.host import gemm_a16w16
from kernels.gemm_a16w16.spec import Tile

WAVE, BLOCK = 64, 256
SQUARE_TILE = Tile(128, 128, 64, 2, 2)


@dataclass(frozen=True)
class Work:
    launch: Callable[[], object]
    is_right: Callable[[], bool]
    """After a launch."""


def _normal(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.bfloat16)


def _is_near(actual: torch.Tensor, expected: torch.Tensor) -> bool:
    return bool((actual.float() - expected).abs().max() <= expected.abs().max() / 64)


def _gemm(m: int, n: int, k: int, tile: Tile) -> Work:
    a, b, out = _normal(m, k), _normal(n, k), _normal(m, n)
    return Work(lambda: gemm_a16w16(a, b, out, tile=tile), lambda: _is_near(out, a.float() @ b.float().T))


def square_gemm(size: int) -> Work:
    return _gemm(size, size, size, SQUARE_TILE)


def tall_gemm(m: int) -> Work:
    return _gemm(m, 1024, 1024, SQUARE_TILE)


def skinny_gemm(size: int) -> Work:
    return _gemm(8, size, size, Tile(16, 64, 64, 1, 2))


def flash_attention(length: int) -> Work:
    q, k, v, out = _normal(8, length, DIM), _normal(8, length, DIM), _normal(8, DIM, length), _normal(8, length, DIM)

    def is_right() -> bool:
        reference = torch.nn.functional.scaled_dot_product_attention
        return _is_near(out, reference(q.float(), k.float(), v.float().mT, is_causal=True))

    return Work(lambda: attention(q, k, v, out), is_right)


def gdn(batch: int) -> Work:
    pages = torch.arange(batch, dtype=torch.int32)
    q, k, v, out = (_normal(batch, 1, heads, 128) for heads in (16, 16, 32, 32))
    gates = _normal(batch, 1, 32), _normal(batch, 1, 32), _normal(32), torch.zeros(32)
    state = _normal(batch, 32, 128, 128)
    return Work(
        lambda: gdn_decode(q, k, v, *gates, pages, pages, state, out, tile=select_tile(4)),
        lambda: bool(out.isfinite().all()),
    )


@flyc.kernel
def running_mean(rows: fx.Pointer, out: fx.Pointer, trips: fx.Int32) -> None:
    lane, mean = fx.Int32(fx.thread_idx.x), fx.Float32(0.0)
    for trip in range(trips):
        mean = mean * 0.75 + (rows + (fx.Int32(trip) * WAVE + lane)).load() * 0.25
    (out + lane).store(mean)


@flyc.jit
def _launch_running_mean(rows: fx.Pointer, out: fx.Pointer, trips: fx.Int32) -> None:
    running_mean(rows, out, trips).launch(grid=(1, 1, 1), block=(WAVE, 1, 1))


def one_wave_loop(trips: int) -> Work:
    rows, out = torch.randn(trips, WAVE), torch.zeros(WAVE)
    weights = 0.25 * 0.75 ** torch.arange(trips - 1, -1, -1.0)
    return Work(lambda: _launch_running_mean(pointer(rows), pointer(out), trips), lambda: _is_near(out, weights @ rows))


@flyc.kernel
def pass_along(flags: fx.Pointer, sums: fx.Pointer) -> None:
    """Each workgroup waits for the one before it, and adds one to that one's row."""
    group, lane = fx.Int32(fx.block_idx.x), fx.Int32(fx.thread_idx.x)
    seen = device.load_relaxed(flags + group)
    while seen == 0:
        device.pause()
        seen = device.load_relaxed(flags + group)
    device.acquire_fence()
    (sums + ((group + 1) * WAVE + lane)).store((sums + (group * WAVE + lane)).load() + 1)
    device.release_fence()
    if lane == 0:
        device.store_relaxed(flags + (group + 1), fx.Int32(1))


@flyc.jit
def _launch_pass_along(flags: fx.Pointer, sums: fx.Pointer, groups: fx.Int32) -> None:
    pass_along(flags, sums).launch(grid=(groups, 1, 1), block=(WAVE, 1, 1))


def spinning_chain(groups: int) -> Work:
    flags, sums = torch.zeros(groups + 1, dtype=torch.int32), torch.zeros(groups + 1, WAVE, dtype=torch.int32)

    def launch() -> None:
        flags.copy_(torch.arange(groups + 1) == 0)
        _launch_pass_along(pointer(flags), pointer(sums), groups)

    return Work(launch, lambda: bool((sums[-1] == groups).all()))


@flyc.kernel
def add_to(x: fx.Pointer, y: fx.Pointer, count: fx.Int32) -> None:
    index = fx.Int32(fx.block_idx.x) * BLOCK + fx.Int32(fx.thread_idx.x)
    if index < count:
        (y + index).store((y + index).load() + (x + index).load())


@flyc.jit
def _launch_add_to(x: fx.Pointer, y: fx.Pointer, count: fx.Int32) -> None:
    add_to(x, y, count).launch(grid=((count + BLOCK - 1) // BLOCK, 1, 1), block=(BLOCK, 1, 1))


def update_in_place(count: int) -> Work:
    x, y = torch.ones(count), torch.zeros(count)
    return Work(lambda: _launch_add_to(pointer(x), pointer(y), count), lambda: bool(y.min() == y.max() > 0))


@flyc.kernel
def copy_each(x: fx.Pointer, y: fx.Pointer, count: fx.Int32) -> None:
    index = fx.Int32(fx.block_idx.x) * BLOCK + fx.Int32(fx.thread_idx.x)
    if index < count:
        (y + index).store((x + index).load())


@flyc.jit
def _launch_copy(x: fx.Pointer, y: fx.Pointer, count: fx.Int32) -> None:
    copy_each(x, y, count).launch(grid=((count + BLOCK - 1) // BLOCK, 1, 1), block=(BLOCK, 1, 1))


def copy(count: int) -> Work:
    x, y = torch.randn(count), torch.ones(count)
    return Work(lambda: _launch_copy(pointer(x), pointer(y), count), lambda: torch.equal(x, y))
