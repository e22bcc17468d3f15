"""An emulated card for a whole process. It writes what it finds in a ledger, and lets the code run on."""

import contextlib
import os
from collections.abc import Iterator

from irguard import frontends
from irguard.devices.emulator import Emulator
from irguard.emulation.ledger import Ledger
from irguard.frontends.session import Session, capturing
from irguard.model import Call, LaunchError, Target
from irguard.runtime.recording import unobserved
from irguard.runtime.testbed.gpu import testbed
from irguard.runtime.virtual_cuda import Stream


class EmulatedCard(Emulator):
    def __init__(self, target: Target) -> None:
        super().__init__(target)
        self.ledger = Ledger()

    def launch(self, call: Call) -> None:
        with self._noting_faults():
            super().launch(call)
        if all(launch.stream == 0 for launch in self._queue):
            self.flush()

    def flush(self, stream: int | None = None) -> None:
        queued = len(self._queue)
        with self._noting_faults():
            super().flush(stream)
        self.ledger.launches += queued - len(self._queue)
        while self._findings:
            self.ledger.add(self._findings.pop(0))

    def settle(self) -> None:
        """Run what is still queued. A fault goes in the ledger only."""
        with unobserved(), contextlib.suppress(LaunchError):
            self.flush()

    @contextlib.contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except LaunchError as error:
            for finding in (*error.earlier, error.finding):
                self.ledger.add(finding)
            raise


@contextlib.contextmanager
def installed(card: EmulatedCard) -> Iterator[Session]:
    """Some of the changes to the compilers stay for the rest of the process."""
    variables = dict(os.environ)
    with capturing(Session(card.target.arch), Stream) as session:
        os.environ.update(variables | dict(os.environ))  # nothing is hashed, so the user's variables may steer
        for frontend in frontends.in_use():
            frontend.take_over_process(lines=True)
        with testbed(card, card.target, lambda *_: None):
            yield session
