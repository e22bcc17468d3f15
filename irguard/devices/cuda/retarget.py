"""Rewrites one AMDGPU kernel, line by line, as LLVM IR for NVPTX.

Plain instructions stay as they are. Intrinsics become calls of routines, and calls of wave.ll keep the lanes of a
wave in lockstep: at each branch, where its paths rejoin, and between accesses to memory whose order could show.
"""

import itertools
import math
import re
from collections.abc import Iterator

from irguard.devices.cuda import buffers, dpp, lanes, scalar  # noqa: F401 (they register their routines)
from irguard.devices.cuda.lds import Layout
from irguard.devices.cuda.routines import GlobalAccess, Refusal, Routine, routine_for
from irguard.ir import Instruction, Module, ParseError, types
from irguard.ir.syntax import NAME, closing, unquote
from irguard.kernel.graph import immediate_post_dominators
from irguard.kernel.instructions.llvm.conversions import hardware_conversion
from irguard.model import Dim3, Target, Unsupported

_DISPATCH_ID = "llvm.amdgcn.dispatch.id"
_PORTABLE = re.compile(
    r"llvm\.(fabs|sqrt|fma|fmuladd|copysign|floor|ceil|trunc|rint|round|roundeven|(min|max)(num|imum)|is\.fpclass"
    r"|[su](min|max)|abs|ctpop|ctlz|cttz|bitreverse|bswap|fsh[lr]|vector\.reduce\.\w+|assume|fpto[su]i\.sat)(\.(v\d+)?(i|f|bf)\d+)*"
)
_REFUSED_OPCODES = ("alloca", "switch", "frem")
_SCOPES = {"agent": "device", "workgroup": "block", "wavefront": "block", "singlethread": "singlethread", "": ""}
_SCOPE = re.compile(r'syncscope\("([^"]*)"\)')
_SYMBOL = re.compile(rf"@({NAME})(?![\w.$(-])")
# Metadata and attribute groups only ever allow optimisations.
_ANNOTATIONS = re.compile(r"(, ![\w.]+ !\d+)+$| #\d+(?=,|$)")
_MEMORIES = {types.FLAT: (types.GLOBAL, types.LDS), types.GLOBAL: (types.GLOBAL,), types.LDS: (types.LDS,)}

_GlobalAccess = set[tuple[int, GlobalAccess]]


class Retargeting:
    def __init__(self, llvm_ir: str, name: str, target: Target, block: Dim3) -> None:
        self._module, self._target, self._threads = Module(llvm_ir), target, math.prod(block)
        try:
            self._function = self._module.function(name)
        except ParseError as error:
            raise Unsupported(f"the IR of `{name}`", reason=str(error)) from None
        self._named_types = re.findall(r"^%.* = type .*", llvm_ir, re.M)
        self._parameters, body = _definition(llvm_ir, name)
        self._lines = (line for line in body.splitlines() if line.startswith("  ") and line.strip()[0] not in ";#")
        used = {unquote(symbol) for symbol in _SYMBOL.findall(body)}
        self.lds = Layout.of(v for v in self._module.variables.values() if v.name in used and v.space == types.LDS)
        self._takes_lds_addresses = bool(re.search(r"ptrto(int|addr) \(?ptr addrspace\(3\)", body))
        successors = {label: block[-1].labels for label, block in self._function.blocks.items()}
        joins = immediate_post_dominators(successors)
        self._rejoins = {label: joins[label] for label in successors if len(successors[label]) > 1}
        self._parted = {label: f"%wave.parted{n}" for n, label in enumerate(dict.fromkeys(self._rejoins.values()))}
        self._routines: dict[str, str] = {}
        self._numbers = itertools.count(1)
        self.reads_dispatch_id = f"@{_DISPATCH_ID}(" in body
        self.refusals: list[Unsupported] = []

    def llvm_ir(self) -> str:
        body = [line for label in self._function.blocks for line in self._block(label)]
        parameters = [self._parameters, "ptr addrspace(1) %wave.dispatch" * self.reads_dispatch_id]
        slots = types.round_up(self._threads, self._target.wave_size)
        lines = [
            *self._named_types,
            "@irguard_lds = external addrspace(3) global [0 x i8], align 1024",
            f"@wave.size = internal constant i32 {self._target.wave_size}",
            f"@wave.threads = internal constant i32 {self._threads}",
            f"@wave.mailboxes = internal addrspace(3) global [{slots} x i64] undef, align 8",
            f"@wave.slots = internal addrspace(3) global [{slots} x [32 x i8]] undef, align 16",
            f"define ptx_kernel void @irguard_kernel({', '.join(filter(None, parameters))})",
            f'convergent "nvvm.maxntid"="{self._threads}" {{',
            *body,
            "}",
            *(f"define internal {text.replace('@routine', name, 1)}" for text, name in self._routines.items()),
        ]
        return "\n".join(lines).replace(str(types.Pointer(types.BUFFER_RESOURCE)), "i128")

    def _block(self, label: str) -> Iterator[str]:
        instructions = self._function.blocks[label]
        yield f"{label}:" if label.isdigit() else f'"{label}":'
        phis = sum(instruction.opcode == "phi" for instruction in instructions)
        pending: _GlobalAccess = set()
        for index, instruction in enumerate(instructions):
            if index == phis:
                yield from self._entering(label)
            line = _ANNOTATIONS.sub("", next(self._lines))
            try:
                routine = self._routine(instruction, line)
                line = self._translated(line)
            except Refusal as refusal:
                raise self._unsupported(instruction, str(refusal)) from None
            touches = _touches(instruction, routine)
            # Nothing is left pending for the next block, unless the lanes are about to meet there.
            leaves = len(instruction.labels) == 1 and index >= phis and instruction.labels[0] not in self._parted
            if _conflict(pending, touches) or (leaves and pending):
                pending = set()
                yield from self._with_mask("call void @wave.meet(", ")")
            pending |= touches
            if instruction.opcode == "br" and label in self._rejoins:
                condition = line.split(None, 1)[1].partition(", label")[0]
                yield f"call void @wave.branch(ptr %wave.lanes, ptr {self._parted[self._rejoins[label]]}, {condition})"
            if instruction.opcode in ("fptosi", "fptoui"):
                yield from self._to_integer(instruction, line)
            else:
                yield from self._call(instruction, routine, line) if routine else [line]

    def _entering(self, label: str) -> Iterator[str]:
        if label == next(iter(self._function.blocks)):
            for name in ("%wave.lanes", *self._parted.values()):
                yield f"{name} = alloca i64\nstore i64 0, ptr {name}"
            yield "%wave.launched = call i64 @wave.start()\nstore i64 %wave.launched, ptr %wave.lanes"
        if label in self._parted:
            yield f"call void @wave.rejoin(ptr %wave.lanes, ptr {self._parted[label]})"

    def _routine(self, instruction: Instruction, line: str) -> Routine | None:
        """The routine to call in the instruction's place, if it needs one."""
        if instruction.asm or instruction.opcode in _REFUSED_OPCODES:
            raise Refusal("the cuda device has no translation of it")
        if space := re.search(r"addrspace\((?![138]\))(\d+)\)", line):
            raise Refusal(f"address space {space[1]} is not translated")
        if "addrspace(8)" in line and re.search(r"\b(addrspacecast|ptrtoint|inttoptr|getelementptr|null)\b", line):
            raise Refusal("a buffer descriptor can only come from llvm.amdgcn.make.buffer.rsrc")
        if re.search(r"inttoptr .* to ptr addrspace\(3\)", line) and not self._takes_lds_addresses:
            raise Refusal("NVIDIA's shared memory does not start at address 0")
        if instruction.opcode != "call" or instruction.callee == _DISPATCH_ID:
            return None
        return None if _PORTABLE.fullmatch(instruction.callee or "") else routine_for(instruction, self._target)

    def _translated(self, line: str) -> str:
        def symbol(match: re.Match[str]) -> str:
            if unquote(match[1]) not in self.lds.offsets:
                raise Refusal(f"{match[0]} is a variable outside LDS")
            return self.lds.address(unquote(match[1]))

        def scope(match: re.Match[str]) -> str:
            if (name := match[1].removesuffix("one-as").rstrip("-")) not in _SCOPES:
                raise Refusal(f"the scope {name} is not translated")
            return f'syncscope("{_SCOPES[name]}")'

        if f"@{_DISPATCH_ID}(" in line:
            return f"{line.partition(' = ')[0]} = load i64, ptr addrspace(1) %wave.dispatch, align 8"
        return _SCOPE.sub(scope, _SYMBOL.sub(symbol, line))

    def _call(self, instruction: Instruction, routine: Routine, line: str) -> Iterator[str]:
        parameters = "".join(f", {operand.type} %a{index}" for index, operand in enumerate(instruction.operands))
        end = "ret void" if instruction.type == types.VOID else f"ret {instruction.type} %r"
        attributes = "noinline" if routine.is_large else "alwaysinline"
        text = f"{instruction.type} @routine(i64 %mask, i32 %site{parameters}) convergent {attributes} {{\n"
        name = self._routines.setdefault(f"{text}{routine.body}\n{end}\n}}", f"@routine.{len(self._routines)}")
        if routine.refuses_when:
            self.refusals.append(self._unsupported(instruction, routine.refuses_when))
        site = len(self.refusals) if routine.refuses_when else 0
        before, _, arguments = line.partition(f"@{instruction.callee}(")
        return self._with_mask(f"{before}{name}(", f", i32 {site}{', ' * bool(instruction.operands)}{arguments}")

    def _to_integer(self, instruction: Instruction, line: str) -> Iterator[str]:
        """What does not fit must come out as it does on AMD's cards, where NVIDIA's back end would clamp it."""
        result, _, rest = line.partition(" = ")
        source, bits = instruction.operands[0].type, types.element_of(instruction.type).bits
        operand = rest[rest.index(str(source)) :].rpartition(" to ")[0]
        if bits == 1:
            true = "-1.0" if instruction.opcode == "fptosi" else "1.0"
            splat = f"splat ({source.element} {true})" if isinstance(source, types.Vector) else true
            yield f"{result} = fcmp oeq {operand}, {splat}"
            return
        opcode, wide_bits = hardware_conversion(instruction.opcode, types.element_of(source), bits)
        wide, name = types.with_element(source, types.Int(wide_bits)), f"%wave.wide{next(self._numbers)}"
        yield f"{name} = call {wide} @llvm.{opcode}.sat({operand})"
        yield f"{result} = {'trunc' if bits < wide_bits else 'bitcast'} {wide} {name} to {instruction.type}"

    def _with_mask(self, before: str, after: str) -> Iterator[str]:
        name = f"%wave.mask{next(self._numbers)}"
        yield f"{name} = load i64, ptr %wave.lanes"
        yield f"{before}i64 {name}{after}"

    def _unsupported(self, instruction: Instruction, reason: str) -> Unsupported:
        location = self._module.location(instruction.debug)
        name = f"inline asm `{instruction.asm.text}`" if instruction.asm else instruction.callee or instruction.opcode
        return Unsupported(name, location.file, location.line, reason)


def _definition(llvm_ir: str, name: str) -> tuple[str, str]:
    """The text of a function's parameters, and of its body."""
    header = next(m for m in re.finditer(rf"^define [^@\n]*@({NAME})\(", llvm_ir, re.M) if unquote(m[1]) == name)
    end = closing(llvm_ir, header.end() - 1)
    return llvm_ir[header.end() : end], llvm_ir[llvm_ir.index("\n", end) : llvm_ir.index("\n}", end)]


def _touches(instruction: Instruction, routine: Routine | None) -> _GlobalAccess:
    if routine and routine.access:
        return {(types.GLOBAL, routine.access)}
    if instruction.opcode == "fence":
        return {(memory, GlobalAccess.WRITE) for memory in _MEMORIES[types.FLAT]}
    if instruction.opcode not in ("load", "store", "atomicrmw", "cmpxchg"):
        return set()
    pointer = instruction.operands[instruction.opcode == "store"].type
    assert isinstance(pointer, types.Pointer)
    access = GlobalAccess.READ if instruction.opcode == "load" else GlobalAccess.WRITE
    return {(memory, access) for memory in _MEMORIES[pointer.space]}


def _conflict(earlier: _GlobalAccess, later: _GlobalAccess) -> bool:
    return any(a == b and GlobalAccess.WRITE in (first, second) for a, first in earlier for b, second in later)
