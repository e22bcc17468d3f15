"""The loop that takes a case through its rounds on a device, for the numeric gate, `diff` and `explore` alike."""

import contextlib
from collections.abc import Callable, Iterable

from irguard.authoring.case import Case
from irguard.card.tape import Tape
from irguard.cases.buffers import Round
from irguard.cases.loaded import LoadedCase
from irguard.cases.reach import beyond_reach
from irguard.devices.base import Device
from irguard.frontends import swallowed
from irguard.model import Finding, Kind, LaunchError


def steps(case: Case) -> list[Round]:
    return [Round(data=step, fill=0, fresh_state=step == 0) for step in range(case.steps)]


class CaseRun:
    def __init__(self, case: Case, device: Device) -> None:
        self.case = case
        self.device = device
        self.loaded = LoadedCase(case, device)
        self.tape = Tape()
        """Of the last round."""
        self.launches = 0
        self.findings: list[Finding] = []
        """Those that nothing waives."""
        self.waived_kinds: set[str] = set()
        """The keys of the case's own `waive=` that have dropped a finding."""

    def run(
        self,
        rounds: Iterable[Round],
        check: Callable[[Round, list[Finding]], Iterable[Finding]],
        around_call: Callable[[Round], contextlib.AbstractContextManager[object]] = contextlib.nullcontext,
        *,
        stops_at_finding: bool = True,
    ) -> None:
        """`check` is given what the device found in a round, and gives all of that round's findings."""
        log = self.device.log
        try:
            for round in rounds:
                self.loaded.prepare(round)
                with around_call(round):
                    self.tape = self.loaded.call(round)
                self.device.synchronize()
                self.device.report(swallowed.take())
                self.launches += sum(len(call.launches) for call in self.tape.calls)
                found = log.take_findings()
                wrapped = {it.access or "load" for it in found if it.kind is Kind.OFFSET_OVERFLOW}
                wrapped |= {it.access or "load" for it in log.waived if it.kind is Kind.OFFSET_OVERFLOW}
                found += [it for it in beyond_reach(self.loaded.buffers, self.tape) if it.access not in wrapped]
                self.report(check(round, found))
                if self.findings and stops_at_finding:
                    break
        except LaunchError as error:
            self.device.report_fault(error)
        finally:
            self.report(log.take_findings())

    def report(self, findings: Iterable[Finding]) -> None:
        """The waivers in the settings come first, and then the case's own."""
        self.device.report(map(self.case.placed, findings))
        for finding in self.device.log.take_findings():
            if keys := self.case.waiving(finding):
                self.waived_kinds |= keys
            else:
                self.findings.append(finding)
