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
from irguard.devices.autotune_notes import with_tuning
from irguard.devices.options import DeviceOptions
from irguard.devices.run_log import RunLog
from irguard.files import locked
from irguard.frontends.session import current
from irguard.isolation import blame, folders
from irguard.model import Finding, Frame, Kind, target_for
from irguard.settings.waivers import Waiver
from irguard.subjects.compiled import as_ran
from irguard.subjects.results import Ran
from irguard.subjects.side_launches import as_a_real_runtime
from irguard.subjects.suites.cases import begin, cases_of, require_programs_since

_LARGE_CASE_BYTES = 1 << 29
_WRONG_RESULTS = (Kind.WRONG_OUTPUT, Kind.WRONG_STATE, Kind.STRAY_WRITE)


def run(suite: str, config: str, device: DeviceKind, waivers: tuple[Waiver, ...]) -> Ran:
    session = current()
    findings: list[Finding] = []
    notes: list[str] = []
    logs: list[RunLog] = []
    origins: set[Frame] = set()
    validated = False
    for case in cases_of(suite, config):
        already_pinned = len(session.programs)
        try:
            with _room_for(case, device):
                results = list(_judge_every_config(case, device, waivers))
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
        if results[-1].faulted and not device.survives_faults:
            break  # the GPU refuses this process from here on
    logs.append(RunLog(reached={waiver for waiver in waivers if waiver.has_run(origins)}))
    return as_ran(findings, logs, notes, validated=validated)


def _judge_every_config(case: Case, kind: DeviceKind, waivers: tuple[Waiver, ...]) -> Iterator[CaseResult]:
    """The case runs once for each autotune config."""
    target, options = target_for(current().arch), DeviceOptions(waivers, sampled=case.sampled, notes_coverage=True)
    before_replay = functools.partial(begin, case, replaying=True)
    for _ in current().tuning.rounds():
        begin(case)
        device = pkgutil.resolve_name(kind.implementation)(target, options)
        with as_a_real_runtime(device):
            result = judge(case, device, before_replay, blame.caller)
        if any(finding.kind in _WRONG_RESULTS for finding in result.findings):
            result.findings.extend(case.placed(with_tuning(finding)) for finding in result.log.take_suspected())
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
