"""Runs one entry's cases on a device, under the numeric gate."""

import contextlib
import functools
import gc
import math
import pkgutil
from collections.abc import Iterator

import torch

from irguard.authoring.case import Case
from irguard.devices import DeviceKind
from irguard.devices.base import Device
from irguard.files import locked
from irguard.frontends.session import current
from irguard.isolation import blame, folders
from irguard.jobs.run import Ran, Run
from irguard.jobs.worker.entries import begin, cases_of, kernel_names, require_programs_since
from irguard.model import Finding, Fingerprint, Kind, target_for
from irguard.numerics.gate import judge

_LARGE_CASE_BYTES = 1 << 29


def run(job: Run) -> Ran:
    session = current()
    findings: list[Finding] = []
    notes = []
    validated = False
    for case in cases_of(job.suite, job.config):
        already_pinned = len(session.programs)
        try:
            with _room_for(case, job.device):
                begin(case)
                device: Device = pkgutil.resolve_name(job.device.implementation)(target_for(session.arch), case.sampled)
                computes_results = device.computes_results
                verdict = judge(case, device, functools.partial(begin, case, replaying=True))
                del device
            if not verdict.findings:
                require_programs_since(already_pinned)
        except Exception as error:
            findings.append(case.placed(blame.from_exception(error)))
            continue
        findings += verdict.findings
        validated |= verdict.validated
        if not computes_results:
            notes.append(f"case {case.name} was sampled: address checks at the edges of the grid, and no numerics")
        notes += [f"case {case.name} waives {kind}: {case.waive[kind]}" for kind in sorted(verdict.waived)]
        if verdict.faulted and not job.device.survives_faults:
            break  # the GPU refuses this process from here on
    return Ran(
        fingerprint=Fingerprint.of(session.programs),
        names=kernel_names(session.programs),
        findings=tuple(findings),
        notes=tuple(notes),
        validated=validated and not findings,
        compiled=all(finding.kind is not Kind.ERROR for finding in findings),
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
