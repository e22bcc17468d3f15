"""Sees each call that is work of a stream, or that orders streams."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from irguard.card import autograd, library_ops, placement, virtual, virtual_cuda
from irguard.card.operators import traits_of
from irguard.card.patching import patched
from irguard.card.sink import Sink
from irguard.card.streams import blocking, operations, waits
from irguard.card.streams.order import HOST

_SYNCHRONIZES = "waits for the GPU, as `synchronize` and `tolist` do"

on_wait: Callable[[str], None] = lambda what: None  # noqa: E731
"""Called, with the reason, before the host waits for the card."""


class StreamCalls(ABC):
    """The half of a recorder that keeps the device's streams in order."""

    def __init__(self, device: Sink) -> None:
        self._device = device

    @abstractmethod
    def _record(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run one ATen operation."""

    @abstractmethod
    def _join(self, stream: int | None) -> None:
        """Something now waits for this stream, or with None for all of them."""

    @abstractmethod
    def _flush(self) -> None:
        """Run all that is queued."""

    @abstractmethod
    def _read(self, tensor: torch.Tensor, title: str = "Python") -> None:
        """Something other than an operator takes its values."""

    @abstractmethod
    def _is_on_host(self, tensor: torch.Tensor) -> bool: ...

    def _synchronize(self, stream: int | None) -> None:
        self._before_wait(_SYNCHRONIZES, stream)
        self._join(stream)
        self._after_wait(stream)

    def _before_wait(self, what: str, stream: int | None) -> None:
        on_wait(what)

    def _after_wait(self, stream: int | None) -> None:
        if (races := self._device.streams) is not None and stream is None:
            races.synchronize()
        elif races is not None and stream is not None:
            races.order.wait(HOST, races.order.record(stream))

    def _record_event(self, event: Any, stream: int) -> None:
        races = self._device.streams
        event.irguard_stream, event.irguard_clock = stream, races.order.record(stream) if races else {}

    def _await_event(self, event: Any, waiter: int) -> None:
        if waiter == HOST:
            on_wait(_SYNCHRONIZES)
        self._join(getattr(event, "irguard_stream", None))
        if self._device.streams is not None:
            self._device.streams.order.wait(waiter, getattr(event, "irguard_clock", {}))

    @contextlib.contextmanager
    def _seeing_streams(self) -> Iterator[None]:
        def after(note: Callable[..., None], original: Callable[..., Any]) -> Callable[..., Any]:
            def noting(*args: Any, **kwargs: Any) -> Any:
                result = original(*args, **kwargs)
                note(*args, **kwargs)
                return result

            return noting

        def handle(stream: Any) -> int:
            return int((stream or torch.cuda.current_stream()).cuda_stream)

        cuda, event, stream = torch.cuda, torch.cuda.Event, torch.cuda.Stream
        with (
            patched(virtual, on_read=self._read, on_record_stream=self._record_stream, before_resize=self._flush),
            autograd.on_the_card(self._in_backward),
            patched(cuda, synchronize=after(lambda device=None: self._synchronize(None), cuda.synchronize)),
            patched(stream, synchronize=after(lambda it: self._synchronize(it.cuda_stream), stream.synchronize)),
            patched(
                event,
                record=after(lambda it, stream=None: self._record_event(it, handle(stream)), event.record),
                wait=after(lambda it, stream=None: self._await_event(it, handle(stream)), event.wait),
                synchronize=after(lambda it: self._await_event(it, HOST), event.synchronize),
            ),
        ):
            yield

    def _record_stream(self, storage: torch.UntypedStorage, stream: int) -> None:
        if self._device.streams is not None:
            self._device.streams.record_stream(storage, stream)

    @contextlib.contextmanager
    def _in_backward(self, gradients: Sequence[torch.Tensor]) -> Iterator[None]:
        """Autograd waits for the forward pass, on whichever stream that ran, but not for the gradients it is given."""
        for gradient in gradients:
            self._read(gradient, "the backward pass")
        self._flush()
        races = self._device.streams
        with races.in_backward(virtual_cuda.current_stream().cuda_stream) if races else contextlib.nullcontext():
            yield
            self._flush()

    def operate(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Run one ATen operation as work of the current stream."""
        wait = self._wait_in(op, args, kwargs) if waits.may_wait(op) and placement.is_present() else None
        stream, races = virtual_cuda.current_stream().cuda_stream, self._device.streams
        if blocking.is_needed() and not traits_of(op).is_view:
            blocking.before_work(torch.cuda.current_stream().cuda_stream)
        if wait:
            self._before_wait(wait, stream)
            self._device.flush(stream)
        if races is None or traits_of(op).is_view or self._is_deferred(op, stream):
            result = self._record(op, args, kwargs)
        else:
            result = operations.watched(races, op, args, kwargs, stream, self._device.flush, self._record)
        if wait:
            self._after_wait(stream)
        return result

    def _is_deferred(self, op: Any, stream: int) -> bool:
        """Whether other steps, now or later, do its work."""
        return library_ops.is_written_in_python(op)

    def _wait_in(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> str | None:
        return waits.wait_in(op, args, kwargs, self._is_on_host, placement.makes_device_tensors())
