"""Every autotune config for code that runs only once: a block, or a child process."""

import contextlib
import functools
from dataclasses import replace

from irguard import frontends
from irguard.card.extended import views
from irguard.card.patching import patched
from irguard.card.recording import unobserved
from irguard.devices.emulator import Emulator
from irguard.frontends import session
from irguard.model import Call


def try_every_config_at_each_launch(device: Emulator) -> None:
    session.current().tuning.without_effect = functools.partial(_without_effect, device)


def _without_effect(device: Emulator) -> contextlib.AbstractContextManager[None]:
    """Launches meanwhile are checked on a device of their own, and then memory is put back as it was."""

    def check(call: Call) -> None:
        call = views.attached(frontends.with_launches(call))
        with unobserved():
            device.flush()
            saved = {storage: storage.clone() for storage in device.storages_of(call)}
            other = Emulator(device.target, replace(device.options, on_findings=device.report))
            try:
                other.launch(call)
                other.flush()
            finally:
                device.log.too_large = device.log.too_large or other.log.too_large
                for storage, contents in saved.items():
                    storage.copy_(contents)

    return patched(session.current(), on_call=check)
