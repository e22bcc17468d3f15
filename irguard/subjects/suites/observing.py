"""Runs an entry on the emulator for the drift report, which compares the old code's results with the new's."""

import contextlib
import hashlib
from collections.abc import Iterator
from dataclasses import replace

import torch

from irguard.authoring.case import Case, Input, State, WrittenSpec
from irguard.card.recording import unobserved
from irguard.cases.buffers import Buffer, Round
from irguard.cases.comparison import changed_input, changed_surroundings
from irguard.cases.run import CaseRun, steps
from irguard.devices.emulator import Emulator
from irguard.devices.options import DeviceOptions
from irguard.frontends.session import current
from irguard.model import Finding, Kind, target_for
from irguard.model.seen import CaseSeen, Contents, Seen
from irguard.settings.waivers import Waiver
from irguard.subjects.contents import bytes_of, stored
from irguard.subjects.suites.cases import begin, cases_of


def observe(suite: str, config: str, waivers: tuple[Waiver, ...], as_if_large: bool) -> Seen:
    options = DeviceOptions(waivers, as_if_large=as_if_large)
    return {
        f"{case.name} (autotune config {number + 1})" if number else case.name: _observe(case, options)
        for case in cases_of(suite, config)
        for number, _ in enumerate(current().tuning.rounds())
    }


def _observe(case: Case, options: DeviceOptions) -> CaseSeen:
    begin(case)
    run = CaseRun(case, Emulator(target_for(current().arch), replace(options, sampled=case.sampled)))
    loaded, inputs, results = run.loaded, hashlib.sha256(), dict[str, Contents]()

    @contextlib.contextmanager
    def hashing_inputs(step: Round) -> Iterator[None]:
        # A later step's state is a result of the step before it.
        roles = (Input, State) if step.fresh_state else Input
        for buffer in loaded.buffers.values():
            if isinstance(buffer.spec, roles) and not case.sampled:
                inputs.update(bytes_of(buffer.argument))
        yield

    def keep_results(step: Round, found: list[Finding]) -> list[Finding]:
        if case.sampled:
            return found
        when = f" at step {step.data + 1}" if case.steps > 1 else ""
        for name, buffer in loaded.buffers.items():
            found += _strays(buffer, loaded.before[name])
            if isinstance(buffer.spec, WrittenSpec):
                results[f"`{name}`{when}"] = stored(buffer.argument)
        return found

    run.run(steps(case), keep_results, hashing_inputs, stops_at_finding=False)
    first_at_line = {(finding.kind, finding.file, finding.line): finding for finding in reversed(run.findings)}
    waived = {(waiver.kind, waiver.at) for waiver in run.device.log.waived}
    waived |= {(Kind(key.split()[0]), f"case {case.name}") for key in run.waived_kinds}
    return CaseSeen(inputs.hexdigest(), results, tuple(reversed(first_at_line.values())), frozenset(waived))


def _strays(buffer: Buffer, before: torch.Tensor) -> list[Finding]:
    with unobserved():
        around = changed_surroundings(buffer, before) if buffer.guard_bytes else ()
        return [*around, *(changed_input(buffer, before) if isinstance(buffer.spec, Input) else ())]
