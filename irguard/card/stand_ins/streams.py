"""HIP's streams and events, as torch's. A stream's handle is the same in both."""

import contextlib
import ctypes
import itertools
from collections.abc import Callable
from typing import Any

import torch

from irguard.card import recording
from irguard.card.stand_ins.exports import HipStatus, Refused, exported, put
from irguard.card.streams import blocking

_NON_BLOCKING, _DISABLE_TIMING = 1, 2
_NAMED_STREAMS = (0, 1, 2)
"""The null stream, `hipStreamLegacy` and `hipStreamPerThread`."""
_streams: dict[int, Any] = {}
_events: dict[int, Any] = {}
_event_handles = itertools.count(0x100, 0x100)
after_waiting: list[Callable[[], None]] = []
"""Called whenever the host has waited for the card."""


def handle_of(stream: int) -> int:
    """Where nothing sees torch's work, as for a test on a real card, a blocking stream is the null stream."""
    is_null = stream in _NAMED_STREAMS or (stream in blocking.handles and recording.current() is None)
    return 0 if is_null else stream


def _torch_stream(stream: int) -> Any:
    """For work that is about to be issued on it."""
    blocking.before_work(handle := handle_of(stream))
    return blocking.torch_stream(handle)


def on(stream: int) -> contextlib.AbstractContextManager[Any]:
    return torch.cuda.stream(blocking.torch_stream(handle_of(stream)))


@exported("pu", "hipStreamCreateWithFlags", "hipStreamCreateWithPriority")
def create_with_flags(result: int, flags: int) -> None:
    stream = torch.cuda.Stream()
    put(result, stream.cuda_stream)
    _streams[stream.cuda_stream] = stream
    if not flags & _NON_BLOCKING:
        blocking.handles.add(stream.cuda_stream)


@exported("p", "hipStreamCreate")
def create(result: int) -> None:
    create_with_flags(result, 0)


@exported("p", "hipStreamDestroy")
def destroy(stream: int) -> None:
    if _streams.pop(stream, None) is None:
        raise Refused(HipStatus.InvalidHandle)
    blocking.handles.discard(stream)


@exported("p", "hipStreamSynchronize", "hipStreamQuery")
def synchronize(stream: int) -> None:
    """A query finds the work done, as torch's does."""
    _torch_stream(stream).synchronize()
    _has_waited()


@exported("", "hipDeviceSynchronize", "hipCtxSynchronize")
def synchronize_all() -> None:
    torch.cuda.synchronize()
    _has_waited()


@exported("pp", "hipDeviceGetStreamPriorityRange")
def get_priorities(least: int, greatest: int) -> None:
    for result, priority in ((least, 1), (greatest, -1)):
        if result:
            put(result, priority, ctypes.c_int)


@exported("pp", "hipStreamIsCapturing", "hipStreamGetCaptureInfo")
def is_capturing(stream: int, result: int) -> None:
    with on(stream):
        put(result, torch.cuda.is_current_stream_capturing(), ctypes.c_int)


@exported("pu", "hipEventCreateWithFlags")
def create_event_with_flags(result: int, flags: int) -> None:
    put(result, handle := next(_event_handles))
    _events[handle] = torch.cuda.Event(enable_timing=not flags & _DISABLE_TIMING)


@exported("p", "hipEventCreate")
def create_event(result: int) -> None:
    create_event_with_flags(result, 0)


@exported("p", "hipEventDestroy")
def destroy_event(event: int) -> None:
    _event(event)
    del _events[event]


@exported("pp", "hipEventRecord", "hipEventRecordWithFlags")
def record(event: int, stream: int) -> None:
    _event(event).record(_torch_stream(stream))


@exported("pp", "hipStreamWaitEvent")
def wait_for_event(stream: int, event: int) -> None:
    _event(event).wait(_torch_stream(stream))


@exported("p", "hipEventSynchronize", "hipEventQuery")
def synchronize_event(event: int) -> None:
    _event(event).synchronize()
    _has_waited()


@exported("ppp", "hipEventElapsedTime")
def elapsed_time(result: int, start: int, end: int) -> None:
    try:
        put(result, _event(start).elapsed_time(_event(end)), ctypes.c_float)
    except (RuntimeError, ValueError) as error:  # one was never recorded, or keeps no time
        raise Refused(HipStatus.InvalidHandle) from error


def _event(handle: int) -> Any:
    if handle not in _events:
        raise Refused(HipStatus.InvalidHandle)
    return _events[handle]


def _has_waited() -> None:
    for callback in after_waiting:
        callback()
