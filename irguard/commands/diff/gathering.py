"""Gets the programs, machine code and source lines that pairs need, and makes the report of them."""

import linecache
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from irguard.authoring import budgets
from irguard.commands.diff.baseline import cached_programs, fill, rebuild
from irguard.commands.diff.outcomes import compare_results
from irguard.commands.diff.reaches import narrowings
from irguard.drift import risks
from irguard.drift.changes import Change, Sources, grouped
from irguard.drift.model import DriftReport, EntryDrift, Group, Risk, Section, Verdict
from irguard.drift.verdicts import Pair, Side, judge
from irguard.files import shown
from irguard.isolation.messages import Failure
from irguard.jobs.lower import Compile, Locate, log_key
from irguard.model import Entry, EntryId, Finding, Fingerprint, Kind, Program, by_kernel
from irguard.project.lowering import lower
from irguard.project.project import Project
from irguard.project.workers import WorkRequest, on_entry

_LINES_OF_CODE = 3


@dataclass(frozen=True)
class Gatherer:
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
        live = [pair for pair in changed if pair.new and not pair.errors]
        for side in (side for pair in live if pair.old for side in (pair.old, pair.new) if side):
            side.needs_log = side.launches is not None
        self.find_current([side for pair in live for side in (pair.new, between_flavors and pair.old) if side])
        if not between_flavors:
            olds = [
                pair.old
                for pair in live
                if pair.old and pair.new and (pair.old.fingerprint != pair.new.fingerprint or pair.launch_changes)
            ]
            self.find_cached(olds)
            rebuild(self.project, [side for side in olds if side.is_wanting], self.revision)
        self._compile(live, between_flavors)
        groups = self.groups(live)
        in_the_code = {entry: group.risks for group in groups for entry in group.entries}
        entries = {pair.id: self._entry(pair, in_the_code.get(str(pair.id), ())) for pair in changed}
        in_doubt = [pair for pair in live if not pair.errors and not entries[pair.id].same_code]
        revision = None if between_flavors else self.revision
        for entry, results in compare_results(
            self.project, self.entries, in_doubt, groups, self.runs, revision
        ).items():
            findings = tuple(self._from_root(self.entries[entry].placed(finding)) for finding in results.findings)
            entries[entry] = replace(entries[entry], results=replace(results, findings=findings))
        # An older golden may record no reach, but by now the old side has been lowered again to run it.
        for entry, found in narrowings(self.project, self.entries, in_doubt).items():
            with_code = (replace(risk, code=self._code(risk.source)) for risk in found)
            entries[entry] = replace(entries[entry], risks=(*with_code, *entries[entry].risks))
        ordered = sorted(entries.values(), key=lambda entry: (list(Verdict).index(entry.verdict), not entry.is_risky))
        unchanged = tuple(str(pair.id) for pair in pairs if pair.is_unchanged)
        return DriftReport(old, new, tuple(ordered), unchanged, tuple(groups))

    def find_cached(self, sides: Iterable[Side]) -> None:
        for side in sides if self.use_cache else ():
            side.programs = side.programs or cached_programs(self.project, side.toolchain, side.fingerprint)
            if side.needs_log and side.launches:
                key = log_key(side.toolchain, side.fingerprint, side.launches)
                side.log = side.log or self.project.workers.store.get(key)

    def find_current(self, sides: Sequence[Side]) -> None:
        """Sides that the working tree gives can always be lowered again."""
        self.find_cached(sides)
        missing = [side for side in sides if side.is_wanting]
        lowered = lower(self.project, [self.entries[side.id] for side in missing], return_programs=True)
        for side in missing:
            fill(side, lowered[side.id])

    def groups(self, pairs: Sequence[Pair], most: int | None = None) -> list[Group]:
        """Only the first `most` are given sections."""
        both = [(pair.old, pair.new) for pair in pairs if pair.old and pair.new]
        # The first of a group is its example, which had better be one whose machine code changed.
        both.sort(key=lambda sides: list(sides[0].code.values()) == list(sides[1].code.values()))
        sides = {new.id: (old, new) for old, new in both if old.programs and new.programs}
        relaunched = {pair.id for pair in pairs if pair.launch_changes}
        groups = grouped((entry, self._change(*both, entry in relaunched)) for entry, both in sides.items())
        examples = [self.entries[entries[0]] for entries, change in groups[:most] if change.touches_device_ir]
        sources = _sources_of(self.project, examples)
        made = []
        for number, (entries, change) in enumerate(groups):
            old, new = sides[entries[0]]
            if self.isa:
                change.add_isa(old.code, new.code)
            if not change.is_empty:
                is_shown = most is None or number < most
                sections = tuple(map(self._with_code, change.sections(sources, self.fold) if is_shown else ()))
                found = tuple(replace(risk, code=self._code(risk.source)) for risk in change.risks(sources) if is_shown)
                ids = tuple(map(str, entries[:1] + sorted(entries[1:])))
                made.append(Group(ids, sections, tuple(change.specializations()), found))
        return made

    def _change(self, old: Side, new: Side, is_relaunched: bool) -> Change:
        change = Change(old.programs, new.programs)
        if is_relaunched and old.log and new.log:
            change.add_launches(old.log, new.log)
        if self.isa and change.is_empty:
            # Two back ends were given the same programs, so only the ISA can tell one change from another.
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
                pair.old.lack = "the old back end is no longer that of this flavor"
            elif pair.old and pair.old.programs:
                work.append((pair, pair.old))
        jobs = [WorkRequest(Compile(side.fingerprint, side.programs), side.id.flavor) for _, side in work]
        for (pair, side), result in zip(work, self.project.workers.map(jobs, "making machine code"), strict=True):
            findings = (result.finding,) if isinstance(result, Failure) else result.findings
            if not isinstance(result, Failure) and not findings:
                side.code, side.kernels = result.code, by_kernel(result.code.values())
            elif side is pair.new:
                pair.errors += findings
            elif between_flavors:
                pair.errors += tuple(replace(f, message=f"on {side.id.flavor}: {f.message}") for f in findings)
            else:
                side.lack = f"the old IR gives no machine code ({' '.join(findings[0].message.split())})"

    def _entry(self, pair: Pair, in_the_code: Sequence[Risk]) -> EntryDrift:
        entry = judge(pair)
        findings = [*entry.findings, *(budgets.violations(pair.budget, pair.new.kernels) if pair.new else ())]
        if declared := self.entries.get(pair.id):
            findings = [declared.placed(finding) for finding in findings]
            entry = replace(
                entry, place=f"{shown(declared.suite.file, self.project.settings.root)}:{declared.suite.line}"
            )
        # The same machine code, launched in the same way, can have no new bug.
        if pair.old and pair.new and not entry.same_code:
            launches = [side.log.launches if side.log else [] for side in (pair.old, pair.new)]
            found = (*in_the_code, *risks.in_launches(launches[0], launches[1], pair.launch_changes))
            entry = replace(entry, risks=found, threads=risks.threads_ratio(*launches))
        return replace(entry, findings=tuple(map(self._from_root, findings)))

    def _with_code(self, section: Section) -> Section:
        hunks = (replace(hunk, code=tuple(map(self._code, hunk.sources[:_LINES_OF_CODE]))) for hunk in section.hunks)
        return replace(section, hunks=tuple(hunks))

    def _code(self, source: str | None) -> str:
        file, _, line = (source or ":").rpartition(":")
        return linecache.getline(str(self.project.settings.root / file), int(line)).strip() if line.isdecimal() else ""

    def _from_root(self, finding: Finding) -> Finding:
        root = self.project.settings.root
        message = finding.message.replace(os.path.join(root, ""), "")
        return replace(finding, message=message, file=finding.file and shown(finding.file, root))


def _sources_of(project: Project, entries: Sequence[Entry]) -> Sources:
    """Line tables slow a lowering down, so only these examples are given them."""
    requests = [on_entry(entry, Locate(entry.id.suite, entry.id.config), lines=True) for entry in entries]
    found = [each for each in project.workers.map(requests, "finding source lines") if not isinstance(each, Failure)]
    located = {fingerprint: functions for each in found for fingerprint, functions in each.items()}

    def sources(program: Program, function: str) -> list[str | None]:
        places = located.get(Fingerprint.of([program]), {}).get(function, ())
        return [shown(place, project.settings.root) if place else None for place in places]

    return sources
