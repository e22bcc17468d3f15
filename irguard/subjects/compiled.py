"""What the current entry has compiled, as results give it."""

import re
from collections.abc import Iterable, Sequence

from irguard import frontends
from irguard.devices.run_log import RunLog
from irguard.frontends.session import current
from irguard.model import Finding, Fingerprint, Identities, KernelNames, Program, Toolchain, sha256
from irguard.model.coverage import Coverage
from irguard.subjects.results import Ran


def toolchain_of(programs: Iterable[Program]) -> Toolchain:
    used = sorted({program.frontend for program in programs})
    return Toolchain(tuple(frontends.named(name).programs.identify() for name in used))


def toolchain_in_use() -> Toolchain:
    return Toolchain(tuple(frontend.identify() for frontend in frontends.in_use()))


def as_ran(findings: Sequence[Finding], logs: Sequence[RunLog], notes: Sequence[str] = (), *, validated: bool) -> Ran:
    waived = frozenset(waiver for log in logs for waiver in log.waived)
    return Ran(
        identities=identities(),
        findings=tuple(findings),
        notes=(*notes, *sorted(f"waived {waiver}: {waiver.reason}" for waiver in waived), *current().tuning.skipped),
        validated=validated and not findings,
        waived=waived,
        reached=frozenset(waiver for log in logs for waiver in log.reached),
        coverage=Coverage.of(log.coverage for log in logs),
    )


def identities() -> Identities:
    """Of what the current entry has compiled or called."""
    programs = {*current().programs}
    hashes = {program: Fingerprint.of([program]) for program in programs}
    keys = {key: hashes[program] for key, program in current().cache_keys.items() if program in programs}
    return Identities(_kernel_names(programs), frozenset(hashes.values()), keys)


def _kernel_names(programs: Iterable[Program]) -> KernelNames:
    digests: dict[str, set[str]] = {}
    for program in programs:
        for name in program.explicit_names:
            digests.setdefault(name, set()).add(sha256(_kernel_code(program, name) + program.options)[:16])
    return {name: tuple(sorted(found)) for name, found in sorted(digests.items())}


def _kernel_code(program: Program, name: str) -> str:
    """The kernel's own text, with what it refers to by number spelled out, as its neighbours shift the numbers."""
    text = program.device_ir
    kernel = re.search(rf'^define [^@\n]*@"?{re.escape(name)}"?\(.*?^}}', text, re.MULTILINE | re.DOTALL)
    if kernel is None:
        return text
    numbered = dict(re.findall(r"^(?:attributes )?([#!]\d+) = (.*)$", text, re.MULTILINE))
    return re.sub(r"[#!]\d+", lambda number: numbered.get(number[0], number[0]), kernel[0])
