"""The parent's side: offers the card to children, and adds their logs to its own."""

import contextlib
import functools
import multiprocessing
import os
import pickle
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import Popen
from typing import Any, NamedTuple

import torch

from irguard import forks
from irguard.card.patching import patched
from irguard.devices.base import Device
from irguard.devices.emulator import Emulator
from irguard.devices.run_log import RunLog
from irguard.frontends import session, swallowed
from irguard.frontends.session import changed_environment
from irguard.model import Finding, Target, Unsupported
from irguard.subjects.children.reporter import LOG, Reporter
from irguard.subjects.children.startup import sitecustomize
from irguard.subjects.children.startup.sitecustomize import CARD, NO_CARD, PARENT

_STARTUP = os.path.dirname(sitecustomize.__file__)
_ENV_POSITION = 10
"""Among `Popen`'s arguments."""
_SERVERS = ("concurrent.futures.process", "multiprocessing.managers")
"""Their processes run until Python shuts them down."""
_SECONDS_TO_WAIT = 60


class OfferedCard(NamedTuple):
    target: Target
    options: dict[str, Any]
    """The fields of `DeviceOptions` that are plain data."""
    tries_all: bool
    """Whether every autotune config is to run."""
    was_hidden: bool
    """Whether the parent's own variables hide every GPU, which its card ignores."""


@dataclass(eq=False)
class Children:
    device: Emulator
    folder: Path
    tries_all: bool
    refuses: bool = False
    offer: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)
    reporter: Reporter | None = None
    """Set if this process is itself a child."""

    def report_to_parent(self) -> None:
        self.device.open_log()
        self.reporter = self.reporter or Reporter(self.device, self.folder)
        if self.tries_all:  # the parent repeats a test only for the configs that it has met itself
            session.current().tuning.tries_all_at_once = True

    def read(self) -> Iterator[Finding]:
        for file in sorted(self.folder.iterdir()):
            if file.suffix not in (LOG, NO_CARD):
                continue
            data = file.read_bytes()
            file.unlink()
            if file.suffix == NO_CARD:
                yield Unsupported("a subprocess without the emulated card", reason=data.decode()).finding
                continue
            log: RunLog = pickle.loads(data)
            self.device.log.add_work(log)
            yield from log.findings
            if self.refuses and log.launches:
                yield Unsupported("a launch in another process", reason="only a test's own can be pinned").finding


_watched: list[Children] = []


@contextlib.contextmanager
def watching(device: Emulator, tries_all: bool = False, refuses: bool = False) -> Iterator[None]:
    """`refuses` makes any launch in a child a finding."""
    folder, pid = Path(tempfile.mkdtemp(prefix="irguard-children-")), os.getpid()
    try:
        (folder / CARD).write_bytes(pickle.dumps(_offered(device, tries_all)))
        with following(Children(device, folder, tries_all, refuses)):
            yield
    finally:
        if os.getpid() == pid:
            shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def following(children: Children) -> Iterator[None]:
    """Processes that start meanwhile write into this folder."""
    _follow_forks()
    _watched.append(children)
    try:
        with children.offer:
            children.offer.enter_context(changed_environment((), **_variables(os.environ, children.folder)))
            children.offer.enter_context(_in_given_environments())
            yield
    finally:
        _watched.remove(children)


def take_findings(device: Device) -> Iterator[Finding]:
    """Those since the last call. The rest of the children's logs goes straight into the device's."""
    for children in _watched:
        if children.device is device and children.reporter is None:
            yield from children.read()


def wait_for_unjoined() -> None:
    """As Python would at its exit, but not for ever: a later exit handler may be what ends them."""
    deadline = time.monotonic() + _SECONDS_TO_WAIT
    for process in multiprocessing.active_children():
        target = getattr(process, "_target", None)
        if not process.daemon and getattr(target, "__module__", None) not in _SERVERS:
            process.join(max(deadline - time.monotonic(), 0))


def judge_here(device: Device) -> None:
    """For a fork in which a plugin runs a whole test. That test's reports carry its log to the parent."""
    for children in _watched:
        if children.device is device and children.reporter is not None:
            children.reporter.stop()
            children.reporter = None


def withdraw_offer() -> None:
    """Subprocesses from now on get no card."""
    for children in _watched:
        children.offer.close()


def hides_gpus() -> bool:
    return any(os.environ.get(f"{vendor}_VISIBLE_DEVICES") in ("", "-1") for vendor in ("CUDA", "HIP", "ROCR"))


def _offered(device: Emulator, tries_all: bool) -> OfferedCard:
    values = {name: value for name, value in vars(device.options).items() if not callable(value)}
    return OfferedCard(device.target, values, tries_all, hides_gpus())


@functools.cache
def _follow_forks() -> None:
    def in_child() -> None:
        if _watched:
            torch.set_num_threads(1)  # a fork of a process whose thread pool has started would hang
            swallowed.forget()  # those are the parent's to report
            _watched[-1].report_to_parent()

    forks.in_each_fork_of_the_users(in_child)


def _variables(environment: Mapping[str, str], folder: Path) -> dict[str, str]:
    paths = [path for path in environment.get("PYTHONPATH", "").split(os.pathsep) if path != _STARTUP]
    return {PARENT: str(folder), "PYTHONPATH": os.pathsep.join([_STARTUP, *paths] if any(paths) else [_STARTUP])}


def _in_given_environments() -> contextlib.AbstractContextManager[None]:
    """Tests often give a subprocess a PYTHONPATH of their own."""
    start = Popen.__init__

    @functools.wraps(start)
    def start_with_card(process: Any, *args: Any, **kwargs: Any) -> None:
        given: Mapping[str, str] = os.environ
        if kwargs.get("env") is not None:
            given = {os.fsdecode(name): os.fsdecode(value) for name, value in kwargs["env"].items()}
        needed = _variables(given, _watched[-1].folder)
        if len(args) <= _ENV_POSITION and any(given.get(name) != value for name, value in needed.items()):
            kwargs["env"] = {**given, **needed}
        start(process, *args, **kwargs)

    return patched(Popen, __init__=start_with_card)
