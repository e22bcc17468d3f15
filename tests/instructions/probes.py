"""Kernels whose machine code shows what the back end does where the IR does not say."""

import flydsl.expr as fx
import torch
from flydsl._mlir import ir
from flydsl._mlir.dialects import llvm

import irguard
from irguard import Input
from tests.silicon.suites.harness import case, intrinsic

SOURCES = {"half": torch.float16, "bfloat": torch.bfloat16, "float": torch.float32}
CASTS = [(opcode, bits) for opcode in ("fptosi", "fptoui") for bits in (8, 16, 32)]


@irguard.suite(archs=["gfx942", "gfx1201"], configs={name: {"dtype": dtype} for name, dtype in SOURCES.items()})
def conversions(dtype):
    """Marks in the assembly, through which each value passes, keep the conversions apart and in order."""

    def convert(t, x, out):
        value = x[t].ir_value()
        for opcode, bits in CASTS:
            value = llvm.inline_asm(value.type, [value], "; from", "=v,0", has_side_effects=True)
            narrow = getattr(llvm, opcode)(ir.IntegerType.get_signless(bits), value)
            wide = narrow if bits == 32 else llvm.zext(fx.Int32.ir_type, narrow)
            value = llvm.inline_asm(value.type, [value, wide], "; to", "=v,0,v", has_side_effects=True)

    return case(convert, 1, lambda x: x, x=Input(1, dtype))


@irguard.suite(archs=["gfx942", "gfx1250"])
def descriptor():
    def describe(t, x, out):
        base = llvm.inttoptr(ir.Type.parse("!llvm.ptr<1>"), fx.Int64(0x1234_5678_9ABC).ir_value())
        fields = fx.Int16(0x155), fx.Int64(0x0FED_CBA9), fx.Int32(0x0002_7002)
        made = intrinsic("make.buffer.rsrc", ir.Type.parse("!llvm.ptr<8>"), base, *fields)
        out[t] = fx.Int32(intrinsic("raw.ptr.buffer.load", fx.Int32, made, t * 4, fx.Int32(0), fx.Int32(0)))

    return case(describe, 64, lambda x: x)


def _swap(t, x, out):
    no = fx.Boolean(False)
    both = intrinsic("permlane16.swap", ir.Type.parse("!llvm.struct<(i32, i32)>"), x[t], t, no, no)
    out[t] = fx.Int32(llvm.extractvalue(fx.Int32.ir_type, both, [0]))


def _narrow_ballot(t, x, out):
    out[t] = fx.Int32(intrinsic("ballot", fx.Int32, x[t] > 0))


@irguard.suite(
    archs=["gfx942", "gfx950", "gfx1201"], configs={"swap": {"body": _swap}, "ballot": {"body": _narrow_ballot}}
)
def availability(body):
    return case(body, 64, lambda x: x)
