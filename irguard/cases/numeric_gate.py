"""The numeric gate: runs one case on a device, and says what is wrong."""

import contextlib
from collections.abc import Callable, Collection, Container, Iterable
from dataclasses import dataclass, field, replace

from irguard.authoring.case import Case, Input, Output, State
from irguard.card.recording import unobserved
from irguard.card.tape import Tape
from irguard.cases.buffers import Round
from irguard.cases.compared import Compared
from irguard.cases.comparison import Comparison, changed_input, changed_surroundings
from irguard.cases.host_sync import Caller, as_if_captured
from irguard.cases.loaded import LoadedCase
from irguard.cases.reach import beyond_reach
from irguard.cases.reference import expectations
from irguard.devices.base import Device
from irguard.model import Finding, Kind, LaunchError, Unsupported
from irguard.settings.waivers import Waiver, sift

_ONLY_WHEN_WHOLE = (Kind.WEAK_CHECK, Kind.REPLAY)
"""A sampled case may need these waived on a GPU, and the emulator cannot tell."""


@dataclass
class CaseResult:
    findings: list[Finding] = field(default_factory=list)
    waived: set[str] = field(default_factory=set)
    """The kinds that the case's own `waive=` dropped."""
    waivers: set[Waiver] = field(default_factory=set)
    """Those of the settings that dropped a finding."""
    launches: int = 0
    validated: bool = False
    """A kernel ran whole, and numbers that a reference wrote were matched."""
    faulted: bool = False
    """A launch did not finish."""


def steps(case: Case) -> list[Round]:
    return [Round(data=step, fill=0, fresh_state=step == 0) for step in range(case.steps)]


def _rounds(case: Case) -> list[Round]:
    # Any byte can be a right result, so with a byte output the first step is taken with both fills.
    has_bytes = any(isinstance(spec, Output) and spec.dtype.itemsize == 1 for spec in case.tensors.values())
    return [Round(data=0, fill=1, fresh_state=True)] * has_bytes + steps(case)


def judge(
    case: Case,
    device: Device,
    before_replay: Callable[[], None],
    waivers: Collection[Waiver] = (),
    caller: Caller = lambda: (None, None),
) -> CaseResult:
    """`caller` gives the line of the user's that is running."""
    verdict = CaseResult()

    def report(findings: Iterable[Finding]) -> None:
        unwaived, used = sift(map(case.placed, findings), waivers)
        verdict.waivers |= used
        for finding in unwaived:
            if finding.kind.value in case.waive and not finding.fatal:
                verdict.waived.add(finding.kind.value)
            else:
                verdict.findings.append(finding)

    loaded = LoadedCase(case, device)
    counts = Compared()
    try:
        eager = _rounds(case)
        # As in production, the wrapper has been called before it is captured.
        captured = eager[-1:] * (case.capturable and device.kind.sanitizes)
        for number, round in enumerate(eager + captured):
            loaded.prepare(round)
            with contextlib.ExitStack() as stack:
                waits = stack.enter_context(as_if_captured(caller)) if number == len(eager) else []
                tape = loaded.call(round)
            found = [*waits, *device.synchronize(), *loaded.retained()]
            found += beyond_reach(loaded.buffers, tape, found)
            verdict.launches += sum(len(call.launches) for call in tape.calls)
            report(_at_step(finding, round.data, case.steps) for finding in (*found, *compare(loaded, counts)))
            if verdict.findings:
                break
        if case.reference is not None and device.computes_results:
            report(counts.gaps(loaded.buffers))
        replay = case.placed(Finding(Kind.REPLAY, "not tried"))
        if not device.kind.survives_faults and (Kind.REPLAY.value in case.waive or sift([replay], waivers)[1]):
            report([replay])  # it is known to fail, and here it might hang
        elif not verdict.findings and device.computes_results:
            before_replay()
            report(_replay(loaded, tape, verdict, waivers))
    except LaunchError as error:
        report([*error.earlier, replace(error.finding, fatal=True)])
        verdict.faulted = not isinstance(error, Unsupported)
    if not verdict.findings and device.kind.sanitizes:
        verdict.findings += map(case.placed, _stale_waivers(case, verdict.waived))
    verdict.validated = not verdict.findings and verdict.launches > 0 and counts.has_numbers
    return verdict


def compare(loaded: LoadedCase, counts: Compared, skipped: Container[str] = ()) -> list[Finding]:
    if not loaded.device.computes_results:
        return []
    with unobserved():
        findings: list[Finding] = []
        comparisons = {}
        for name, buffer in loaded.buffers.items():
            if buffer.guard_bytes:
                findings += changed_surroundings(buffer, loaded.before[name])
            if isinstance(buffer.spec, Input):
                findings += changed_input(buffer, loaded.before[name])
            elif isinstance(buffer.spec, Output | State) and name not in skipped:
                comparisons[name] = Comparison(buffer, loaded.before[name])
        if loaded.case.reference is None:
            return findings
        for expected in expectations(loaded):
            for name, comparison in comparisons.items():
                comparison.add(expected[name])
        for name, comparison in comparisons.items():
            counts.add(name, comparison.written, comparison.numbers)
        # A result that the reference has nothing for is a gap in the case, and no stray write of the kernel's.
        judged = [each for name, each in comparisons.items() if each.written or loaded.buffers[name].guard_bytes]
        return [finding for comparison in judged for finding in comparison.findings()] + findings


def _replay(loaded: LoadedCase, tape: Tape, verdict: CaseResult, waivers: Collection[Waiver]) -> list[Finding]:
    loaded.prepare(Round(data=loaded.case.steps, fill=1, fresh_state=True), for_replay=True)
    try:
        with unobserved():
            findings = loaded.device.replay(tape)
    except Unsupported:
        raise
    except LaunchError as error:
        verdict.faulted = True
        return [_in_replay(finding) for finding in (*error.earlier, error.finding)]
    # A weak check, or what is waived, is the same with or without a graph.
    same = (Kind.WEAK_CHECK.value, *loaded.case.waive)
    findings, _ = sift(map(loaded.case.placed, (*findings, *compare(loaded, Compared(), loaded.not_replayed))), waivers)
    return [found if found.kind.value in same else _in_replay(found) for found in findings]


def _in_replay(finding: Finding) -> Finding:
    cause = f"the launch passed, but its replay with new data and dirty scratch gave {finding.kind.value}"
    return replace(finding, kind=Kind.REPLAY, message=f"{finding.message}\n{cause}")


def _stale_waivers(case: Case, waived: set[str]) -> list[Finding]:
    return [
        Finding(Kind.STALE_WAIVER, f'the case waives {kind} ("{reason}"), but has none\nremove the waiver')
        for kind, reason in case.waive.items()
        if kind not in waived and not (case.sampled and Kind(kind) in _ONLY_WHEN_WHOLE)
    ]


def _at_step(finding: Finding, step: int, steps: int) -> Finding:
    return replace(finding, message=f"{finding.message}\nat step {step + 1} of {steps}") if steps > 1 else finding
