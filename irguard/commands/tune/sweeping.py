"""Checks a space's legal tiles for budget and results, times those that pass, and picks a tile for each band."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from irguard import devices
from irguard.authoring import budgets
from irguard.commands.tune import rules
from irguard.devices import Card
from irguard.goldens.lowered import Lowered
from irguard.jobs.timing import Screen, TimePairs, Trial
from irguard.model import Entry, EntryId, Finding, Kind
from irguard.model.sweeps import Bound, Sweep, SweepPlan, TableShape, TunedShape
from irguard.model.timings import RETARGETED
from irguard.project import readiness, timing
from irguard.project.lowering import lower
from irguard.project.project import Project

_BATCH = 32
"""Candidates whose times are saved together, and so the most that an interruption loses."""
_EMULATOR = Card(devices.EMULATOR)


class Sweeper:
    def __init__(
        self, project: Project, card: Card, entry: Entry, plan: SweepPlan, *, rounds: int, resume: bool
    ) -> None:
        """`entry` is any of the suite's, on the architecture and flavor to tune."""
        self._project, self._card, self._entry, self._plan = project, card, entry, plan
        self._rounds, self._resume = rounds, resume
        self._kind = card.kind.on(entry.id.arch)
        self._lowered: dict[EntryId, Lowered | Finding] = {}
        self._rejected: dict[str, Finding] = {}
        self._screened: dict[str, Mapping[str, float]] = {}
        """By config and case."""

    def sweep(self) -> Sweep:
        key, shapes = self._entry.id, self._plan.shapes
        configs = self._within_budget([config for shape in shapes for config in shape.legal])
        notes = []
        if _EMULATOR.can_run(key.arch):
            configs = self._passing(configs, _EMULATOR)
        else:
            notes.append(f"no sanitizer ran, since the emulator does not run {key.arch}")
        if self._resume:
            self._screened = {c: kept for c in configs if (kept := self._project.workers.store.get(self._key(c)))}
        if self._screened:
            notes.append(f"resumed with the times of {len(self._screened)} candidates")
        resumed, waiting = set(self._screened), [config for config in configs if config not in self._screened]
        for start in range(0, len(waiting), _BATCH):
            self._screen(self._passing(waiting[start : start + _BATCH], self._card))
        # The reference may have changed since a time was saved, so such a finalist is checked again.
        while unproven := resumed & self._finalists():
            self._passing(sorted(unproven), self._card)
            resumed -= unproven
        card = self._card.name
        if self._card.arch != key.arch:
            card, notes = f"{card} (retargeted)", [*notes, RETARGETED]
        title = f"{key.suite}/{key.arch}/{key.flavor}"
        return Sweep(title, self._plan, card, tuple(map(self._decide, shapes)), tuple(notes))

    def drop_saved_times(self) -> None:
        """Only a sweep that did not finish should be resumed."""
        for config in self._screened:
            self._project.workers.store.put(self._key(config), None)

    def _candidates(self, configs: Iterable[str]) -> list[Entry]:
        ids = [self._entry.id._replace(suite=self._plan.name, config=config) for config in configs]
        return [Entry(each, self._entry.suite) for each in ids]

    def _within_budget(self, configs: Sequence[str]) -> list[str]:
        entries = self._candidates(configs)
        self._lowered = lower(self._project, entries, machine_code={entry.id for entry in entries})
        readiness.require_runtimes(self._project, self._card, self._lowered)
        for key, lowered in self._lowered.items():
            if isinstance(lowered, Finding):
                self._rejected[key.config] = lowered
            elif findings := (*lowered.findings, *budgets.violations(self._entry.suite.budget, lowered.kernels)):
                self._rejected[key.config] = findings[0]
        return [config for config in configs if config not in self._rejected]

    def _passing(self, configs: Sequence[str], card: Card) -> list[str]:
        for key, result in timing.gated(self._project, self._candidates(configs), card, self._lowered).items():
            if result.findings:
                self._rejected[key.config] = result.findings[0]
            elif card == self._card and not result.validated:
                self._rejected[key.config] = Finding(Kind.UNVALIDATED, "none of its cases matched a reference")
        return [config for config in configs if config not in self._rejected]

    def _screen(self, configs: Sequence[str]) -> None:
        if not configs:
            return
        tiles = {config: tile for shape in self._plan.shapes for config, tile in shape.legal.items()}
        trials = tuple((config, case) for config in configs for case in dict.fromkeys(tiles[config].timed.values()))
        job = Screen(self._plan.name, self._kind, trials)
        (seconds,) = timing.alone(self._project, self._card, [(self._entry, job)], f"timing {len(configs)} candidates")
        if not isinstance(seconds, Finding):
            for config in configs:
                self._screened[config] = {case: it for (each, case), it in seconds.items() if each == config}
                self._project.workers.store.put(self._key(config), self._screened[config])
        elif configs[1:]:  # one of them crashed the worker
            self._screen(configs[: len(configs) // 2])
            self._screen(configs[len(configs) // 2 :])
        else:
            self._rejected[configs[0]] = seconds

    def _key(self, config: str) -> str:
        (entry,) = self._candidates([config])
        lowered = self._lowered[entry.id]
        assert isinstance(lowered, Lowered)
        return f"screened {self._card} {entry.id} {lowered.toolchain} {lowered.fingerprint} {lowered.launches}"

    def _finals(self, shape: TableShape) -> dict[Bound, list[tuple[str, str]]]:
        running = {config: tile.timed for config, tile in shape.legal.items() if config not in self._rejected}
        return {
            bound: rules.finals({c: self._screened[c][it[bound]] for c, it in running.items() if bound in it}, present)
            for bound, (present, _) in shape.present.items()
        }

    def _finalists(self) -> set[str]:
        pairs = (pair for shape in self._plan.shapes for pairs in self._finals(shape).values() for pair in pairs)
        return {config for pair in pairs for config in pair}

    def _decide(self, shape: TableShape) -> TunedShape:
        def trials(bound: Bound, pair: tuple[str, str]) -> tuple[Trial, Trial]:
            old, new = ((config, shape.legal[config].timed[bound]) for config in pair)
            return old, new

        rejected = {config: self._rejected[config] for config in shape.legal if config in self._rejected}
        tuned = TunedShape(shape, (), rejected)
        finals = {bound: pairs for bound, pairs in self._finals(shape).items() if pairs}
        if not finals:
            return tuned
        wanted = tuple(dict.fromkeys(trials(bound, pair) for bound, pairs in finals.items() for pair in pairs))
        job = TimePairs(self._plan.name, self._kind, wanted, self._rounds)
        (timed,) = timing.alone(self._project, self._card, [(self._entry, job)], "timing the finalists")
        if isinstance(timed, Finding):
            return replace(tuned, rejected={**rejected, "the finalists": timed})
        bands = [
            rules.winner(shape, b, {pair: timed[trials(b, pair)] for pair in pairs}) for b, pairs in finals.items()
        ]
        return replace(tuned, bands=tuple(bands))
