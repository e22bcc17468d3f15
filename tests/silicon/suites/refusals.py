"""Kernels that the cuda device must refuse. `# refused: <config>` marks the line that it must name."""

import flydsl.compiler as flyc
import flydsl.expr as fx
from flydsl._mlir import ir
from flydsl._mlir.dialects import llvm
from flydsl.expr.meta import dsl_loc_tracing

import irguard

from .harness import case

# Bare MLIR operations get no line of their own.
call, asm, inttoptr = map(dsl_loc_tracing, (llvm.call_intrinsic, llvm.inline_asm, llvm.inttoptr))


def _intrinsic(name, *operands):
    return fx.Int32.ir_type, f"llvm.amdgcn.{name}", [operand.ir_value() for operand in operands], [], []


def unknown_intrinsic(t, x, out):
    out[t] = fx.Int32(call(*_intrinsic("ds.permute", t * 4, x[t])))  # refused: unknown_intrinsic


def swizzle_mode(t, x, out):
    out[t] = fx.Int32(call(*_intrinsic("ds.swizzle", x[t], fx.Int32(0x801B))))  # refused: swizzle_mode


def inline_asm(t, x, out):
    asm(None, [], "s_nop 0", "", has_side_effects=True)  # refused: inline_asm
    out[t] = x[t]


def library_math(t, x, out):
    out[t] = fx.sin(x[t].to(fx.Float32)).to(fx.Int32)  # refused: library_math


def absolute_lds(t, x, out):
    slot = inttoptr(ir.Type.parse("!llvm.ptr<3>"), (t * 4).ir_value())  # refused: absolute_lds
    llvm.store(x[t].ir_value(), slot)


@flyc.jit
def divergent_barrier(t, x, out):
    if t < 5:
        fx.barrier()  # refused: divergent_barrier
    out[t] = x[t]


@flyc.jit
def divergent_mfma(t, x, out):
    if t < 32:
        ones, zeros = fx.Vector.filled(4, 1.0, fx.Float16), fx.Vector.filled(4, 0.0, fx.Float32)
        sums = fx.rocdl.mfma_f32_16x16x16f16(zeros.type, [ones, ones, zeros])  # refused: divergent_mfma
        out[t] = fx.Vector(sums)[0].to(fx.Int32)


def _configs(*bodies):
    return {getattr(body, "func", body).__name__: {"body": body} for body in bodies}


@irguard.suite(
    archs=["gfx942"], configs=_configs(unknown_intrinsic, swizzle_mode, inline_asm, library_math, absolute_lds)
)
def when_built(body):
    return case(body, 64, lambda x: x)


@irguard.suite(archs=["gfx942"], configs=_configs(divergent_barrier, divergent_mfma))
def when_run(body):
    return case(body, 64, lambda x: x)
