"""`irguard emulate`: a script or a module, on an emulated card."""

import argparse
import faulthandler
import os
import runpy
import sys
import threading
import time
import traceback
from pathlib import Path
from typing import NoReturn

from irguard.files import PACKAGE
from irguard.frontends import session
from irguard.model import CannotStart, Launch
from irguard.render import emulated_runs
from irguard.render.text import printable
from irguard.subjects.card import EmulatedCard, TooLarge, installed
from irguard.subjects.options import resolve

_SECONDS_BETWEEN_LINES = 15


def emulate(args: argparse.Namespace) -> int:
    name, *arguments = args.program
    if not args.is_module and not os.path.exists(name):
        raise CannotStart(f"there is no script {printable(name)}")
    options = resolve(args.arch, Path(), budget=args.budget, autotune=args.autotune, setup=args.setup)
    card = EmulatedCard(options, adds_up=False)
    card.on_finding = lambda finding: _say(emulated_runs.describe(finding, options.root))
    card.on_launch = _Heartbeat(card)
    faulthandler.enable()
    _judge_sudden_exits(card)
    sys.path.insert(0, os.getcwd() if args.is_module else os.path.dirname(os.path.realpath(name)))
    status = 0
    with installed(card):
        tuning = session.current().tuning
        for _ in tuning.rounds():
            sys.argv = [name, *arguments]
            status = _run(name, args.is_module, card)
            if status and tuning.describe():
                _say(tuning.describe())
            if status or not options.takes_all_configs:
                break
    status = _conclude(card, status)
    if args.waive:
        _say("\n".join(emulated_runs.waive([card.ledger], options.root)))
    return status


def _run(name: str, is_module: bool, card: EmulatedCard) -> int:
    """The status with which Python would have exited."""
    try:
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
        for thread in threading.enumerate():
            if not thread.daemon and thread is not threading.current_thread() and "ThreadPool" not in thread.name:
                thread.join()
        card.settle()
    except KeyboardInterrupt:
        return 130
    except TooLarge:
        return 2
    except Exception as error:
        card.ledger.explain(error)
        _print_traceback(error)
        return 1
    return 0


def _print_traceback(error: BaseException) -> None:
    frames = error.__traceback__
    while frames and (
        frames.tb_frame.f_globals is vars(runpy) or frames.tb_frame.f_code.co_filename.startswith(PACKAGE)
    ):
        frames = frames.tb_next
    traceback.print_exception(type(error), error, frames)


def _conclude(card: EmulatedCard, status: int) -> int:
    ledger = card.ledger
    for line in emulated_runs.of_launches([ledger]):
        _say(line)
    if ledger.too_large:
        _say(f"stopped, as it is too large: {printable(ledger.too_large)}\n  --budget SECONDS allows more")
    if ledger.needs_hip:
        _say(f"stopped, as it needs HIP: {printable(ledger.needs_hip)}")
    if ledger.findings:
        _say(f"{len(ledger.findings)} finding{'s' * (len(ledger.findings) > 1)}, shown above")
    if status == 130:
        _say("interrupted")
        return status
    if ledger.findings:
        return 1
    if ledger.too_large or ledger.needs_hip:
        return 2
    if status:
        _say(f"the script failed, with status {status}")
        return 1
    if not ledger.launches:
        _say("the script launched no kernel, so nothing was checked")
        return 2
    return 0


def _judge_sudden_exits(card: EmulatedCard) -> None:
    exit, pid = os._exit, os.getpid()

    def judged_exit(status: int) -> NoReturn:
        exit(_conclude(card, status) if os.getpid() == pid else status)

    os._exit = judged_exit


class _Heartbeat:
    def __init__(self, card: EmulatedCard) -> None:
        self._card = card
        self._last = time.monotonic()

    def __call__(self, launch: Launch) -> None:
        if time.monotonic() - self._last > _SECONDS_BETWEEN_LINES:
            self._last = time.monotonic()
            _say(f"{self._card.ledger.launches} launches so far; running `{printable(launch.kernel)}`")


def _say(text: str) -> None:
    sys.stdout.flush()
    print(f"irguard: {text}", file=sys.__stderr__, flush=True)
