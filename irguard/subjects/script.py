"""Runs a script or a module on an emulated card."""

import faulthandler
import os
import runpy
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NoReturn

from irguard.devices.emulator import Emulator
from irguard.devices.options import TooLarge
from irguard.devices.run_log import RunLog
from irguard.files import PACKAGE
from irguard.findings import chain_of
from irguard.frontends import session
from irguard.model import Call, CannotStart, Finding
from irguard.render import causes, emulated_runs
from irguard.render.run.files import ReportFiles
from irguard.render.run.of_script import report_of
from irguard.render.text import printable
from irguard.settings import Settings
from irguard.settings.sites import site_of
from irguard.subjects.children import parent as children
from irguard.subjects.in_process import complete_log, emulated_card, options_for

_SECONDS_BETWEEN_LINES = 15


def run_script(
    program: Sequence[str], is_module: bool, arch: str, settings: Settings, waives: bool, files: ReportFiles
) -> int:
    """`program` is the script or module, and then its arguments."""
    name, root = program[0], settings.root
    if not is_module and not os.path.exists(name):
        raise CannotStart(f"there is no script {printable(name)}")
    options = replace(
        options_for(settings.tests, settings.waivers_for("tests", arch)),
        budget_is_per_launch=True,
        notes_coverage=files.need_coverage,
        before_call=_ProgressLines(),
        on_progress=lambda line: _say(printable(line)),
        on_findings=_FindingLines(root),
    )
    faulthandler.enable()
    sys.path.insert(0, os.getcwd() if is_module else os.path.dirname(os.path.realpath(name)))
    status: int | None = 0
    pid = os.getpid()

    def conclude(log: RunLog, status: int | None) -> int:
        own_status = _conclude(log, status)
        for error in files.try_to_write(report_of(name, arch, root, log, status)):
            _say(printable(str(error)))
            own_status = own_status or 2
        return own_status

    with emulated_card(settings, arch, options) as device:
        _conclude_on_sudden_exit(device, conclude)
        tuning = session.current().tuning
        for _ in tuning.rounds():
            sys.argv = list(program)
            status = _run(name, is_module, device)
            if os.getpid() != pid:  # a fork of the script has come to its end, and the parent concludes
                sys.stdout.flush()
                os._exit(status or 0)
            if status != 0 and tuning.describe():
                _say(tuning.describe())
            if settings.tests.autotune != "all":
                device.log.first_config_only = tuning.take_tuned_kernels()
            if status != 0 or settings.tests.autotune != "all":
                break
        device.log.passed_over.update(tuning.skipped)
    status = conclude(device.log, status)
    if waives:
        _say("\n".join(emulated_runs.waive(device.log.findings, root)))
    return status


def _run(name: str, is_module: bool, device: Emulator) -> int | None:
    """The status with which Python would have exited. None if it stopped as too large or for want of HIP."""
    status: int | None = 0
    shown: list[BaseException] = []
    try:
        status = _run_to_its_end(name, is_module)
    except KeyboardInterrupt:
        return 130
    except (Exception, TooLarge) as error:
        if device.log.note_exception(error):
            status = None
        else:
            status, shown = 1, chain_of(error)
        if status or not isinstance(error, TooLarge):
            _print_traceback(error)
    complete_log(device, shown)
    return status


def _run_to_its_end(name: str, is_module: bool) -> int:
    try:
        if is_module:
            runpy.run_module(name, run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(name, run_name="__main__")
    except SystemExit as exit:
        if exit.code is not None and not isinstance(exit.code, int):
            print(exit.code, file=sys.stderr)
            return 1
        if exit.code:
            return exit.code
    # Python would wait for these. A pool's threads are left out, since they run until Python shuts them down.
    for thread in threading.enumerate():
        is_of_a_pool = "ThreadPool" in thread.name or type(thread).__module__ == "concurrent.futures.process"
        if not thread.daemon and thread is not threading.current_thread() and not is_of_a_pool:
            thread.join()
    children.wait_for_unjoined()
    return 0


def _print_traceback(error: BaseException) -> None:
    frames = error.__traceback__
    while frames and (
        frames.tb_frame.f_globals is vars(runpy) or frames.tb_frame.f_code.co_filename.startswith(PACKAGE)
    ):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)


def _conclude(log: RunLog, status: int | None) -> int:
    for line in emulated_runs.of_launches([log], "--autotune"):
        _say(line)
    if log.too_large:
        _say(f"stopped, as it is too large: {printable(log.too_large)}\n  --budget SECONDS allows more")
    if log.needs_hip:
        _say(f"stopped, as it needs HIP: {printable(log.needs_hip)}")
    if count := len(causes.among(log.findings)):
        _say(f"{count} finding{'s' * (count > 1)}, shown above")
    if status == 130:
        _say("interrupted")
        return 130
    if log.findings:
        return 1
    if status:
        _say(f"the script failed, with status {status}")
        return 1
    if log.too_large or log.needs_hip:
        return 2
    if not log.launches:
        _say("the script launched no kernel, so nothing was checked")
        return 2
    return 0


def _conclude_on_sudden_exit(device: Emulator, conclude: Callable[[RunLog, int], int]) -> None:
    exit, pid = os._exit, os.getpid()

    def concluding_exit(status: int) -> NoReturn:
        if os.getpid() == pid:
            complete_log(device)
            status = conclude(device.log, status)
        exit(status)

    os._exit = concluding_exit


class _FindingLines:
    """Prints each cause once, as soon as it is found."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._shown: set[object] = set()

    def __call__(self, findings: Sequence[Finding]) -> None:
        if new := [finding for finding in findings if self._key(finding) not in self._shown]:
            self._shown.update(map(self._key, new))
            _say(emulated_runs.describe(new, self._root))

    def _key(self, finding: Finding) -> object:
        """Two kernels that meet it in one helper each need a waiver."""
        return causes.cause_of(finding), site_of(finding, self._root)


class _ProgressLines:
    def __init__(self) -> None:
        self._launches = 0
        self._last = time.monotonic()

    def __call__(self, call: Call) -> None:
        if call.launches and time.monotonic() - self._last > _SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            _say(f"{self._launches} launches so far; running `{printable(call.launches[0].kernel)}`")
        self._launches += len(call.launches)


def _say(text: str) -> None:
    sys.stdout.flush()
    print(f"irguard: {text}", file=sys.__stderr__, flush=True)
