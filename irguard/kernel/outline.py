"""A kernel's outline: its control flow, integer arithmetic and global accesses, for analyses that run nothing.

It takes any IR that parses, NVIDIA's too, and is quick to make. Arithmetic on floats is left out. Inline assembly,
calls that are not known memory accesses, and whatever a handler refuses stay `Undecoded`. No pass is run.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache

from irguard.ir import Module, types
from irguard.ir import model as ir
from irguard.kernel.builder import INSTRUCTIONS, Builder
from irguard.kernel.decoder import Decoder, InlinedCall, without_collection
from irguard.kernel.graph import Block
from irguard.kernel.operations import MemoryOperation, Operation, Site, Value
from irguard.model import LaunchError, Target, Unsupported

_MEANINGS = {
    "descriptor": ("make.buffer.rsrc",),
    "load": (".buffer.",),
    "thread id": ("workitem.id", "mbcnt", "wave.id", "get_local_id", "sreg.tid", "sreg.laneid"),
    "launch size": ("get_num_groups", "get_local_size", "sreg.nctaid", "sreg.ntid"),
    "address of launch sizes": ("implicitarg.ptr", "dispatch.ptr"),
    "move": ("readfirstlane", "readlane", "ds.swizzle", "llvm.abs", "llvm.ptrmask"),
    "bpermute": ("ds.bpermute",),
    "min": ("llvm.smin", "llvm.umin"),
    "max": ("llvm.smax", "llvm.umax"),
}
"""The meaning of an intrinsic whose name contains one of these; the first match wins."""
_ACCESSES = ("load", "store", "atomicrmw", "cmpxchg")
_TAKES_WHOLE_ADDRESSES = re.compile(
    r"llvm\.(mem|masked|.*(load|store|atomic|prefetch|\.ld[gu]\.|\.is\.(shared|private)))"
)
_MATRIX_PRODUCT = re.compile(r"mfma|smfmac|wmma")


@dataclass(eq=False, slots=True)
class Undecoded(Operation):
    meaning: str
    """A key of `_MEANINGS`, or empty."""


@dataclass(eq=False, slots=True)
class UndecodedAccess(Operation):
    """May touch global memory at any of its inputs, or if `buffered` at a descriptor plus offsets."""

    buffered: bool
    is_whole_address: bool
    """False if the instruction may add to the address in ways that irguard does not know."""

    @property
    def address(self) -> tuple[Value, ...]:
        return self.inputs


@dataclass(eq=False, slots=True)
class Escape(Operation):
    """Its inputs go into memory or into a call. If one is an address, what becomes of it is not known."""


@lru_cache(maxsize=4)
def load_outline(text: str, name: str, target: Target) -> list[Block]:
    with without_collection():
        return _OutlineDecoder(Module(text), target).kernel(name)


def _is_global(type: types.Type) -> bool:
    return isinstance(type, types.Pointer) and type.space not in (types.LDS, types.PRIVATE)


class _OutlineDecoder(Decoder):
    def _call(self, frame: InlinedCall, instruction: ir.Instruction, site: Site) -> Value | None:
        return self._emit(frame, instruction, site, self._block.operations)

    def _constant(self, frame: InlinedCall, operand: ir.Symbol | ir.Constant | ir.Expression) -> Value:
        """The address of a variable or a function counts as 0."""
        return super()._constant(frame, operand if isinstance(operand, ir.Constant) else ir.Constant(operand.type, 0))

    def _value(self, frame: InlinedCall, operand: ir.Operand) -> Value:
        """The result of an opcode that the parser does not know has a type only where it is used."""
        value = super()._value(frame, operand)
        if value.type == types.VOID and value.definition:
            return _undecoded(value.definition.site, operand.type, (value,), "move", [])
        return value

    def _terminate(self, frame: InlinedCall, label: str, instruction: ir.Instruction, site: Site) -> None:
        """A switch's cases are left out, since they may be wider than the emulator's integers."""
        super()._terminate(frame, label, replace(instruction, operands=instruction.operands[:1]), site)

    def _emit(self, frame: InlinedCall, instruction: ir.Instruction, site: Site, into: list[Operation]) -> Value | None:
        type, opcode = instruction.type, instruction.opcode
        has_pointer = any(_is_global(operand.type) for operand in instruction.operands)
        if escaping := _escaping(instruction, site.name, has_pointer):
            into.append(Escape(site, tuple(self._value(frame, operand) for operand in escaping)))
        if (types.is_float(type) or not instruction.result) and not (has_pointer or instruction.asm):
            return Value(type)
        args = tuple(self._value(frame, operand) for operand in instruction.operands)
        if _tries_handler(instruction, has_pointer) and (handler := INSTRUCTIONS.lookup(site.name)):
            emitted: list[Operation] = []
            with suppress(Unsupported, LaunchError, types.UnsizedType):
                result = handler(Builder(self._target, site, instruction, args, emitted, is_outline=True))
                if opcode not in ("call", *_ACCESSES) or any(isinstance(op, MemoryOperation) for op in emitted):
                    into += [
                        op for op in emitted if not isinstance(op, MemoryOperation) or _is_global(op.inputs[0].type)
                    ]
                    return result
        is_assembly_load = instruction.asm and ("load" in instruction.asm.text or "ld." in instruction.asm.text)
        meaning = "load" if is_assembly_load else _meaning(site.name)
        if instruction.asm:
            # Triton's loads and stores for NVIDIA are assembly that takes whole addresses.
            if variables := tuple(arg for arg in args if arg.constant is None):
                into.append(UndecodedAccess(site, variables, False, ".global" in instruction.asm.text))
        elif has_pointer and opcode in ("call", "getelementptr", *_ACCESSES) and meaning not in ("descriptor", "move"):
            into.append(_access(site, type, args, buffered=meaning == "load"))
        return _undecoded(site, type, args, meaning, into)


def _escaping(instruction: ir.Instruction, name: str, has_pointer: bool) -> list[ir.Operand]:
    """A call with a pointer, and assembly, are accesses instead. An integer may be an address, or half of one."""
    if instruction.opcode == "store":
        operands, least_bits = instruction.operands[:1], 64
    elif instruction.callee and not has_pointer and _may_use_addresses(name):
        operands, least_bits = instruction.operands, 32
    else:
        return []
    return [it for it in operands if isinstance(it, ir.Local) and _may_hold_address(it.type, least_bits)]


@cache
def _may_use_addresses(name: str) -> bool:
    return _meaning(name) in ("", "load") and not _MATRIX_PRODUCT.search(name)


def _may_hold_address(type: types.Type, least_bits: int) -> bool:
    if isinstance(type, types.Struct | types.Array):
        return any(_may_hold_address(field, least_bits) for field in type.fields)
    element = type.element if isinstance(type, types.Vector) else type
    return _is_global(element) or (isinstance(element, types.Int) and element.bits >= least_bits)


def _tries_handler(instruction: ir.Instruction, has_pointer: bool) -> bool:
    if instruction.opcode == "call":
        # A call is decoded only to find its accesses.
        return has_pointer and not instruction.asm
    # A `freeze` stays a value of its own: decoded, it is its operand, so a frozen counter would get its loop's bound,
    # and that would change the reach that goldens have recorded.
    return instruction.opcode != "freeze"


@cache
def _meaning(name: str) -> str:
    if not name.startswith(("llvm.", "__ockl_")):
        return ""
    return next((meaning for meaning, parts in _MEANINGS.items() if any(part in name for part in parts)), "")


def _access(site: Site, type: types.Type, args: Sequence[Value], *, buffered: bool) -> UndecodedAccess:
    pointers = tuple(arg for arg in args if _is_global(arg.type))
    if not buffered:
        # A pointer that a call returns may be made from the one that it was given.
        is_known_call = bool(_TAKES_WHOLE_ADDRESSES.match(site.name)) and not _is_global(type)
        return UndecodedAccess(site, pointers, False, is_known_call or site.name in _ACCESSES)
    # A store or an atomic has its data first, and the last operand of each holds the cache bits.
    offsets = [arg for arg in args[args.index(pointers[0]) + 1 : -1] if arg.type == types.I32]
    return UndecodedAccess(site, (pointers[0], *offsets), True, "struct" not in site.name)


def _undecoded(site: Site, type: types.Type, args: tuple[Value, ...], meaning: str, into: list[Operation]) -> Value:
    value = Value(type)
    value.definition = Undecoded(site, args, meaning, result=value)
    into.append(value.definition)
    if isinstance(type, types.Struct | types.Array):
        return Value(type, members=tuple(_undecoded(site, field, (value,), "move", into) for field in type.fields))
    return value
