"""Runs an entry on the emulator for the drift report, which compares the old code's results with the new's."""

import gc
import hashlib
from collections.abc import Callable, Collection
from dataclasses import replace

import torch

from irguard.authoring.case import Case, Input, State, WrittenSpec
from irguard.card import virtual
from irguard.card.recording import unobserved
from irguard.card.tape import TensorRef, contains, words
from irguard.cases.buffers import Buffer
from irguard.cases.comparison import changed_input, changed_surroundings
from irguard.cases.loaded import LoadedCase
from irguard.cases.numeric_gate import steps
from irguard.devices.emulator import Emulator
from irguard.frontends.session import current
from irguard.isolation import folders, watcher
from irguard.jobs.observe import Observe
from irguard.jobs.worker.entries import begin, cases_of
from irguard.model import Call, Finding, LaunchError, target_for
from irguard.model.seen import CaseSeen, Contents, Seen
from irguard.settings.waivers import Waiver, sift


def observe(job: Observe) -> Seen:
    return {
        case.name + f" (autotune config {number + 1})" * bool(number): _observe(case, job.waivers)
        for case in cases_of(job.suite, job.config)
        for number, _ in enumerate(current().tuning.rounds())
    }


def _observe(case: Case, waivers: Collection[Waiver]) -> CaseSeen:
    begin(case)
    device = Emulator(target_for(current().arch), case.sampled)
    loaded, inputs, results = LoadedCase(case, device), hashlib.sha256(), {}
    findings: list[Finding] = []
    try:
        for step in steps(case):
            loaded.prepare(step)
            # A later step's state is a result of the step before it.
            roles = (Input, State) if step.fresh_state else Input
            for buffer in loaded.buffers.values() if device.computes_results else ():
                inputs.update(_bytes_of(buffer.argument) if isinstance(buffer.spec, roles) else b"")
            loaded.call(step)
            findings += device.synchronize()
            for name, buffer in loaded.buffers.items() if device.computes_results else ():
                findings += _strays(buffer, loaded.before[name])
                if isinstance(buffer.spec, WrittenSpec):
                    results[f"`{name}`" + f" at step {step.data + 1}" * (case.steps > 1)] = _stored(buffer.argument)
    except LaunchError as error:
        findings += [*error.earlier, replace(error.finding, fatal=True)]
    unwaived, _ = sift(map(case.placed, findings), waivers)
    by_site = {(f.kind, f.file, f.line): f for f in reversed(unwaived) if f.fatal or f.kind.value not in case.waive}
    return CaseSeen(inputs.hexdigest(), results, tuple(reversed(by_site.values())))


def _strays(buffer: Buffer, before: torch.Tensor) -> list[Finding]:
    with unobserved():
        around = changed_surroundings(buffer, before) if buffer.guard_bytes else ()
        return [*around, *(changed_input(buffer, before) if isinstance(buffer.spec, Input) else ())]


class Writes:
    """For a test, which declares no results: every tensor that each of its launches changes."""

    def __init__(self, launch: Callable[[Call], None]) -> None:
        self._launch = launch
        self._calls = 0
        self.results: dict[str, Contents] = {}
        self.is_complete = True

    def launch(self, call: Call) -> None:
        addresses = [word for arg in call.args for word in words(arg)]
        found = (storage for word in addresses for storage in virtual.storages() if contains(storage, word))
        storages = list({storage._cdata: storage for storage in found}.values())
        before = [_bytes_of(_flat(storage, torch.uint8)) for storage in storages]
        self._launch(call)
        self._calls += 1
        # A launch on another stream has not run yet.
        self.is_complete &= all(launch.stream == 0 for launch in call.launches)
        changed = [
            each for each, old in zip(storages, before, strict=True) if _bytes_of(_flat(each, torch.uint8)) != old
        ]
        for number, storage in enumerate(changed, 1):
            self.results[f"tensor {number} written by launch {self._calls}"] = _stored(
                _flat(storage, _dtype_of(storage))
            )


def _flat(storage: torch.UntypedStorage, dtype: torch.dtype) -> TensorRef:
    return TensorRef(storage, dtype, 0, (storage.nbytes() // dtype.itemsize,), (1,))


def _dtype_of(storage: torch.UntypedStorage) -> torch.dtype:
    """That of the tensors which view the storage. Wrappers view floats as integers, and seldom the reverse."""
    with unobserved():
        tensors = (each for each in gc.get_objects() if type(each) in (torch.Tensor, torch.nn.Parameter))
        dtypes = {each.dtype for each in tensors if each.layout is torch.strided and each.untyped_storage() is storage}
    return max(dtypes, key=lambda dtype: (dtype.is_floating_point, dtype.itemsize, str(dtype)), default=torch.uint8)


def _bytes_of(view: TensorRef) -> bytes:
    with unobserved():
        return view.tensor().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()


def _stored(view: TensorRef) -> Contents:
    data = _bytes_of(view)
    key = f"tensor {hashlib.sha256(data).hexdigest()}"
    with watcher.paused():
        folders.current.store.put(key, data)
    return Contents(key, str(view.dtype).removeprefix("torch."), view.shape)
