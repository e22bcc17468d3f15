"""An emulated card for a whole process. It writes what it finds in a ledger, and lets the code run on."""

import contextlib
import functools
import gc
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NoReturn

from irguard import frontends
from irguard.analysis.reach import reach_by_parameter
from irguard.card.extended import memory
from irguard.card.extended.gpu import testbed
from irguard.card.recording import unobserved
from irguard.card.virtual_cuda import Stream
from irguard.devices.emulator import Emulator
from irguard.devices.run_log import RunLog
from irguard.emulator import budgeted
from irguard.emulator.budgeted import RunCost
from irguard.frontends import session
from irguard.frontends.protocol import Frontend
from irguard.model import Call, Finding, Frame, Launch, LaunchError, Program, target_for
from irguard.model.coverage import Coverage
from irguard.model.reach import narrowest
from irguard.settings.sites import source_frames
from irguard.settings.waivers import Waiver, sift
from irguard.subjects import setup
from irguard.subjects.options import Options

# A tensor needs room beside it for the sanitizers' shadows, and for whatever is computed from it.
_LARGEST_TENSOR_BYTES = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 8
_MOST_LIVE_BYTES = 2 * _LARGEST_TENSOR_BYTES
_SECONDS_BETWEEN_WEIGHINGS = 0.05
"""Of torch's work. Adding up every live tensor costs more than a small operation does."""
_CHEAP_SECONDS = 0.5


class TooLarge(BaseException):
    """No `except Exception` may swallow it, since the results that the code would go on to read are unfinished."""


class EmulatedCard(Emulator):
    def __init__(
        self, options: Options, stop: Callable[[str], BaseException] = TooLarge, *, adds_up: bool, sanitize: bool = True
    ) -> None:
        """The budget is for all the work in one ledger if it `adds_up`, and otherwise for each launch."""
        super().__init__(target_for(options.arch), sanitize=sanitize)
        self.options = options
        self.ledger = RunLog()
        self.on_finding: Callable[[Finding], None] = lambda finding: None
        self.on_call: Callable[[Call], None] = lambda call: None
        self.on_launch: Callable[[Launch], None] = lambda launch: None
        self.notes_coverage = self.notes_reach = False
        self._measured: set[tuple[str, Frame | None]] = set()
        self._unweighed_seconds = 0.0
        self._stop = stop
        self._adds_up = adds_up

    def open_ledger(self) -> None:
        """Repeats are forgotten, so that each test meets its own findings."""
        self.ledger = RunLog()
        self._machine.launch_cache.forget()

    def launch(self, call: Call) -> None:
        if self.ledger.too_large:
            raise self._stop(self.ledger.too_large)
        self.on_call(call)
        with self._noting_faults():
            super().launch(call)
        if all(launch.stream == 0 for launch in self._queue):
            self.flush()

    def flush(self, stream: int | None = None) -> None:
        if not self._has_queued(stream):
            return
        launches, self._queue = self._queue, []
        are_concurrent = len({launch.stream for launch in launches}) > 1
        try:
            with self._noting_faults():
                for together in [launches] if are_concurrent else [[launch] for launch in launches]:
                    self._run(together)
        finally:
            self._in_use = []

    def settle(self) -> None:
        """Run what is still queued. What goes wrong shows in the ledger only."""
        with unobserved(), contextlib.suppress(LaunchError, TooLarge):
            self.flush()

    def charge(self, work: str, seconds: float, size: int) -> None:
        """Torch's own operations run on the CPU too, and a reference can cost more than its kernel."""
        if size > _LARGEST_TENSOR_BYTES:
            self._refuse(
                f"{work} would make a tensor of {size / 2**30:.1f} GiB, over an eighth of this machine's memory"
            )
        # Comparing results and tidying up are cheap, and may overdraw.
        if seconds > self._allowance + self.options.budget * (seconds < _CHEAP_SECONDS):
            self._refuse(f"{work} would take about {_seconds(seconds)}{self._budget}")
        self.ledger.seconds += seconds
        self._unweighed_seconds += seconds
        if self._unweighed_seconds > _SECONDS_BETWEEN_WEIGHINGS:
            self._weigh(work, size)

    def _weigh(self, work: str, size: int) -> None:
        """A benchmark may rotate through gigabytes of small tensors, to defeat the card's caches."""
        self._unweighed_seconds = 0.0
        if memory.allocated() + size > _MOST_LIVE_BYTES:
            gc.collect()  # an earlier test's tensors can linger in its traceback
            if (total := memory.allocated() + size) > _MOST_LIVE_BYTES:
                share = "over a quarter of this machine's memory"
                self._refuse(f"{work} would bring the card's tensors to {total / 2**30:.1f} GiB, {share}")

    @property
    def _allowance(self) -> float:
        return self.options.budget - self.ledger.seconds * self._adds_up

    @property
    def _budget(self) -> str:
        spent = self.options.budget - self._allowance
        earlier = f", after {_seconds(spent)} of other work" if spent > self.options.budget / 20 else ""
        return f"{earlier}; the budget is {self.options.budget:g} s"

    def _run(self, launches: Sequence[Launch]) -> None:
        self.on_launch(launches[0])
        for launch in launches if self.options.waivers else ():
            self.ledger.reached |= _reached(launch.program, self.options.waivers)
        for launch in launches if self.notes_reach else ():
            self._note_reach(launch)
        try:
            bill = budgeted.run_within(self._machine, launches, self._allowance, self.options.cores)
        finally:
            if self.notes_coverage:
                self.ledger.coverage = Coverage.of([self.ledger.coverage, self._machine.take_coverage()])
        self._note(bill.findings)
        if bill.excess is not None:
            self._refuse(self._describe_excess(launches[0], bill))
        self.ledger.seconds += bill.seconds
        self.ledger.launches += len(launches)
        self.ledger.repeats += bill.is_repeat

    def _note_reach(self, launch: Launch) -> None:
        """Of a kernel's first launch only, since Triton has to compile it once more."""
        if (kernel := (launch.kernel, _first_frame(launch.program))) not in self._measured:
            self._measured.add(kernel)
            program = frontends.named(launch.program.frontend).for_large_tensors(launch.program)
            known = self.ledger.reach.get(launch.kernel, {})
            found = reach_by_parameter(replace(launch, program=program))
            self.ledger.reach[launch.kernel] = narrowest([*known.items(), *found.items()])

    def _describe_excess(self, launch: Launch, bill: RunCost) -> str:
        assert bill.excess is not None
        cost = f"{'more than' if bill.excess.is_partial else 'about'} {_seconds(bill.excess.seconds)}"
        checked = "its edge workgroups ran" if bill.is_sample_complete else "only part of it ran"
        kernel = f"`{launch.kernel}` ({math.prod(launch.grid):,} workgroups)"
        return f"{kernel} would take {cost}{self._budget}; {checked} under the address checks"

    def _refuse(self, reason: str) -> NoReturn:
        self.ledger.too_large = self.ledger.too_large or reason
        raise self._stop(self.ledger.too_large)

    def _note(self, findings: Iterable[Finding]) -> None:
        kept, used = sift(findings, self.options.waivers)
        self.ledger.waived |= used
        for finding in kept:
            known = len(self.ledger.findings)
            self.ledger.add(
                replace(finding, message=f"{finding.message}\n{session.current().tuning.describe()}".strip())
            )
            if len(self.ledger.findings) > known:
                self.on_finding(self.ledger.findings[-1])

    @contextlib.contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except LaunchError as error:
            self._note([*error.earlier, replace(error.finding, fatal=True)])
            raise


@functools.lru_cache(maxsize=64)
def _reached(program: Program, waivers: tuple[Waiver, ...]) -> set[Waiver]:
    frames = source_frames(program)
    return {waiver for waiver in waivers if waiver.has_run(frames)}


@functools.lru_cache(maxsize=64)
def _first_frame(program: Program) -> Frame | None:
    return min(source_frames(program), default=None)


def _seconds(seconds: float) -> str:
    return f"{seconds:,.0f} s" if seconds >= 10 else f"{seconds:.2g} s"


@contextlib.contextmanager
def installed(card: EmulatedCard) -> Iterator[None]:
    """Some of the changes to the compilers stay for the rest of the process."""
    variables = dict(os.environ)

    def on_attach(frontend: Frontend) -> None:
        frontend.take_over_process(lines=True)
        for name, value in variables.items():
            os.environ.setdefault(name, value)  # nothing is hashed, so the user's variables may steer the compiler

    with (
        session.capturing(session.Session(card.target.arch, on_attach=on_attach), Stream),
        testbed(card, card.target, card.charge),
    ):
        if card.options.setup is not None:
            setup.call(card.options.setup, card.options.root, card.target.arch)
        yield
