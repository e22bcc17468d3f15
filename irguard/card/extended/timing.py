"""Made-up times, for events and the profiler: each launch and each torch operation takes a millisecond."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch._C._autograd import DeviceType
from torch.autograd.profiler_util import EventList, FunctionEvent

from irguard.card import virtual_cuda
from irguard.card.patching import answered, patched
from irguard.card.unanswered import unanswered

# Slow for a GPU, so that a benchmark which fills a span of time with launches needs few.
_MILLISECONDS = 1.0
_MICROSECONDS = 1000 * _MILLISECONDS

_ticks = 0
_listening: list[list[str]] = []


def tick(name: str) -> None:
    global _ticks
    _ticks += 1
    for names in _listening:
        names.append(name)


class TimedEvent(virtual_cuda.Event):
    _recorded_at: int | None = None

    def __init__(self, enable_timing: bool = False, *args: Any, **kwargs: Any) -> None:
        self._is_timed = enable_timing

    def record(self, stream: virtual_cuda.Stream | None = None) -> None:
        self._recorded_at = _ticks

    def elapsed_time(self, end_event: Any) -> float:
        if not (self._is_timed and end_event._is_timed):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        if self._recorded_at is None or end_event._recorded_at is None:
            raise RuntimeError("Both events must be recorded before calculating elapsed time.")
        return float(max(end_event._recorded_at - self._recorded_at, 1) * _MILLISECONDS)


class Profile(torch.profiler.profile):
    """Keeps torch's schedule and callbacks, and lists only what ran on the card."""

    def __init__(self, *, activities: Any = None, **options: Any) -> None:
        super().__init__(activities=[torch.profiler.ProfilerActivity.CPU], **options)
        self._names: list[str] = []

    def prepare_trace(self) -> None:
        self._names = []

    def start_trace(self) -> None:
        _listening.append(self._names)

    def stop_trace(self) -> None:
        _listening[:] = [names for names in _listening if names is not self._names]

    def events(self) -> Any:
        where = {"use_device": "cuda", "device_type": DeviceType.CUDA, "stack": [], "input_shapes": []}
        events = EventList(use_device="cuda")
        for index, name in enumerate(self._names):
            events.append(FunctionEvent(index, name, 0, index * _MICROSECONDS, (index + 1) * _MICROSECONDS, **where))
        events._build_tree()
        return events

    def key_averages(self, *args: Any, **kwargs: Any) -> Any:
        return self.events().key_averages(*args, **kwargs)

    def export_chrome_trace(self, path: str, *args: Any, **kwargs: Any) -> None:
        span = {"ph": "X", "cat": "kernel", "pid": 0, "tid": 0, "dur": _MICROSECONDS}
        events = [{**span, "name": name, "ts": index * _MICROSECONDS} for index, name in enumerate(self._names)]
        Path(path).write_text(json.dumps({"traceEvents": events}))

    def export_stacks(self, *args: Any, **kwargs: Any) -> None:
        raise unanswered("torch.profiler.profile.export_stacks")

    def export_memory_timeline(self, *args: Any, **kwargs: Any) -> None:
        raise unanswered("torch.profiler.profile.export_memory_timeline")


@contextlib.contextmanager
def answering() -> Iterator[None]:
    def mark(*args: Any, **kwargs: Any) -> int:
        return 0

    with (
        patched(torch.cuda, Event=TimedEvent, _sleep=lambda cycles: tick("sleep")),
        patched(torch.profiler, profile=Profile),
        answered(
            torch.cuda.nvtx, **dict.fromkeys(("range_push", "range_pop", "range_start", "range_end", "mark"), mark)
        ),
        answered(torch.cuda.profiler, start=mark, stop=mark),
    ):
        yield
