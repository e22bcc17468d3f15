"""Cross-lane operations and MFMA. Semantics are from LLVM's AMDGPUUsage.rst and AMD's instruction set guides."""

from irguard.devices.cuda.routines import Refusal, Routine, immediate, routine
from irguard.ir import Instruction, types
from irguard.model import Target

_LANE = "%lane = call i32 @wave.lane()"
_INACTIVE = "it reads an inactive lane, whose register the IR does not define"
_REQUIRE_SOURCE = """
    %is.active = call i1 @wave.has(i64 %mask, i32 %source)
    call void @wave.require(i1 %is.active, i32 %site)"""


def _fetch(target: Target) -> str:
    return "@wave.far" if target.wave_size == 64 else "@wave.near"


def _read_source(result: str, type: types.Type, operand: str, fetch: str) -> str:
    """Defines `result` as `operand` in the lane `%source`."""
    if type not in (types.I32, types.F32):
        raise Refusal("only i32 and f32 are translated")
    return f"""%word = bitcast {type} {operand} to i32
        %read = call i32 {fetch}(i64 %mask, i32 %word, i32 %source)
        {result} = bitcast i32 %read to {type}"""


@routine("llvm.amdgcn.mbcnt.lo", "llvm.amdgcn.mbcnt.hi")
def _count_lower_lanes(call: Instruction, target: Target) -> Routine:
    return Routine(f"""{_LANE}
        %shift = zext i32 %lane to i64
        %upward = shl i64 -1, %shift
        %lower = xor i64 %upward, -1
        %half = call i32 @wave.half(i64 %lower, i32 {32 if str(call.callee).endswith("hi") else 0})
        %counted = and i32 %half, %a0
        %count = call i32 @llvm.ctpop.i32(i32 %counted)
        %r = add i32 %count, %a1""")


@routine("llvm.amdgcn.ballot")
def _ballot(call: Instruction, target: Target) -> Routine:
    if types.bits_of(call.type) < target.wave_size:
        raise Refusal(f"{call.type} cannot hold a mask of {target.wave_size} lanes")
    return Routine(f"""
        %votes = call i64 @wave.ballot(i64 %mask, i1 %a0)
        %r = {"trunc" if call.type == types.I32 else "bitcast"} i64 %votes to {call.type}""")


@routine("__ockl_wfany_i32", "__ockl_wfall_i32")
def _vote(call: Instruction, target: Target) -> Routine:
    """All agree if none disagrees."""
    test = "eq" if "all" in str(call.callee) else "ne"
    return Routine(f"""
        %vote = icmp {test} i32 %a0, 0
        %votes = call i64 @wave.ballot(i64 %mask, i1 %vote)
        %agreed = icmp {test} i64 %votes, 0
        %r = {"bitcast" if call.type == types.I1 else "zext"} i1 %agreed to {call.type}""")


@routine("llvm.amdgcn.readfirstlane")
def _read_first_lane(call: Instruction, target: Target) -> Routine:
    return Routine(f"""
        %first = call i64 @llvm.cttz.i64(i64 %mask, i1 true)
        %source = trunc i64 %first to i32
        {_read_source("%r", call.type, "%a0", _fetch(target))}""")


@routine("llvm.amdgcn.readlane")
def _read_lane(call: Instruction, target: Target) -> Routine:
    body = f"""
        %source = and i32 {immediate(call, 1)}, {target.wave_size - 1}
        {_read_source("%r", call.type, "%a0", _fetch(target))}"""
    return Routine(body + _REQUIRE_SOURCE, refuses_when=_INACTIVE)


@routine("llvm.amdgcn.ds.bpermute")
def _backward_permute(call: Instruction, target: Target) -> Routine:
    return Routine(f"""
        %index = lshr i32 %a0, 2
        %source = and i32 %index, {target.wave_size - 1}
        %r = call i32 {_fetch(target)}(i64 %mask, i32 %a1, i32 %source)""")


@routine("llvm.amdgcn.ds.swizzle")
def _swizzle(call: Instruction, target: Target) -> Routine:
    pattern = immediate(call, 1)
    if pattern >= 0x8000:
        raise Refusal("only the bit-mask mode is translated")
    return Routine(f"""{_LANE}
        %kept = and i32 %lane, {32 | pattern & 31}
        %set = or i32 %kept, {pattern >> 5 & 31}
        %source = xor i32 %set, {pattern >> 10 & 31}
        %r = call i32 @wave.near(i64 %mask, i32 %a0, i32 %source)""")


@routine("llvm.amdgcn.permlanex16")
def _permute_across_rows(call: Instruction, target: Target) -> Routine:
    reads_inactive, zero_fill = immediate(call, 4), immediate(call, 5)
    selectors = immediate(call, 3) << 32 | immediate(call, 2)
    body = f"""{_LANE}
        %column = and i32 %lane, 15
        %nibble = shl i32 %column, 2
        %shift = zext i32 %nibble to i64
        %shifted = lshr i64 u0x{selectors:016X}, %shift
        %narrow = trunc i64 %shifted to i32
        %selected = and i32 %narrow, 15
        %row = and i32 %lane, 48
        %other.row = xor i32 %row, 16
        %source = or i32 %other.row, %selected
        {_read_source("%value", call.type, "%a1", "@wave.near")}
        %is.read = call i1 @wave.has(i64 %mask, i32 %source)
        %r = select i1 %is.read, {call.type} %value, {call.type} {"zeroinitializer" if zero_fill else "%a0"}"""
    return Routine(body + _REQUIRE_SOURCE, refuses_when=_INACTIVE) if reads_inactive else Routine(body)


@routine("llvm.amdgcn.permlane16.swap", "llvm.amdgcn.permlane32.swap")
def _swap_rows(call: Instruction, target: Target) -> Routine:
    """Trades the odd rows of the first operand for the even rows of the second."""
    row, fetch = (16, "@wave.near") if "16" in str(call.callee) else (32, _fetch(target))
    body = f"""{_LANE}
        %source = xor i32 %lane, {row}
        %is.odd = icmp ult i32 %source, %lane
        %given = select i1 %is.odd, i32 %a0, i32 %a1
        %taken = call i32 {fetch}(i64 %mask, i32 %given, i32 %source)
        %first = select i1 %is.odd, i32 %taken, i32 %a0
        %second = select i1 %is.odd, i32 %a1, i32 %taken
        %half = insertvalue {call.type} poison, i32 %first, 0
        %r = insertvalue {call.type} %half, i32 %second, 1"""
    return Routine(body + _REQUIRE_SOURCE, refuses_when=_INACTIVE)


@routine(*(f"llvm.amdgcn.mfma.f32.16x16x{rest}" for rest in ("16f16", "16bf16.1k", "32.f16", "32.bf16")))
def _mfma(call: Instruction, target: Target) -> Routine:
    """Lane 16g + i holds group g of the K elements of A's row i and of B's column i, and rows 4g to 4g + 3 of
    the result's column i. Operands go through shared memory, and each lane sums its own four results in f32.
    """
    if any(immediate(call, index) for index in (3, 4, 5)):
        raise Refusal("its broadcast and lane-group modifiers are not translated")
    given = call.operands[0].type
    piece = types.with_element(given, types.BF16 if "bf16" in str(call.callee) else types.F16)
    wide, align = types.with_element(given, types.F32), types.store_size(given)

    def load(name: str, matrix: str, lane: str, step: int) -> str:
        return f"""
        %{name}.lane = add i32 {lane}, {step}
        %{name}.at = getelementptr {piece}, ptr addrspace(3) {matrix}, i32 %{name}.lane
        %{name}.narrow = load {piece}, ptr addrspace(3) %{name}.at, align {align}
        %{name} = fpext {piece} %{name}.narrow to {wide}"""

    body = f"""{_LANE}
        %is.whole = icmp eq i64 %mask, -1
        call void @wave.require(i1 %is.whole, i32 %site)
        %A = call ptr addrspace(3) @wave.scratch()
        %B = getelementptr {piece}, ptr addrspace(3) %A, i32 64
        %my.a = getelementptr {piece}, ptr addrspace(3) %A, i32 %lane
        %my.b = getelementptr {piece}, ptr addrspace(3) %B, i32 %lane
        store {given} %a0, ptr addrspace(3) %my.a, align {align}
        store {given} %a1, ptr addrspace(3) %my.b, align {align}
        call void @wave.meet(i64 %mask)
        %column = and i32 %lane, 15
        %group = lshr i32 %lane, 4
        %top = shl i32 %group, 2"""
    body += "".join(load(f"b.{group}", "%B", "%column", 16 * group) for group in range(4))
    results = ["poison", "%d1", "%d2", "%d3", "%r"]
    for row in range(4):
        body += f"\n%sum.{row}.0 = extractelement {call.type} %a2, i32 {row}"
        for group in range(4):
            at = f"{row}.{group}"
            body += f"""{load(f"a.{at}", "%A", "%top", 16 * group + row)}
        %products.{at} = fmul contract {wide} %a.{at}, %b.{group}
        %sum.{row}.{group + 1} = call contract float @llvm.vector.reduce.fadd(float %sum.{at}, {wide} %products.{at})"""
        body += f"\n{results[row + 1]} = insertelement {call.type} {results[row]}, float %sum.{row}.4, i32 {row}"
    body += "\ncall void @wave.meet(i64 %mask)"
    return Routine(body, refuses_when="only some lanes are active, and it reads the registers of all", is_large=True)
