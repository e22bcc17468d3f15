"""The results of a test, which declares none: what each of its wrappers returns, and what that leaves in memory."""

from collections.abc import Iterable, Mapping

import torch

from irguard.card.extended.activity import Activity, Computed, Launched, Memory, Replayed, TensorView
from irguard.card.recording import unobserved
from irguard.card.tape import TensorRef
from irguard.model import Call
from irguard.model.seen import Contents
from irguard.subjects.contents import bytes_of, stored
from irguard.subjects.tests.call_trace import Finished, Invocation, TracedEvent, TraceListener
from irguard.subjects.tests.wrappers import WrapperCall


class Writes(TraceListener):
    """Which calls are wrappers shows only when the test has ended, so it keeps the results of each that launches."""

    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._before: dict[Memory, bytes] = {}
        self._changed_at: dict[Memory, int] = {}
        self._of_calls: dict[Invocation | None, dict[str, Contents]] = {}
        self._of_launches: dict[int, dict[str, Contents]] = {}
        """By the identity of the step."""
        self._of_this_launch: dict[str, Contents] | None = None
        self._is_complete = True

    def on_step(self, step: TracedEvent) -> None:
        event, call = step.event, step.call
        if isinstance(event, Computed):
            self._note_changes(view.memory for view in event.written)
        elif isinstance(event, Launched | Replayed):
            may_be_the_tests = call is None or call.is_test or call.is_test_code
            self._of_this_launch = self._of_launches.setdefault(id(step), {}) if may_be_the_tests else None
        elif isinstance(event, Finished) and call is not None:
            older = {it for it, time in self._changed_at.items() if it.number < call.first_number < time}
            others = sorted(older - {view.memory for view in call.arguments.values()}, key=lambda memory: memory.number)
            self._of_calls[call] = _contents(
                {f"the result{path}": value for path, value in event.values.items()}
                | {f"argument {path}": view for path, view in (*call.arguments.items(), *event.left.items())}
                | {f"other tensor {place}": whole(memory) for place, memory in enumerate(others, 1)}
            )

    def before_call(self, call: Call) -> None:
        memories = {view.memory for view in self._activity.pointers(call).values()}
        self._before = {memory: _bytes(memory) for memory in sorted(memories, key=lambda memory: memory.number)}

    def after_call(self, call: Call) -> None:
        # A launch on another stream has not run yet.
        self._is_complete &= all(launch.stream == 0 for launch in call.launches)
        changed = [memory for memory, old in self._before.items() if _bytes(memory) != old]
        self._note_changes(changed)
        if (results := self._of_this_launch) is not None:
            numbered = enumerate(changed, len(results) + 1)
            results |= _contents({f"tensor {place}": whole(memory) for place, memory in numbered})
        self._before = {}

    def results_of(self, each: WrapperCall) -> dict[str, Contents]:
        found = self._of_calls.get(each.call, {}) if each.call else self._of_launches.get(id(each.steps[0]), {})
        return found if self._is_complete else {}

    def _note_changes(self, memories: Iterable[Memory]) -> None:
        self._changed_at.update(dict.fromkeys(memories, self._activity.next_number()))


def _contents(values: Mapping[str, TensorView | complex]) -> dict[str, Contents]:
    return {name: stored(ref) for name, value in values.items() if (ref := _ref(value)) is not None}


def _ref(value: TensorView | complex) -> TensorRef | None:
    if not isinstance(value, TensorView):
        with unobserved():
            parts = [value.real, value.imag] if isinstance(value, complex) else float(value)
            return TensorRef.of(torch.tensor(parts, dtype=torch.float64))
    storage = value.memory.storage()
    return None if storage is None else TensorRef(storage, value.dtype, value.offset, value.shape, value.strides)


def whole(memory: Memory) -> TensorView:
    return TensorView(memory, memory.dtype, 0, (memory.size // memory.dtype.itemsize,), (1,))


def _bytes(memory: Memory) -> bytes:
    storage = memory.storage()
    return b"" if storage is None else bytes_of(TensorRef.over(storage))


def bytes_in(view: TensorView) -> bytes:
    ref = _ref(view)
    return b"" if ref is None else bytes_of(ref)
