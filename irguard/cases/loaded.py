"""A case set up on a device: its buffers, and the call of its wrapper."""

import gc
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch

from irguard.authoring.case import Case, Output, WrittenSpec
from irguard.card import placement
from irguard.card.recording import Recorder, unobserved
from irguard.card.tape import Tape, TensorRef, holders
from irguard.cases.buffers import Buffer, Round, describe
from irguard.cases.calling import bound, results_in, taken_by
from irguard.devices.base import Device
from irguard.model import Finding, Kind


@dataclass(frozen=True)
class Returned:
    """One tensor that the wrapper returned."""

    name: str
    """Of the buffer that it is, or is a view of."""
    view: TensorRef
    by_key: bool


class LoadedCase:
    def __init__(self, case: Case, device: Device, given: Mapping[str, Buffer] | None = None) -> None:
        self.case = case
        self.device = device
        with unobserved():
            if given is None:
                given = {name: Buffer.allocate(name, spec, device) for name, spec in case.tensors.items()}
        self.given = dict(given)
        self.buffers = dict(self.given)
        """The given ones, and after a call those that the wrapper allocated and returned."""
        self.returned: list[Returned] = []
        self.before: dict[str, torch.Tensor] = {}
        """Each buffer's bytes as the launch found them."""
        self.not_replayed: set[str] = set()
        """Results that the wrapper read back to the host, which a graph cannot do."""
        self._is_first = True
        self._holders: dict[str, int] = {}

    def prepare(self, round: Round, *, for_replay: bool = False) -> None:
        """A replay writes to the outputs that the wrapper allocated; another call allocates anew."""
        if not for_replay:
            self.buffers, self.returned, self.not_replayed = dict(self.given), [], set()
        with unobserved():
            # A returned view of an Input or of Scratch has that buffer's contents.
            borrowed = {name for name, b in self.buffers.items() if not b.guard_bytes and self._owner(b.argument)}
            for name, buffer in self.buffers.items():
                if name not in borrowed | self.not_replayed:
                    buffer.prepare(self.case.name, round, first=self._is_first)
            self._is_first = False
            self.before = {}
            if self.device.computes_results:
                self.before = {
                    n: b.poisoned(round) if n in borrowed else b.raw.clone() for n, b in self.buffers.items()
                }
            self.device.synchronize()

    def call(self, round: Round, *, expand: bool = True) -> Tape:
        self._holders = {name: holders(buffer.argument.storage) for name, buffer in self.given.items()}
        tape, returned = Recorder(self.device, expand=expand, fill=round.fill).call(lambda: self.wrapper()())
        with unobserved():
            self.device.flush()
            results = results_in(returned)
            for position, (key, value) in enumerate(results):
                tensor = value.value if isinstance(value, Output) else value
                if tensor is None:
                    raise ValueError("launch returned an Output with no tensor in it; write Output(tensor, rtol=...)")
                spec = value if isinstance(value, Output) else Output(tensor.shape, tensor.dtype)
                unnamed = f"result {position + 1}" if results[1:] else "result"
                self._adopt(key, unnamed, tensor, spec, round)
        return tape.without_checks(buffer.argument.storage for buffer in self.buffers.values())

    def retained(self) -> Iterator[Finding]:
        def kept() -> list[Buffer]:
            return [b for name, b in self.given.items() if holders(b.argument.storage) > self._holders[name]]

        if kept():
            gc.collect()
        for buffer in kept():
            yield Finding(
                Kind.RETAINED_TENSOR,
                f"`{buffer.name}` ({buffer.description})\nsomething still holds the tensor after the launch has "
                "returned, so its memory is never freed",
            )

    def wrapper(self) -> Callable[[], Any]:
        """With its arguments. One that allocates an output need not take it."""
        with unobserved():
            tensors = {name: buffer.argument.tensor() for name, buffer in self.given.items()}
        return bound(self.case.launch, {**self.case.args, **tensors}, optional=self._declared_outputs())

    def _adopt(self, key: str | None, unnamed: str, tensor: torch.Tensor, spec: Output, round: Round) -> None:
        view = TensorRef.of(tensor)
        owner = self._owner(view)
        if owner and isinstance(owner.spec, WrittenSpec) and key in (None, owner.name):
            self.returned.append(Returned(owner.name, view, by_key=key is not None))
            return
        name = key or self._unclaimed_output(view) or unnamed
        if name in self.case.args:
            given = self.given.get(name)
            if given is None or not isinstance(given.spec, Output):
                raise ValueError(f"launch returned another tensor as `{name}`, but only an Output can be replaced")
            if (view.shape, view.dtype) != (given.argument.shape, given.argument.dtype):
                got = describe(view.shape, view.dtype)
                raise ValueError(f"launch returned `{name}` as {got}, but the case declares {given.description}")
            spec = given.spec
        if owner:
            buffer = replace(owner, name=name, spec=spec, argument=view, guard_bytes=0)
        else:
            buffer = Buffer.adopt(name, spec, self.device, view)
        if not (tensor.is_cuda or placement.is_placed(tensor)):
            self.not_replayed.add(name)
        self.buffers[name] = buffer
        self.returned.append(Returned(name, view, by_key=key is not None))
        if self.device.computes_results:
            self.before[name] = buffer.poisoned(round)

    def _owner(self, view: TensorRef) -> Buffer | None:
        return next((buffer for buffer in self.given.values() if buffer.argument.storage is view.storage), None)

    def _declared_outputs(self) -> list[str]:
        return [name for name, spec in self.case.tensors.items() if isinstance(spec, Output)]

    def _unclaimed_output(self, view: TensorRef) -> str | None:
        """The next declared Output that the wrapper does not take, and so has to return. One of this shape is best."""
        taken = {*taken_by(self.case.launch, self.given), *(each.name for each in self.returned)}
        names = [name for name in self._declared_outputs() if name not in taken]
        return min(names, key=lambda name: self.given[name].argument.shape != view.shape, default=None)
