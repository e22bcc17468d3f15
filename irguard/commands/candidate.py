"""The rules of blessing: whether an entry is proven, and what its golden file becomes. They do no I/O."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from irguard import devices
from irguard.authoring import budgets
from irguard.commands.inspection import Inspected
from irguard.commands.obstacles import bless_command, settled
from irguard.goldens import evidence
from irguard.goldens.folder import Recorded
from irguard.goldens.format import Damaged, Evidence, Golden, GoldenFile
from irguard.jobs.lower import Lowered
from irguard.model import Entry, EntryId, Finding, Kind, Level, Result, Status, Toolchain


@dataclass(frozen=True)
class Candidate:
    """An entry that has lowered, on its way to a golden."""

    entry: Entry
    lowered: Lowered
    old: Golden | None
    """Its golden, if this toolchain recorded it."""
    passed: frozenset[str]
    findings: tuple[Finding, ...] = ()
    unsupported: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    rerun: str | None = None
    device: str | None = None

    def golden(self, also_passed: Iterable[str] = ()) -> Golden:
        passed = tuple(device for device in devices.KINDS if device in self.passed.union(also_passed))
        proof = Evidence(self.lowered.cases, passed) if passed else None
        return Golden(self.lowered.fingerprint, self.lowered.kernels, self.lowered.names, proof)

    def lowered_again(self, second: Lowered | Finding, inspected: Inspected) -> "Candidate":
        """`second` has machine code, unless the entry still has evidence and so is known to be unchanged."""
        first, findings = self.lowered, list(inspected.findings)
        if isinstance(second, Finding):
            findings.append(second)
        elif (first.fingerprint, first.cases) != (second.fingerprint, second.cases):
            what = second.fingerprint.changes_from(first.fingerprint) or "arguments of its launches"
            hint = "look for the order of a set, a random number, an address or the time"
            findings.append(Finding(Kind.NONDETERMINISTIC, f"two lowerings differ in the {what}\n{hint}"))
        else:
            first = replace(first, kernels=self.old.kernels if self.old and self.passed else second.kernels)
            findings += [*second.findings, *budgets.violations(self.entry.suite.budget, first.kernels)]
        return replace(self, lowered=first, findings=tuple(map(self.entry.placed, findings)), notes=inspected.notes)

    def ran(self, result: Result) -> "Candidate":
        ran = replace(self, notes=self.notes + result.notes, device=result.device, rerun=result.next or self.rerun)
        if result.validated:
            return replace(ran, passed=self.passed | {str(result.device)})
        if result.status is Status.UNSUPPORTED:
            notes = tuple(f"unsupported on {result.device}: {f.message.splitlines()[0]}" for f in result.findings)
            return replace(ran, unsupported=self.unsupported + result.findings, notes=ran.notes + notes)
        return replace(ran, findings=self.findings + result.findings)

    def result(self, require: Level, recorded: Golden | None) -> Result:
        entry, golden, findings = self.entry, self.golden(), self.findings
        passed = golden.evidence.passed if golden.evidence else ()
        if not findings and (lack := evidence.shortfall(require, passed, self.lowered.has_reference)):
            findings = self.unsupported or (entry.placed(lack),)
        return Result(
            entry.id,
            Status.of(findings),
            findings,
            tuple(dict.fromkeys(self.notes)),
            next=(self.rerun or f"irguard bless {entry.id.flags}") if findings else None,
            device=self.device,
            validated=bool(passed) and not findings,
            evidence=passed,
            change=None if findings else self._change(recorded, golden),
        )

    def _change(self, recorded: Golden | None, new: Golden) -> str:
        if recorded is None:
            return "new"
        if self.old is None or replace(recorded, evidence=None) != replace(new, evidence=None):
            return "changed"
        return "unchanged" if recorded.evidence == new.evidence else "evidence"


def admit(
    entry: Entry, new: Lowered | Finding, recorded: Recorded, toolchain: Toolchain | None, whole_file: bool
) -> Candidate | Result:
    """A file that is damaged, or is another toolchain's, can only be blessed whole."""
    if result := settled(entry, new, None if whole_file else recorded, "bless"):
        return replace(result, change="removed") if entry.expected_error and recorded.golden else result
    assert isinstance(new, Lowered)
    if not whole_file and recorded.toolchain not in (None, toolchain):
        message = f"recorded with another toolchain: {recorded.toolchain}\na file has one toolchain, so bless all of it"
        finding = recorded.finding(Kind.ERROR, message)
        return Result(entry.id, Status.ERROR, (finding,), next=bless_command(entry.id.whole_file))
    old = recorded.golden if recorded.toolchain == toolchain else None
    return Candidate(entry, new, old, frozenset(evidence.still_holding(old, new.fingerprint, new.cases)))


def merged(
    old: GoldenFile | Damaged | None,
    selected: Mapping[EntryId, Candidate | None],
    toolchain: Toolchain | None,
    whole_file: bool,
) -> GoldenFile | Damaged | None:
    """The file with its selected entries replaced. Those with no candidate are removed."""
    proven = {entry: candidate for entry, candidate in selected.items() if candidate}
    if not proven and not isinstance(old, GoldenFile):
        return None if whole_file else old
    toolchain = old.toolchain if isinstance(old, GoldenFile) and not proven else toolchain
    assert toolchain is not None
    recorded = old.entries if isinstance(old, GoldenFile) and old.toolchain == toolchain else {}
    entries = {entry: recorded[entry] for entry in recorded.keys() - selected.keys()}
    for entry, candidate in proven.items():
        new = candidate.lowered
        entries[entry] = candidate.golden(evidence.still_holding(recorded.get(entry), new.fingerprint, new.cases))
    return GoldenFile(toolchain, entries) if entries else None
