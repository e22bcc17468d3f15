"""Gets the programs, machine code and source lines that pairs need, and makes the report of them."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from irguard import budgets, matrix
from irguard.findings import Finding, Kind
from irguard.lowering import in_suite, lower
from irguard.project import Project, shown
from irguard.report.baseline import cached_programs, rebuild
from irguard.report.changes import Change, grouped
from irguard.report.model import Entry, Group, Report, Verdict
from irguard.report.sources import sources_of
from irguard.report.verdicts import Pair, Side, judge
from irguard.resources import by_kernel
from irguard.selection import EntryId
from irguard.tasks import Lowered
from irguard.toolchain.compilation import Compile
from irguard.toolchain.messages import Failure
from irguard.toolchain.workers import Job


@dataclass(frozen=True)
class Gatherer:
    project: Project
    entries: Mapping[EntryId, matrix.Entry]
    use_cache: bool = True
    revision: str = "HEAD"
    """Where in git to start looking for the old side."""
    isa: bool = False
    fold: bool = True

    def report(self, old: str, new: str, pairs: Sequence[Pair], between_flavors: bool) -> Report:
        changed = [pair for pair in pairs if not pair.is_unchanged]
        live = [pair for pair in changed if pair.new and not pair.errors]
        self.find_current([side for pair in live for side in (pair.new, between_flavors and pair.old) if side])
        if not between_flavors:
            olds = [pair.old for pair in live if pair.old and pair.new and pair.old.fingerprint != pair.new.fingerprint]
            self.find_cached(olds)
            rebuild(self.project, [side for side in olds if not side.programs], self.revision)
        self._compile(live, between_flavors)
        entries = sorted(map(self._entry, changed), key=lambda entry: list(Verdict).index(entry.verdict))
        unchanged = tuple(str(pair.id) for pair in pairs if pair.is_unchanged)
        return Report(old, new, tuple(entries), unchanged, tuple(self.groups(live)))

    def find_cached(self, sides: Iterable[Side]) -> None:
        for side in sides if self.use_cache else ():
            side.programs = side.programs or cached_programs(self.project, side.toolchain, side.fingerprint)

    def find_current(self, sides: Sequence[Side]) -> None:
        """Sides that the working tree gives can always be lowered again."""
        self.find_cached(sides)
        missing = [side for side in sides if not side.programs]
        lowered = lower(self.project, [self.entries[side.id] for side in missing], return_programs=True)
        for side in missing:
            if isinstance(again := lowered[side.id], Lowered) and again.fingerprint == side.fingerprint:
                side.programs = again.programs

    def groups(self, pairs: Sequence[Pair], most: int | None = None) -> list[Group]:
        """Only the first `most` are given sections."""
        both = [(pair.old, pair.new) for pair in pairs if pair.old and pair.new]
        # The first of a group is its example, which had better be one whose machine code changed.
        both.sort(key=lambda sides: list(sides[0].code.values()) == list(sides[1].code.values()))
        sides = {new.id: (old, new) for old, new in both if old.programs and new.programs}
        groups = grouped((entry, self._change(old, new)) for entry, (old, new) in sides.items())
        examples = [self.entries[entries[0]] for entries, change in groups[:most] if change.touches_device_ir]
        sources = sources_of(self.project, examples)
        made = []
        for number, (entries, change) in enumerate(groups):
            old, new = sides[entries[0]]
            if self.isa:
                change.add_isa(old.code, new.code)
            if not change.is_empty:
                sections = change.sections(sources, self.fold) if most is None or number < most else ()
                made.append(Group(tuple(map(str, entries[:1] + sorted(entries[1:]))), sections))
        return made

    def _change(self, old: Side, new: Side) -> Change:
        change = Change(old.programs, new.programs)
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
        jobs = [_compile_job(side) for _, side in work]
        for (pair, side), result in zip(work, self.project.workers.map(jobs, "making machine code"), strict=True):
            findings = (result.finding,) if isinstance(result, Failure) else result.findings
            if not findings:
                side.code, side.kernels = dict(zip(side.programs, result.code, strict=True)), by_kernel(result.code)
            elif side is pair.new:
                pair.errors += findings
            elif between_flavors:
                pair.errors += tuple(replace(f, message=f"on {side.id.flavor}: {f.message}") for f in findings)
            else:
                side.lack = f"the old IR gives no machine code ({' '.join(findings[0].message.split())})"

    def _entry(self, pair: Pair) -> Entry:
        entry = judge(pair)
        findings = [*entry.findings, *(budgets.violations(pair.budget, pair.new.kernels) if pair.new else ())]
        if pair.id in self.entries:
            findings = [in_suite(self.entries[pair.id], finding) for finding in findings]
        return replace(entry, findings=tuple(map(self._from_root, findings)))

    def _from_root(self, finding: Finding) -> Finding:
        root = self.project.settings.root
        message = finding.message.replace(os.path.join(root, ""), "")
        return replace(finding, message=message, file=finding.file and shown(finding.file, root))


def _compile_job(side: Side) -> Job:
    task = Compile(side.fingerprint, side.programs)
    return Job(task, side.id.flavor, cacheable=True, preload=("irguard.toolchain.codegen",))
