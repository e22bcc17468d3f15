"""Checks each changed entry's results on the card, finds its old source, and times the two."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from irguard.commands.bench import rules
from irguard.commands.diff import baseline
from irguard.devices import Card
from irguard.drift.model import DriftReport
from irguard.drift.verdicts import Pair, Side
from irguard.goldens.lowered import Lowered
from irguard.jobs.timing import TimeChange, TimedChange
from irguard.model import Entry, EntryId, Finding, Outcome, Result, Status
from irguard.model.timings import Pace, Timing, Timings
from irguard.project import readiness, timing
from irguard.project.lowering import lower
from irguard.project.project import Project
from irguard.subjects import SubjectSource

_Olds = dict[EntryId, tuple[SubjectSource, Lowered]]


@dataclass
class EntryTimer:
    project: Project
    card: Card
    entries: Mapping[EntryId, Entry]
    revision: str = "HEAD"
    rounds: int = timing.ROUNDS
    everything: bool = False
    """Time unchanged entries too."""
    limit: float | None = None
    """In percent."""
    _results: dict[EntryId, Result] = field(default_factory=dict)
    _timed: list[Timing] = field(default_factory=list)

    def compare(self, pairs: Sequence[Pair], report: DriftReport) -> tuple[Outcome, Timings]:
        drifts = {entry.id: entry for entry in report.entries}
        due = []
        for pair in pairs:
            if not is_runnable(self.card, pair, self.entries):
                has_changed = pair.new and not pair.is_unchanged
                notes = (f"it has changed, but {self.card} cannot run it",) if has_changed else ()
                self._results[pair.id] = Result(pair.id, Status.NOT_RUN, notes=notes)
            elif result := rules.result_without_timing(pair, drifts.get(pair.id), everything=self.everything):
                self._results[pair.id] = result
            elif self.entries[pair.id].suite.kind.can_be_timed:
                due.append(pair)
            elif pair.is_unchanged:
                self._results[pair.id] = Result(pair.id, Status.NOT_RUN)
            else:
                cause = rules.not_timed("only a suite can be timed; leave the tests out with --suite")
                self._results[pair.id] = rules.failure(pair.id, self.entries[pair.id].placed(cause))
        news = self._correct_entries(due)
        for olds in self._old_sides([pair for pair in due if pair.id in news], news):
            self._time(olds, news)
        results = tuple(self._results[pair.id] for pair in pairs)
        timed = sorted(self._timed, key=lambda timing: (list(Pace).index(timing.case.rounds.pace), timing.entry))
        untimed = [r for r in results if (r.findings or r.notes) and all(t.entry != str(r.id) for t in timed)]
        timings = Timings(self.card.name, tuple(timed), tuple((str(r.id), _cause(r)) for r in untimed))
        return Outcome("bench", results, self.project.all_notes()), timings

    def _correct_entries(self, pairs: Sequence[Pair]) -> dict[EntryId, Lowered]:
        """Runs each on the card first, since a wrong kernel is not timed."""
        entries = [self.entries[pair.id] for pair in pairs]
        lowered = lower(self.project, entries)
        readiness.require_runtimes(self.project, self.card, lowered)
        self._results |= timing.gated(self.project, entries, self.card, lowered)
        return {
            key: new for key, new in lowered.items() if isinstance(new, Lowered) and not self._results[key].findings
        }

    def _old_sides(self, pairs: Sequence[Pair], news: Mapping[EntryId, Lowered]) -> Iterator[_Olds]:
        """Yields the entries of one checkout at a time, since each is deleted when the next is made."""
        root, setup = self.project.settings.root, self.project.settings.setup
        unchanged = [pair.id for pair in pairs if pair.is_unchanged]
        yield {key: (SubjectSource(root, setup, self.entries[key].suite.module), news[key]) for key in unchanged}
        # The cache has the old programs, but only the old wrapper can say how they are launched.
        sides = [
            Side(
                pair.id,
                old.toolchain,
                old.fingerprint,
                old.further,
                launches=old.launches,
                needs_log=bool(old.launches),
            )
            for pair in pairs
            if (old := pair.old) and not pair.is_unchanged
        ]
        for settings, found in baseline.checkouts(self.project, sides, self.revision):
            yield {
                entry.id: (SubjectSource(settings.root, settings.setup, entry.suite.module), it) for entry, it in found
            }
        for side in sides:
            if side.is_incomplete:
                cause = f"the old wrapper comes from git, and {side.why_not_rebuilt}"
                self._results[side.id] = rules.failure(side.id, self.entries[side.id].placed(rules.not_timed(cause)))

    def _time(self, olds: _Olds, news: Mapping[EntryId, Lowered]) -> None:
        root, kind = self.project.settings.root, self.card.kind
        jobs = [
            (self.entries[key], TimeChange(key.suite, key.config, kind.on(key.arch), root, tree, self.rounds))
            for key, (tree, _) in olds.items()
        ]
        for key, timed in zip(olds, timing.alone(self.project, self.card, jobs, "timing"), strict=True):
            if isinstance(timed, Finding):
                self._results[key] = rules.failure(key, timed)
            elif other := rules.ran_other_code(timed, olds[key][1], news[key]):
                self._results[key] = rules.failure(key, self.entries[key].placed(other))
            else:
                missed = rules.missed_the_change(timed, olds[key][1], news[key])
                self._record_times(key, replace(timed, refusals=(*timed.refusals, *missed)))

    def _record_times(self, key: EntryId, timed: TimedChange) -> None:
        self._timed += [Timing(str(key), case, self.card.arch != key.arch) for case in timed.cases]
        slow = [finding for case in timed.cases for finding in rules.too_slow(case, self.limit)]
        findings = tuple(map(self.entries[key].placed, (*map(rules.not_timed, timed.refusals), *slow)))
        checked = self._results[key]
        notes = [] if timed.is_marked else ["no case has timed=True, so the largest was timed"]
        notes += [] if checked.validated else ["no reference was matched, so it may be wrong"]
        rerun = rules.failure(key).next if findings else None
        self._results[key] = replace(
            checked, status=Status.of(findings), findings=findings, notes=tuple(notes), next=rerun
        )


def is_runnable(card: Card, pair: Pair, entries: Mapping[EntryId, Entry]) -> bool:
    """An entry that does not build fails on any card."""
    return bool(pair.errors) or (pair.id in entries and card.takes(entries[pair.id]))


def _cause(result: Result) -> str:
    if not result.findings:
        return result.notes[0]
    finding = result.findings[0]
    return finding.cause if isinstance(finding, rules.NotTimed) else finding.kind.value
