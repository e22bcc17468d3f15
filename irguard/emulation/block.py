"""`irguard.emulate`: the emulator for one block of a test or script."""

import contextlib
from collections.abc import Iterator

from irguard.devices.emulator import Emulator
from irguard.findings import LaunchError
from irguard.frontends.session import Session, capturing
from irguard.model import Call, target_for
from irguard.runtime.recording import unobserved
from irguard.runtime.testbed.gpu import testbed
from irguard.runtime.virtual_cuda import Stream


class _Raising(Emulator):
    """Raises what it finds as early as it can, so that the traceback leads to the launch."""

    def launch(self, call: Call) -> None:
        super().launch(call)
        if all(launch.stream == 0 for launch in self._queue):
            self.flush()

    def flush(self, stream: int | None = None) -> None:
        super().flush(stream)
        findings, self._findings = self._findings, []
        if findings:
            raise LaunchError(findings[-1], tuple(findings[:-1]))


@contextlib.contextmanager
def emulating(arch: str, sanitize: bool) -> Iterator[None]:
    device = _Raising(target_for(arch), sanitize=sanitize)
    with (
        capturing(Session(arch), Stream),
        testbed(device, device.target, lambda *cost: None, owns_every_tensor=True),
    ):
        yield
        with unobserved():
            device.flush()
