"""One pytest item for each entry's check, its run on the emulator, and its run on silicon."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from irguard import settings
from irguard.commands.check import check
from irguard.commands.run import run
from irguard.files import locked
from irguard.isolation.pool import CacheUse
from irguard.model import CannotStart, EntryId, Outcome, Progress, Status
from irguard.project import matrix
from irguard.project.project import Project
from irguard.project.running import choose_device
from irguard.project.selection import Selection
from irguard.render.results import describe
from irguard.store import DiskStore

Batch = Outcome | str
"""The results of one stage, or why it could not start."""


class Gate(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        self._batches: dict[str, Batch] = {}
        try:
            # The first of xdist's workers finds the suites, and the others have them from the cache.
            with self._in_turn(), self._project() as project:
                self._matrix = matrix.build(project, Selection())
        except CannotStart as error:
            raise self.CollectError(f"irguard: {error}") from error
        entries = [entry.id for entry in self._matrix.entries]
        stages = {"check": [*entries, *self._matrix.orphans], "emulator": entries, "silicon": entries}
        if self.config.option.irguard_device == "emulator":
            del stages["silicon"]
        for stage, members in stages.items():
            for entry in members:
                yield EntryItem.from_parent(self, name=f"{stage}[{entry}]", gate=self, stage=stage, entry=entry)

    def batch(self, stage: str) -> Batch:
        """The first item of a stage runs all that are selected, on all cores."""
        if stage not in self._batches:
            self._batches[stage] = self._once_for_all_xdist_workers(stage)
        return self._batches[stage]

    def _once_for_all_xdist_workers(self, stage: str) -> Batch:
        with self._in_turn() as shared:
            key = f"{stage} {self.path}"  # results hold paths, and a worker may have a checkout of its own
            return self._run(stage) if shared is None else shared.remember(key, lambda: self._run(stage))

    @contextlib.contextmanager
    def _in_turn(self) -> Iterator[DiskStore | None]:
        """Keeps xdist's other workers waiting, if there are any, and gives a store that they share."""
        worker = getattr(self.config, "workerinput", None)
        if worker is None or self.config.option.basetemp is None:
            yield None
            return
        shared = Path(self.config.option.basetemp).parent / f"irguard-{worker['testrunuid']}"
        shared.mkdir(parents=True, exist_ok=True)
        with locked(shared):
            yield DiskStore(shared)

    def _run(self, stage: str) -> Batch:
        wanted = {item.entry for item in self.session.items if isinstance(item, EntryItem) and item.stage == stage}
        selected = replace(
            self._matrix,
            entries=tuple(entry for entry in self._matrix.entries if entry.id in wanted),
            orphans=tuple(orphan for orphan in self._matrix.orphans if orphan in wanted),
            unselected=frozenset(entry.id for entry in self._matrix.entries) - wanted,
        )
        with self._project() as project:
            if stage == "check":
                return check(project, selected)
            try:
                device = "emulator" if stage == "emulator" else self.config.option.irguard_device or "auto"
                card = choose_device(project, selected, device)
            except CannotStart as error:
                return str(error)
            if stage == "silicon" and not card.kind.is_gpu:
                return "there is no GPU: torch sees neither a ROCm nor a CUDA device"
            return run(project, selected, card)

    def _project(self) -> Project:
        cache = CacheUse.NONE if self.config.option.irguard_no_cache else CacheUse.READ_AND_WRITE
        return Project(settings.load(self.path.parent), Progress(), cache=cache)


class EntryItem(pytest.Item):
    def __init__(self, *, gate: Gate, stage: str, entry: EntryId, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.gate = gate
        self.stage = stage
        self.entry = entry
        self.add_marker("irguard")

    def runtest(self) -> None:
        batch = self.gate.batch(self.stage)
        if isinstance(batch, str):
            if self.config.option.irguard_device is None:
                pytest.skip(batch)
            pytest.fail(batch, pytrace=False)
        result = batch.by_id[self.entry]
        if result.status.is_failure:
            pytest.fail(describe(result, self.path.parent.resolve()), pytrace=False)
        if result.status is Status.EXPECTED_ERROR:
            pytest.xfail(result.notes[0])
        if result.status is Status.NOT_RUN:
            if batch.ran_nothing and self.config.option.irguard_device:
                pytest.fail("nothing was run: no selected entry is for this card's architecture", pytrace=False)
            pytest.skip(result.notes[0] if result.notes else "the card has another architecture")
        self.add_report_section("call", "irguard", "\n".join(result.notes))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name
