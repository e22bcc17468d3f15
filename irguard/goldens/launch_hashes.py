"""Describes what a wrapper launched, with no address in it: as data for the hashes, and as a log for a reviewer."""

import json
import struct
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

from irguard.card.extended.activity import Computed, TensorView
from irguard.card.operators import traits_of
from irguard.card.tape import Step, Tape, TensorRef, TorchOp, words
from irguard.cases.buffers import Buffer
from irguard.frontends.tuning import Autotuner
from irguard.goldens.operands import CaseNames, Operand, OperandNames, layout, shown
from irguard.model import Call, Fingerprint, FurtherHashes, LaunchHashes, Program, sha256
from irguard.model.launch_log import LaunchLog, LaunchSize, LoggedCall, LogItem

# Not hashed: torch's releases differ in which of these they pass, and the tensors already show their effect.
_IMPLIED = ("dtype", "layout", "device", "pin_memory", "non_blocking", "memory_format")


@dataclass
class CaseLaunches:
    """One case's launches. The first four fields are those of `LaunchHashes`."""

    kernels: list[Any] = field(default_factory=list)
    scalars: list[Any] = field(default_factory=list)
    tensors: list[Any] = field(default_factory=list)
    operations: list[Any] = field(default_factory=list)
    log: list[LogItem] = field(default_factory=list)

    @property
    def hashed_text(self) -> str:
        return json.dumps([self.kernels, self.scalars, self.tensors, self.operations])

    def extend(self, parts: Iterable["CaseLaunches"]) -> None:
        for other in parts:
            for part in fields(self):
                getattr(self, part.name).extend(getattr(other, part.name))

    def add_step(self, buffers: Mapping[str, Buffer], tape: Tape) -> None:
        """Tensors are hashed by their position among the case's, so that renaming one is no drift."""
        arguments = [(buffer.argument, buffer.guard_bytes) for buffer in buffers.values()]
        self.tensors.append([[it.offset * it.dtype.itemsize - guard, *layout(it)] for it, guard in arguments])
        self.log += [f"{name}: {shown(buffer.argument)}" for name, buffer in buffers.items()]
        if tape.threaded:
            # The threads' order varies between runs, so each step is described alone, and then they are sorted.
            steps = [CaseLaunches().add(step, CaseNames(buffers)) for step in tape.steps]
            self.extend(step for _, step in sorted({step.hashed_text: step for step in steps}.items()))
        else:
            names = CaseNames(buffers)
            for each in tape.steps:
                self.add(each, names)

    def add(self, step: Step | Computed, names: OperandNames) -> "CaseLaunches":
        if isinstance(step, Call):
            self._add_call(step, names)
        elif isinstance(step, TorchOp | Computed):
            self._add_operation(step, names)
        else:
            self.operations.append([len(self.kernels), "join"])
            self.log.append("the streams wait for each other")
        return self

    def add_fact(self, hashed: Any, text: str) -> None:
        """What a wrapper did that is neither a launch nor a torch operation."""
        self.operations.append([len(self.kernels), hashed])
        self.log.append(text)

    def _add_call(self, call: Call, names: OperandNames) -> None:
        code = Fingerprint.of([call.program])
        self.kernels.append(_digest(code))
        texts = []
        for index, arg in enumerate(call.args):
            if index in call.stream_args:
                stream = names.stream(int.from_bytes(arg, "little"))
                if stream:
                    self.operations.append([len(self.kernels), index, stream])
                texts.append(f"stream {stream}")
                continue
            found = [names.of_address(word) or word for word in words(arg)]
            self.scalars.append([word for word in found if isinstance(word, int)])
            self.tensors += [
                [len(self.kernels), index, at, w.hashed] for at, w in enumerate(found) if isinstance(w, Operand)
            ]
            text = ", ".join(word.shown if isinstance(word, Operand) else _number(word, len(arg)) for word in found)
            texts.append(f"({text})" if found[1:] else text)
        sizes = tuple(LaunchSize(it.kernel, it.grid, it.block, it.cluster, it.dynamic_lds) for it in call.launches)
        self.log.append(LoggedCall(call.program.name, code, tuple(texts), sizes))

    def _add_operation(self, step: TorchOp | Computed, names: OperandNames) -> None:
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


def launch_hashes(cases: Mapping[str, CaseLaunches], programs: Sequence[Program]) -> LaunchHashes:
    """`programs` are in pinned order."""
    return LaunchHashes(*(_hash(data) for data in _aspects(cases, programs)))


def further_hashes(
    tapes: Mapping[str, CaseLaunches],
    programs: Sequence[Program],
    main: Sequence[Program],
    large: Sequence[Program],
    tuners: Iterable[Autotuner],
) -> FurtherHashes:
    """Of the entry's `programs`, the fingerprint covers only the `main` ones."""

    def of_code(programs: Iterable[Program]) -> list[str]:
        return [_digest(Fingerprint.of([program])) + program.binary_digest for program in programs]

    def unless_empty(data: list[Any]) -> str:
        return _hash(data) if data else ""

    return FurtherHashes(
        tape=unless_empty(_aspects(tapes, programs) if tapes else []),
        config_lists=unless_empty(sorted(json.dumps(tuner.hashed) for tuner in tuners)),
        other_configs=unless_empty(of_code(program for program in programs if program not in main)),
        large_tensors=unless_empty(of_code(large)),
        machine_code=unless_empty([program.binary_digest for program in programs if program.binary_digest]),
    )


def launch_log(
    cases: Mapping[str, CaseLaunches], programs: Sequence[Program], tuners: Iterable[Autotuner]
) -> LaunchLog:
    configs = tuple(line for tuner in sorted(tuners, key=lambda tuner: tuner.kernel) for line in tuner.lines())
    return LaunchLog(_codes(programs), {name: cases[name].log for name in sorted(cases)}, configs)


def _aspects(cases: Mapping[str, CaseLaunches], programs: Sequence[Program]) -> list[Any]:
    """The data of each field of `LaunchHashes`.

    A kernel is named by its place among the programs, so that new code is not a new choice of kernel as well. Cases are
    ordered by their tensors' sizes, so that neither their order in the suite nor a new name moves a hash.
    """
    numbers = {_digest(code): number for number, code in enumerate(_codes(programs), 1)}
    ordered = [case for _, case in sorted(cases.items(), key=lambda item: (json.dumps(item[1].tensors[:1]), item[0]))]
    aspects = {part.name: [getattr(case, part.name) for case in ordered] for part in fields(LaunchHashes)}
    aspects["kernels"] = [[numbers[digest] for digest in digests] for digests in aspects["kernels"]]
    return list(aspects.values())


def _codes(programs: Iterable[Program]) -> tuple[Fingerprint, ...]:
    return tuple(dict.fromkeys(Fingerprint.of([program]) for program in programs))


def _hash(data: Any) -> str:
    return sha256(json.dumps(data))[:16]


def _digest(code: Fingerprint) -> str:
    return sha256(f"{code.device_ir} {code.launcher} {code.options}")


def _is_default(value: Any, default: Any) -> bool:
    return not isinstance(value, TensorRef | TensorView) and bool(value == default)


def _number(word: int, argument_bytes: int) -> str:
    """Arguments arrive as bytes, so one that would be an ordinary float is shown as that too."""
    size = min(argument_bytes, 8)
    integer = word - (word >> (8 * size - 1) << 8 * size)
    if size == 4 and 1e-12 < abs(real := struct.unpack("<f", word.to_bytes(4, "little"))[0]) < 1e12:
        return f"{integer} or {real:.7g}f"
    return str(integer)
