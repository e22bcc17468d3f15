"""The numeric gate: runs one case on a device, and says what is wrong."""

import contextlib
from collections.abc import Callable, Container
from dataclasses import dataclass, replace

from irguard.authoring.case import Case, Input, Output, State
from irguard.card.recording import unobserved
from irguard.card.streams.host_sync import Caller, as_if_captured
from irguard.cases.buffers import Round
from irguard.cases.compared import Compared
from irguard.cases.comparison import Comparison, changed_input, changed_surroundings
from irguard.cases.loaded import LoadedCase
from irguard.cases.reference import expectations
from irguard.cases.run import CaseRun, steps
from irguard.devices.base import Device
from irguard.devices.run_log import RunLog
from irguard.model import Finding, Kind, LaunchError, Unsupported

_ONLY_WHEN_WHOLE = (Kind.WEAK_CHECK, Kind.REPLAY)
"""A sampled case may need these waived on a GPU, and the emulator cannot tell."""


@dataclass(frozen=True)
class CaseResult:
    findings: list[Finding]
    waived_kinds: set[str]
    log: RunLog
    launches: int
    is_whole: bool
    """Every workgroup ran."""
    validated: bool
    """A kernel ran whole, and numbers that a reference wrote were matched."""
    faulted: bool
    """A launch did not finish."""


def _rounds(case: Case, device: Device) -> list[Round]:
    rounds = steps(case)
    # Any byte can be a right result, so with a byte output the first step is taken with both fills.
    if any(isinstance(spec, Output) and spec.dtype.itemsize == 1 for spec in case.tensors.values()):
        rounds.insert(0, Round(data=0, fill=1, fresh_state=True))
    # As in production, the wrapper has been called before it is captured.
    if case.capturable and device.kind.sanitizes:
        rounds.append(replace(rounds[-1], is_captured=True))
    return rounds


def judge(case: Case, device: Device, before_replay: Callable[[], None], caller: Caller) -> CaseResult:
    """`caller` gives the line of the user's that is running."""
    run, counts, waits = CaseRun(case, device), Compared(), list[Finding]()

    def check(round: Round, found: list[Finding]) -> list[Finding]:
        findings = (*waits, *found, *run.loaded.retained(), *compare(run.loaded, counts))
        return [_at_step(finding, round.data, case.steps) for finding in findings]

    def around_call(round: Round) -> contextlib.AbstractContextManager[None]:
        return as_if_captured(caller, waits) if round.is_captured else contextlib.nullcontext()

    run.run(_rounds(case, device), check, around_call)
    if device.fault is None:
        if case.reference is not None and device.computes_results:
            run.report(counts.gaps(run.loaded.buffers))
        replay = case.placed(Finding(Kind.REPLAY, "not tried"))
        is_waived = Kind.REPLAY.value in case.waive or any(waiver.covers(replay) for waiver in device.options.waivers)
        if is_waived and not device.kind.survives_faults:
            run.report([replay])  # it is known to fail, and here it might hang
        elif not run.findings and device.computes_results:
            before_replay()
            run.report(_replay(run))
    findings = run.findings
    if not findings and device.kind.sanitizes:
        findings = list(map(case.placed, _stale_waivers(case, run.waived_kinds)))
    validated = not findings and run.launches > 0 and counts.has_numbers
    faulted = device.fault is not None and not isinstance(device.fault, Unsupported)
    return CaseResult(findings, run.waived_kinds, device.log, run.launches, device.computes_results, validated, faulted)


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


def _replay(run: CaseRun) -> list[Finding]:
    case, device, loaded = run.case, run.device, run.loaded
    try:
        loaded.prepare(Round(data=case.steps, fill=1, fresh_state=True), for_replay=True)
        with unobserved():
            device.replay(run.tape)
    except LaunchError as error:
        device.report_fault(error)
        found = device.log.take_findings()
        return found if isinstance(error, Unsupported) else list(map(_in_replay, found))
    device.report(map(case.placed, compare(loaded, Compared(), loaded.not_replayed)))
    # A weak check, or what is waived, is the same with or without a graph.
    found = device.log.take_findings()
    return [each if each.kind is Kind.WEAK_CHECK or case.waiving(each) else _in_replay(each) for each in found]


def _in_replay(finding: Finding) -> Finding:
    cause = f"the launch passed, but its replay with new data and dirty scratch gave {finding.kind.value}"
    return replace(finding, kind=Kind.REPLAY, fatal=False, access=None, message=f"{finding.message}\n{cause}")


def _stale_waivers(case: Case, waived: set[str]) -> list[Finding]:
    return [
        Finding(Kind.STALE_WAIVER, f'the case waives {kind} ("{reason}"), but has none\nremove the waiver')
        for kind, reason in case.waive.items()
        if kind not in waived and not (case.sampled and kind in _ONLY_WHEN_WHOLE)
    ]


def _at_step(finding: Finding, step: int, steps: int) -> Finding:
    return replace(finding, message=f"{finding.message}\nat step {step + 1} of {steps}") if steps > 1 else finding
