"""Runs one entry's cases on a device, under the numeric gate."""

import contextlib
import functools
import gc
import math
import pkgutil
from collections.abc import Iterator, Sequence

import torch

from irguard.authoring.case import Case
from irguard.cases.numeric_gate import CaseResult, judge
from irguard.devices import DeviceKind
from irguard.devices.options import DeviceOptions
from irguard.devices.run_log import RunLog
from irguard.files import locked
from irguard.frontends.session import current
from irguard.isolation import blame, folders
from irguard.jobs.run import Ran, Run
from irguard.jobs.worker.entries import begin, cases_of, identities, require_programs_since, with_tuning
from irguard.model import Finding, Fingerprint, Frame, Kind, target_for
from irguard.model.coverage import Coverage
from irguard.settings.waivers import Waiver

_LARGE_CASE_BYTES = 1 << 29


def run(job: Run) -> Ran:
    session = current()
    findings: list[Finding] = []
    notes: list[str] = []
    logs: list[RunLog] = []
    origins: set[Frame] = set()
    validated = False
    for case in cases_of(job.suite, job.config):
        already_pinned = len(session.programs)
        try:
            with _room_for(case, job.device):
                results = list(_judge_every_config(case, job.device, job.waivers))
            if not (found := _findings_of(results)):
                require_programs_since(already_pinned)
        except Exception as error:
            findings.append(case.placed(with_tuning(blame.from_exception(error))))
            continue
        findings += found
        logs += [result.log for result in results]
        validated |= any(result.validated for result in results)
        if not found and not results[-1].launches:
            notes.append(f"case {case.name} launched no kernel, so it is no evidence")
        if results[-1].is_whole:
            # Some findings need a whole run, so a sampled case cannot show a waiver of them to be stale.
            origins.add(Frame(*case.origin))
        else:
            notes.append(f"case {case.name} was sampled: address checks at the edges of the grid, and no numerics")
        kinds = sorted({kind for result in results for kind in result.waived_kinds})
        notes += [f"case {case.name} waives {kind}: {case.waive[kind]}" for kind in kinds]
        if results[-1].faulted and not job.device.survives_faults:
            break  # the GPU refuses this process from here on
    logs.append(RunLog(reached={waiver for waiver in job.waivers if waiver.has_run(origins)}))
    return ran(findings, logs, notes, validated=validated)


def ran(findings: Sequence[Finding], logs: Sequence[RunLog], notes: Sequence[str] = (), *, validated: bool) -> Ran:
    waived = frozenset(waiver for log in logs for waiver in log.waived)
    return Ran(
        fingerprint=Fingerprint.of(current().programs),
        identities=identities(),
        findings=tuple(findings),
        notes=(*notes, *sorted(f"waived {waiver}: {waiver.reason}" for waiver in waived), *current().tuning.skipped),
        validated=validated and not findings,
        waived=waived,
        reached=frozenset(waiver for log in logs for waiver in log.reached),
        coverage=Coverage.of(log.coverage for log in logs),
    )


def _judge_every_config(case: Case, kind: DeviceKind, waivers: tuple[Waiver, ...]) -> Iterator[CaseResult]:
    """The case runs once for each autotune config."""
    target, options = target_for(current().arch), DeviceOptions(waivers, sampled=case.sampled, notes_coverage=True)
    before_replay = functools.partial(begin, case, replaying=True)
    for _ in current().tuning.rounds():
        begin(case)
        result = judge(case, pkgutil.resolve_name(kind.implementation)(target, options), before_replay, blame.caller)
        yield result
        if result.faulted and not kind.survives_faults:
            break


def _findings_of(results: Sequence[CaseResult]) -> list[Finding]:
    """A waiver is stale only if no config needs it."""
    return [
        finding
        for finding in dict.fromkeys(finding for result in results for finding in result.findings)
        if finding.kind is not Kind.STALE_WAIVER or all(finding in result.findings for result in results)
    ]


@contextlib.contextmanager
def _room_for(case: Case, device: DeviceKind) -> Iterator[None]:
    """Workers share a GPU's memory, so production-size cases take turns."""
    size = sum(math.prod(spec.shape) * spec.dtype.itemsize for spec in case.tensors.values())
    if not device.is_gpu or size < _LARGE_CASE_BYTES:
        yield
        return
    with locked(folders.current.scratch):
        try:
            yield
        finally:
            gc.collect()
            with contextlib.suppress(RuntimeError):  # after a fault, which is the thing to report
                torch.cuda.empty_cache()
