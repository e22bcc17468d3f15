"""Kernels in pairs, one with a fault that the card or the back end decides, and one without."""

import flydsl.compiler as flyc
import flydsl.expr as fx
import torch
from flydsl._mlir import ir
from flydsl._mlir.dialects import llvm

import irguard
from irguard import Case, Input, Output, Scratch
from irguard.model import target_for
from kernels.common import device
from kernels.common.host import pointer
from tests.silicon.suites.harness import case, intrinsic, launcher

SIDES = {"faulty": {"faulty": True}, "fixed": {"faulty": False}}


@irguard.suite(archs=["gfx942"], configs=SIDES)
def forgotten_clamp(faulty):
    def quantize(t, x, out):
        value = x[t] if faulty else -fx.maxnumf(-fx.maxnumf(x[t], fx.Float32(-128)), fx.Float32(-127))
        out[t] = value.to(fx.Int8).to(fx.Int32)

    x = Input(torch.tensor([300.0, -200, 128, 5]))
    return case(quantize, 4, lambda x: x.clamp(-128, 127), x=x, out=Output(4, torch.int32))


@irguard.suite(archs=["gfx950"], configs=SIDES)
def tall_grid(faulty):
    """aiter 4417."""

    def copy(t, x, out):
        row = fx.block_idx.x + fx.block_idx.y
        out[row] = x[row]

    args = {"x": Input(65536, torch.int32), "out": Output(65536, torch.int32)}
    return Case("rows", args, launcher(copy, 1, grid=(1, 65536, 1) if faulty else (65536, 1, 1)), sampled=True)


@irguard.suite(archs=["gfx950"], configs=SIDES)
def block_past_its_bound(faulty):
    """FlyDSL 639: a block whose size is known only at run time gets the default bound, 256."""

    @flyc.kernel(**({} if faulty else {"known_block_size": [512, 1, 1]}))
    def copy(x: fx.Pointer, out: fx.Pointer):
        out[fx.thread_idx.x] = x[fx.thread_idx.x]

    @flyc.jit
    def launch(x: fx.Pointer, out: fx.Pointer, threads: fx.Int32):
        copy(x, out).launch(grid=(1, 1, 1), block=(threads if faulty else 512, 1, 1))

    args = {"x": Input(512, torch.int32), "out": Output(512, torch.int32)}
    return Case("copy", args, lambda x, out: launch(pointer(x), pointer(out), 512), lambda x, out: out.copy_(x))


@irguard.suite(archs=["gfx1201"], configs=SIDES)
def assumes_64_lanes(faulty):
    """aiter 3528."""
    lanes = 64 if faulty else 32

    def total(t, x, out):
        value = x[t]
        for bit in range(lanes.bit_length() - 1):
            value = value + value.shuffle_xor(1 << bit, lanes)
        out[t] = value

    return case(total, 64, lambda x: x.view(-1, lanes).sum(1).repeat_interleave(lanes))


@irguard.suite(archs=["gfx950"], configs=SIDES)
def register_index(faulty):
    def pick(t, x, out):
        held = fx.make_rmem_tensor(2, fx.Int32)
        held[0], held[1] = x[t], x[t] + 1
        out[t] = held[t % (3 if faulty else 2)]

    return case(pick, 64, lambda x: x + torch.arange(64) % 2)


@irguard.suite(archs=["gfx90a"], configs=SIDES)
def grid_barrier(faulty):
    """Three workgroups for each CU, of which two fit if a lane takes 256 registers."""
    groups = 3 * target_for("gfx90a").compute_units

    @flyc.jit
    def meet(t, x, out):
        if fx.const_expr(faulty):
            llvm.inline_asm(None, [], "s_nop 0", "~{v255}", has_side_effects=True)
        if t == 0:
            seen = device.atomic_add(x, fx.Int32(1))
            while seen < groups:
                seen = device.load_relaxed(x)
            out[fx.block_idx.x] = seen

    args = {"x": Scratch(torch.zeros(1, dtype=torch.int32)), "out": Output(groups, torch.int32)}
    run = launcher(meet, 256, grid=(groups, 1, 1))
    return Case("meet", args, lambda x, out: run(x.zero_(), out), lambda x, out: out.fill_(groups))


@irguard.suite(archs=["gfx1201"], configs=SIDES)
def descriptor_flags(faulty):
    """CDNA's flags, with which an RDNA card reads only zeros."""

    def copy(t, x, out):
        base = llvm.inttoptr(ir.Type.parse("!llvm.ptr<1>"), fx.Int64(fx.ptrtoint(x)).ir_value())
        fields = fx.Int16(0), fx.Int64(256), fx.Int32(0x27000 if faulty else 0x31027000)
        descriptor = intrinsic("make.buffer.rsrc", ir.Type.parse("!llvm.ptr<8>"), base, *fields)
        out[t] = fx.Int32(intrinsic("raw.ptr.buffer.load", fx.Int32, descriptor, t * 4, fx.Int32(0), fx.Int32(0)))

    return case(copy, 64, lambda x: x)
