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
from tests.instructions import amd_tables

from .harness import case, intrinsic, launcher, lds

BOTH_WAVE_SIZES = ["gfx950", "gfx1201"]
SOME_DPP = (0, 1, 2, 3, 4, 8, 11, 12)
"""Last hex digits of controls, which take in every kind."""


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


@irguard.suite(archs=BOTH_WAVE_SIZES)
def dpp(arch):
    size, thread = target_for(arch).wave_size, torch.arange(128)
    patterns = {control: lanes for control, lanes in amd_tables.dpp_sources(arch).items() if control % 16 in SOME_DPP}
    controls, on = len(patterns), thread % 7 != 3

    def move(old, value, control, rows=15, banks=15, zero_fill=False):
        modifiers = fx.Int32(control), fx.Int32(rows), fx.Int32(banks), fx.Boolean(zero_fill)
        return type(value)(intrinsic("update.dpp", type(value), old, value, *modifiers))

    def moved(x, lanes, missing, active=thread >= 0):
        source = torch.tensor([-1 if lane is None else lane for lane in lanes])[thread % size]
        place = thread // size * size + source
        return torch.where((source >= 0) & active[place], x[place], missing)

    def every_pattern(t, x, out):
        for row, control in enumerate(patterns):
            out[t + row * 128] = move(t, x[t], control)

    def masked_rows(t, x, out):
        for row, control in enumerate(patterns):
            out[t + row * 128] = move(t, x[t], control, 0b0110, 0b1011, zero_fill=row % 2 == 1)

    @flyc.jit
    def with_idle_lanes(t, x, out):
        if t % 7 != 3:
            masked_rows(t, x, out)
        else:
            for row in fx.range_constexpr(controls):
                out[t + row * 128] = t

    def where_written(x):
        written = torch.isin(thread % size // 16, torch.tensor([1, 2])) & (thread % 16 // 4 != 2) & on
        rows = [moved(x, lanes, 0 if row % 2 else thread, on) for row, lanes in enumerate(patterns.values())]
        return torch.where(written, torch.stack(rows), thread)

    def wide(t, x, out):
        out[t] = move(fx.Int64(-1), x[t], 0x111)

    rows = Output((controls, 128), torch.int32)
    yield case(every_pattern, 128, lambda x: torch.stack([moved(x, p, thread) for p in patterns.values()]), out=rows)
    yield case(with_idle_lanes, 128, where_written, out=rows)
    longs = {"x": Input(torch.arange(128) * 0x123456789AB), "out": Output(128, torch.int64)}
    yield case(wide, 128, lambda x: moved(x, patterns[0x111], -1), **longs)


@irguard.suite(archs=["gfx1201"])
def dpp8():
    def reverse(t, x, out):
        out[t] = fx.Int32(intrinsic("mov.dpp8", fx.Int32, x[t], fx.Int32(0o01234567)))

    return case(reverse, 64, lambda x: x.view(8, 8).flip(1))


@irguard.suite(archs=["gfx942"])
def collectives():
    """FlyDSL's own, which are made of DPP."""

    def scan(t, x, out):
        block_scan = fx.coop.BlockScan[fx.Int32, 256, fx.coop.BlockScanAlgorithm.WARP_SCANS]
        storage = fx.SharedAllocator().allocate(block_scan.SharedStorage).peek()
        out[t] = block_scan.inclusive(x[t], fx.ReductionOp.ADD, storage=storage)

    def wave_sum(t, x, out):
        out[t] = fx.coop.warp_reduce(x[t], fx.ReductionOp.ADD)

    def radix_sort(t, x, out):
        block_sort = fx.coop.BlockRadixSort[fx.Int32, 128, 2]
        storage = fx.SharedAllocator().allocate(block_sort.SharedStorage).peek()
        keys = block_sort((x + t * 2).load(device.vector_of(2, fx.Int32)), storage=storage)
        out[t * 2], out[t * 2 + 1] = keys[0], keys[1]

    yield case(scan, 256, lambda x: x.cumsum(0))
    yield case(wave_sum, 256, lambda x: x.view(4, 64).sum(1).repeat_interleave(64))
    yield case(radix_sort, 128, lambda x: x.sort().values, x=Input(256, torch.int32), out=Output(256, torch.int32))


@irguard.suite(archs=["gfx942"])
def narrow_integers():
    """The machine code converts to 32 bits, or an f16 to 16, and then truncates."""
    values = [300.0, -200, 128, -3, 40000, -40000, 5.9, float("nan")]
    for source, target, expected in [
        (torch.float32, fx.Int8, [44, 56, -128, -3, 64, -64, 5, 0]),
        (torch.float32, fx.Uint8, [44, 56, 128, 253, 64, 192, 5, 0]),
        (torch.float32, fx.Int16, [300, -200, 128, -3, -25536, 25536, 5, 0]),
        (torch.float32, fx.Uint16, [300, 0, 128, 0, 40000, 0, 5, 0]),
        (torch.float16, fx.Int16, [300, -200, 128, -3, 32767, -32768, 5, 0]),
        (torch.float16, fx.Uint8, [44, 56, 128, 253, 255, 0, 5, 0]),
    ]:

        def convert(t, x, out, target=target):
            out[t] = x[t].to(target).to(fx.Int32)

        convert.__name__ = f"{source}-{target.__name__}".removeprefix("torch.")
        yield case(convert, 8, lambda _, e=expected: torch.tensor(e), x=Input(torch.tensor(values, dtype=source)))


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

    def unbound(t, x, out):
        """A descriptor with no data format."""
        base, zero = llvm.inttoptr(ir.Type.parse("!llvm.ptr<1>"), fx.Int64(fx.ptrtoint(x)).ir_value()), fx.Int32(0)
        rsrc = intrinsic("make.buffer.rsrc", ir.Type.parse("!llvm.ptr<8>"), base, fx.Int16(0), fx.Int64(256), zero)
        out[t] = fx.Int32(intrinsic("raw.ptr.buffer.load", fx.Int32, rsrc, t * 4, zero, zero)) + x[t]

    yield case(unbound, 64, lambda x: x)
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
