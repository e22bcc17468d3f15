"""Puts an emulated card in this process, as the settings describe it: for pytest, a script or a block."""

import contextlib
import os
import traceback
from collections.abc import Collection, Iterator

from irguard.card import hip
from irguard.card.extended.gpu import extended_card
from irguard.card.virtual_cuda import Stream
from irguard.devices.base import Device
from irguard.devices.emulator import Emulator
from irguard.devices.options import DeviceOptions
from irguard.devices.stops import is_assertion
from irguard.frontends import swallowed
from irguard.frontends.protocol import Capture
from irguard.frontends.session import Session, capturing
from irguard.isolation import cores
from irguard.model import EMULATED, CannotStart, targets
from irguard.model.targets import AssumedCard
from irguard.settings import Settings
from irguard.settings.existing_tests import ExistingTests
from irguard.settings.waivers import Waiver
from irguard.subjects.children import parent as children
from irguard.subjects.kept_assertions import keeping_assertions
from irguard.subjects.setup import call_setup
from irguard.subjects.side_launches import as_a_real_runtime

WORKERS_HERE = "IRGUARD_WORKERS_ON_THIS_MACHINE"
"""A variable with the number of xdist's workers that divide this machine's cores."""


def options_for(tests: ExistingTests, waivers: tuple[Waiver, ...]) -> DeviceOptions:
    """For code that was written for a real card."""
    budget = tests.budget_or_default
    return DeviceOptions(waivers, is_eager=True, budget=budget, estimates=True, has_native_rates=True)


@contextlib.contextmanager
def emulated_card(settings: Settings, arch: str, options: DeviceOptions, is_block: bool = False) -> Iterator[Emulator]:
    """In a block every tensor is on the card. Otherwise some changes to the compilers outlast the card."""
    if arch not in EMULATED and not is_block:  # a block gets the device's ValueError
        raise CannotStart(f"the emulator has no architecture {arch!r}; it has {', '.join(EMULATED)}")
    with (
        bare_card(arch, settings.cards.get(arch), options, is_block) as device,
        children.watching(device, tries_all=settings.tests.autotune == "all"),
        contextlib.nullcontext() if is_block else keeping_assertions(),
    ):
        try:
            call_setup(settings.root, settings.setup, arch)
        except Exception as error:
            raise CannotStart(f"the set-up {settings.setup} failed\n{traceback.format_exc().rstrip()}") from error
        yield device


@contextlib.contextmanager
def bare_card(
    arch: str, card: AssumedCard | None, options: DeviceOptions, is_block: bool = False
) -> Iterator[Emulator]:
    variables = dict(os.environ)

    def on_attach(frontend: Capture) -> None:
        if not is_block:
            frontend.take_over_process(lines=True)
            for name, value in variables.items():
                os.environ.setdefault(name, value)  # nothing is hashed, so the user's variables may steer the compiler

    with targets.assuming(arch, card) as target:
        device = Emulator(target, options)
        session = Session(arch, on_attach=on_attach)
        session.tuning.is_hashed = False
        if not is_block:  # the program around a block may have threads, which a fork does not survive
            session.cores = lambda: cores.share(len(os.sched_getaffinity(0)), int(os.environ.get(WORKERS_HERE, 1)))
        with capturing(session, Stream), extended_card(device, target, is_block), as_a_real_runtime(device):
            yield device


def complete_log(
    device: Device,
    shown: Collection[BaseException] = (),
    skipped_for: Collection[BaseException] = (),
    is_expected: bool = False,
) -> None:
    """Before judging: add what is queued, what children did, and swallowed errors, as `swallowed.take` gives them.

    Unless the `shown` errors are expected, add the findings that explain them.
    """
    device.settle()
    if (kept := hip.take_kept()) is not None:
        device.log.note_exception(kept)
    device.report([*children.take_findings(device), *swallowed.take(shown, skipped_for)])
    if not is_expected:
        device.report([finding for error in shown if (finding := getattr(error, "irguard_finding", None))])
        if any(map(is_assertion, shown)):
            device.report(device.log.take_suspected())
