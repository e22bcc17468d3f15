"""A drift report as data. Every rendering is made from this and nothing else."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum

from irguard.model import EntryId, Finding
from irguard.model.grouping import group_by_key
from irguard.model.timings import Timings

_MOST_SOURCES = 3
_GRAVEST_RISK_FIRST = (
    "reach",
    "barrier",
    "fence",
    "wait",
    "flag",
    "bounds check",
    "clamp",
    "alignment",
    "fast-math",
    "launch",
)


@dataclass(frozen=True)
class SourceLine:
    """The line of Python that a line of IR came from."""

    file: str
    line: int
    code: str = field(default="", compare=False)

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Verdict(str, Enum):
    """In the order in which a reviewer should read them."""

    ERROR = "error"
    CHANGED = "machine code changed"
    LARGE = "code for large tensors changed"
    UNKNOWN = "machine code not compared"
    TOOLCHAIN = "toolchain changed"
    LAUNCHES = "launches changed"
    LAUNCHER = "launcher or options only"
    NEW = "new"
    REMOVED = "removed"
    IDENTICAL = "machine code identical"


class Part(str, Enum):
    LAUNCHES = "launches"
    DEVICE_IR = "device IR"
    LAUNCHER = "launcher"
    OPTIONS = "options"
    ISA = "ISA"


@dataclass(frozen=True)
class Line:
    text: str
    marks: tuple[tuple[int, int], ...] = ()
    """The spans of `text` that differ from the other side."""


@dataclass(frozen=True)
class DiffRow:
    old: Line | None
    new: Line | None
    changed: bool
    repeats: int = 0
    """How many more edits like this one are not shown."""


@dataclass(frozen=True)
class Hunk:
    function: str
    sources: tuple[SourceLine, ...]
    rows: tuple[DiffRow, ...]

    @property
    def code(self) -> list[str]:
        return [source.code for source in self.sources[:_MOST_SOURCES]]

    @property
    def heading(self) -> str:
        sources = ", ".join(map(str, self.sources[:_MOST_SOURCES])) + (", ..." if self.sources[_MOST_SOURCES:] else "")
        return f"{sources} in {self.function}" if sources else self.function

    def unified(self) -> Iterator[tuple[str, Line]]:
        """Each line with its sign. `\\` marks a line that is not code."""
        for row in self.rows:
            if row.changed and row.old:
                yield "-", row.old
            if row.new:
                yield "+" if row.changed else " ", row.new
            if row.repeats:
                yield "\\", Line(f" and {row.repeats:,} more like it")


@dataclass(frozen=True)
class Section:
    part: Part
    added: int
    removed: int
    hunks: tuple[Hunk, ...]
    alike: int = 0
    """How many more kernels or launchers of the entry have these same edits."""

    @property
    def heading(self) -> str:
        if not self.added and not self.removed:
            return f"{self.part.value}: only names, numbering or order differ"
        alike = f" (and the same in {self.alike} more of the entry's functions)" if self.alike else ""
        return f"{self.part.value}: +{self.added:,} -{self.removed:,}{alike}"


@dataclass(frozen=True)
class Risk:
    kind: str
    words: str
    source: SourceLine | None = None
    """Of the edit, in the new code."""
    detail: str = field(default="", compare=False)
    """Figures, which may differ between the entries that have this risk."""
    would_show_in_a_run: bool = field(default=False, compare=False)
    """As for a mask against a constant: no size bears on it, and the compiler drops it once it is always true."""

    @property
    def code(self) -> str:
        return self.source.code if self.source else ""

    def __str__(self) -> str:
        sentence = f"{self.words} ({self.detail})" if self.detail else self.words
        return f"{self.source}: {sentence}" if self.source else sentence


@dataclass(frozen=True)
class Improvement:
    kind: str
    """`reach` or `finding`."""
    words: str


class Sameness(str, Enum):
    """In the order in which a reviewer should read them."""

    DIFFERENT = "results differ"
    UNKNOWN = "results not compared"
    PARTLY = "results bit-identical where compared"
    IDENTICAL = "results bit-identical"


@dataclass(frozen=True)
class Results:
    """What came of running the old and the new code on the same inputs."""

    sameness: Sameness
    detail: str = ""
    findings: tuple[Finding, ...] = ()
    """Those of a kind that the old code did not have in the same case."""
    case: str | None = None
    """The case that `detail` is about, if it is why something was not compared. A test's first round has no name."""
    findings_gone: tuple[str, ...] = ()

    @property
    def explanation(self) -> str:
        if self.case is None:
            return self.detail
        return f"case {self.case} {self.detail}" if self.case else f"the test {self.detail}"

    @property
    def differ(self) -> bool:
        return self.sameness is Sameness.DIFFERENT

    def settles(self, risk: Risk) -> bool:
        if self.differ or self.findings:
            return False
        has_run = self.sameness is not Sameness.UNKNOWN
        # Other cases are meant to have other launches.
        return (has_run or self.case is not None) if risk.kind == "launch" else (has_run and risk.would_show_in_a_run)


@dataclass(frozen=True)
class Group:
    """Entries with the same change."""

    entries: tuple[EntryId, ...]
    sections: tuple[Section, ...]
    """The change as it is in the example."""
    specializations: tuple[str, ...] = ()
    """A line for each of the example's changed Triton kernels, to say which arguments it was compiled for."""
    risks: tuple[Risk, ...] = ()

    @property
    def example(self) -> EntryId:
        return self.entries[0]


@dataclass(frozen=True)
class Shift:
    """One figure of one kernel, before and after."""

    kernel: str
    figure: str
    before: int
    after: int

    @property
    def hurt(self) -> bool:
        return (self.after < self.before) if self.figure == "occupancy" else (self.after > self.before)

    @property
    def ratio(self) -> float:
        """The relative change. From zero, it counts as doubling."""
        return (self.after - self.before) / self.before if self.before else 1.0


@dataclass(frozen=True)
class EntryDrift:
    id: EntryId
    verdict: Verdict
    same_code: bool = False
    """It was established that the kernels' machine code and the launcher are what they were."""
    note: str = ""
    findings: tuple[Finding, ...] = ()
    """The causes of an error, or the budgets that the new code breaks."""
    shifts: tuple[Shift, ...] = ()
    threads: float = 1.0
    """The number of threads that its cases launch now, divided by the number before."""
    risks: tuple[Risk, ...] = ()
    improvements: tuple[Improvement, ...] = ()
    results: Results | None = None
    """None if there is nothing to compare: the machine code and the launches are the same, or a side is missing."""
    place: SourceLine | None = None
    """Of its suite."""

    @property
    def new_findings(self) -> tuple[Finding, ...]:
        return self.results.findings if self.results else ()

    @property
    def is_risky(self) -> bool:
        return bool(self.risks or self.new_findings)

    @property
    def same_results(self) -> bool:
        if any(risk.kind == "reach" for risk in self.risks):  # tensors larger than the cases' now get other results
            return False
        if self.results is None:
            return self.same_code
        return self.results.sameness is Sameness.IDENTICAL and not self.new_findings


@dataclass(frozen=True)
class DriftReport:
    old: str
    new: str
    entries: tuple[EntryDrift, ...]
    """Those that changed, in the order of their verdicts, and within each the risky ones first."""
    unchanged: tuple[EntryId, ...]
    groups: tuple[Group, ...]
    timings: Timings | None = None

    @property
    def title(self) -> str:
        return f"from {self.old} to {self.new}"

    @property
    def summary(self) -> str:
        total = count(len(self.entries) + len(self.unchanged), "entry", "entries")
        verdicts = Counter(entry.verdict.value for entry in self.entries)
        if not verdicts:
            return f"No drift in {total}."
        counts = ", ".join(f"{number:,} {name}" for name, number in verdicts.items())
        return f"Drift in {len(self.entries):,} of {total}: {counts}."

    def risks(self) -> dict[Risk, list[EntryId]]:
        ids = group_by_key((risk, entry.id) for entry in self.entries for risk in entry.risks)
        return dict(sorted(ids.items(), key=lambda item: _GRAVEST_RISK_FIRST.index(item[0].kind)))

    def improvements(self) -> dict[Improvement, list[EntryId]]:
        return group_by_key((each, entry.id) for entry in self.entries for each in entry.improvements)

    def new_findings_by_line(self) -> list[tuple[Finding, list[EntryId]]]:
        """One for each kind and line, with the entries that have it."""
        by_site: dict[object, tuple[Finding, list[EntryId]]] = {}
        for entry in self.entries:
            for site, finding in {(it.kind, it.file, it.line): it for it in reversed(entry.new_findings)}.items():
                by_site.setdefault(site, (finding, []))[1].append(entry.id)
        return list(by_site.values())

    def results(self) -> list[tuple[Results, list[EntryId]]]:
        """Each outcome as it is in the first entry that has it, with all those entries."""
        alike: dict[tuple[int, str], tuple[Results, list[EntryId]]] = {}
        for entry in self.entries:
            if results := entry.results:
                key = list(Sameness).index(results.sameness), "" if results.differ else results.detail
                alike.setdefault(key, (results, []))[1].append(entry.id)
        return [alike[key] for key in sorted(alike)]

    def results_of(self, group: Group) -> str:
        """Such as `results differ in 2, results not compared in 30`."""
        members = {*group.entries}
        results = [entry.results for entry in self.entries if entry.results and entry.id in members]
        counts = {sameness.value: sum(each.sameness is sameness for each in results) for sameness in Sameness}
        counts["a new finding"] = sum(bool(each.findings) for each in results)
        return ", ".join(f"{words} in {n:,}" if group.entries[1:] else words for words, n in counts.items() if n)

    def errors_by_cause(self) -> dict[tuple[Finding, ...], list[EntryId]]:
        return group_by_key((entry.findings, entry.id) for entry in self.entries if entry.findings)

    def by_verdict(self) -> dict[tuple[Verdict, str], list[EntryId]]:
        """The entries that are not errors, by verdict and note."""
        return group_by_key(((it.verdict, it.note), it.id) for it in self.entries if it.verdict is not Verdict.ERROR)


def count(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def such_as(ids: Sequence[EntryId]) -> str:
    return f"{len(ids):,} entries, such as {ids[0]}" if ids[1:] else str(ids[0])
