"""The numeric gate: runs one case on a device, and says what is wrong."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

from irguard.authoring.case import Case, Input, Output, State
from irguard.devices.base import Device
from irguard.model import Finding, Kind, LaunchError, Unsupported
from irguard.numerics.bench import Bench
from irguard.numerics.buffers import Round
from irguard.numerics.comparison import Comparison, changed_input, changed_surroundings
from irguard.numerics.reference import expectations
from irguard.runtime.recording import unobserved
from irguard.runtime.tape import Tape

_ONLY_WHEN_WHOLE = (Kind.WEAK_CHECK, Kind.REPLAY)
"""A sampled case may need these waived on a GPU, and the emulator cannot tell."""


@dataclass
class CaseResult:
    findings: list[Finding] = field(default_factory=list)
    waived: set[str] = field(default_factory=set)
    validated: bool = False
    """Every workgroup ran, and the results matched a reference."""
    faulted: bool = False
    """A launch did not finish."""


def steps(case: Case) -> list[Round]:
    return [Round(data=step, fill=0, fresh_state=step == 0) for step in range(case.steps)]


def _rounds(case: Case) -> list[Round]:
    # Any byte can be a right result, so with a byte output the first step is taken with both fills.
    has_bytes = any(isinstance(spec, Output) and spec.dtype.itemsize == 1 for spec in case.tensors.values())
    return [Round(data=0, fill=1, fresh_state=True)] * has_bytes + steps(case)


def judge(case: Case, device: Device, before_replay: Callable[[], None]) -> CaseResult:
    verdict = CaseResult()

    def report(findings: Iterable[Finding]) -> None:
        for finding in findings:
            if finding.kind.value in case.waive:
                verdict.waived.add(finding.kind.value)
            else:
                verdict.findings.append(finding)

    bench = Bench(case, device)
    try:
        for round in _rounds(case):
            bench.prepare(round)
            tape = bench.call(round)
            found = [*device.synchronize(), *bench.retained(), *_compare(bench)]
            report(_at_step(finding, round.data, case.steps) for finding in found)
            if verdict.findings:
                break
        if Kind.REPLAY.value in case.waive and not device.kind.survives_faults:
            verdict.waived.add(Kind.REPLAY.value)  # the replay may hang
        elif not verdict.findings and device.computes_results:
            before_replay()
            report(_replay(bench, tape, verdict))
    except LaunchError as error:
        report(error.earlier)
        verdict.findings.append(error.finding)
        verdict.faulted = not isinstance(error, Unsupported)
    if not verdict.findings and device.kind.sanitizes:
        verdict.findings += _stale_waivers(case, verdict.waived)
    verdict.validated = not verdict.findings and case.reference is not None and device.computes_results
    verdict.findings = [case.placed(finding) for finding in verdict.findings]
    return verdict


def _compare(bench: Bench) -> list[Finding]:
    if not bench.device.computes_results:
        return []
    with unobserved():
        findings: list[Finding] = []
        comparisons = {}
        for name, buffer in bench.buffers.items():
            findings += changed_surroundings(buffer, bench.before[name])
            if isinstance(buffer.spec, Input):
                findings += changed_input(buffer, bench.before[name])
            elif isinstance(buffer.spec, Output | State):
                comparisons[name] = Comparison(buffer, bench.before[name])
        if bench.case.reference is None:
            return findings
        if not comparisons:
            return [*findings, Finding(Kind.WEAK_CHECK, "the case has a reference, but no Output or State to compare")]
        for expected in expectations(bench.case, bench.buffers, bench.before):
            for name, comparison in comparisons.items():
                comparison.add(expected[name])
        return [finding for comparison in comparisons.values() for finding in comparison.findings()] + findings


def _replay(bench: Bench, tape: Tape, verdict: CaseResult) -> list[Finding]:
    bench.prepare(Round(data=bench.case.steps, fill=1, fresh_state=True), for_replay=True)
    try:
        with unobserved():
            findings = bench.device.replay(tape)
    except Unsupported:
        raise
    except LaunchError as error:
        verdict.faulted = True
        return [_in_replay(finding) for finding in (*error.earlier, error.finding)]
    # A weak check, or what the case waives, is the same with or without a graph.
    same = (Kind.WEAK_CHECK.value, *bench.case.waive)
    return [found if found.kind.value in same else _in_replay(found) for found in (*findings, *_compare(bench))]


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
