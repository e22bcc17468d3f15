"""A test's tape: what each of its wrappers launched, computed and returned, with no address in it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from irguard.card.extended.activity import Computed, Launched, Memory, Read, Replayed, TensorView
from irguard.card.tape import Join
from irguard.goldens.launch_hashes import CaseLaunches
from irguard.goldens.operands import Operand, OperandNames, at_offset, shown, viewed
from irguard.subjects.tests.call_trace import Finished, TracedEvent
from irguard.subjects.tests.wrappers import WrapperCall, used_by

_Earlier = Mapping[Memory, tuple[int, int, int]]
"""For memory that an earlier wrapper knew: how many calls ago, its place there, and where its offsets start."""


def tape_of(calls: Sequence[WrapperCall], is_threaded: bool) -> CaseLaunches:
    known: dict[Memory, tuple[int, int, int]] = {}
    parts: dict[object, CaseLaunches] = {}
    for number, call in enumerate(calls):
        # A clock, or the order of threads, must move no hash. So each such call stands alone, and counts once.
        stands_alone = is_threaded or call.timer is not None
        used = {memory for step in call.steps for memory in used_by(step)}
        earlier = {it: (number - known[it][0], *known[it][1:]) for it in used if it in known and not stands_alone}
        part, names = _described(call, earlier)
        if not stands_alone:
            known.update({memory: (number, place, byte) for place, (memory, byte) in enumerate(names.starts())})
        parts.setdefault((call.timer, part.hashed_text) if call.timer else number, part)
    tape = CaseLaunches()
    tape.extend(sorted(parts.values(), key=lambda part: part.hashed_text) if is_threaded else parts.values())
    return tape


def _described(call: WrapperCall, earlier: _Earlier) -> tuple[CaseLaunches, "_WrapperNames"]:
    part, names = CaseLaunches(), _WrapperNames(call, earlier)
    if call.call is not None:
        arguments = ", ".join(f"argument {place}: {shown(it)}" for place, it in enumerate(call.call.arguments, 1))
        part.add_fact("call", f"a wrapper is called{arguments and ' with '}{arguments}")
    has_read = False
    for step in call.steps:
        event = step.event
        names.pointers = event.pointers if isinstance(event, Launched) else {}
        if isinstance(event, Launched):
            part.add(event.call, names)
        elif isinstance(event, Computed | Join):
            part.add(event, names)
        elif isinstance(event, Replayed):
            part.add_fact("replay", "a graph is replayed")
        elif isinstance(event, Read):
            has_read, operands = True, names.operand(event.operands)
            part.add_fact([event.how, operands.hashed], f"torch {event.how}({operands.shown}) -> Python")
        elif isinstance(event, Finished):
            values, left = names.operand(_pinned_values(step, event, has_read)), names.operand(event.left)
            kept = f", and keeps {left.shown}" if event.left else ""
            part.add_fact([values.hashed, left.hashed], f"it returns {values.shown}{kept}")
    return part, names


def _pinned_values(step: TracedEvent, returned: Finished, has_read: bool) -> list[object]:
    """A float may be a time. One that was read from a tensor has last bits that differ between processors."""
    is_timed = step.call is not None and step.call.reads_clock
    return [
        value
        if not isinstance(value, float)
        else "a float"
        if is_timed
        else float(f"{value:.3g}")
        if has_read
        else value
        for value in returned.values
    ]


class _WrapperNames(OperandNames):
    """Arguments are known by their position, so that nothing of the test's set-up is hashed."""

    def __init__(self, call: WrapperCall, earlier: _Earlier) -> None:
        super().__init__()
        self.pointers: Mapping[int, TensorView] = {}
        """Of the launch that is being described."""
        self._call, self._earlier = call.call, earlier
        self._names: dict[Memory, tuple[Operand, int]] = {}
        for place, view in enumerate(call.call.arguments if call.call else (), 1):
            self._names.setdefault(view.memory, (Operand(place, f"argument {place}"), view.byte))
        self._arguments = set(self._names)
        self._is_shipped = call.call is not None and not call.call.is_test_code
        used = {memory for step in call.steps for memory in used_by(step)}
        self._outside = sorted((it for it in used - {*self._names, *earlier} if self._is_older(it)), key=_age)

    def starts(self) -> list[tuple[Memory, int]]:
        return [(memory, byte) for memory, (_, byte) in self._names.items()]

    def of_address(self, word: int) -> Operand | None:
        return self._start(self.pointers[word]) if word in self.pointers else None

    def of_tensor(self, tensor: TensorView) -> Operand:
        return viewed(self._start(tensor), tensor)

    def _start(self, view: TensorView) -> Operand:
        if (memory := view.memory) not in self._names:
            name = f"tensor {len(self._names) - len(self._arguments) + 1}"
            source, byte = self._source(view), self._earlier[memory][2] if memory in self._earlier else 0
            self._names[memory] = Operand([name, source.hashed], f"{name} ({source.shown})"), byte
        start, byte = self._names[memory]
        place = at_offset(start, view.byte - byte)
        is_wrappers = memory not in self._arguments and (self._is_shipped or not self._is_older(memory))
        if not view.is_data or not is_wrappers or memory in self._earlier:
            return place
        # No operation on the tape tells what it holds.
        pointers = self.operand([replace(pointer, origin="") for pointer in memory.pointers])
        points = f" pointing to {pointers.shown}" if memory.pointers else ""
        return Operand([place.hashed, view.origin, pointers.hashed], f"{place.shown} with {view.origin}{points}")

    def _source(self, view: TensorView) -> Operand:
        if (memory := view.memory) in self._earlier:
            distance, place, _ = self._earlier[memory]
            return Operand([distance, place], f"number {place + 1} of {distance} call{'s' * (distance > 1)} earlier")
        if not self._is_older(memory):
            return Operand(memory.size, f"{memory.size} bytes")
        if self._is_shipped and view.origin:
            return Operand(view.origin, f"made beforehand, by operations or data with the hash {view.origin}")
        # It is the test's, and only its age tells it from another of its kind.
        alike = [it for it in self._outside if _kind(it) == _kind(memory)]
        rank = alike.index(memory) + 1 if memory in alike else 0
        what = f"the test's, {'empty, ' * memory.is_blank}{memory.size} bytes"
        return Operand([_kind(memory), rank], f"{what}, made as number {rank}" if alike[1:] else what)

    def _is_older(self, memory: Memory) -> bool:
        return self._call is None or memory.number < self._call.first_number


def _age(memory: Memory) -> int:
    return memory.number


def _kind(memory: Memory) -> list[object]:
    return [memory.size, str(memory.dtype), memory.is_blank]
