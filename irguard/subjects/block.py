"""`irguard.emulate`: the emulator for one block of a test or script."""

import contextlib
import unittest
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from irguard import settings
from irguard.card.recording import unobserved
from irguard.devices.options import TooLarge
from irguard.findings import CompileError, chain_of
from irguard.frontends import session
from irguard.model import Finding, LaunchError
from irguard.render import findings as rendered
from irguard.render.causes import Cause
from irguard.subjects.in_process import complete_log, emulated_card, options_for


class _Found(LaunchError):
    """Its text goes on to the call stacks and the waiver."""

    def __init__(self, findings: Sequence[Finding], root: Path) -> None:
        super().__init__(findings[-1], tuple(findings[:-1]))
        self.args = (findings, root)
        self._details = rendered.lines(Cause([self.finding]), root)[self.finding.message.count("\n") + 1 :]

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
        on_findings=raise_at_launch,
    )
    with emulated_card(project, arch, options, is_block=True) as device:
        session.current().tuning.tries_all_at_once = project.tests.autotune == "all"
        try:
            yield
            with unobserved():
                device.synchronize()
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            # An exit or a skip is no failure, so it must not stand for one that was caught.
            is_failure = isinstance(error, Exception) and not isinstance(error, unittest.SkipTest)
            chain = chain_of(error)
            with contextlib.suppress(_Found):
                complete_log(device, shown=chain if is_failure else (), skipped_for=chain)
            says_all = isinstance(error, CompileError) and device.log.findings == [error.irguard_finding]
            if device.log.findings and not (says_all or isinstance(error, LaunchError)):
                raise _Found(device.log.findings, project.root) from error
            if device.log.too_large and not is_failure and not isinstance(error, TooLarge):
                raise TooLarge(device.log.too_large) from error
            raise
        complete_log(device)
        if device.log.findings:
            raise _Found(device.log.findings, project.root)
        if device.log.too_large:
            raise TooLarge(device.log.too_large)
        for finding in device.log.take_suspected():  # the assertion that would fail comes after the block
            warnings.warn(str(LaunchError(finding)), RuntimeWarning, stacklevel=3)
