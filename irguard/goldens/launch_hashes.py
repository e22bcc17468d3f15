"""Describes what a wrapper launched, with no address in it: as data for the hashes, and as a log for a reviewer."""

import json
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import torch

from irguard.card import virtual
from irguard.card.operators import traits_of
from irguard.card.tape import Step, Tape, TensorRef, TorchOp, contains, words
from irguard.cases.buffers import Buffer, describe
from irguard.model import Call, Fingerprint, LaunchHashes, Program, sha256
from irguard.model.launch_log import LaunchLog, LaunchSize, LoggedCall, LogItem

# Not hashed: torch's releases differ in which of these they pass, and the tensors already show their effect.
_IMPLIED = ("dtype", "layout", "device", "pin_memory", "non_blocking", "memory_format")
_LARGEST_CONSTANT = 256


@dataclass
class CaseLaunches:
    """One case's launches. The first four fields are those of `LaunchHashes`."""

    kernels: list[Any] = field(default_factory=list)
    scalars: list[Any] = field(default_factory=list)
    tensors: list[Any] = field(default_factory=list)
    operations: list[Any] = field(default_factory=list)
    log: list[LogItem] = field(default_factory=list)

    def add_step(self, buffers: Mapping[str, Buffer], tape: Tape) -> None:
        """Tensors are hashed by their position among the case's, so that renaming one is no drift."""
        self.tensors.append([_layout(buffer.argument, buffer.guard_bytes) for buffer in buffers.values()])
        self.log += [f"{name}: {_shown(buffer.argument)}" for name, buffer in buffers.items()]
        if tape.threaded:
            # The threads' order varies between runs, so each step is described alone, and then they are sorted.
            steps = [CaseLaunches().add(step, _OperandNames(buffers)) for step in tape.steps]
            for _, step in sorted({_hashed_text(step): step for step in steps}.items()):
                for part in fields(self):
                    getattr(self, part.name).extend(getattr(step, part.name))
        else:
            names = _OperandNames(buffers)
            for each in tape.steps:
                self.add(each, names)

    def add(self, step: Step, names: "_OperandNames") -> "CaseLaunches":
        if isinstance(step, Call):
            self._add_call(step, names)
        elif isinstance(step, TorchOp):
            self._add_operation(step, names)
        else:
            self.operations.append([len(self.kernels), "join"])
            self.log.append("the streams wait for each other")
        return self

    def _add_call(self, call: Call, names: "_OperandNames") -> None:
        code = Fingerprint.of([call.program])
        self.kernels.append(_digest(code))
        shown = []
        for index, arg in enumerate(call.args):
            if index in call.stream_args:
                stream = names.stream(int.from_bytes(arg, "little"))
                if stream:
                    self.operations.append([len(self.kernels), index, stream])
                shown.append(f"stream {stream}")
                continue
            found = [names.of_address(word) or word for word in words(arg)]
            self.scalars.append([word for word in found if isinstance(word, int)])
            self.tensors += [
                [len(self.kernels), index, at, w.hashed] for at, w in enumerate(found) if isinstance(w, _Operand)
            ]
            text = ", ".join(word.shown if isinstance(word, _Operand) else _number(word, len(arg)) for word in found)
            shown.append(f"({text})" if found[1:] else text)
        sizes = tuple(LaunchSize(it.kernel, it.grid, it.block, it.cluster, it.dynamic_lds) for it in call.launches)
        self.log.append(LoggedCall(call.program.name, code, tuple(shown), sizes))

    def _add_operation(self, step: TorchOp, names: "_OperandNames") -> None:
        defaults = traits_of(step.op).defaults
        given = {**dict(zip(defaults, step.args, strict=False)), **step.kwargs}
        operands = {
            name: names.operand(value)
            for name, value in given.items()
            if name not in _IMPLIED and value is not None and not _is_default(value, defaults.get(name))
        }
        results, stream = names.operand(list(step.written)), names.stream(step.stream)
        hashed = [operands[name].hashed for name in sorted(operands)]
        self.operations.append([len(self.kernels), step.op.__name__, sorted(operands), hashed, results.hashed, stream])
        arguments = ", ".join(f"{name}={operand.shown}" for name, operand in operands.items())
        on_stream = f", stream {stream}" if stream else ""
        self.log.append(f"torch {step.op.__name__}({arguments}) -> {results.shown}{on_stream}")


def hashes_and_log(cases: Mapping[str, CaseLaunches], programs: Sequence[Program]) -> tuple[LaunchHashes, LaunchLog]:
    """`programs` are the entry's, in pinned order.

    A kernel is named by its place among them, so that new code is not a new choice of kernel as well. Cases are
    ordered by their tensors' sizes, so that neither their order in the suite nor a new name moves a hash.
    """
    codes = tuple(Fingerprint.of([program]) for program in programs)
    numbers = {_digest(code): number for number, code in enumerate(codes, 1)}
    ordered = [case for _, case in sorted(cases.items(), key=lambda item: (json.dumps(item[1].tensors[:1]), item[0]))]
    aspects = {part.name: [getattr(case, part.name) for case in ordered] for part in fields(LaunchHashes)}
    aspects["kernels"] = [[numbers[digest] for digest in digests] for digests in aspects["kernels"]]
    log = LaunchLog(codes, {name: cases[name].log for name in sorted(cases)})
    return LaunchHashes(*(sha256(json.dumps(data))[:16] for data in aspects.values())), log


def _digest(code: Fingerprint) -> str:
    return sha256(f"{code.device_ir} {code.launcher} {code.options}")


@dataclass(frozen=True)
class _Operand:
    hashed: Any
    shown: str


class _OperandNames:
    """Names storages and streams: the case's own tensors by their names, and the others in order of use."""

    def __init__(self, buffers: Mapping[str, Buffer]) -> None:
        self._storages: dict[torch.UntypedStorage, tuple[_Operand, int]] = {}
        for position, (name, buffer) in enumerate(buffers.items()):
            self._storages.setdefault(buffer.argument.storage, (_Operand(position, name), buffer.guard_bytes))
        self._temporaries = 0
        self._streams = {0: 0}

    def stream(self, handle: int) -> int:
        return self._streams.setdefault(handle, len(self._streams))

    def of_address(self, word: int) -> _Operand | None:
        storage = next((each for each in virtual.storages() if contains(each, word)), None)
        return None if storage is None else self._in(storage, word - storage.data_ptr())

    def operand(self, value: Any) -> _Operand:
        if isinstance(value, TensorRef):
            if value.storage not in self._storages and not virtual.holds(value.storage):
                return self._constant(value)
            start = self._in(value.storage, value.offset * value.dtype.itemsize)
            return _Operand([start.hashed, *_layout(value, 0)[1:]], f"{start.shown}[{_shown(value)}]")
        if isinstance(value, list | tuple):
            items = [self.operand(item) for item in value]
            return _Operand([item.hashed for item in items], f"[{', '.join(item.shown for item in items)}]")
        if isinstance(value, int) and (place := self.of_address(value)):
            return place
        text = repr(value) if isinstance(value, int | float | str | None | torch.dtype) else type(value).__name__
        return _Operand(text, text)

    def _constant(self, host: TensorRef) -> _Operand:
        """Data from the host. Floats are rounded, since the last bits of a computed one differ between processors."""
        tensor = host.tensor()
        if tensor.numel() > _LARGEST_CONSTANT or tensor.is_complex():
            return _Operand(_layout(host, 0)[1:], f"host data[{_shown(host)}]")
        values: Iterable[Any] = (tensor.double() if tensor.is_floating_point() else tensor).reshape(-1).tolist()
        return self.operand([float(f"{value:.4g}") if isinstance(value, float) else value for value in values])

    def _in(self, storage: torch.UntypedStorage, byte: int) -> _Operand:
        if storage not in self._storages:
            self._temporaries += 1
            name = f"temporary {self._temporaries} ({storage.nbytes()} bytes)"
            self._storages[storage] = _Operand(name, name), 0
        start, guard_bytes = self._storages[storage]
        offset = byte - guard_bytes
        return _Operand([start.hashed, offset], f"{start.shown}{offset:+}" if offset else start.shown)


def _is_default(value: Any, default: Any) -> bool:
    return not isinstance(value, TensorRef) and bool(value == default)


def _hashed_text(step: CaseLaunches) -> str:
    return json.dumps([step.kernels, step.scalars, step.tensors, step.operations])


def _layout(ref: TensorRef, guard_bytes: int) -> list[Any]:
    return [ref.offset * ref.dtype.itemsize - guard_bytes, ref.shape, _strides(ref), str(ref.dtype)]


def _strides(ref: TensorRef) -> Sequence[int]:
    """The stride of an axis of one element means nothing, and torch's releases choose it differently."""
    return [stride if size > 1 else 0 for size, stride in zip(ref.shape, ref.strides, strict=True)]


def _shown(ref: TensorRef) -> str:
    return describe(ref.shape, ref.dtype) + ("" if ref.tensor().is_contiguous() else f", strides {ref.strides}")


def _number(word: int, argument_bytes: int) -> str:
    """Arguments arrive as bytes, so one that would be an ordinary float is shown as that too."""
    size = min(argument_bytes, 8)
    integer = word - (word >> (8 * size - 1) << 8 * size)
    if size == 4 and 1e-12 < abs(real := struct.unpack("<f", word.to_bytes(4, "little"))[0]) < 1e12:
        return f"{integer} or {real:.7g}f"
    return str(integer)
