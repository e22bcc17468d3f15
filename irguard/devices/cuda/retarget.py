"""Prints one AMDGPU kernel as LLVM IR for NVPTX.

Intrinsics become calls of routines, and calls of wave.ll keep the lanes of a wave in lockstep: at each branch, where
its paths rejoin, and between accesses to memory whose order could show. Other instructions keep their printed text,
apart from LDS variables and scopes, since the parser drops attributes that LLVM optimises by.
"""

import itertools
import math
import re
from collections.abc import Iterator

from irguard.devices.cuda import buffers, dpp, lanes, scalar  # noqa: F401 (they register their routines)
from irguard.devices.cuda.lds import SharedLayout
from irguard.devices.cuda.routines import Direction, Refusal, Routine, routine_for
from irguard.devices.cuda.switches import without_switches
from irguard.ir import Instruction, Module, ParseError, Variable, types
from irguard.ir.model import initial_bytes
from irguard.ir.syntax import NAME, unquote
from irguard.kernel.graph import immediate_post_dominators
from irguard.kernel.instructions.llvm.conversions import hardware_conversion
from irguard.model import Dim3, Target, Unsupported

_DISPATCH_ID = "llvm.amdgcn.dispatch.id"
_PORTABLE = re.compile(
    r"llvm\.(fabs|sqrt|fma|fmuladd|copysign|floor|ceil|trunc|rint|round|roundeven|(min|max)(num|imum)|is\.fpclass"
    r"|[su](min|max)|abs|ctpop|ctlz|cttz|bitreverse|bswap|fsh[lr]|vector\.reduce\.\w+|assume|fpto[su]i\.sat"
    r"|[su](add|sub)\.sat|[su](add|sub|mul)\.with\.overflow|[su]cmp|mem(cpy|move|set)|trap)(\.(v\d+)?(i|f|bf|p)\d+)*"
)
_REFUSED_OPCODES = ("frem",)
_HINTS = ("llvm.lifetime.", "llvm.experimental.noalias.scope.decl")
_SCOPES = {"agent": "device", "workgroup": "block", "wavefront": "block", "singlethread": "singlethread", "": ""}
_SYMBOL = re.compile(rf"@({NAME})(?![\w.$(-])")
# Attribute groups only ever allow optimisations.
_ATTRIBUTE_GROUP = re.compile(r" #\d+(?=,|$)")
_MEMORIES = {types.FLAT: (types.GLOBAL, types.LDS), types.GLOBAL: (types.GLOBAL,), types.LDS: (types.LDS,)}
# A lane's own arrays, its arguments and constant tables are reached through flat pointers.
_BECOMES_FLAT = re.compile(r"(?:, | )addrspace\([45]\)")
_NEEDLESS_CAST = re.compile(r"addrspacecast( \(?ptr (?!addrspace)[^,()]*? to ptr)(?! addrspace)")

_Touches = set[tuple[int, Direction]]
"""Address spaces, and whether each is read or written."""


class Retargeting:
    def __init__(self, llvm_ir: str, name: str, target: Target, block: Dim3) -> None:
        self._module, self._target, self._threads = Module(without_switches(llvm_ir)), target, math.prod(block)
        try:
            self._function = self._module.function(name)
        except ParseError as error:
            raise Unsupported(f"the IR of `{name}`", reason=str(error)) from None
        instructions = [instruction for block in self._function.blocks.values() for instruction in block]
        body = "\n".join(instruction.text for instruction in instructions)
        used = {unquote(symbol) for symbol in _SYMBOL.findall(body)}
        self.lds = SharedLayout.of(
            v for v in self._module.variables.values() if v.name in used and v.space == types.LDS
        )
        tables = (it for it in self._module.variables.values() if it.name in used and it.constant and it.initializer)
        self._tables = {it.name: it for it in tables}
        self._takes_lds_addresses = bool(re.search(r"ptrto(int|addr) \(?ptr addrspace\(3\)", body))
        # Lanes that trap end the kernel, so the others need not wait for them anywhere.
        blocks = {label: block for label, block in self._function.blocks.items() if block[-1].opcode != "unreachable"}
        successors = {label: [it for it in block[-1].labels if it in blocks] for label, block in blocks.items()}
        joins = immediate_post_dominators(successors)
        self._rejoins = {label: joins[label] for label in successors if len(successors[label]) > 1}
        self._parted = {label: f"%wave.parted{n}" for n, label in enumerate(dict.fromkeys(self._rejoins.values()))}
        self._routines: dict[str, str] = {}
        self._numbers = itertools.count(1)
        self.reads_dispatch_id = any(instruction.callee == _DISPATCH_ID for instruction in instructions)
        self.refusals: list[Unsupported] = []

    def llvm_ir(self) -> str:
        body = [line for label in self._function.blocks for line in self._block(label)]
        dispatch = "ptr addrspace(1) %wave.dispatch" if self.reads_dispatch_id else ""
        parameters = [self._function.parameters_text.replace(" byref(", " byval("), dispatch]
        slots = types.round_up(self._threads, self._target.wave_size)
        lines = [
            *(f"{name} = type {fields}" for name, fields in self._module.named_types.items()),
            *(_table(variable) for variable in self._tables.values()),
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
        text = "\n".join(lines).replace(str(types.Pointer(types.BUFFER_RESOURCE)), "i128")
        return _NEEDLESS_CAST.sub(r"bitcast\1", _BECOMES_FLAT.sub("", text))

    def _block(self, label: str) -> Iterator[str]:
        instructions = self._function.blocks[label]
        yield f"{label}:" if label.isdigit() else f'"{label}":'
        phis = sum(instruction.opcode == "phi" for instruction in instructions)
        pending: _Touches = set()
        for index, instruction in enumerate(instructions):
            if index == phis:
                yield from self._entering(label)
            if (instruction.callee or "").startswith(_HINTS):
                continue
            try:
                routine, line = self._routine(instruction), self._translated(instruction)
            except Refusal as refusal:
                raise self._unsupported(instruction, str(refusal)) from None
            touches = _touches(instruction, routine)
            # Lanes meet before leaving a block with accesses pending, unless they meet in the next block anyway.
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

    def _routine(self, instruction: Instruction) -> Routine | None:
        """The routine to call in the instruction's place, if it needs one."""
        line = instruction.text
        if instruction.asm or instruction.opcode in _REFUSED_OPCODES:
            raise Refusal("the cuda device has no translation of it")
        if space := re.search(r"addrspace\((?![13458]\))(\d+)\)", line):
            raise Refusal(f"address space {space[1]} is not translated")
        if re.search(r"\b(load|store) (volatile )?ptr addrspace\(5\)", line):
            raise Refusal("the address of a private array is wider on NVIDIA's cards")
        if "addrspace(8)" in line and re.search(r"\b(addrspacecast|ptrtoint|inttoptr|getelementptr|null)\b", line):
            raise Refusal("a buffer descriptor can only come from llvm.amdgcn.make.buffer.rsrc")
        if re.search(r"inttoptr .* to ptr addrspace\(3\)", line) and not self._takes_lds_addresses:
            raise Refusal("NVIDIA's shared memory does not start at address 0")
        if instruction.opcode != "call" or instruction.callee == _DISPATCH_ID:
            return None
        return None if _PORTABLE.fullmatch(instruction.callee or "") else routine_for(instruction, self._target)

    def _translated(self, instruction: Instruction) -> str:
        def symbol(match: re.Match[str]) -> str:
            if unquote(match[1]) in self._tables:
                return match[0]
            if unquote(match[1]) not in self.lds.offsets:
                raise Refusal(f"{match[0]} is a variable outside LDS")
            return self.lds.address(unquote(match[1]))

        if instruction.callee == _DISPATCH_ID:
            return f"{instruction.text.partition(' = ')[0]} = load i64, ptr addrspace(1) %wave.dispatch, align 8"
        line = _SYMBOL.sub(symbol, _ATTRIBUTE_GROUP.sub("", instruction.text))
        if (scope := instruction.scope.removesuffix("one-as").rstrip("-")) not in _SCOPES:
            raise Refusal(f"the scope {scope} is not translated")
        return line.replace(f'syncscope("{instruction.scope}")', f'syncscope("{_SCOPES[scope]}")')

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
        return self._with_mask(f"{before}{name}(", f", i32 {site}{', ' if instruction.operands else ''}{arguments}")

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


def _table(variable: Variable) -> str:
    try:
        data = initial_bytes(variable.initializer, variable.type)
    except ValueError as error:
        raise Unsupported(f"@{variable.name}", reason=str(error)) from error
    space, contents = f" addrspace({variable.space})" if variable.space else "", "".join(f"\\{it:02X}" for it in data)
    return f'@"{variable.name}" = internal{space} constant [{len(data)} x i8] c"{contents}", align 16'


def _touches(instruction: Instruction, routine: Routine | None) -> _Touches:
    if routine and routine.access:
        return {(types.GLOBAL, routine.access)}
    if instruction.opcode == "fence" or (instruction.callee or "").startswith("llvm.mem"):
        return {(memory, Direction.WRITE) for memory in _MEMORIES[types.FLAT]}
    if instruction.opcode not in ("load", "store", "atomicrmw", "cmpxchg"):
        return set()
    pointer = instruction.operands[instruction.opcode == "store"].type
    assert isinstance(pointer, types.Pointer)
    access = Direction.READ if instruction.opcode == "load" else Direction.WRITE
    return {(memory, access) for memory in _MEMORIES.get(pointer.space, ())}


def _conflict(earlier: _Touches, later: _Touches) -> bool:
    return any(a == b and Direction.WRITE in (first, second) for a, first in earlier for b, second in later)
