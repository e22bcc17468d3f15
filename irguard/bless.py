"""`irguard bless`: proves each entry, and records all of them or none."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from irguard import budgets, evidence, goldens
from irguard.check import bless_command, changed_parts, damaged_result, explain_drift, in_golden_file, whole_file
from irguard.errors import CannotStart
from irguard.files import locked
from irguard.findings import Finding, Kind
from irguard.goldens import DEVICES, Damaged, Evidence, FileKey, Golden, GoldenFile
from irguard.lowering import Inspection, expected_error_result, in_suite, lower
from irguard.matrix import Entry, Matrix
from irguard.project import Project, shown
from irguard.results import Outcome, Result, Status
from irguard.run import EMULATOR, Place, choose_device, run_entries, unsupported_summary
from irguard.selection import EntryId, Selection
from irguard.settings import Require
from irguard.tasks import Lowered


@dataclass
class _Candidate:
    """An entry that has lowered, on its way to a golden."""

    entry: Entry
    lowered: Lowered
    old: Golden | None
    """Its golden, if this toolchain recorded it."""
    passed: set[str]
    findings: list[Finding] = field(default_factory=list)
    unsupported: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    rerun: str | None = None
    device: str | None = None

    def golden(self) -> Golden:
        passed = tuple(device for device in DEVICES if device in self.passed)
        proof = Evidence(self.lowered.cases, passed) if passed else None
        return Golden(self.lowered.fingerprint, self.lowered.kernels, self.lowered.names, proof)


def bless(project: Project, matrix: Matrix, selection: Selection, *, write: bool, device: str = "auto") -> Outcome:
    places: list[Place] = []
    if project.settings.require is not Require.NONE:
        places = list(dict.fromkeys([EMULATOR, choose_device(project, matrix, device)]))
    lowered = lower(project, matrix.entries)
    results = {result.id: result for result in _obstacles(project, matrix, selection, lowered)}
    candidates = {}
    for entry in matrix.entries:
        if entry.id not in results and isinstance(new := lowered[entry.id], Lowered):
            file = project.golden_file((entry.id.suite, entry.id.flavor))
            is_current = isinstance(file, GoldenFile) and file.toolchain == matrix.toolchains[entry.id.flavor]
            old = project.golden(entry.id) if is_current else None
            candidates[entry.id] = _Candidate(entry, new, old, set(evidence.still_holding(old, new)))
    _lower_again(project, matrix, candidates)
    for place in places:
        _gather_evidence(project, candidates, place)
    explanations = explain_drift(project, matrix, lowered | {key: c.lowered for key, c in candidates.items()})
    for entry_id, candidate in candidates.items():
        candidate.notes += [explanations[entry_id]] if entry_id in explanations else []
        results[entry_id] = _result(project, candidate)
    for orphan in matrix.orphans:
        results.setdefault(orphan, Result(orphan, Status.OK, change="removed"))
    ordered = tuple(results[entry_id] for entry_id in sorted(results))
    notes = (*matrix.notes, *(f"device: {place}" for place in places), *unsupported_summary(ordered))
    outcome = Outcome("bless", ordered, notes)
    if outcome.failed:
        return replace(outcome, notes=(*notes, "refused: nothing was written"))
    return replace(outcome, notes=(*notes, _record(project, matrix, selection, candidates, write)))


def _obstacles(
    project: Project, matrix: Matrix, selection: Selection, lowered: Mapping[EntryId, Lowered | Finding]
) -> Iterator[Result]:
    """Results for the entries that will get no further."""
    for orphan in matrix.orphans:
        file = project.golden_file((orphan.suite, orphan.flavor))
        if isinstance(file, Damaged) and not selection.takes_whole_files:
            yield damaged_result(project, orphan, file)
    for entry in matrix.entries:
        new, file = lowered[entry.id], project.golden_file((entry.id.suite, entry.id.flavor))
        if entry.expected_error is not None:
            result = expected_error_result(entry, new, "irguard bless")
            yield replace(result, change="removed" if project.golden(entry.id) else None)
        elif isinstance(new, Finding):
            yield Result(entry.id, Status.of([new]), (new,), next=f"irguard bless {entry.id.flags}")
        elif selection.takes_whole_files:
            continue
        elif isinstance(file, Damaged):
            yield damaged_result(project, entry.id, file)
        elif file is not None and file.toolchain != matrix.toolchains[entry.id.flavor]:
            message = f"recorded with another toolchain: {file.toolchain}\na file has one toolchain, so bless all of it"
            finding = in_golden_file(project, entry.id, Kind.ERROR, message)
            yield Result(entry.id, Status.ERROR, (finding,), next=bless_command(whole_file(entry.id)))


def _lower_again(project: Project, matrix: Matrix, candidates: Mapping[EntryId, _Candidate]) -> None:
    """In other processes, with another hash seed; and what is new or changed, through to machine code."""
    entries = [candidate.entry for candidate in candidates.values()]
    # Dynamic LDS can come from an argument, so changed cases count too.
    changed = {key for key, c in candidates.items() if not c.passed}
    again = lower(project, entries, machine_code=changed, hash_seed=2, title="lowering again")
    names = {entry_id: candidate.lowered.names for entry_id, candidate in candidates.items()}
    inspection = Inspection(project, entries, names, matrix.unselected)
    for entry_id, candidate in candidates.items():
        first, second = candidate.lowered, again[entry_id]
        findings = list(inspection.findings(candidate.entry))
        if isinstance(second, Finding):
            findings.append(second)
        elif (first.fingerprint, first.cases) != (second.fingerprint, second.cases):
            what = changed_parts(first.fingerprint, second.fingerprint) or "arguments of its launches"
            hint = "look for the order of a set, a random number, an address or the time"
            findings.append(Finding(Kind.NONDETERMINISTIC, f"two lowerings differ in the {what}\n{hint}"))
        else:
            kernels = candidate.old.kernels if candidate.old and entry_id not in changed else second.kernels
            candidate.lowered = replace(first, kernels=kernels)
            findings += [*second.findings, *budgets.violations(candidate.entry.suite.budget, kernels)]
        candidate.findings += [in_suite(candidate.entry, finding) for finding in findings]
        candidate.notes += inspection.notes(candidate.entry)


def _gather_evidence(project: Project, candidates: Mapping[EntryId, _Candidate], place: Place) -> None:
    short = [
        c for key, c in candidates.items() if not c.findings and place.device not in c.passed and place.can_run(key)
    ]
    results, _ = run_entries(project, [c.entry for c in short], place, {c.entry.id: c.lowered for c in short})
    for candidate in short:
        result = results[candidate.entry.id]
        candidate.notes += result.notes
        candidate.device = place.device
        candidate.rerun = result.next or candidate.rerun
        if result.validated:
            candidate.passed.add(place.device)
        elif result.status is Status.UNSUPPORTED:
            candidate.unsupported += result.findings
            candidate.notes += [f"unsupported on {place.device}: {f.message.splitlines()[0]}" for f in result.findings]
        else:
            candidate.findings += result.findings


def _result(project: Project, candidate: _Candidate) -> Result:
    entry, golden, findings = candidate.entry, candidate.golden(), candidate.findings
    passed = golden.evidence.passed if golden.evidence else ()
    if not findings and (lack := evidence.shortfall(project.settings.require, passed, candidate.lowered)):
        findings = candidate.unsupported or [in_suite(entry, lack)]
    return Result(
        entry.id,
        Status.of(findings),
        tuple(findings),
        tuple(dict.fromkeys(candidate.notes)),
        next=(candidate.rerun or f"irguard bless {entry.id.flags}") if findings else None,
        device=candidate.device,
        validated=bool(passed) and not findings,
        evidence=passed,
        change=None if findings else _change(project.golden(entry.id), candidate.old, golden),
    )


def _change(recorded: Golden | None, by_this_toolchain: Golden | None, new: Golden) -> str:
    if recorded is None:
        return "new"
    if by_this_toolchain is None or replace(recorded, evidence=None) != replace(new, evidence=None):
        return "changed"
    return "unchanged" if recorded.evidence == new.evidence else "evidence"


def _record(
    project: Project, matrix: Matrix, selection: Selection, candidates: Mapping[EntryId, _Candidate], write: bool
) -> str:
    folder = project.settings.goldens
    selected: dict[FileKey, list[EntryId]] = {}
    for entry in (*(entry.id for entry in matrix.entries), *matrix.orphans):
        selected.setdefault((entry.suite, entry.flavor), []).append(entry)
    try:
        # Files are read again under the lock, since another bless may have written its own entries meanwhile.
        with locked(project.settings.root):
            changed: dict[FileKey, GoldenFile | None] = {}
            for key, entries in selected.items():
                old = goldens.read(folder, key)
                new = _merged(old, entries, candidates, matrix, selection)
                if new != old and not isinstance(new, Damaged):
                    changed[key] = new
            if write:
                goldens.write(folder, changed)
    except OSError as error:
        raise CannotStart(f"the goldens cannot be written: {error}") from error
    files = f"{len(changed)} file{'s' * (len(changed) != 1)} in {shown(folder, project.settings.root)}"
    if not changed:
        return "the goldens are up to date"
    return (
        f"updated {files}" if write else f"would update {files}\nnext: irguard bless --write {selection.flags}".strip()
    )


def _merged(
    old: GoldenFile | Damaged | None,
    selected: list[EntryId],
    candidates: Mapping[EntryId, _Candidate],
    matrix: Matrix,
    selection: Selection,
) -> GoldenFile | Damaged | None:
    proven = {entry: candidates[entry].golden() for entry in selected if entry in candidates}
    if not proven and not isinstance(old, GoldenFile):
        return None if selection.takes_whole_files else old
    toolchain = old.toolchain if isinstance(old, GoldenFile) and not proven else matrix.toolchains[selected[0].flavor]
    recorded = old.entries if isinstance(old, GoldenFile) and old.toolchain == toolchain else {}
    entries = {entry: recorded[entry] for entry in recorded.keys() - set(selected)}
    for entry in proven:
        candidates[entry].passed.update(evidence.still_holding(recorded.get(entry), candidates[entry].lowered))
        entries[entry] = candidates[entry].golden()
    return GoldenFile(toolchain, entries) if entries else None
