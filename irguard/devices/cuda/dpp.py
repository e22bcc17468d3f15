"""Data-parallel primitives. The patterns of lanes are the emulator's own, written into the routine as constants."""

import numpy as np

from irguard.devices.cuda.routines import Refusal, Routine, immediate, routine
from irguard.ir import Instruction, types
from irguard.kernel.arrays import Array
from irguard.kernel.instructions.amdgcn import dpp
from irguard.model import Target, targets


@routine("llvm.amdgcn.update.dpp")
def _update(call: Instruction, target: Target) -> Routine:
    control, row_mask, bank_mask, zero_fill = (immediate(call, index) for index in range(2, 6))
    if (sources := dpp.sources(control, target)) is None:
        raise Refusal(f"{target.arch} has no DPP control {control:#x}")
    return Routine(f"""{_fetch(call.type, "%a1", sources)}
        %has.source = call i1 @wave.has(i64 {_mask(sources != dpp.NOWHERE)}, i32 %lane)
        %is.active = call i1 @wave.has(i64 %mask, i32 %source)
        %is.read = and i1 %has.source, %is.active
        %new = select i1 %is.read, {call.type} %value, {call.type} {"zeroinitializer" if zero_fill else "%a0"}
        %is.written = call i1 @wave.has(i64 {_mask(dpp.written_lanes(row_mask, bank_mask, target))}, i32 %lane)
        %r = select i1 %is.written, {call.type} %new, {call.type} %a0""")


@routine("llvm.amdgcn.mov.dpp8")
def _permute_eights(call: Instruction, target: Target) -> Routine:
    if target.arch not in targets.GFX11_AND_UP:
        raise Refusal(f"{target.arch} has no DPP8")
    fetch = _fetch(call.type, "%a0", dpp.sources_in_eights(immediate(call, 1), target))
    return Routine(f"{fetch}\n%r = bitcast {call.type} %value to {call.type}")


def _mask(lanes: Array) -> str:
    return f"u0x{sum(1 << int(lane) for lane in np.flatnonzero(lanes)):016X}"


def _fetch(type: types.Type, operand: str, sources: Array) -> str:
    """Defines `%lane`, the `%source` that it reads, and that lane's `%value`, which is 0 if it is inactive."""
    if isinstance(type, types.Pointer) or types.bits_of(type) not in (32, 64):
        raise Refusal("only numbers of 32 and 64 bits are translated")
    lanes = np.arange(sources.size)
    sources = np.where(sources.ravel() == dpp.NOWHERE, lanes, sources.ravel())
    body = "%lane = call i32 @wave.lane()"
    numbers = ["0", *(f"%source{bit}" for bit in range(5)), "%source"]
    for bit in range(6):
        body += f"""
        %has{bit} = call i1 @wave.has(i64 {_mask(sources >> bit & 1)}, i32 %lane)
        %bit{bit} = select i1 %has{bit}, i32 {1 << bit}, i32 0
        {numbers[bit + 1]} = or i32 {numbers[bit]}, %bit{bit}"""
    function = "@wave.near" if (sources // 32 == lanes // 32).all() else "@wave.far"
    words = types.Vector(types.I32, types.bits_of(type) // 32)
    body += f"\n%words0 = bitcast {type} {operand} to {words}"
    for index in range(words.count):
        body += f"""
        %word{index} = extractelement {words} %words0, i32 {index}
        %read{index} = call i32 {function}(i64 %mask, i32 %word{index}, i32 %source)
        %words{index + 1} = insertelement {words} %words{index}, i32 %read{index}, i32 {index}"""
    return f"{body}\n%value = bitcast {words} %words{words.count} to {type}"
