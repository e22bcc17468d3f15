"""Makes long loops jump from their first round to their last few, where a persistent kernel's offsets are highest.

Each value that steers an address or a branch gets what it would hold in that later round. A loop in which one cannot
be worked out is left alone, so no access is made that the whole loop would not make. Sums and other data go stale,
which is why this serves only sampled runs.
"""

import functools
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from irguard.ir import Constant, Function, Instruction, Local, Module, Operand, ParseError, types
from irguard.ir.syntax import BINARY, CASTS
from irguard.kernel.decoded import Kernel, load_kernel
from irguard.model import Target

_LAST_ROUNDS = 3
_MOST_LAG = 8
"""A software pipeline hands a value on through as many rounds as it has stages."""
_PURE = {*BINARY.split(), *CASTS.split(), "icmp", "select", "freeze", "getelementptr", "insertelement", "shufflevector"}
_PURE_CALLS = ("llvm.smin", "llvm.smax", "llvm.umin", "llvm.umax", "llvm.amdgcn.make.buffer.rsrc")
_LOCAL = re.compile(r"%([-\w.$]+)")
_HANDSHAKE = re.compile(r"\b(cmpxchg|volatile)\b|atomic")


class _Unknown(Exception):
    """What a value holds in a later round cannot be worked out."""


@functools.lru_cache(maxsize=16)
def without_middle_rounds(ir: str, kernel: str) -> str:
    header = re.search(rf'^define [^@\n]*@"?{re.escape(kernel)}"?\(.*?\n(?=\}})', ir, re.M | re.S)
    # Workgroups that talk to each other may count each other's rounds.
    if header is None or _HANDSHAKE.search(header[0].partition("\n")[2]):
        return ir
    try:
        function = Module(ir).function(kernel)
    except ParseError:
        return ir
    body, names = header[0], (f"%skip.{number}" for number in itertools.count())
    texts = dict(re.findall(r"^ +%([-\w.$]+) = (.*)", body, re.M))
    for loop in _loops(function):
        try:
            body = _Jump(function, loop, texts, names).put_into(body)
        except _Unknown:
            continue
    return ir[: header.start()] + body + ir[header.end() :]


@dataclass(frozen=True)
class _Loop:
    header: str
    latch: str
    blocks: frozenset[str]
    exit: Instruction


def _loops(function: Function) -> Iterator[_Loop]:
    """Those with one way round and one way out, which every round passes."""
    targets = {label: set(block[-1].labels) for label, block in function.blocks.items()}
    sources = {label: [each for each in targets if label in targets[each]] for label in targets}
    entry = next(iter(targets))
    for header in (label for label, block in function.blocks.items() if block[0].opcode == "phi"):
        bodies = {latch: _leading_to(latch, header, sources) for latch in sources[header]}
        latches = [latch for latch, blocks in bodies.items() if entry not in blocks]
        if len(latches) == 1:
            blocks = bodies[latches[0]]
            exits = [label for label in blocks if targets[label] - blocks]
            if exits in ([header], latches):
                yield _Loop(header, latches[0], blocks, function.blocks[exits[0]][-1])


def _leading_to(latch: str, header: str, sources: Mapping[str, list[str]]) -> frozenset[str]:
    found, waiting = {header}, [latch]
    while waiting:
        if (label := waiting.pop()) not in found:
            found.add(label)
            waiting += sources[label]
    return frozenset(found)


class _Jump:
    """The lines that end a round of one loop."""

    def __init__(self, function: Function, loop: _Loop, texts: Mapping[str, str], names: Iterator[str]) -> None:
        self._function, self._loop, self._texts, self._names = function, loop, texts, names
        self._made = {at.result: at for label in loop.blocks for at in function.blocks[label] if at.result}
        phis = [at for at in function.blocks[loop.header] if at.opcode == "phi"]
        self._carried = {str(phi.result): phi.operands[phi.labels.index(loop.latch)] for phi in phis}
        self._steps = {name: step for name in self._carried if (step := self._step(name))}
        self._lines: list[str] = []
        self._later: dict[tuple[str, int], str] = {}
        self._skipped = self._emit(f"sub i64 {self._rounds_left()}, {_LAST_ROUNDS}")

    def put_into(self, body: str) -> str:
        is_long = self._emit(f"icmp sgt i64 {self._skipped}, {_MOST_LAG}")
        latch = f"%{self._loop.latch}"
        for name in _steering(self._function) & self._carried.keys():
            if isinstance(carried := self._carried[name], Local):
                later = self._in_later_round(carried.name, 0)
                chosen = self._emit(f"select i1 {is_long}, {carried.type} {later}, {carried.type} %{carried.name}")
                phi = f"%{name} = {self._texts[name]}"
                body = body.replace(phi, phi.replace(f"[ %{carried.name}, {latch} ]", f"[ {chosen}, {latch} ]"))
        branch = re.search(rf"^{re.escape(self._loop.latch)}:.*?(?=^ +br )", body, re.M | re.S)
        if branch is None or self._function.blocks[self._loop.latch][-1].opcode != "br":
            raise _Unknown
        return body[: branch.end()] + "".join(self._lines) + body[branch.end() :]

    def _step(self, phi: str) -> Instruction | None:
        """The instruction that adds the same amount to it in every round."""
        at = self._definition(self._carried[phi])
        if at is None or at.opcode not in ("add", "getelementptr") or len(at.operands) != 2:
            return None
        varying = [each for each in at.operands if self._definition(each)]
        is_scalar = isinstance(at.type, types.Int | types.Pointer)
        return at if is_scalar and varying == [Local(at.type, phi)] else None

    def _amount(self, step: Instruction) -> Operand:
        (amount,) = [each for each in step.operands if not self._definition(each)]
        return amount

    def _rounds_left(self) -> str:
        """Until the counter reaches its bound, the test that ends the loop gives what it gave in this round."""
        test = self._definition(self._loop.exit.operands[0])
        if test is None or test.opcode != "icmp" or not isinstance(test.operands[0].type, types.Int):
            raise _Unknown
        counter, bound = sorted(test.operands, key=lambda each: not self._definition(each))
        step = next((at for phi, at in self._steps.items() if _name(counter) in (phi, at.result)), None)
        if step is None or self._definition(bound):
            raise _Unknown
        widen = "zext" if test.flags[0].startswith("u") else "sext"
        left = self._emit(f"sub i64 {self._wide(bound, widen)}, {self._wide(counter, widen)}")
        amount = self._wide(self._amount(step), "sext")
        is_stuck = self._emit(f"icmp eq i64 {amount}, 0")
        divisor = self._emit(f"select i1 {is_stuck}, i64 {1 << 62}, i64 {amount}")
        return self._emit(f"sdiv i64 {left}, {divisor}")

    def _in_later_round(self, name: str, lag: int) -> str:
        """What it holds once the rounds are skipped, or `lag` rounds before that."""
        if name not in self._made:
            return f"%{name}"
        if (name, lag) not in self._later:
            self._later[name, lag] = self._work_out(name, lag)
        return self._later[name, lag]

    def _work_out(self, name: str, lag: int) -> str:
        at = self._made[name]
        if step := self._steps.get(name):
            amount, rounds = self._amount(step), self._emit(f"sub i64 {self._skipped}, {lag}")
            total = self._emit(f"mul i64 {rounds}, {self._wide(amount, 'sext')}")
            if step.opcode == "getelementptr":
                return self._emit(f"getelementptr {step.pointee}, {step.type} %{name}, i64 {total}")
            # Summed in 64 bits, so that it wraps only if the loop's own sums would have.
            total = self._emit(f"add i64 {self._wide(Local(step.type, name), 'sext')}, {total}")
            return total if step.type == types.I64 else self._emit(f"trunc i64 {total} to {step.type}", step)
        if name in self._carried and lag < _MOST_LAG:
            carried = self._carried[name]
            return self._in_later_round(carried.name, lag + 1) if isinstance(carried, Local) else _spelled(carried)
        if at.opcode in _PURE or (at.callee or "").startswith(_PURE_CALLS):
            return self._emit(_LOCAL.sub(lambda local: self._in_later_round(local[1], lag), self._texts[name]))
        raise _Unknown

    def _definition(self, operand: Operand) -> Instruction | None:
        """None if it is the same in every round."""
        return self._made.get(_name(operand))

    def _wide(self, operand: Operand, cast: str) -> str:
        value = _spelled(operand)
        return value if operand.type == types.I64 else self._emit(f"{cast} {operand.type} {value} to i64")

    def _emit(self, text: str, like: Instruction | None = None) -> str:
        name = next(self._names)
        self._lines.append(f"  {name} = {text}{f', !dbg {like.debug}' if like and like.debug else ''}\n")
        return name


def _steering(function: Function) -> set[str]:
    """The values that branches and global addresses are computed from. Floats are data."""
    instructions = [at for block in function.blocks.values() for at in block]
    made = {at.result: at for at in instructions}
    found: set[str] = set()
    waiting = [operand for at in instructions for operand in _steered_by(at)]
    while waiting:
        operand = waiting.pop()
        if isinstance(operand, Local) and operand.name in made and operand.name not in found and not _is_float(operand):
            found.add(operand.name)
            waiting += made[operand.name].operands
    return found


def _steered_by(at: Instruction) -> tuple[Operand, ...]:
    if at.opcode in ("br", "switch"):
        return at.operands
    if at.opcode not in ("load", "store", "call"):
        return ()
    for place, operand in enumerate(at.operands):
        if isinstance(operand.type, types.Pointer) and operand.type.space != types.LDS:
            return at.operands[place:]  # what is stored comes before its pointer
    reaches_memory = at.asm is not None or re.search("buffer|tensor", at.callee or "")
    return at.operands if reaches_memory else ()


def _is_float(operand: Operand) -> bool:
    return isinstance(operand.type.element if isinstance(operand.type, types.Vector) else operand.type, types.Float)


def _name(operand: Operand) -> str:
    return operand.name if isinstance(operand, Local) else ""


def _spelled(operand: Operand) -> str:
    if isinstance(operand, Constant) and isinstance(operand.type, types.Int) and isinstance(operand.value, int):
        return str(operand.value)
    if not isinstance(operand, Local):
        raise _Unknown
    return f"%{operand.name}"


def load_with_skipped_loops(text: str, name: str, target: Target, shortcuts: bool = True) -> Kernel:
    return load_kernel(without_middle_rounds(text, name), name, target, shortcuts)
