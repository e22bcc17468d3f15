"""`irguard.emulate`: the emulator for one block of a test or script."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from irguard import frontends, settings
from irguard.card import virtual
from irguard.card.patching import patched
from irguard.card.recording import unobserved
from irguard.devices.emulator import Emulator
from irguard.frontends import session
from irguard.model import Call, Finding, LaunchError
from irguard.render import findings as rendered
from irguard.subjects.in_process import emulated_card, options_for


class _Found(LaunchError):
    """Its text goes on to the call stacks and the waiver."""

    def __init__(self, findings: Sequence[Finding], root: Path) -> None:
        super().__init__(findings[-1], tuple(findings[:-1]))
        self.args = (findings, root)
        self._details = rendered.lines(self.finding, root)[self.finding.message.count("\n") + 1 :]

    def __str__(self) -> str:
        return "\n".join([super().__str__(), *self._details])


@contextlib.contextmanager
def emulating(arch: str, sanitize: bool) -> Iterator[None]:
    """A finding is raised at its launch, so that the traceback leads there, and again at the end if it was caught."""
    project = settings.load_or_default(Path())

    def raise_at_launch(findings: Sequence[Finding]) -> None:
        if not findings[-1].fatal:  # a fault is already on its way
            raise _Found(findings, project.root)

    options = replace(
        options_for(project.tests, project.waivers_for("tests", arch)),
        sanitize=sanitize,
        budget=project.tests.budget,  # a block cannot be skipped, so by default it has no limit
        budget_is_per_launch=True,
        cores=1,  # the program around the block may have threads, which a fork does not survive
        on_findings=raise_at_launch,
    )
    with emulated_card(project, arch, options, is_block=True) as device:
        if project.tests.autotune == "all":
            session.current().tuning.without_effect = functools.partial(_without_effect, device)
        try:
            yield
            with unobserved():
                device.synchronize()
        except (LaunchError, KeyboardInterrupt):
            raise
        except BaseException as error:
            if not device.log.findings:
                raise
            raise _Found(device.log.findings, project.root) from error
        if device.log.findings:
            raise _Found(device.log.findings, project.root)


def _without_effect(device: Emulator) -> contextlib.AbstractContextManager[None]:
    """Launches meanwhile are checked on a device of their own, and then memory is put back as it was."""

    def check(call: Call) -> None:
        call = frontends.with_launches(call)
        with unobserved():
            device.flush()
            saved = {storage: storage.clone() for storage in virtual.storages()}
            other = Emulator(device.target, replace(device.options, on_findings=device.report))
            try:
                other.launch(call)
                other.flush()
            finally:
                device.log.too_large = device.log.too_large or other.log.too_large
                for storage, contents in saved.items():
                    storage.copy_(contents)

    return patched(session.current(), on_call=check)
