"""Puts the virtual GPU in place, with all the answers that tests need."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
from torch.serialization import default_restore_location as _restore
from torch.serialization import location_tag
from torch.utils import checkpoint

from irguard.card import fake_tensors, placement, virtual, virtual_cuda
from irguard.card.extended import (
    autocast,
    collectives,
    compiling,
    generators,
    graphs,
    memory,
    padding,
    rocm,
    sync_debug,
    timing,
    views,
)
from irguard.card.extended.activity import Activity
from irguard.card.extended.recorder import ExtendedRecorder
from irguard.card.overrides import hooks as overrides
from irguard.card.patching import answered, patched
from irguard.card.sink import Sink
from irguard.card.unanswered import unanswered
from irguard.frontends import helion
from irguard.model import Target, targets


@contextlib.contextmanager
def extended_card(
    device: Sink, target: Target, owns_every_tensor: bool = False, activity: Activity | None = None
) -> Iterator[None]:
    recorder = ExtendedRecorder(device, activity)

    def on_address(tensor: torch.Tensor) -> None:
        if not owns_every_tensor:  # a tensor from before the block may have given out its address already
            padding.pad(tensor)
        views.note_address(tensor)
        if activity is not None:
            activity.addressed(tensor)

    is_pinned_test = activity is not None
    with contextlib.ExitStack() as stack:
        enter = stack.enter_context
        if not target.is_nvidia:
            folder = Path(enter(tempfile.TemporaryDirectory(prefix=rocm.PREFIX)))
            enter(rocm.installed_in(folder, target, is_for_life=not owns_every_tensor))
        enter(
            virtual.virtual_gpu(
                target, owns_every_tensor=owns_every_tensor, refuses_mixing=not owns_every_tensor, on_address=on_address
            )
        )
        enter(generators.answering(shares_sequence=owns_every_tensor or is_pinned_test))
        enter(overrides.answering())
        enter(memory.answering(target))
        enter(timing.answering())
        enter(graphs.answering(recorder.play))
        enter(_describing(target))
        enter(_as_the_accelerator())
        enter(sync_debug.answering())
        enter(collectives.answering())
        enter(padding.resizing())
        enter(_checkpointing())
        enter(autocast.answering())
        enter(patched(torch.cuda.streams, Event=timing.TimedEvent, Stream=virtual_cuda.Stream))
        enter(patched(torch.serialization, default_restore_location=_restored, location_tag=_location))
        enter(fake_tensors.answering(placement.is_placed, virtual.answering, owns_every_tensor))
        enter(compiling.disabled() if is_pinned_test else compiling.tracing(device))
        enter(helion.without_timing())
        enter(recorder.recording())
        if activity is not None:
            enter(activity.seeing_direct_reads())
        yield


@contextlib.contextmanager
def like_the_emulated_card(target: Target, is_native: bool) -> Iterator[None]:
    """For a test on a real GPU, which must choose the code that it chose on the emulator, from the same inputs."""
    torch.cuda.init()  # before torch seems to be another vendor's build
    with contextlib.ExitStack() as stack:
        if not (is_native and target.is_nvidia):
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix=rocm.PREFIX))
            stack.enter_context(rocm.installed_in(Path(folder), target))
        if not is_native:
            stack.enter_context(patched(torch.version, hip=virtual_cuda.ROCM, cuda=None))
            stack.enter_context(_describing(target))
        stack.enter_context(answered(torch.cuda, device_count=lambda: 1))
        stack.enter_context(generators.answering(shares_sequence=True))
        stack.enter_context(generators.drawing_on_the_host())
        stack.enter_context(compiling.disabled())
        yield


class _Properties(SimpleNamespace):
    def __getattr__(self, name: str) -> Any:
        raise AttributeError(str(unanswered(f"torch.cuda.get_device_properties().{name}")))


def _describing(target: Target) -> contextlib.AbstractContextManager[None]:
    properties = _Properties(
        **vars(torch.cuda.get_device_properties(0)),
        L2_cache_size=4 << 20,
        shared_memory_per_block_optin=target.lds_bytes,
        regs_per_multiprocessor=4 * target.unit.vgprs * target.wave_size,
        max_threads_per_block=1024,
        is_integrated=0,
        is_multi_gpu_board=0,
        **dict.fromkeys(("pci_bus_id", "pci_device_id", "pci_domain_id"), 0),
        uuid="emulated",
    )
    if target.is_nvidia:
        vars(properties).update(
            gcnArchName=target.card,
            L2_cache_size=(50 if target.arch in targets.HOPPER else 40) << 20,
            shared_memory_per_block=48 << 10,
            shared_memory_per_multiprocessor=target.unit.lds_bytes,
        )
    return patched(
        torch.cuda, get_device_properties=lambda device=None: properties, get_arch_list=lambda: [target.arch]
    )


@contextlib.contextmanager
def _as_the_accelerator() -> Iterator[None]:
    with (
        patched(torch.cuda, is_initialized=lambda: True),
        answered(
            torch.accelerator,
            is_available=lambda: True,
            device_count=lambda: 1,
            current_accelerator=lambda check_available=False: torch.device("cuda"),
            current_device_index=lambda: 0,
            set_device_index=lambda device: None,
            current_stream=virtual_cuda.current_stream,
            synchronize=lambda device=None: torch.cuda.synchronize(),
        ),
    ):
        yield


def _checkpointing() -> contextlib.AbstractContextManager[Any]:
    """Checkpointing notes a tensor's device once from inside an operation, where it is the CPU, and once outside."""
    checks = vars(checkpoint)["_allowed_determinism_checks_to_fns"]
    ours = {**checks, "default": lambda tensor: {"shape": tensor.shape, "dtype": tensor.dtype}}
    return patched(checkpoint, _allowed_determinism_checks_to_fns=ours)


def _location(storage: torch.UntypedStorage) -> Any:
    """For `torch.save`."""
    return str(virtual_cuda.DEVICE) if placement.holds(storage.untyped()) else location_tag(storage)


def _restored(storage: Any, location: str) -> Any:
    """For `torch.load`."""
    if not location.startswith("cuda"):
        return _restore(storage, location)
    placement.place_storage(storage.untyped())
    return storage
