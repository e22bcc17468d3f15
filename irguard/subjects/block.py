"""`irguard.emulate`: the emulator for one block of a test or script."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from irguard.card.extended.gpu import testbed
from irguard.card.recording import unobserved
from irguard.card.virtual_cuda import Stream
from irguard.devices.emulator import Emulator
from irguard.frontends.session import Session, capturing
from irguard.model import Call, Finding, LaunchError, target_for
from irguard.render import findings as rendered
from irguard.settings.waivers import sift
from irguard.subjects import options


class _Found(LaunchError):
    """Its text goes on to the call stacks and the waiver."""

    def __init__(self, findings: Sequence[Finding], root: Path) -> None:
        super().__init__(findings[-1], tuple(findings[:-1]))
        self.args = (findings, root)
        self._details = rendered.lines(self.finding, root)[self.finding.message.count("\n") + 1 :]

    def __str__(self) -> str:
        return "\n".join([super().__str__(), *self._details])


class _Raising(Emulator):
    """Raises what it finds as early as it can, so that the traceback leads to the launch."""

    def __init__(self, arch: str, sanitize: bool) -> None:
        super().__init__(target_for(arch), sanitize=sanitize)
        self._root = options.project_folder(Path())
        self._waivers = options.waivers_on(arch, Path())

    def launch(self, call: Call) -> None:
        super().launch(call)
        if all(launch.stream == 0 for launch in self._queue):
            self.flush()

    def flush(self, stream: int | None = None) -> None:
        super().flush(stream)
        if not self._findings:
            return
        (findings, _), self._findings = sift(self._findings, self._waivers), []
        if findings:
            raise _Found(findings, self._root)


@contextlib.contextmanager
def emulating(arch: str, sanitize: bool) -> Iterator[None]:
    device = _Raising(arch, sanitize)
    with (
        capturing(Session(arch), Stream),
        testbed(device, device.target, lambda *cost: None, owns_every_tensor=True),
    ):
        yield
        with unobserved():
            device.flush()
