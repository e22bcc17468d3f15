"""The task that takes programs, old or new, through a flavor's back end."""

from dataclasses import dataclass, field

from irguard.findings import Finding
from irguard.program import Fingerprint, Program
from irguard.resources import MachineCode
from irguard.toolchain.messages import Milestone


@dataclass(frozen=True)
class Compiled:
    code: tuple[MachineCode, ...]
    """For each program in turn, if there are no findings."""
    findings: tuple[Finding, ...]

    @property
    def is_clean(self) -> bool:
        return not self.findings


@dataclass(frozen=True)
class Compile:
    fingerprint: Fingerprint
    """Stands for the programs in the result cache's key."""
    programs: tuple[Program, ...] = field(repr=False)

    def run(self) -> Compiled:
        from irguard.toolchain import server
        from irguard.toolchain.codegen import CodegenError, machine_code

        code, findings = [], []
        for program in self.programs:
            server.reach(Milestone(""))
            try:
                code.append(machine_code(program))
            except CodegenError as error:
                findings.append(error.finding)
        return Compiled(tuple(code), tuple(findings))
