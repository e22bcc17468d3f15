"""`torch.cuda` as it would answer on a card of the entry's architecture."""

import contextlib
import itertools
import threading
import weakref
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any, cast

import torch

from irguard.card.patching import patched
from irguard.card.unanswered import refusing_the_rest, unanswered
from irguard.model import Target

DEVICE = torch.device("cuda", 0)
ROCM = "7.0.0"
_handles = itertools.count(0x100, 0x100)
_side_streams: "dict[int, weakref.ref[Stream]]" = {}
"""By handle. One that has been dropped stays until the card is idle, since its work goes on."""

_OF_A_REAL_ONE = {*dir(torch.cuda.Stream), *dir(torch.cuda.Event), *dir(torch.Stream), "cuda_event"}


class _Unanswering:
    def __getattr__(self, name: str) -> Any:
        if name in _OF_A_REAL_ONE and not name.startswith("_"):
            raise unanswered(f"`{name}` of a stream or an event")
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")


class Event(_Unanswering):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def elapsed_time(self, end_event: "Event") -> float:
        raise unanswered("torch.cuda.Event.elapsed_time")

    def record(self, stream: "Stream | None" = None) -> None:
        pass

    def wait(self, stream: "Stream | None" = None) -> None:
        pass

    def synchronize(self) -> None:
        pass

    def query(self) -> bool:
        self.synchronize()
        return True


class Stream(_Unanswering):
    """Waits go through `Event`, as torch's own do, so that the recorder sees both kinds in one place."""

    device = DEVICE
    device_index = 0
    priority = 0

    def __init__(self, device: Any = None, priority: int = 0) -> None:
        self.cuda_stream, self.priority = new_handle(), priority
        _side_streams[self.cuda_stream] = weakref.ref(self)

    @property
    def stream_id(self) -> int:
        return self.cuda_stream

    @staticmethod
    def priority_range() -> tuple[int, int]:
        return 0, -1

    def is_capturing(self) -> bool:
        with _external_stream(self.cuda_stream):
            return bool(torch.cuda.is_current_stream_capturing())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Stream) and other.cuda_stream == self.cuda_stream

    def __hash__(self) -> int:
        return hash(self.cuda_stream)

    def __enter__(self) -> "Stream":
        vars(self).setdefault("_outer", []).append(current_stream())
        set_stream(self)
        return self

    def __exit__(self, *_: object) -> None:
        set_stream(self._outer.pop())

    def record_event(self, event: Event | None = None) -> Event:
        event = event or cast(Event, torch.cuda.Event())
        event.record(self)
        return event

    def wait_event(self, event: Event) -> None:
        event.wait(self)

    def wait_stream(self, stream: "Stream") -> None:
        self.wait_event(stream.record_event())

    def synchronize(self) -> None:
        pass

    def query(self) -> bool:
        return self.record_event().query()


def new_handle() -> int:
    return next(_handles)


def has_side_streams() -> bool:
    return bool(_side_streams)


def forget_dropped_streams() -> None:
    """Call it when all work is over."""
    for handle, stream in list(_side_streams.items()):
        if stream() is None:
            _side_streams.pop(handle, None)


def _external_stream(handle: int, device: Any = None) -> Stream:
    stream = object.__new__(Stream)
    stream.cuda_stream = handle
    return stream


class _StreamContext:
    """Unlike a generator, it can be entered again."""

    def __init__(self, stream: Stream | None) -> None:
        self.stream = stream

    def __enter__(self) -> None:
        self._outer = current_stream()
        set_stream(self.stream or self._outer)

    def __exit__(self, *_: object) -> None:
        set_stream(self._outer)


_DEFAULT_STREAM = _external_stream(0)


class _CurrentStream(threading.local):
    stream = _DEFAULT_STREAM


_thread = _CurrentStream()


def current_stream(device: Any = None) -> Stream:
    return _thread.stream


def set_stream(stream: Stream) -> None:
    _thread.stream = stream


def _properties(target: Target) -> SimpleNamespace:
    major, minor = target.capability
    return SimpleNamespace(
        name=target.card,
        gcnArchName=target.full_name,
        major=major,
        minor=minor,
        multi_processor_count=target.compute_units,
        total_memory=target.memory_gib << 30,
        warp_size=target.wave_size,
        max_threads_per_multi_processor=2048,
        shared_memory_per_block=target.lds_bytes,
        shared_memory_per_multiprocessor=target.lds_bytes,
    )


def answering_properties(target: Target) -> contextlib.AbstractContextManager[None]:
    """Enough for a real GPU of another make, where wrappers must still choose the entry's code."""
    properties = _properties(target)
    return patched(
        torch.cuda,
        get_device_properties=lambda device=None: properties,
        get_device_name=lambda device=None: properties.name,
        get_device_capability=lambda device=None: (properties.major, properties.minor),
    )


@contextlib.contextmanager
def answering_everything(target: Target) -> Iterator[None]:
    memory = target.memory_gib << 30
    hip, cuda = (None, torch.version.cuda or "12.8") if target.is_nvidia else (torch.version.hip or ROCM, None)
    with (
        refusing_the_rest(),
        answering_properties(target),
        patched(torch.version, hip=hip, cuda=cuda),
        patched(torch._C, _cuda_getCurrentRawStream=lambda device: current_stream().cuda_stream),
        patched(
            torch.cuda,
            is_available=lambda: True,
            is_bf16_supported=lambda *args, **kwargs: True,
            is_current_stream_capturing=lambda: False,
            init=lambda: None,
            device_count=lambda: 1,
            current_device=lambda: 0,
            set_device=lambda device: None,
            device=contextlib.nullcontext,
            device_of=contextlib.nullcontext,
            mem_get_info=lambda device=None: (memory, memory),
            empty_cache=lambda: None,
            synchronize=lambda device=None: None,
            Stream=Stream,
            ExternalStream=_external_stream,
            Event=Event,
            current_stream=current_stream,
            default_stream=lambda device=None: _DEFAULT_STREAM,
            set_stream=set_stream,
            stream=lambda stream: _StreamContext(stream),
            # Dynamo takes an instance of this class for its own, and a real stream.
            StreamContext=type("StreamContext", (_StreamContext,), {}),
        ),
    ):
        yield
