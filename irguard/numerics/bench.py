"""A case set up on a device: its buffers, and the call of its wrapper."""

import gc
from collections.abc import Iterator
from typing import Any

import torch

from irguard.authoring.case import Case, Output
from irguard.devices.base import Device
from irguard.model import Finding, Kind
from irguard.numerics.buffers import Buffer, Round, describe
from irguard.numerics.calling import call_with, taken_by
from irguard.runtime.recording import Recorder, holders, unobserved
from irguard.runtime.tape import Tape


class Bench:
    def __init__(self, case: Case, device: Device) -> None:
        self.case = case
        self.device = device
        with unobserved():
            self.buffers = {name: Buffer.allocate(name, spec, device) for name, spec in case.tensors.items()}
        self.before: dict[str, torch.Tensor] = {}
        """Each buffer's bytes as the launch found them."""
        self._given = dict(self.buffers)
        self._is_first = True
        self._holders: dict[str, int] = {}

    def prepare(self, round: Round, *, for_replay: bool = False) -> None:
        """A replay writes to the outputs that the wrapper allocated; another call allocates anew."""
        if not for_replay:
            self.buffers = dict(self._given)
        with unobserved():
            for buffer in self.buffers.values():
                buffer.prepare(self.case.name, round, first=self._is_first)
            self._is_first = False
            self.before = {}
            if self.device.computes_results:
                self.before = {name: buffer.raw.clone() for name, buffer in self.buffers.items()}
            self.device.synchronize()

    def call(self, round: Round, *, expand: bool = True) -> Tape:
        self._holders = {name: holders(buffer.argument.storage) for name, buffer in self._given.items()}
        recorder = Recorder(self.device, expand=expand, fill=round.fill)
        tape, returned = recorder.call(self.launch)
        with unobserved():
            self.device.flush()
            for name, value in returned.items() if isinstance(returned, dict) else ():
                self._adopt(name, value, round)
        return tape.without_checks(buffer.argument.storage for buffer in self.buffers.values())

    def retained(self) -> Iterator[Finding]:
        def kept() -> list[Buffer]:
            return [b for name, b in self._given.items() if holders(b.argument.storage) > self._holders[name]]

        if kept():
            gc.collect()
        for buffer in kept():
            yield Finding(
                Kind.RETAINED_TENSOR,
                f"`{buffer.name}` ({buffer.description})\nsomething still holds the tensor after the launch has "
                "returned, so its memory is never freed",
            )

    def launch(self) -> Any:
        """Call the wrapper, unrecorded. One that allocates an output need not take it."""
        with unobserved():
            tensors = {name: buffer.argument.tensor() for name, buffer in self._given.items()}
        outputs = [name for name, spec in self.case.tensors.items() if isinstance(spec, Output)]
        return call_with(self.case.launch, {**self.case.args, **tensors}, optional=outputs)

    def _adopt(self, name: str, value: Any, round: Round) -> None:
        declared = self.case.args.get(name)
        tensor = value.value if isinstance(value, Output) else value
        if not isinstance(tensor, torch.Tensor) or not isinstance(declared, Output | None):
            raise ValueError(f"launch returned `{name}`, a {type(value).__name__}; it may return only outputs")
        if isinstance(declared, Output):
            given = self._given[name].argument
            if tensor.untyped_storage() is given.storage:
                return
            if (tensor.shape, tensor.dtype) != (given.shape, given.dtype):
                raise ValueError(
                    f"launch returned `{name}` as {describe(tuple(tensor.shape), tensor.dtype)}, "
                    f"but the case declares {describe(given.shape, given.dtype)}"
                )
        elif self.case.reference is not None and not taken_by(self.case.reference, [name]):
            raise ValueError(f"launch returned `{name}`, but the reference has no such argument")
        spec = declared or (value if isinstance(value, Output) else Output(tensor.shape, tensor.dtype))
        self.buffers[name] = adopted = Buffer.adopt(name, spec, self.device, tensor)
        if self.device.computes_results:
            self.before[name] = adopted.poisoned(round)
