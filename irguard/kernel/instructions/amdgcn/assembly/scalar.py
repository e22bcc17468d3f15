"""Scalar statements: waits, barriers, hints, branches round a barrier, arithmetic, and `m0`."""

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, waves_of
from irguard.kernel.context import Context
from irguard.kernel.instructions.amdgcn.assembly.block import AsmBlock, mnemonic
from irguard.kernel.instructions.amdgcn.synchronization import wait_until_idle
from irguard.kernel.operations import Counter, Value
from irguard.model import targets

INTEGER_COMPARISONS = {
    f"{name}_{kind}32": name if name in ("eq", "ne") else sign + name
    for name in ("eq", "ne", "lt", "le", "gt", "ge")
    for kind, sign in (("i", "s"), ("u", "u"))
}
_SCALAR_COMPARISONS = {f"s_cmp_{name.replace('ne', 'lg')}": code for name, code in INTEGER_COMPARISONS.items()}
_ARITHMETIC = {
    **{f"s_{name}{carry}_{kind}32": name for name in ("add", "sub") for carry in ("", "_co") for kind in "iu"},
    **{f"s_{name}_b32": name for name in ("and", "or", "xor")},
    **{f"s_{name}_i32": f"llvm.s{name}" for name in ("min", "max")},
    **{f"s_{name}_u32": f"llvm.u{name}" for name in ("min", "max")},
}


@mnemonic("s_nop", "s_setprio", "s_sleep", "s_clause", "s_wait_xcnt")
def hint(block: AsmBlock) -> None:
    block.expect(1)


@mnemonic("s_icache_inv")
def invalidate_instructions(block: AsmBlock) -> None:
    block.expect(0)


@mnemonic("s_delay_alu", "s_wait_alu")
def wait_for_registers(block: AsmBlock) -> None:
    """Whatever it waits for is there at once."""


@mnemonic("s_setreg_imm32_b32")
def set_register(block: AsmBlock) -> None:
    block.expect(2)
    block.b.emit("llvm.amdgcn.s.setreg", types.VOID, block.read(0, types.I32), block.read(1, types.I32))


@mnemonic("s_trap")
def trap(block: AsmBlock) -> None:
    block.expect(1)
    block.b.emit("llvm.trap", types.VOID)


@mnemonic("s_waitcnt")
def wait(block: AsmBlock) -> None:
    if block.statement.operands:
        block.expect(1)
        block.b.emit("llvm.amdgcn.s.waitcnt", types.VOID, block.read(0, types.I32))
        return
    block.expect(0, "vmcnt", "lgkmcnt", "expcnt")
    if block.b.target.arch in targets.RDNA4:
        wait_until_idle(block.b)
        return
    for name, counter in (("vmcnt", Counter.VM), ("lgkmcnt", Counter.LDS)):
        if name in block.statement.modifiers:
            block.b.wait(counter, block.number(name))


@mnemonic("s_waitcnt_vscnt")
def wait_for_stores(block: AsmBlock) -> None:
    block.expect(2)
    if block.statement.operands[0] != "null":
        block.refuse("a count in a register")
    if (count := block.read(1, types.I16).constant) is None:
        block.refuse("a count in a register")
    block.b.wait(Counter.STORE, int(count.item()))


@mnemonic("s_wait_loadcnt", "s_wait_storecnt", "s_wait_dscnt", "s_wait_kmcnt", "s_wait_asynccnt", "s_wait_tensorcnt")
def wait_for_one_counter(block: AsmBlock) -> None:
    block.expect(1)
    name = block.statement.mnemonic.replace("_", ".")
    block.b.emit(f"llvm.amdgcn.{name}", types.VOID, block.read(0, types.I16))


@mnemonic("s_wait_loadcnt_dscnt", "s_wait_storecnt_dscnt")
def wait_for_two_counters(block: AsmBlock) -> None:
    block.expect(1)
    b = block.b
    if (counts := block.read(0, types.I16).constant) is None:
        block.refuse("a count in a register")
    b.wait(Counter.VM if "load" in block.statement.mnemonic else Counter.STORE, int(counts.item()) >> 8 & 63)
    b.wait(Counter.LDS, int(counts.item()) & 63)


@mnemonic("s_wait_idle")
def wait_for_everything(block: AsmBlock) -> None:
    block.expect(0)
    wait_until_idle(block.b)


@mnemonic("s_barrier")
def barrier(block: AsmBlock) -> None:
    block.expect(0)
    block.b.barrier(block.skip[1] if block.skip else None)


@mnemonic("s_barrier_signal", "s_barrier_wait")
def split_barrier(block: AsmBlock) -> None:
    block.expect(1)
    half = block.statement.mnemonic.rpartition("_")[2]
    barrier = block.read(0, types.I32 if half == "signal" else types.I16)
    block.b.emit(f"llvm.amdgcn.s.barrier.{half}", types.VOID, barrier)


@mnemonic(*_SCALAR_COMPARISONS)
def compare(block: AsmBlock) -> None:
    block.expect(2)
    operands = block.read(0, types.I32), block.read(1, types.I32)
    predicate = _SCALAR_COMPARISONS[block.statement.mnemonic]
    block.named["scc"] = block.b.emit("icmp", types.I1, *operands, flags=(predicate,))


@mnemonic("s_cbranch_scc0", "s_cbranch_scc1")
def branch(block: AsmBlock) -> None:
    block.expect(1)
    runs = block.named.get("scc") or block.refuse("no comparison before it sets scc")
    if block.statement.mnemonic.endswith("1"):
        runs = block.b.emit("xor", types.I1, runs, block.b.constant(types.I1, 1))
    label = block.statement.operands[0]
    block.skip = (label[:-1] if label[:-1].isdigit() and label.endswith("f") else label), runs


def read_m0(block: AsmBlock) -> Value:
    def read(context: Context) -> Array:
        if "m0" not in context.registers:
            context.unsupported("it reads m0, which no inline assembly has set")
        return context.registers["m0"]

    return block.named.get("m0") or block.b.compute(read, type=types.I32, contextual=True)


def _write(block: AsmBlock, value: Value) -> None:
    def keep(context: Context, x: Array) -> None:
        context.registers["m0"] = np.where(waves_of(context.active), x, context.registers.get("m0", np.uint32(0)))

    if block.statement.operands[0] == "m0":
        block.named["m0"] = value
        block.b.effect(keep, value)
    else:
        block.write(value)


def _read(block: AsmBlock, position: int) -> Value:
    return read_m0(block) if block.statement.operands[position] == "m0" else block.read(position, types.I32)


@mnemonic("s_mov_b32")
def move(block: AsmBlock) -> None:
    block.expect(2)
    _write(block, _read(block, 1))


@mnemonic(*_ARITHMETIC)
def arithmetic(block: AsmBlock) -> None:
    block.expect(3)
    block.named.pop("scc", None)
    _write(block, block.b.emit(_ARITHMETIC[block.statement.mnemonic], types.I32, _read(block, 1), _read(block, 2)))
