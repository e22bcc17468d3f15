"""Ten Triton kernels of the usual kinds, at the usual tile sizes, each with a problem and torch's answer."""

# mypy: disable-error-code="no-untyped-def"
# Triton reads a kernel's annotations as part of its signature.

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import triton
import triton.language as tl


@dataclass(frozen=True)
class Problem:
    kernel: Any
    grid: tuple[int, ...]
    args: tuple[Any, ...]
    """The first is the output."""
    expected: torch.Tensor


@triton.jit
def _add(out, x, y, size, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.store(out + at, tl.load(x + at, at < size) + tl.load(y + at, at < size), at < size)


def add() -> Problem:
    x, y = torch.randn(2, 1_000_000)
    return Problem(_add, (triton.cdiv(len(x), 1024),), (torch.empty_like(x), x, y, len(x), 1024), x + y)


@triton.jit
def _swiglu(out, gate_up, width: tl.constexpr):
    row, column = tl.program_id(0), tl.arange(0, width)
    gate = tl.load(gate_up + 2 * row * width + column).to(tl.float32)
    tl.store(out + row * width + column, gate * tl.sigmoid(gate) * tl.load(gate_up + (2 * row + 1) * width + column))


def swiglu() -> Problem:
    x = torch.randn(512, 2, 2048).half()
    expected = torch.nn.functional.silu(x[:, 0].float()) * x[:, 1]
    return Problem(_swiglu, (512,), (torch.empty(512, 2048).half(), x, 2048), expected)


@triton.jit
def _softmax(out, x, width, block: tl.constexpr):
    column = tl.arange(0, block)
    at = tl.program_id(0) * width + column
    row = tl.load(x + at, column < width, -float("inf"))
    weights = tl.exp(row - tl.max(row))
    tl.store(out + at, weights / tl.sum(weights), column < width)


def softmax() -> Problem:
    x = torch.randn(512, 1000)
    return Problem(_softmax, (512,), (torch.empty_like(x), x, 1000, 1024), x.softmax(1))


@triton.jit
def _layer_norm(out, x, gain, bias, width: tl.constexpr):
    column = tl.arange(0, width)
    at = tl.program_id(0) * width + column
    row = tl.load(x + at).to(tl.float32)
    centered = row - tl.sum(row) / width
    scale = tl.rsqrt(tl.sum(centered * centered) / width + 1e-5)
    tl.store(out + at, centered * scale * tl.load(gain + column) + tl.load(bias + column))


def layer_norm() -> Problem:
    x, gain, bias = torch.randn(512, 2048).half(), torch.randn(2048), torch.randn(2048)
    expected = torch.layer_norm(x.float(), (2048,), gain, bias)
    return Problem(_layer_norm, (512,), (torch.empty_like(x), x, gain, bias, 2048), expected)


@triton.jit
def _matmul(out, a, b, n, k: tl.constexpr, tile: tl.constexpr, step: tl.constexpr):
    row = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    column = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    total = tl.zeros((tile, tile), tl.float32)
    for start in range(0, k, step):
        inner = start + tl.arange(0, step)
        total = tl.dot(tl.load(a + row * k + inner[None, :]), tl.load(b + inner[:, None] * n + column), total)
    tl.store(out + row * n + column, total)


def matmul() -> Problem:
    a, b = torch.randn(2, 512, 512).half()
    return Problem(_matmul, (8, 8), (torch.empty(512, 512), a, b, 512, 512, 64, 32), a.float() @ b.float())


@triton.jit
def _attention(out, q, k, v, length: tl.constexpr, dim: tl.constexpr, tile: tl.constexpr):
    head = tl.program_id(1) * length * dim + tl.arange(0, dim)[None, :]
    row = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    queries = tl.load(q + head + row * dim)
    peak, mass = tl.full((tile, 1), -float("inf"), tl.float32), tl.zeros((tile, 1), tl.float32)
    total = tl.zeros((tile, dim), tl.float32)
    for start in range(0, length, tile):
        at = head + (start + tl.arange(0, tile))[:, None] * dim
        scores = tl.dot(queries, tl.trans(tl.load(k + at))) / dim**0.5
        new_peak = tl.maximum(peak, tl.max(scores, 1, keep_dims=True))
        weights, decay = tl.exp(scores - new_peak), tl.exp(peak - new_peak)
        mass = mass * decay + tl.sum(weights, 1, keep_dims=True)
        total = tl.dot(weights.to(tl.float16), tl.load(v + at), total * decay)
        peak = new_peak
    tl.store(out + head + row * dim, total / mass)


def attention() -> Problem:
    q, k, v = torch.randn(3, 16, 256, 64).half()
    expected = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float())
    return Problem(_attention, (4, 16), (torch.empty_like(q), q, k, v, 256, 64, 64), expected)


@triton.jit
def _transpose(out, x, size, tile: tl.constexpr):
    row = tl.program_id(0) * tile + tl.arange(0, tile)[:, None]
    column = tl.program_id(1) * tile + tl.arange(0, tile)[None, :]
    tl.store(out + column * size + row, tl.load(x + row * size + column))


def transpose() -> Problem:
    x = torch.randn(1024, 1024)
    return Problem(_transpose, (32, 32), (torch.empty_like(x), x, 1024, 32), x.T)


@triton.jit
def _embedding(out, table, tokens, width: tl.constexpr):
    column, token = tl.arange(0, width), tl.load(tokens + tl.program_id(0))
    tl.store(out + tl.program_id(0) * width + column, tl.load(table + token * width + column))


def embedding() -> Problem:
    table, tokens = torch.randn(4096, 1024).half(), torch.randint(4096, (1024,))
    return Problem(_embedding, (1024,), (torch.empty(1024, 1024).half(), table, tokens, 1024), table[tokens])


@triton.jit
def _count(out, experts, size, block: tl.constexpr):
    at = tl.program_id(0) * block + tl.arange(0, block)
    tl.atomic_add(out + tl.load(experts + at, at < size, 0), 1, at < size, sem="relaxed")


def count_experts() -> Problem:
    experts = torch.randint(256, (131_000,), dtype=torch.int32)
    return Problem(_count, (512,), (torch.zeros(256, dtype=torch.int32), experts, 131_000, 256), experts.bincount())


@triton.jit
def _cumsum(out, x, width: tl.constexpr):
    at = tl.program_id(0) * width + tl.arange(0, width)
    tl.store(out + at, tl.cumsum(tl.load(x + at)))


def cumsum() -> Problem:
    x = torch.randn(512, 1024)
    return Problem(_cumsum, (512,), (torch.empty_like(x), x, 1024), x.cumsum(1))


PROBLEMS: tuple[Callable[[], Problem], ...] = (
    *(add, swiglu, softmax, layer_norm, matmul),
    *(attention, transpose, embedding, count_experts, cumsum),
)
