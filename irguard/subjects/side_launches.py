"""Launches that an autotuner would make on a card, beside the one that irguard records. They are on no tape."""

import contextlib
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import torch

from irguard import frontends
from irguard.card import storage_index
from irguard.card.extended import views
from irguard.card.patching import patched
from irguard.card.recording import unobserved, unrecorded
from irguard.card.tape import TensorRef, tensors_in
from irguard.devices.base import Device
from irguard.devices.emulator import Emulator
from irguard.devices.options import DeviceOptions
from irguard.frontends import session
from irguard.frontends.tuning import FirstCall, SideLaunches
from irguard.model import Call, Finding, Kind, LaunchError

T = TypeVar("T")
Contents = dict[torch.UntypedStorage, torch.Tensor]

_MOST_REPEATS = 32
_MOST_SECONDS = 0.5
"""A card times each config hundreds of times. Repeats within these limits carry a small error past a tolerance."""
_MOST_COPIED_BYTES = 1 << 29


@contextlib.contextmanager
def as_a_real_runtime(device: Device) -> Iterator[None]:
    """The launcher refuses host memory, and the autotuner makes its side launches. Only for a run on the emulator."""
    if not isinstance(device, Emulator):
        yield
        return
    with (
        patched(session.current(), can_reach=lambda address: storage_index.memory.find(address) is not None),
        patched(session.current().tuning, side_launches=_OnTheEmulator(device) if device.computes_results else None),
    ):
        yield


class _OnTheEmulator(SideLaunches):
    """They run on a second device over the same memory, so that the first one's counts and budget leave them out."""

    def __init__(self, device: Emulator) -> None:
        self._device = device

    def without_effect(self, launch: Callable[[], object], arguments: Mapping[str, Any], why: str = "") -> None:
        other, saved = self._other_device(why), Contents()

        def save(storages: Iterable[torch.UntypedStorage]) -> None:
            saved.update(self._contents(set(storages) - saved.keys()))

        def check(call: Call) -> None:
            save(self._device.storages_of(call))
            other.launch(call)
            other.flush()

        with unobserved():  # first, as a config's hook may write them
            save(view.storage for value in arguments.values() for view in _views_in(value))
        try:
            with self._aside(check, other, why):
                launch()
        finally:
            _restore(saved)

    def first_call(self, first: FirstCall[T]) -> T:
        if torch.cuda.is_current_stream_capturing():
            torch.cuda.synchronize()  # the timing does so, and a capture refuses it
        before, submit = Contents(), session.current().on_call

        def save_and_submit(call: Call) -> None:
            with unobserved():
                expanded = frontends.with_launches(call)
                if first.has_hooks or self._device.reads_what_it_writes(expanded):
                    storages = self._device.storages_of(expanded) - before.keys()
                    if sum(storage.nbytes() for storage in storages) <= _MOST_COPIED_BYTES:
                        before.update(self._contents(storages))
            submit(call)

        # First as a later call for the key would run, which must be right too.
        with _calls_to(save_and_submit):
            result = first.launch()
        if before:
            self._time(first, before, self._contents(before))
        return result

    def _time(self, first: FirstCall[Any], before: Contents, after: Contents) -> None:
        """Leave memory as a card would. Whether a change matters shows only later, so it is no finding yet."""
        why = "this happens only once the autotuner's timing has repeated the kernel on the same tensors; "
        why += "name those that it updates in restore_value or reset_to_zero"
        other = self._other_device(why)

        def repeat(call: Call) -> None:
            if all(torch.equal(_bytes_of(storage), held) for storage, held in before.items()):
                _restore(after)
            else:
                other.launch(call)
                other.flush()

        _restore(before)
        with self._aside(repeat, other, why):
            for _ in range(_MOST_REPEATS):
                first.time_and_launch()
                if not (changed := _changed(first.arguments, after)) or other.log.seconds > _MOST_SECONDS:
                    break
        if changed:
            self._device.log.suspected.add(_side_effect(first, changed))

    def _contents(self, storages: Iterable[torch.UntypedStorage]) -> Contents:
        with unobserved():
            self._device.flush()
            return {storage: _bytes_of(storage).clone() for storage in storages}

    def _other_device(self, why: str) -> Emulator:
        options = self._device.options
        limited = DeviceOptions(budget=options.budget or math.inf, budget_is_per_launch=True)

        def report(findings: Iterable[Finding]) -> None:
            self._device.report(_explained(finding, why) for finding in findings)

        taken = {name: getattr(options, name) for name in ("sanitize", "estimates", "too_large", "on_progress")}
        return Emulator(self._device.target, replace(limited, **taken, on_findings=report))

    @contextlib.contextmanager
    def _aside(self, run: Callable[[Call], None], other: Emulator, why: str) -> Iterator[None]:
        def on_call(call: Call) -> None:
            call = views.attached(frontends.with_launches(call))
            with unobserved():
                for region in self._device.regions_of(call):  # it has not seen which bytes were written
                    other.describe(replace(region, initialized=True))
                run(call)

        programs = session.current().programs
        known = set(programs)
        compiled = len(programs)
        try:
            with _calls_to(on_call), unrecorded():
                yield
        except LaunchError as error:
            error.finding = _explained(error.finding, why)
            self._device.report_fault(error)
            raise
        finally:
            programs[compiled:] = [program for program in programs[compiled:] if program in known]
            self._device.log.too_large = self._device.log.too_large or other.log.too_large


@contextlib.contextmanager
def _calls_to(on_call: Callable[[Call], None]) -> Iterator[None]:
    """Only those of this thread."""
    current, thread = session.current(), threading.get_ident()
    with current.trace_lock:
        usual = current.on_call
        with patched(current, on_call=lambda call: (on_call if threading.get_ident() == thread else usual)(call)):
            yield


def _explained(finding: Finding, why: str) -> Finding:
    return replace(finding, message=f"{finding.message}\n{why}") if why else finding


def _bytes_of(storage: torch.UntypedStorage) -> torch.Tensor:
    return TensorRef.over(storage).tensor()


def _restore(contents: Contents) -> None:
    with unobserved():
        for storage, held in contents.items():
            _bytes_of(storage).copy_(held)


def _views_in(argument: Any) -> list[TensorRef]:
    """A descriptor, or a tensor that is reinterpreted, has its memory as `base`."""
    tensors = tensors_in(argument) or tensors_in(getattr(argument, "base", None))
    return [TensorRef.of(tensor) for tensor in tensors if tensor.layout is torch.strided and not tensor.is_meta]


def _changed(arguments: Mapping[str, Any], contents: Contents) -> list[str]:
    """The arguments that no longer have these contents. Memory that is no argument has an empty name."""
    with unobserved():
        differing = {storage: mask for storage, held in contents.items() if (mask := _bytes_of(storage) != held).any()}

        def differs(view: TensorRef) -> bool:
            start = view.offset * view.dtype.itemsize
            return view.storage in differing and bool(differing[view.storage][start : start + view.span[1]].any())

        names = [name for name, value in arguments.items() if any(map(differs, _views_in(value)))]
    return names if names or not differing else [""]


def _side_effect(first: FirstCall[Any], changed: list[str]) -> Finding:
    subject = ", ".join(f"`{name}`" if name else "memory behind a pointer" for name in changed)
    if changed == [""]:
        fix = "save and restore it in the autotuner's pre_hook and post_hook"
    elif set(changed) & set(first.zeroed):
        fix = f"reset_to_zero wipes what it held, and only in that call: use restore_value={changed}"
    else:
        fix = f"give the autotuner restore_value={changed}, or reset_to_zero if it starts as zeros"
    code = first.function.__code__
    cause = "the first call for a key runs the kernel many times on the same tensors"
    message = f"the autotuner's timing of `{first.function.__name__}` changes {subject}\n{cause}\n{fix}"
    return Finding(Kind.AUTOTUNE_SIDE_EFFECT, message, code.co_filename, code.co_firstlineno)
