"""Tensor descriptors, which on sm_90 are tensor maps for TMA, whether the host or the kernel makes them."""

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

from .inputs import operands, random, whole, zeros
from .registry import BITS, add, hopper_probe, name_of

HOPPER = {"archs": ("sm_90",)}


def use_scratch():
    triton.set_allocator(lambda size, alignment, stream: torch.empty(size, dtype=torch.int8, device="cuda"))


@triton.jit
def _move(source, target, seen, M: tl.constexpr, N: tl.constexpr):
    row, column = tl.program_id(0) * M, tl.program_id(1) * N
    tile = source.load([row - 3, column])
    place = tl.program_id(0) * 2 + tl.program_id(1)
    tl.store(seen + place * M * N + tl.arange(0, M)[:, None] * N + tl.arange(0, N), tile)
    target.store([row, column], tile)


@triton.jit
def _move_by_own_maps(a, b, seen, m, n, pitch, M: tl.constexpr, N: tl.constexpr, PADDING: tl.constexpr):
    source = tl.make_tensor_descriptor(a, [m, n], [pitch, 1], [M, N], PADDING)
    _move(source, tl.make_tensor_descriptor(b, [m, n], [pitch, 1], [M, N]), seen, M, N)


def move(dtype, width, on_host, padding="zero", short=0):
    """Tiles that hang over each edge of the tensor, whose rows end `short` elements before a multiple of 16 bytes."""
    m, pitch = 27, 2 * width
    n = pitch - (short or 16 // dtype.itemsize)
    a, b, seen = random(dtype, m, pitch), zeros(dtype, m, pitch), zeros(dtype, 4, 16, width)
    if on_host:
        source, target = (TensorDescriptor(x, [m, n], [pitch, 1], [16, width], padding) for x in (a, b))
        _move[(2, 2)](source, target, seen, 16, width)
    else:
        use_scratch()
        _move_by_own_maps[(2, 2)](a, b, seen, m, n, pitch, 16, width, padding)
    yield "loaded", seen, BITS
    yield "stored", b, BITS


for place, on_host in (("host", True), ("kernel", False)):
    for width in (8, 16, 32, 128):
        add(f"tiles_{place}_{width}", move, torch.float16, width, on_host, **HOPPER)
    add(f"tiles_{place}_int8_ragged", move, torch.int8, 64, on_host, short=5, **HOPPER)
    for each in (torch.bfloat16, torch.float32, torch.float64):
        add(f"tiles_{place}_{name_of(each)}_nan", move, each, 16, on_host, "nan", short=1, **HOPPER)
add("tiles_without_tma", move, torch.float16, 32, True, archs=("sm_80",))


@triton.jit
def _move_box(source, target, RANK: tl.constexpr):
    target.store((0,) * RANK, source.load((1,) * (RANK - 1) + (4,)) + 1)


def move_box(rank):
    shape, box = (3, 2, 3, 5, 40)[-rank:], [2, 2, 2, 4, 32][-rank:]
    a, b = random(torch.int32, *shape), zeros(torch.int32, *shape)
    _move_box[(1,)](TensorDescriptor.from_tensor(a, box), TensorDescriptor.from_tensor(b, box), rank)
    yield "all", b, BITS


for rank in (1, 3, 4, 5):
    add(f"tiles_of_rank_{rank}", move_box, rank, **HOPPER)


@triton.jit
def _combine(a, target, NAMES: tl.constexpr):
    x = tl.load(a + tl.program_id(0) * 256 + tl.arange(0, 8)[:, None] * 32 + tl.arange(0, 32))
    for row in tl.static_range(len(NAMES)):
        getattr(target, NAMES[row])([8 * row, 0], x)


def combine(dtype, names, width=32):
    names = [f"atomic_{name}" for name in names.split()]
    make = whole if dtype.is_floating_point else random
    out = make(dtype, 8 * len(names) - 1, 32, seed=1)
    _combine[(3,)](
        make(dtype, 3, 8, 32),
        TensorDescriptor(out, [len(out), width], [32, 1], [8, 32]),
        tuple(map(tl.constexpr, names)),
    )
    yield "all", out, BITS


for each, names in ((torch.int32, "add min max and or xor"), (torch.bfloat16, "add min max"), (torch.float32, "add")):
    add(f"tile_atomics_{name_of(each)}", combine, each, names, **HOPPER)
add("tile_atomics_ragged", combine, torch.float32, "add", width=29, **HOPPER)


@triton.jit
def _copy_tile(source, out):
    tl.store(out + tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32), source.load([0, 0]))


def tile_as_tf32():
    x, out = operands(torch.float32, 1024)[0].reshape(32, 32), zeros(torch.float32, 32, 32)
    _copy_tile[(1,)](TensorDescriptor(x, [32, 32], [32, 1], [32, 32], round_f32_to_tf32=True), out)
    yield "all", out, BITS


add("tile_as_tf32", tile_as_tf32, since="3.9", **HOPPER)


@triton.jit
def _matmul(a, b, out, k, M: tl.constexpr, K: tl.constexpr):
    total = tl.zeros((M, M), tl.float32)
    for start in range(0, k, K):
        total = tl.dot(a.load([tl.program_id(0) * M, start]), b.load([start, 0]), total)
    out.store([tl.program_id(0) * M, 0], total.to(tl.float16))


@hopper_probe
def matmul_by_tiles():
    a, b, out = whole(torch.float16, 100, 200), whole(torch.float16, 200, 64, seed=1), zeros(torch.float16, 100, 64)
    maps = [TensorDescriptor.from_tensor(x, box) for x, box in ((a, [64, 32]), (b, [32, 64]), (out, [64, 64]))]
    _matmul[(2,)](*maps, 200, 64, 32)
    yield "all", out, BITS


@triton.jit
def _specialized_matmul(a, b, out, m, k, M: tl.constexpr, K: tl.constexpr):
    left = tl.make_tensor_descriptor(a, [m, k], [k, 1], [M, K])
    right = tl.make_tensor_descriptor(b, [M, k], [k, 1], [M, K])
    result = tl.make_tensor_descriptor(out, [m, M], [M, 1], [M, M])
    total = tl.zeros((M, M), tl.float32)
    for step in tl.range(tl.cdiv(k, K), warp_specialize=True):
        total = tl.dot(left.load([tl.program_id(0) * M, step * K]), right.load([0, step * K]).T, total)
    result.store([tl.program_id(0) * M, 0], total.to(tl.float16))


@hopper_probe
def matmul_with_specialized_warps():
    use_scratch()
    a, b, out = whole(torch.float16, 256, 320), whole(torch.float16, 128, 320, seed=1), zeros(torch.float16, 256, 128)
    _specialized_matmul[(2,)](a, b, out, 256, 320, 128, 64, num_warps=4, num_stages=2)
    yield "all", out, BITS
