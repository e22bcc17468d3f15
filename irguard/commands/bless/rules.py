"""The rules of blessing: whether an entry is proven, and what its golden file becomes. They do no I/O."""

import operator
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import cast

from irguard import devices
from irguard.authoring import budgets
from irguard.goldens import evidence
from irguard.goldens.folder import Recorded
from irguard.goldens.format import EVIDENCE, Damaged, Golden, GoldenFile
from irguard.goldens.lowered import Lowered
from irguard.model import Entry, EntryId, Finding, Kind, Level, Result, Status, Toolchain
from irguard.model.grouping import group_by_key
from irguard.project.early_results import bless_command, early_result
from irguard.project.inspection import Inspected


class ConflictingChange(Exception):
    """Writing a golden file now would lose what has happened to it since bless began."""


@dataclass(frozen=True)
class Candidate:
    """An entry that has lowered, with what bless has found out about it so far."""

    entry: Entry
    lowered: Lowered
    recorded: Recorded
    matches_golden: bool
    """In its code, its launches and its toolchain."""
    passed: frozenset[str]
    findings: tuple[Finding, ...] = ()
    unsupported: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    rerun: str | None = None
    device: str | None = None

    def golden(self) -> Golden:
        new, passed = self.lowered, tuple(device for device in EVIDENCE if device in self.passed)
        names = new.identities.names if self.entry.suite.kind.ships_together else {}
        return Golden(
            new.fingerprint, new.launches, new.kernels, names, passed, new.specializations, new.reach, new.further
        )

    @property
    def needs_machine_code(self) -> bool:
        """Dynamic LDS can come from an argument, so new launches do. An older golden may lack some of the kernels."""
        old, new = self.recorded.golden, self.lowered.further
        return not self.matches_golden or bool(old and old.further is None and new and new.other_configs)

    def with_evidence_of(self, golden: Golden | None) -> "Candidate":
        """From a golden that the same toolchain recorded, on the same architecture."""
        return replace(self, passed=self.passed.union(self.lowered.evidence_from(golden)))

    def lowered_again(self, second: Lowered | Finding, inspected: Inspected) -> "Candidate":
        """`second` has machine code, if the entry needs that."""
        first, findings = self.lowered, list(inspected.findings)
        if isinstance(second, Finding):
            findings.append(second)
        elif changes := second.changes_from(self.golden()):
            hint = "look for the order of a set, a random number, an address or the time"
            findings.append(Finding(Kind.NONDETERMINISTIC, f"two lowerings differ in {changes.rstrip(',')}\n{hint}"))
        else:
            old = self.recorded.golden
            kernels = old.kernels if old and not self.needs_machine_code else second.kernels
            first = replace(first, kernels=kernels, reach=second.reach, old_digests=second.old_digests)
            findings += [*second.findings, *budgets.violations(self.entry.suite.budget, kernels, first.specializations)]
        return replace(self, lowered=first, findings=tuple(map(self.entry.placed, findings)), notes=inspected.notes)

    def is_due_on(self, card: devices.Card) -> bool:
        """No hash covers a reference or its data, so every bless runs the entry: on the emulator, or else the GPU."""
        has_evidence = card.kind.is_gpu and {card.kind.name, self.entry.suite.kind.emulated_evidence} <= self.passed
        # After an upgrade the evidence stays, but some of the configs have never run there.
        return not self.findings and card.takes(self.entry) and (not has_evidence or self.needs_machine_code)

    def ran(self, result: Result) -> "Candidate":
        """This run's result replaces any earlier evidence from the same device."""
        is_emulated = result.device == devices.EMULATOR.name
        shown = self.entry.suite.kind.emulated_evidence if is_emulated else str(result.device)
        notes, passed = self.notes + result.notes, self.passed - {shown}
        ran = replace(self, passed=passed, notes=notes, device=result.device, rerun=result.next or self.rerun)
        if result.validated:
            return replace(ran, passed=self.passed | {shown})
        if result.status is Status.UNSUPPORTED:
            notes = tuple(f"unsupported on {result.device}: {f.headline}" for f in result.findings)
            return replace(ran, unsupported=self.unsupported + result.findings, notes=ran.notes + notes)
        return replace(ran, findings=self.findings + result.findings)

    def result(self, require: Level) -> Result:
        entry, golden, findings = self.entry, self.golden(), self.findings
        if not findings and (lack := evidence.shortfall(require, golden.passed, self.lowered.has_reference, entry)):
            findings = self.unsupported or (entry.placed(lack),)
        return Result(
            entry.id,
            Status.of(findings),
            findings,
            tuple(dict.fromkeys((*self.notes, *(() if findings else self._dropped_evidence())))),
            next=(self.rerun or f"irguard bless {entry.id.flags}") if findings else None,
            device=self.device,
            validated=bool(golden.passed) and self.lowered.has_reference and not findings,
            evidence=golden.passed,
            change=None if findings else self._change(golden),
        )

    def _dropped_evidence(self) -> tuple[str, ...]:
        old = self.recorded.golden
        changes = old and (self.lowered.changes_from(old) or "the toolchain")
        cause = "it did not pass there now" if self.matches_golden else f"{changes} changed"
        if self.matches_golden and not self.lowered.has_reference:
            cause = self.entry.suite.kind.lack_of_reference
        return dropped_evidence(self.recorded, self.passed, cause)

    def _change(self, new: Golden) -> str:
        old = self.recorded.golden
        if old is None:
            return "new"
        has_drifted = self.recorded.has_other_toolchain(self.lowered.toolchain) or self.lowered.changes_from(old)
        if old.format < new.format and not has_drifted:
            return "upgraded"
        if not self.matches_golden or replace(old, passed=new.passed) != new:
            return "changed"
        return "unchanged" if old.passed == new.passed else "evidence"


def dropped_evidence(recorded: Recorded, kept: Collection[str], cause: str) -> tuple[str, ...]:
    """A note that names the evidence which the goldens have for this entry, and are about to lose."""
    held = recorded.file if isinstance(recorded.file, Damaged) else recorded.golden
    if not held or not (lost := ", ".join(device for device in held.passed if device not in kept)):
        return ()
    if isinstance(held, Damaged):
        return (f"drops any evidence from {lost} that its damaged file held",)
    return (f"drops its evidence from {lost}: {cause}",)


def candidate_for(entry: Entry, new: Lowered | Finding, recorded: Recorded, whole_file: bool) -> Candidate | Result:
    """A file that is damaged, or is another toolchain's, can only be blessed whole."""
    if result := early_result(entry, new, None if whole_file and not recorded.is_untouchable else recorded, "bless"):
        if result.status in (Status.EXPECTED_ERROR, Status.NOT_RUN) and recorded.golden:
            lost = dropped_evidence(
                recorded, (), "it is an expected error now" if entry.expected_error else "it is not run now"
            )
            return replace(result, change="removed", notes=(*result.notes, *lost))
        return result
    assert isinstance(new, Lowered)
    if not whole_file and recorded.has_other_toolchain(new.toolchain):
        message = f"recorded with another toolchain: {recorded.toolchain}\na file has one toolchain, so bless all of it"
        finding = recorded.finding(Kind.ERROR, message)
        return Result(entry.id, Status.ERROR, (finding,), next=bless_command(entry.id.whole_file))
    old = None if recorded.has_other_toolchain(new.toolchain) else recorded.golden
    matches_golden = old is not None and bool(old.launches) and not new.changes_from(old)
    return Candidate(entry, new, recorded, matches_golden, frozenset()).with_evidence_of(old)


def renamed_from(candidates: Iterable[Candidate], unmatched: Iterable[Recorded]) -> dict[EntryId, Recorded]:
    """For each entry that has been renamed, the golden of its old name: one that no entry matches any more."""
    by_code = group_by_key(((old.id.arch, old.golden.fingerprint), old) for old in unmatched if old.golden)
    found = {}
    for new in (candidate for candidate in candidates if not candidate.matches_golden):
        olds = by_code.get((new.entry.id.arch, new.lowered.fingerprint), [])
        comparable = [old for old in olds if not old.has_other_toolchain(new.lowered.toolchain)]
        if same := [old for old in comparable if new.lowered.evidence_from(old.golden)]:
            # Configs can share code and launches, so each golden goes to one entry: the one most like it in name.
            found[new.entry.id] = max(same, key=lambda old: sum(map(operator.eq, old.id, new.entry.id)))
            olds.remove(found[new.entry.id])
    return found


def merged(
    before: GoldenFile | Damaged | None,
    now: GoldenFile | Damaged | None,
    selected: Mapping[EntryId, Candidate | None],
    whole_file: bool,
) -> GoldenFile | Damaged | None:
    """The file with its selected entries replaced. Those with no candidate are removed.

    `before` is how bless found the file, and `now` is how it is, perhaps after another bless of other entries.
    """
    proven = {entry: candidate for entry, candidate in selected.items() if candidate}
    toolchain = Toolchain.of(candidate.lowered.toolchain for candidate in proven.values())
    is_other_toolchains = isinstance(now, GoldenFile) and not now.toolchain.agrees_with(toolchain)
    if now != before and (isinstance(now, Damaged) or is_other_toolchains):
        raise ConflictingChange(now.cause if isinstance(now, Damaged) else "another toolchain has recorded it")
    if not isinstance(now, GoldenFile) and not proven:
        is_ours = isinstance(now, Damaged) and not now.is_foreign and not now.refusal
        return None if whole_file and is_ours else now
    recorded = now.entries if isinstance(now, GoldenFile) and not is_other_toolchains else {}
    entries = {entry: recorded[entry] for entry in recorded.keys() - selected.keys()}
    if entries:
        toolchain = Toolchain.of([cast(GoldenFile, now).toolchain, toolchain])
    for entry, candidate in proven.items():
        # Evidence that another bless has added meanwhile is kept.
        arrived = recorded.get(entry) if recorded.get(entry) != candidate.recorded.golden else None
        entries[entry] = candidate.with_evidence_of(arrived).golden()
    return GoldenFile(toolchain, entries) if entries else None
