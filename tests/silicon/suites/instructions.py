"""One small kernel for each thing that the cuda device translates. They must pass on every device."""

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch
from flydsl._mlir import ir
from flydsl._mlir.dialects import llvm

import irguard
from irguard import Case, Input, Output, Scratch, State
from irguard.model import target_for
from kernels.common import device
from kernels.common.host import ELEMENT_TYPES

from .harness import case, intrinsic, launcher, lds

BOTH_WAVE_SIZES = ["gfx950", "gfx1201"]


def _bpermute(lane, value):
    return fx.Int32(intrinsic("ds.bpermute", fx.Int32, lane * 4, value))


@irguard.suite(archs=["gfx942"])
def ids():
    def number(_, x, out):
        place = 0
        for index, size in [(fx.block_idx, (2, 3, 2)), (fx.thread_idx, (5, 7, 3))]:
            for axis, count in zip("zyx", reversed(size), strict=True):
                place = place * count + getattr(index, axis)
        lane = intrinsic("mbcnt.lo", fx.Int32, fx.Int32(-1), fx.Int32(0))
        out[place] = fx.Int32(intrinsic("mbcnt.hi", fx.Int32, fx.Int32(-1), lane)) + x[place]

    lanes = (torch.arange(105, dtype=torch.int32) % 64).repeat(12)
    tensors = {"x": Input(1260, torch.int32), "out": Output(1260, torch.int32)}
    return case(number, (5, 7, 3), lambda x: x + lanes, grid=(2, 3, 2), **tensors)


@irguard.suite(archs=BOTH_WAVE_SIZES)
def cross_lane(arch):
    size = target_for(arch).wave_size
    thread = torch.arange(1024)
    lane, first = thread % size, thread // size * size
    steps = [1 << bit for bit in range(size.bit_length() - 1)]

    def butterflies(t, x, out):
        for row, step in enumerate(steps):
            out[t + row * 1024] = fx.shuffle_xor(x[t], step, size)

    def any_lane(t, x, out):
        out[t] = _bpermute(t * 7 + 3, x[t])

    @flyc.jit
    def from_inactive_lanes(t, x, out):
        value = fx.Int32(-1)
        if t % 3 != 0:
            near = fx.Int32(intrinsic("ds.swizzle", fx.Int32, x[t], fx.Int32(5 << 10 | 31)))
            value = near ^ _bpermute(t + 20, x[t])
        out[t] = value

    def active_only(x):
        held = x * (thread % 3 != 0)
        return torch.where(thread % 3 != 0, held[thread ^ 5] ^ held[first + (lane + 20) % size], -1)

    @flyc.jit
    def votes_in_a_divergent_loop(t, x, out):
        total = fx.Int32(0)
        for _ in range(t % 5):
            votes = fx.Int64(intrinsic("ballot", fx.Int64, t % 2 == 0))
            total = total + fx.Int32(llvm.intr_ctpop(votes.ir_value()))
            total = total ^ fx.Int32(intrinsic("readfirstlane", fx.Int32, x[t]))
        out[t] = total ^ _bpermute(t + 1, x[t])

    def votes(x):
        total = torch.zeros_like(x).view(-1, size)
        for step in range(4):
            active = (thread % 5 > step).view(-1, size)
            count = (active & (thread % 2 == 0).view(-1, size)).sum(1, keepdim=True).int()
            leader = x.view(-1, size).gather(1, active.int().argmax(1, keepdim=True))
            total = torch.where(active, (total + count) ^ leader, total)
        return total.flatten() ^ x[first + (lane + 1) % size]

    rows = Output((len(steps), 1024), torch.int32)
    yield case(butterflies, 1024, lambda x: torch.stack([x[thread ^ step] for step in steps]), out=rows)
    yield case(any_lane, 1024, lambda x: x[first + (thread * 7 + 3) % size])
    yield case(from_inactive_lanes, 1024, active_only)
    yield case(votes_in_a_divergent_loop, 1024, votes)


@irguard.suite(archs=["gfx950"], configs={"16": {"row": 16}, "32": {"row": 32}})
def row_swap(row):
    def swap(t, x, out):
        pair, no = ir.Type.parse("!llvm.struct<(i32, i32)>"), fx.Boolean(False)
        both = intrinsic(f"permlane{row}.swap", pair, x[t], x[t + 128], no, no)
        for index in range(2):
            out[t + 128 * index] = fx.Int32(llvm.extractvalue(fx.Int32.ir_type, both, [index]))

    def swapped(x):
        return x.view(2, -1, 2, row).transpose(0, 2)

    return case(swap, 128, swapped, x=Input(256, torch.int32), out=Output(256, torch.int32))


@irguard.suite(archs=["gfx1201"])
def across_rows():
    def reverse(t, x, out):
        no = fx.Boolean(False)
        selectors = fx.Uint32(0x89ABCDEF), fx.Uint32(0x01234567)
        out[t] = fx.Int32(intrinsic("permlanex16", fx.Int32, fx.Int32(0), x[t], *selectors, no, no))

    return case(reverse, 64, lambda x: x.view(2, 32).flip(1))


@irguard.suite(archs=BOTH_WAVE_SIZES)
def shared_memory(arch):
    size = target_for(arch).wave_size

    @flyc.jit
    def within_a_wave(t, x, out):
        """No barrier. Half of each wave dawdles, so that its warps would drift apart."""
        slots = lds(1024)
        value = x[t]
        for _ in range(fx.Int32(9)):
            if t % size >= size // 2:
                device.pause()
            slots[t] = value
            value = slots[t ^ (size - 1)] + 1
        out[t] = value

    @flyc.jit
    def from_one_lane(t, x, out):
        slots = lds(32)
        if t % size == size - 1:
            slots[t // size] = x[t]
        out[t] = slots[t // size]

    def past_48_kib(t, x, out):
        slots = lds(16384)
        slots[t * 64 + 63] = x[t]
        fx.barrier()
        out[t] = slots[(255 - t) * 64 + 63]

    def static_and_dynamic(t, x, out):
        static, dynamic = lds(256), fx.recast_iter(fx.Int32, fx.get_dyn_shared())
        static[t] = x[t]
        dynamic[t * 60] = x[t] + 1
        fx.barrier()
        out[t] = static[255 - t] ^ dynamic[t * 60]

    @flyc.jit
    def after_waves_have_ended(t, x, out):
        slots = lds(128)
        if t < 128:
            slots[t] = x[t]
            fx.barrier()
            out[t] = slots[127 - t]

    yield case(within_a_wave, 1024, lambda x: x.view(-1, size).flip(1) + 9)
    yield case(from_one_lane, 200 // size * size, lambda x: x[size - 1 :: size].repeat_interleave(size))
    yield case(past_48_kib, 256, lambda x: x.flip(0))
    yield case(static_and_dynamic, 256, lambda x: x.flip(0) ^ (x + 1), dynamic_lds=61440)
    yield case(after_waves_have_ended, 256, lambda x: x[:128].flip(0), out=Output(128, torch.int32))


@irguard.suite(archs=["gfx942"])
def buffer_ranges():
    """The descriptors cover 150 of 256 dwords, which cuts the 38th lane's four in two."""
    tensors = {"x": Input(256, torch.int32), "out": Output(256, torch.int32)}

    def loads(t, x, out):
        (out + t * 4).store((fx.rocdl.make_buffer_ptr(x, 600) + t * 4).load(device.vector_of(4, fx.Int32)))

    def unaligned_loads(t, x, out):
        (out + t * 4).store((fx.rocdl.make_buffer_ptr(x, 600) + (t * 4 + 1)).load(device.vector_of(4, fx.Int32)))

    def stores(t, x, out):
        (fx.rocdl.make_buffer_ptr(out, 600) + t * 4).store((x + t * 4).load(device.vector_of(4, fx.Int32)))

    yield case(loads, 64, lambda x: x * (torch.arange(256) < 150), **tensors)
    yield case(unaligned_loads, 64, lambda x: x.roll(-1) * (torch.arange(256) < 149), **tensors)
    yield Case("stores", tensors, launcher(stores, 64), lambda x, out: out[:150].copy_(x[:150]))


ADDENDS = {"i32": torch.int32, "i64": torch.int64, "f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


@irguard.suite(archs=["gfx942"])
def atomics():
    """Small whole numbers, so that no order of addition rounds."""

    def add(t, x, out):
        pair = (x + (fx.block_idx.x * 128 + t) * 2).load(device.vector_of(2, x.element_type))
        if issubclass(x.element_type, fx.Integer):
            for index in range(2):
                device.atomic_add(out + (t % 16 * 2 + index), pair[index])
        else:
            device.atomic_add_floats(out + t % 16 * 2, pair)

    def small(shape, generator):
        return torch.randint(-3, 4, shape, generator=generator)

    for name, dtype in ADDENDS.items():
        exact = {"rtol": 0, "atol": 0}
        args = {"x": Input((32, 32), dtype, init=small), "out": State(32, dtype, init=small, **exact)}
        yield Case(name, args, launcher(add, 128, grid=(4, 1, 1)), lambda x, out: out.add_(x.sum(0)))


MFMAS = {
    "16x16x16f16": (torch.float16, 4),
    "16x16x16bf16_1k": (torch.bfloat16, 4),
    "16x16x32_f16": (torch.float16, 8),
    "16x16x32_bf16": (torch.bfloat16, 8),
}


def _mfma_case(name, dtype, per_lane):
    def multiply(t, x, out):
        piece = device.vector_of(per_lane, ELEMENT_TYPES[dtype])
        wave, row, group = t // 64, t % 16, t % 64 // 16
        a, b = ((x + (((wave * 2 + which) * 16 + row) * 4 + group) * per_lane).load(piece) for which in range(2))
        if name.endswith("1k"):
            a, b = a.bitcast(fx.Int16), b.bitcast(fx.Int16)
        start = fx.Vector.filled(4, 0.5, fx.Float32)
        sums = fx.Vector(getattr(fx.rocdl, f"mfma_f32_{name}")(device.vector_of(4, fx.Float32), [a, b, start]))
        for index in range(4):
            out[(wave * 16 + group * 4 + index) * 16 + row] = sums[index]

    multiply.__name__ = name
    tensors = {"x": Input((16, 2, 16, 4 * per_lane), dtype), "out": Output((16, 16, 16), torch.float32)}
    return case(multiply, 1024, lambda x: x[:, 0] @ x[:, 1].mT + 0.5, **tensors)


@irguard.suite(archs=["gfx950"])
def mfma():
    for name, form in MFMAS.items():
        yield _mfma_case(name, *form)


@irguard.suite(archs=["gfx942"])
def transcendentals():
    def of(name, values):
        def apply(t, x, out):
            out[t] = getattr(fx, name)(x[t])

        apply.__name__ = name
        x = Input(values.float())
        return case(apply, 256, getattr(torch, name), x=x, out=Output(256, torch.float32, rtol=5e-7, atol=0))

    wide = torch.linspace(-80, 80, 256)
    positive = torch.cat([1 + torch.linspace(-1e-3, 1e-3, 128), wide[::2].exp()])
    return [of("exp", wide), of("exp2", wide), of("log", positive), of("log2", positive)]


@irguard.suite(archs=["gfx942"])
def dispatch_id():
    """`x` keeps the last id, through the steps and into the replay."""

    def differs(t, x, out):
        new = device.dispatch_id()
        out[0] = ((new != x[0]) & (new != 0)).to(fx.Int32)
        x[0] = new

    args = {"x": Scratch(torch.zeros(1, dtype=torch.int64)), "out": Output(1, torch.int32)}
    return Case("differs", args, launcher(differs, 1), lambda x, out: out.fill_(1), steps=2)


@irguard.suite(archs=["gfx942"])
def tape():
    """Torch's operations and launches that depend on each other, on the null stream and on two others."""

    def increment(t, x, out):
        out[t] = x[t] + 1

    plus_one = launcher(increment, 64)

    def wrapper(x, out):
        doubled, main = x * 2, torch.cuda.current_stream()
        sides = [torch.cuda.Stream(), torch.cuda.Stream()]
        for side in sides:
            side.wait_stream(main)
        for row, side in enumerate(sides):
            with torch.cuda.stream(side):
                plus_one(doubled[row], out[row])
                out[row] += row
        for side in sides:
            main.wait_stream(side)
        plus_one(out[0] ^ out[1], out[2])

    def reference(x, out):
        out[0], out[1] = x[0] * 2 + 1, x[1] * 2 + 2
        out[2] = (out[0] ^ out[1]) + 1

    return Case("streams", {"x": Input((2, 64), torch.int32), "out": Output((3, 64), torch.int32)}, wrapper, reference)
