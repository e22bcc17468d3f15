"""Puts a card like its parent's in a subprocess, for the rest of its life."""

import atexit
import contextlib
import pickle
import sys
import tempfile
from pathlib import Path

from irguard.card.patching import patched
from irguard.devices.options import DeviceOptions
from irguard.model.targets import AssumedCard
from irguard.subjects.children.parent import Children, OfferedCard, following, hides_gpus
from irguard.subjects.children.startup.sitecustomize import CARD
from irguard.subjects.in_process import bare_card


def start(folder: str) -> None:
    """The project's set-up is not called, since the package that it changes may be half imported."""
    offered: OfferedCard = pickle.loads(Path(folder, CARD).read_bytes())
    if hides_gpus() and not offered.was_hidden:
        return  # the test wants a process with no GPU
    target = offered.target
    card = AssumedCard(target.card, target.compute_units, target.memory_gib)
    with contextlib.ExitStack() as stack:
        with patched(tempfile, tempdir=folder):  # so that a child which is killed leaves nothing behind
            device = stack.enter_context(bare_card(target.arch, card, DeviceOptions(**offered.options)))
        children = Children(device, Path(folder), offered.tries_all)
        stack.enter_context(following(children))
        atexit.register(stack.pop_all().close)
    children.report_to_parent()

    @atexit.register
    def note_last_exception() -> None:
        if (error := getattr(sys, "last_value", None)) is not None:
            device.log.note_exception(error)
