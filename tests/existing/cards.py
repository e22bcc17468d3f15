"""The card of an emulated test, in this process."""

import contextlib

from irguard.card.extended.gpu import extended_card
from irguard.card.virtual_cuda import Stream
from irguard.devices.emulator import Emulator
from irguard.devices.options import DeviceOptions
from irguard.frontends.session import Session, capturing
from irguard.model import target_for


@contextlib.contextmanager
def eager_card(arch="gfx950"):
    card = Emulator(target_for(arch), DeviceOptions(is_eager=True, budget=600, estimates=True))
    with capturing(Session(arch), Stream), extended_card(card, card.target):
        yield card


def found(card):
    """The kind and the first two words of each finding."""
    return [(each.kind.value, " ".join(each.message.split()[:2])) for each in card.log.findings]
