"""Computes, in a worker, format 1's digest of an entry's cases. What it gives must never change."""

import hashlib
import json
from typing import Any

import torch

from irguard.authoring.case import Indices, WrittenSpec
from irguard.card import placement
from irguard.card.tape import Step, Tape, TensorRef, TorchOp, contains, words
from irguard.cases.buffers import Buffer
from irguard.cases.loaded import LoadedCase
from irguard.goldens.migrations.format1 import CasesDigest
from irguard.model import Call, Fingerprint, sha256

_Known = dict[torch.UntypedStorage, tuple[str, int]]
"""The name of each of the case's storages, and the size of its guard band."""


class CasesHasher:
    def __init__(self) -> None:
        self._cases: dict[str, list[Any]] = {}
        self._tapes: list[Tape] = []

    def add_step(self, loaded: LoadedCase, tape: Tape) -> None:
        self._tapes.append(tape.without_checks(buffer.argument.storage for buffer in _buffers(loaded).values()))

    def end_case(self, loaded: LoadedCase) -> None:
        """Describes it with no addresses: a pointer is named by the tensor that it points into."""
        case, buffers = loaded.case, _buffers(loaded)
        known = {buffer.argument.storage: (name, buffer.guard_bytes) for name, buffer in buffers.items()}
        self._cases[case.name] = [
            [case.name, case.steps, case.sampled, case.reference is not None],
            sorted(case.waive.items()),
            None if case.chunks is None else sorted(case.chunks.items()),
            [_describe_buffer(buffers[name]) for name in sorted(buffers)],
            [_describe_tape(tape, known) for tape in self._tapes],
        ]
        self._tapes = []

    def digest(self) -> CasesDigest:
        return CasesDigest(sha256(json.dumps(self._cases, sort_keys=True)))


def _buffers(loaded: LoadedCase) -> dict[str, Buffer]:
    """Of the results that a wrapper returns, format 1 knew only those in a dict."""
    return {**loaded.given, **{each.name: loaded.buffers[each.name] for each in loaded.returned if each.by_key}}


class _Names:
    def __init__(self, known: _Known) -> None:
        self._storages = dict(known)
        self._streams = {0: 0}

    def stream(self, handle: int) -> int:
        return self._streams.setdefault(handle, len(self._streams))

    def place(self, storage: torch.UntypedStorage, byte: int) -> str:
        """Counted from past the guard band, so that the band's size moves no digest."""
        name, guard_bytes = self._storages.setdefault(storage, (f"#{len(self._storages)}", 0))
        return f"{name}+{byte - guard_bytes}"

    def word(self, word: int) -> int | str:
        for storage in placement.storages():
            if contains(storage, word):
                return self.place(storage, word - storage.data_ptr())
        return word


def _describe_buffer(buffer: Buffer) -> list[Any]:
    spec, argument = buffer.spec, buffer.argument
    contents = None
    if spec.value is not None and spec.value.numel():
        value = spec.value.detach().cpu()
        # The last bits of what `torch.linspace` or `exp` gives differ between processors.
        rounded = value.bfloat16() if value.dtype in (torch.float32, torch.float64) else value
        octets = rounded.contiguous().view(-1).view(torch.uint8)
        contents = hashlib.sha256(octets.numpy().data).hexdigest()
    role = "Input" if isinstance(spec, Indices) else type(spec).__name__
    return [
        [buffer.name, role, spec.shape, str(spec.dtype), contents, spec.init is not None],
        [argument.offset * argument.dtype.itemsize - buffer.guard_bytes, argument.shape, argument.strides],
        str(argument.dtype),
        [spec.rtol, spec.atol] if isinstance(spec, WrittenSpec) else None,
    ]


def _describe_tape(tape: Tape, known: _Known) -> list[Any]:
    if tape.threaded:
        return sorted({repr(_describe_step(step, _Names(known))) for step in tape.steps})
    names = _Names(known)
    return [_describe_step(step, names) for step in tape.steps]


def _describe_step(step: Step, names: _Names) -> Any:
    if isinstance(step, Call):
        fingerprint = Fingerprint.of([step.program])
        return [
            [fingerprint.device_ir, fingerprint.launcher, fingerprint.options],
            [
                [(names.stream if index in step.stream_args else names.word)(word) for word in words(arg)]
                for index, arg in enumerate(step.args)
            ],
        ]
    if isinstance(step, TorchOp):
        # Keyword arguments are left out: which defaults torch spells out differs between its releases.
        operands = [_describe_operand(leaf, names) for leaf in (*step.flat_args, *step.written)]
        return [step.op.__name__, operands, names.stream(step.stream)]
    return "join"


def _describe_operand(operand: Any, names: _Names) -> Any:
    if isinstance(operand, TensorRef):
        start = names.place(operand.storage, operand.offset * operand.dtype.itemsize)
        return [start, operand.shape, operand.strides, str(operand.dtype)]
    if isinstance(operand, int):
        return names.word(operand)
    return repr(operand) if isinstance(operand, float | str | torch.dtype) else None
