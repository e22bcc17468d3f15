"""Gets the programs, machine code and source lines that pairs need, and makes the report of them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from irguard.authoring import budgets
from irguard.commands.diff.baseline import fill, rebuild
from irguard.commands.diff.reach import reach_changes
from irguard.commands.diff.results import compare_results
from irguard.commands.diff.sources import find_sources
from irguard.drift import risks
from irguard.drift.changes import Change, grouped
from irguard.drift.model import DriftReport, EntryDrift, Group, Improvement, Risk, SourceLine, Verdict
from irguard.drift.verdicts import Pair, Side, classify
from irguard.files import shown
from irguard.isolation.messages import Failure
from irguard.jobs.lower import Compile, programs_key
from irguard.model import Entry, EntryId, Finding, Kind, by_kernel
from irguard.model.launch_log import LaunchLog
from irguard.project.lowering import lower
from irguard.project.project import Project
from irguard.project.workers import WorkRequest
from irguard.render.findings import relative


@dataclass(frozen=True)
class ReportBuilder:
    project: Project
    entries: Mapping[EntryId, Entry]
    use_cache: bool = True
    revision: str = "HEAD"
    """Where in git to start looking for the old side."""
    isa: bool = False
    fold: bool = True
    runs: int | None = 0
    """How many entries to run for their results. None is all."""

    def report(self, old: str, new: str, pairs: Sequence[Pair], between_flavors: bool) -> DriftReport:
        changed = [pair for pair in pairs if not pair.is_unchanged]
        built = [pair for pair in changed if pair.new and not pair.errors]
        for side in (side for pair in built if pair.old for side in (pair.old, pair.new) if side):
            side.needs_log = side.launches is not None
        self.find_current([side for pair in built for side in (pair.new, between_flavors and pair.old) if side])
        if not between_flavors:
            olds = [
                pair.old
                for pair in built
                if pair.old and pair.new and (pair.old.code_hashes != pair.new.code_hashes or pair.launch_changes)
            ]
            self.find_cached(olds)
            rebuild(self.project, [side for side in olds if side.is_incomplete], self.revision)
        self._compile(built, between_flavors)
        groups = self.groups(built)
        code_risks = {entry: group.risks for group in groups for entry in group.entries}
        entries = {pair.id: self._entry(pair, code_risks.get(pair.id, ())) for pair in changed}
        to_run = [pair for pair in built if not pair.errors and not entries[pair.id].same_code]
        revision = None if between_flavors else self.revision
        compared = compare_results(self.project, self.entries, to_run, groups, self.runs, revision)
        for entry, results in compared.items():
            findings = tuple(self._from_root(self.entries[entry].placed(finding)) for finding in results.findings)
            gone = (relative(text, self.project.settings.root) for text in results.findings_gone)
            fixed = tuple(Improvement("finding", f"a finding is gone: {text}") for text in gone)
            left = tuple(risk for risk in entries[entry].risks if not results.settles(risk))
            entries[entry] = replace(
                entries[entry], results=replace(results, findings=findings), improvements=fixed, risks=left
            )
        # An older golden may record no reach, but by now the old side has been lowered again to run it.
        narrowed, widened = reach_changes(self.project, self.entries, to_run)
        for entry, found in narrowed.items():
            entries[entry] = replace(entries[entry], risks=(*found, *entries[entry].risks))
        for entry, wider in widened.items():
            entries[entry] = replace(entries[entry], improvements=(*entries[entry].improvements, *wider))
        ordered = sorted(entries.values(), key=lambda entry: (list(Verdict).index(entry.verdict), not entry.is_risky))
        unchanged = tuple(pair.id for pair in pairs if pair.is_unchanged)
        return DriftReport(old, new, tuple(ordered), unchanged, tuple(groups))

    def find_cached(self, sides: Iterable[Side]) -> None:
        if not self.use_cache:
            return
        cached = self.project.workers.store.get
        for side in sides:
            key = _key(side)
            if not side.programs:
                side.programs, side.large_programs = cached(key) or ((), ())
            if side.needs_log and side.launches:
                side.log = side.log or cached(LaunchLog.key(key, side.launches))

    def find_current(self, sides: Sequence[Side]) -> None:
        """Sides that the working tree gives can always be lowered again."""
        self.find_cached(sides)
        missing = [side for side in sides if side.is_incomplete]
        lowered = lower(self.project, [self.entries[side.id] for side in missing], return_programs=True)
        for side in missing:
            fill(side, lowered[side.id])

    def groups(self, pairs: Sequence[Pair], most: int | None = None) -> list[Group]:
        """Only the first `most` are given sections."""
        both = [(pair.old, pair.new) for pair in pairs if pair.old and pair.new]
        # The first of a group is its example, so entries whose machine code changed go first.
        both.sort(key=lambda sides: list(sides[0].code.values()) == list(sides[1].code.values()))
        sides = {new.id: (old, new) for old, new in both if old.programs and new.programs}
        with_other_launches = {pair.id for pair in pairs if pair.launch_changes}
        groups = grouped((entry, self._change(*both, entry in with_other_launches)) for entry, both in sides.items())
        examples = [self.entries[entries[0]] for entries, change in groups[:most] if change.touches_device_ir]
        sources = find_sources(self.project, examples)
        made = []
        for number, (entries, change) in enumerate(groups):
            old, new = sides[entries[0]]
            if self.isa:
                change.add_isa(old.code, new.code)
            if not change.is_empty:
                is_shown = most is None or number < most
                sections, found = (change.sections(sources, self.fold), change.risks(sources)) if is_shown else ((), ())
                made.append(Group((entries[0], *sorted(entries[1:])), sections, tuple(change.specializations()), found))
        return made

    def _change(self, old: Side, new: Side, has_other_launches: bool) -> Change:
        change = Change(old.programs, new.programs)
        if old.programs == new.programs:
            # Otherwise these would mostly show the same edit again.
            change = Change(old.large_programs, new.large_programs)
        if has_other_launches and old.log and new.log:
            change.add_launches(old.log, new.log)
        if change.is_empty and (self.isa or old.toolchain == new.toolchain):
            # The same IR went through another back end, or a hook, so only the ISA can tell one change from another.
            change.add_isa(old.code, new.code)
        return change

    def _compile(self, pairs: Sequence[Pair], between_flavors: bool) -> None:
        work: list[tuple[Pair, Side]] = []
        for pair in pairs:
            assert pair.new is not None
            if not pair.new.programs:
                pair.errors += (Finding(Kind.NONDETERMINISTIC, "lowered again, it does not give the same programs"),)
                continue
            work.append((pair, pair.new))
            if pair.old and not between_flavors and pair.old.toolchain != pair.new.toolchain:
                pair.old.why_incomplete = "the old back end is no longer that of this flavor"
            elif pair.old and pair.old.programs:
                work.append((pair, pair.old))
        jobs = [
            WorkRequest(Compile(f"{_key(side)} and large", side.programs + side.large_programs), side.id.flavor)
            for _, side in work
        ]
        for (pair, side), result in zip(work, self.project.workers.map(jobs, "making machine code"), strict=True):
            findings = (result.finding,) if isinstance(result, Failure) else result.findings
            if not isinstance(result, Failure) and not findings:
                side.code, side.kernels = result.code, by_kernel(result.code[program] for program in side.programs)
            elif side is pair.new:
                pair.errors += findings
            elif between_flavors:
                pair.errors += tuple(replace(f, message=f"on {side.id.flavor}: {f.message}") for f in findings)
            else:
                side.why_incomplete = f"the old IR gives no machine code ({' '.join(findings[0].message.split())})"

    def _entry(self, pair: Pair, code_risks: Sequence[Risk]) -> EntryDrift:
        entry = classify(pair)
        if pair.old and pair.old.id.config != pair.id.config:
            entry = replace(entry, note="; ".join(filter(None, (f"its name was {pair.old.id.config}", entry.note))))
        findings = entry.findings
        if declared := self.entries.get(pair.id):
            over_budget = budgets.violations(declared.suite.budget, pair.new.kernels) if pair.new else ()
            findings = tuple(map(declared.placed, (*findings, *over_budget)))
            file = shown(declared.suite.file, self.project.settings.root)
            entry = replace(entry, place=SourceLine(file, declared.suite.line))
        # The same machine code, launched in the same way, can have no new bug.
        if pair.old and pair.new and not entry.same_code:
            launches = [side.log.launches() if side.log else [] for side in (pair.old, pair.new)]
            # Other code is often meant to have another grid.
            has_same_kernels = pair.old.fingerprint.device_ir == pair.new.fingerprint.device_ir
            found = (*code_risks, *(risks.in_launches(*launches) if has_same_kernels else ()))
            entry = replace(entry, risks=found, threads=risks.threads_ratio(*launches))
        return replace(entry, findings=tuple(map(self._from_root, findings)))

    def _from_root(self, finding: Finding) -> Finding:
        root = self.project.settings.root
        return replace(
            finding, message=relative(finding.message, root), file=finding.file and shown(finding.file, root)
        )


def _key(side: Side) -> str:
    return programs_key(side.toolchain, side.fingerprint, side.further)
