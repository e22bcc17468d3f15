"""CDNA's raw buffer descriptors. One is an i128: the base address, and above it the size in bytes."""

from irguard.devices.cuda.routines import Direction, Refusal, Routine, immediate, routine
from irguard.ir import Instruction, types
from irguard.kernel.buffer_descriptors import ADD_LANE_ID, CDNA_DATA_FORMAT
from irguard.model import Target

_SWIZZLED = 1 << 3


@routine("llvm.amdgcn.make.buffer.rsrc")
def _describe(call: Instruction, target: Target) -> Routine:
    base, _, size, _ = (operand.type for operand in call.operands)
    if target.wave_size != 64:
        raise Refusal(f"the range rules of {target.arch} are not translated")
    if immediate(call, 1) or immediate(call, 3) & ADD_LANE_ID:
        raise Refusal("only raw buffers, with no stride, are translated")
    return Routine(f"""
        %address = ptrtoint {base} %a0 to i128
        %size = zext {size} %a2 to i128
        %kept = and i128 %size, {2**32 - 1 if immediate(call, 3) & CDNA_DATA_FORMAT else 0}
        %upper = shl i128 %kept, 64
        %r = or i128 %upper, %address""")


@routine("llvm.amdgcn.raw.ptr.buffer.load")
def _load(call: Instruction, target: Target) -> Routine:
    piece, count = _pieces(call.type)
    volatile = _volatile(immediate(call, 3))
    body = f"""
        %pieces = alloca {call.type}{_locate(call.type, "%a0", "%a1", "%a2")}
    whole:
        %all = load {volatile}{call.type}, ptr addrspace(1) %at, align {_natural(call.type)}
        ret {call.type} %all
    clamped:
        store {call.type} zeroinitializer, ptr %pieces"""
    for index in range(count):
        body += f"""{_if_in_range(piece, index)}
        %piece{index} = load {volatile}{piece}, ptr addrspace(1) %at{index}, align 1
        %to{index} = getelementptr {piece}, ptr %pieces, i32 {index}
        store {piece} %piece{index}, ptr %to{index}
        br label %after{index}
    after{index}:"""
    return Routine(f"{body}\n%r = load {call.type}, ptr %pieces", Direction.READ)


@routine("llvm.amdgcn.raw.ptr.buffer.store")
def _store(call: Instruction, target: Target) -> Routine:
    type = call.operands[0].type
    piece, count = _pieces(type)
    volatile = _volatile(immediate(call, 4))
    body = f"""{_locate(type, "%a1", "%a2", "%a3")}
    whole:
        store {volatile}{type} %a0, ptr addrspace(1) %at, align {_natural(type)}
        ret void
    clamped:
        %pieces = bitcast {type} %a0 to <{count} x {piece}>"""
    for index in range(count):
        body += f"""{_if_in_range(piece, index)}
        %piece{index} = extractelement <{count} x {piece}> %pieces, i32 {index}
        store {volatile}{piece} %piece{index}, ptr addrspace(1) %at{index}, align 1
        br label %after{index}
    after{index}:"""
    return Routine(body, Direction.WRITE)


def _pieces(type: types.Type) -> tuple[types.Int, int]:
    """The range check takes each dword on its own."""
    size = types.store_size(type)
    if size not in (1, 2, 4, 8, 12, 16):
        raise Refusal(f"no buffer instruction moves {size} bytes")
    return types.Int(8 * min(size, 4)), max(size // 4, 1)


def _natural(type: types.Type) -> int:
    size = types.store_size(type)
    return size & -size


def _volatile(policy: int) -> str:
    """Any cache policy but the default may be there to see, or be seen by, other workgroups."""
    if policy & _SWIZZLED:
        raise Refusal("swizzled addressing is not translated")
    return "volatile " if policy else ""


def _locate(type: types.Type, descriptor: str, voffset: str, soffset: str) -> str:
    """Branches to `whole` if the access is all in range and aligned as NVIDIA needs it, and otherwise to `clamped`."""
    return f"""
        %base = trunc i128 {descriptor} to i64
        %upper = lshr i128 {descriptor}, 64
        %size = trunc i128 %upper to i64
        %voffset = zext i32 {voffset} to i64
        %soffset = zext i32 {soffset} to i64
        %offset = add i64 %voffset, %soffset
        %address = add i64 %base, %offset
        %at = inttoptr i64 %address to ptr addrspace(1)
        %end = add i64 %offset, {types.store_size(type)}
        %fits = icmp ule i64 %end, %size
        %excess = and i64 %address, {_natural(type) - 1}
        %is.aligned = icmp eq i64 %excess, 0
        %is.plain = and i1 %fits, %is.aligned
        br i1 %is.plain, label %whole, label %clamped"""


def _if_in_range(piece: types.Int, index: int) -> str:
    return f"""
        %end{index} = add i64 %offset, {4 * index + piece.bits // 8}
        %fits{index} = icmp ule i64 %end{index}, %size
        br i1 %fits{index}, label %move{index}, label %after{index}
    move{index}:
        %at{index} = getelementptr i8, ptr addrspace(1) %at, i64 {4 * index}"""
