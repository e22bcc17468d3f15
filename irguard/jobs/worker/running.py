"""Runs one entry's cases on a device, under the numeric gate."""

import contextlib
import functools
import gc
import math
import pkgutil
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch

from irguard.authoring.case import Case
from irguard.cases.numeric_gate import CaseResult, judge
from irguard.devices import DeviceKind
from irguard.devices.base import Device
from irguard.files import locked
from irguard.frontends.session import current
from irguard.isolation import blame, folders
from irguard.jobs.run import Ran, Run
from irguard.jobs.worker.entries import begin, cases_of, identities, require_programs_since, with_tuning
from irguard.model import Finding, Fingerprint, Frame, Kind, target_for
from irguard.model.coverage import Coverage
from irguard.settings.sites import source_frames
from irguard.settings.waivers import Waiver

_LARGE_CASE_BYTES = 1 << 29


def run(job: Run) -> Ran:
    covered: list[Coverage] = []
    return replace(_run_cases(job, covered), coverage=Coverage.of(covered))


def _run_cases(job: Run, covered: list[Coverage]) -> Ran:
    session = current()
    findings: list[Finding] = []
    notes = []
    validated = False
    waived: set[Waiver] = set()
    frames: set[Frame] = set()
    for case in cases_of(job.suite, job.config):
        already_pinned = len(session.programs)
        try:
            with _room_for(case, job.device):
                verdict, computes_results = _judge_every_config(case, job, covered)
            if not verdict.findings:
                require_programs_since(already_pinned)
        except Exception as error:
            findings.append(case.placed(with_tuning(blame.from_exception(error))))
            continue
        findings += verdict.findings
        validated |= verdict.validated
        waived |= verdict.waivers
        # Some findings need a whole run, so a sampled case cannot show a waiver of them to be stale.
        frames |= {Frame(*case.origin)} if computes_results else set()
        if not verdict.findings and not verdict.launches:
            notes.append(f"case {case.name} launched no kernel, so it is no evidence")
        if not computes_results:
            notes.append(f"case {case.name} was sampled: address checks at the edges of the grid, and no numerics")
        notes += [f"case {case.name} waives {kind}: {case.waive[kind]}" for kind in sorted(verdict.waived)]
        if verdict.faulted and not job.device.survives_faults:
            break  # the GPU refuses this process from here on
    notes += sorted(f"waived {waiver}: {waiver.reason}" for waiver in waived)
    notes += session.tuning.skipped
    if job.waivers:
        frames.update(*map(source_frames, {*session.programs}))
    return Ran(
        fingerprint=Fingerprint.of(session.programs),
        identities=identities(),
        findings=tuple(findings),
        notes=tuple(notes),
        validated=validated and not findings,
        compiled=all(finding.kind is not Kind.ERROR for finding in findings),
        waived=frozenset(waived),
        reached=frozenset(waiver for waiver in job.waivers if waiver.has_run(frames)),
    )


def _judge_every_config(case: Case, job: Run, covered: list[Coverage]) -> tuple[CaseResult, bool]:
    """The case runs once for each autotune config. Also gives whether the device computed its results."""
    session = current()
    verdicts: list[CaseResult] = []
    for _ in session.tuning.rounds():
        begin(case)
        device: Device = pkgutil.resolve_name(job.device.implementation)(target_for(session.arch), case.sampled)
        computes_results = device.computes_results
        verdict = judge(case, device, functools.partial(begin, case, replaying=True), job.waivers, blame.caller)
        covered.append(device.take_coverage())
        del device
        named = [each if each.kind is Kind.STALE_WAIVER else with_tuning(each) for each in verdict.findings]
        verdicts.append(replace(verdict, findings=named))
        if verdict.faulted and not job.device.survives_faults:
            break
    return _together(verdicts), computes_results


def _together(verdicts: Sequence[CaseResult]) -> CaseResult:
    """A waiver is stale only if no config needs it."""
    findings = [
        finding
        for finding in dict.fromkeys(finding for verdict in verdicts for finding in verdict.findings)
        if finding.kind is not Kind.STALE_WAIVER or all(finding in verdict.findings for verdict in verdicts)
    ]
    return replace(
        verdicts[-1],
        findings=findings,
        waived={kind for verdict in verdicts for kind in verdict.waived},
        waivers={waiver for verdict in verdicts for waiver in verdict.waivers},
        validated=not findings and any(verdict.validated for verdict in verdicts),
    )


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
