"""A test's tape: what each of its wrappers launched, computed and returned, with no address in it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from irguard.card.extended.activity import Computed, Launched, Memory, Read, Replayed, TensorView
from irguard.card.tape import Join
from irguard.goldens.launch_hashes import CaseLaunches
from irguard.goldens.operands import Operand, OperandNames, at_offset, shown, viewed
from irguard.subjects.tests.call_trace import EnteredAutograd, Finished, Invocation
from irguard.subjects.tests.wrappers import WrapperCall, reads_clock, used_by


class _Known(NamedTuple):
    """How an earlier wrapper knew some memory."""

    call: int
    name: str
    byte: int
    """Where its offsets start."""


def tape_of(calls: Sequence[WrapperCall], is_threaded: bool) -> CaseLaunches:
    known: dict[Memory, _Known] = {}
    parts: list[CaseLaunches] = []
    timed: dict[object, int] = {}
    for call in calls:
        number = len(parts)
        if call.timer is not None:  # a clock must move no hash, so a call that it repeats counts once
            place = call.call and tuple(each.called_at for each in call.call.lineage())
            number = timed.setdefault((call.timer, place, _described(call, number, {})[0].hashed_text), number)
        part, names = _described(call, number, known)
        if number == len(parts):
            parts.append(part)
        if not is_threaded:  # the order of threads must move none either, so each call stands alone
            known.update({memory: _Known(number, name, byte) for memory, name, byte in names.starts()})
    tape = CaseLaunches()
    tape.extend(sorted(parts, key=lambda part: part.hashed_text) if is_threaded else parts)
    return tape


def _described(call: WrapperCall, number: int, known: Mapping[Memory, _Known]) -> tuple[CaseLaunches, "_WrapperNames"]:
    part, names = CaseLaunches(), _WrapperNames(call, number, known)
    if call.call is not None:
        arguments = "; ".join(f"argument {path}: {shown(view)}" for path, view in call.call.arguments.items())
        part.add_fact("call", f"a wrapper is called{arguments and ' with '}{arguments}")
    reads: list[object] = []
    for event in (step.event for step in call.steps):
        names.pointers = event.pointers if isinstance(event, Launched) else {}
        if isinstance(event, Launched):
            part.add(event.call, names)
        elif isinstance(event, Computed | Join):
            part.add(event, names)
        elif isinstance(event, Replayed):
            part.add_fact("replay", "a graph is replayed")
        elif isinstance(event, EnteredAutograd):
            part.add_fact(
                event.needs_gradient, f"an autograd function is called, with gradients for {event.needs_gradient}"
            )
        elif isinstance(event, Read):
            reads.append(event.value)
            operands = names.operand(event.operands)
            part.add_fact([event.how, operands.hashed], f"torch {event.how}({operands.shown}) -> Python")
        elif isinstance(event, Finished) and call.call is not None:
            for path, value in sorted(event.values.items()):
                pinned = names.operand(value if isinstance(value, TensorView) else _number(value, reads, call.call))
                part.add_fact([path, pinned.hashed], f"it returns {path}{path and ' = '}{pinned.shown}")
            for path, view in sorted(event.left.items()):
                left = names.operand(view)
                part.add_fact(["left", path, left.hashed], f"it leaves argument {path} = {left.shown}")
    return part, names


def _number(value: complex, reads: Sequence[object], wrapper: Invocation) -> str:
    if (type(value), value) in (typed := [(type(read), read) for read in reads]):
        return f"what read {typed.index((type(value), value)) + 1} gave"
    if isinstance(value, int):
        return repr(value)
    if reads_clock(wrapper):
        return "a float that may be a time"
    # The last bits of what torch computed differ between processors.
    return f"{value:.3g}" if reads else repr(value)


class _WrapperNames(OperandNames):
    """Arguments are known by their position, so that nothing of the test's set-up is hashed."""

    def __init__(self, call: WrapperCall, number: int, known: Mapping[Memory, _Known]) -> None:
        super().__init__()
        self.pointers: Mapping[int, TensorView] = {}
        """Of the launch that is being described."""
        self._call, self._number, self._known = call.call, number, known
        self._is_shipped = call.call is not None and not call.call.is_test_code
        self._names: dict[Memory, tuple[str, Operand, int]] = {}
        for path, view in call.call.arguments.items() if call.call else ():
            name = f"argument {path}"
            # A module's constructor is the project's code too.
            origin = view.origin if view.is_fixed and "." in path else ""
            operand = Operand([path, origin], f"{name} ({_made(origin)})" if origin else name)
            self._names.setdefault(view.memory, (name, operand, view.byte))
        self._arguments = set(self._names)
        used = {memory for step in call.steps for memory in used_by(step)} - self._arguments
        self._outside = sorted((it for it in used if it not in known and self._is_older(it)), key=_age)

    def starts(self) -> list[tuple[Memory, str, int]]:
        return [(memory, name, byte) for memory, (name, _, byte) in self._names.items()]

    def of_address(self, word: int) -> Operand | None:
        return self._start(self.pointers[word]) if word in self.pointers else None

    def of_tensor(self, tensor: TensorView) -> Operand:
        view = viewed(self._start(tensor), tensor)
        return Operand([view.hashed, tensor.marks], f"{view.shown} {tensor.marks}".rstrip())

    def _start(self, view: TensorView) -> Operand:
        if (memory := view.memory) not in self._names:
            name = f"tensor {len(self._names) - len(self._arguments) + 1}"
            source, byte = self._source(view), self._known[memory].byte if memory in self._known else 0
            self._names[memory] = name, Operand([name, source.hashed], f"{name} ({source.shown})"), byte
        _, start, byte = self._names[memory]
        place = at_offset(start, view.byte - byte)
        is_wrappers = memory not in self._arguments and (self._is_shipped or not self._is_older(memory))
        if not view.is_data or not is_wrappers or memory in self._known:
            return place
        # No operation on the tape tells what it holds.
        pointers = self.operand([replace(pointer, origin="") for pointer in memory.pointers])
        points = f" pointing to {pointers.shown}" if memory.pointers else ""
        return Operand([place.hashed, view.origin, pointers.hashed], f"{place.shown} with {view.origin}{points}")

    def _source(self, view: TensorView) -> Operand:
        if (memory := view.memory) in self._known:
            distance, name = self._number - self._known[memory].call, self._known[memory].name
            return Operand([distance, name], f"{name} of {distance} call{'s' * (distance > 1)} earlier")
        if not self._is_older(memory):
            return Operand(memory.size, f"{memory.size} bytes")
        if self._is_shipped and view.origin:
            return Operand(view.origin, _made(view.origin))
        # It is the test's, and only its age tells it from another of its kind.
        alike = [it for it in self._outside if _kind(it) == _kind(memory)]
        rank = alike.index(memory) + 1 if memory in alike else 0
        what = f"the test's, {'empty, ' * memory.is_blank}{memory.size} bytes"
        return Operand([_kind(memory), rank], f"{what}, made as number {rank}" if alike[1:] else what)

    def _is_older(self, memory: Memory) -> bool:
        return self._call is None or memory.number < self._call.first_number


def _made(origin: str) -> str:
    return f"made beforehand, by operations or data with the hash {origin}"


def _age(memory: Memory) -> int:
    return memory.number


def _kind(memory: Memory) -> list[object]:
    return [memory.size, str(memory.dtype), memory.is_blank]
