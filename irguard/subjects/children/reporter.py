"""The child's side: writes its device's log where the parent will read it."""

import atexit
import os
import pickle
import time
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from irguard.devices.emulator import Emulator
from irguard.devices.options import TooLarge
from irguard.devices.run_log import RunLog
from irguard.files import write_all_atomically
from irguard.frontends import swallowed

LOG = ".log"


class TooLargeInChild(TooLarge, RuntimeError):
    """A pool's worker passes on only an `Exception`. Any other would end it, and leave the parent waiting for ever."""


class Reporter:
    """It writes after each launch, since a child may be killed at any time, as a pool's workers are."""

    def __init__(self, device: Emulator, folder: Path) -> None:
        self._device, self._folder = device, folder
        self._options = device.options
        self._is_on = True
        # A child may serve many tests, so it has no one budget to spend.
        device.options = replace(
            device.options,
            budget_is_per_launch=True,
            before_call=lambda call: None,
            after_call=lambda call: self.send(),
            on_findings=lambda findings: self.send(),
            too_large=self._too_large,
        )
        swallowed.on_change = self._send_swallowed
        exit = os._exit

        def finishing_exit(status: int) -> NoReturn:
            try:
                self.finish()
            finally:
                exit(status)

        os._exit = finishing_exit
        atexit.register(self.finish)

    def stop(self) -> None:
        self._device.options, self._is_on, swallowed.on_change = self._options, False, None

    def finish(self) -> None:
        if self._is_on and self._folder.exists():
            self._device.settle()
            self.send()

    def send(self) -> None:
        log, self._device.log = self._device.log, RunLog()
        if not log.is_empty:
            self._write(f"{time.time_ns()}-{os.getpid()}", log)

    def _too_large(self, reason: str) -> BaseException:
        self.send()
        return TooLargeInChild(reason)

    def _send_swallowed(self) -> None:
        """Under one name, so that an error which turns out to be expected is taken back."""
        self._write(f"swallowed-{os.getpid()}", RunLog(findings=swallowed.pending()))

    def _write(self, name: str, log: RunLog) -> None:
        if not self._folder.exists():
            raise RuntimeError("the emulated run that started this process has ended, so nothing would check this")
        write_all_atomically({self._folder / f"{name}{LOG}": pickle.dumps(log)})
