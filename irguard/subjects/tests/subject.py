"""Pinned tests behind the `Subject` protocol. Each job starts a pytest of its own, on a card that is already there."""

import contextlib
import importlib.util
import os
import random
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import _pytest
import numpy as np
import pytest
import torch

from irguard import frontends
from irguard.analysis.reach import reach_by_parameter
from irguard.card.extended.gpu import extended_card
from irguard.card.tape import Tape
from irguard.devices import DeviceKind
from irguard.devices.emulator import Emulator
from irguard.devices.run_log import Ending
from irguard.frontends.session import current
from irguard.goldens.launch_hashes import CaseLaunches
from irguard.isolation import blame, folders, server
from irguard.isolation.messages import Milestone
from irguard.model import Call, Declaration, Finding, Kind, Launch, Skip, sha256, target_for
from irguard.model.reach import Reach, narrowest
from irguard.model.seen import CaseSeen, Seen
from irguard.subjects import TESTS, SubjectSource
from irguard.subjects.compiled import as_ran, toolchain_in_use
from irguard.subjects.in_process import options_for
from irguard.subjects.protocol import Subject, Traced, Waivers
from irguard.subjects.results import Discovery, Ran
from irguard.subjects.setup import enter
from irguard.subjects.tests import sessions
from irguard.subjects.tests.autotuning import EachConfig
from irguard.subjects.tests.outcomes import Outcomes, SkippedAsTooLarge
from irguard.subjects.tests.writes import Writes


class PinnedTests(Subject):
    def __init__(self, source: SubjectSource) -> None:
        self._root, self._file, self._tests = source.root, source.name, source.tests
        tempfile.tempdir = str(folders.current.scratch)  # where no cached result depends on anything
        blame.libraries += (os.path.join(os.path.dirname(_pytest.__file__), ""),)
        # Only the jobs that judge a test ask for line tables. One core, as there is a worker on each.
        is_judged = current().lines
        options = replace(options_for(source.tests, ()), sanitize=is_judged, notes_coverage=is_judged, cores=1)
        self._device = Emulator(target_for(current().arch), replace(options, too_large=SkippedAsTooLarge))
        self._for_life = contextlib.ExitStack()
        self._for_life.enter_context(extended_card(self._device, self._device.target))
        enter(source)
        if source.name is not None:
            self._pytest([source.name], "--collect-only", plugin=sessions.Collecting(source.root))

    def discover(self, sources: Sequence[str], skip: Sequence[str]) -> Discovery:
        found = sessions.Collecting(self._root, skip, lambda module: server.report_milestone(Milestone(module)))
        self._pytest(sources, "--collect-only", plugin=found)
        # A file that wants a compiler which this flavor does not pin is another flavor's.
        failures = {name: _blamed(error) for name, error in found.errors.items() if not blame.hidden_package(error)}
        declared = []
        for name, file in found.files.items():
            if name in found.configs or name in failures or name in skip:
                builds = tuple((config, current().arch) for config in found.configs.get(name, ()))
                declared.append(Declaration(name, TESTS, name, str(file), str(file), 1, builds, self._tests.archs))
        imported = frozenset(each.module for each in declared)
        return Discovery(toolchain_in_use(), tuple(declared), imported, failures, frozenset())

    def lower(self, suite: str, config: str, expand: bool, old_hashers: Sequence[str]) -> Traced | Skip:
        """A launch is pinned once, however often a benchmark repeats it."""
        described, launches, seen = CaseLaunches(), list[Launch](), set[str]()

        def pin(call: Call) -> None:
            alone = CaseLaunches()
            alone.add_step({}, Tape([call]))
            if (text := repr(alone)) not in seen:
                seen.add(text)
                described.add_step({}, Tape([call]))
                launches.extend(call.launches)

        test = self._run_test(config, before_call=pin)
        if test.skip:
            return test.skip
        if test.error is not None and not (launches and (test.log.findings or _is_assertion(test.error))):
            raise test.error
        failed = (_blamed(test.error),) if test.error is not None and test.ending is Ending.FAILED else ()
        return Traced({"": described}, narrowest(_reaches(launches)), has_reference=True, findings=failed)

    def run(self, suite: str, config: str, device: DeviceKind, waivers: Waivers) -> Ran | Skip:
        test = self._run_test(config, waivers)
        findings = list(test.log.findings)
        if test.error is not None and not any(finding.fatal for finding in findings):
            findings.append(_blamed(test.error))
        return test.skip or as_ran(findings, [test.log], validated=test.ending is Ending.PASSED)

    def observe(self, suite: str, config: str, waivers: Waivers) -> Seen:
        """Tests are seeded, so a file that has not changed is taken to make the same inputs."""
        writes = Writes()
        test = self._run_test(config, waivers, writes.before_call, writes.after_call)
        failed = [_blamed(test.error)] if test.error is not None and not test.skip else []
        results = writes.results if writes.is_complete and not test.skip else {}
        source = sha256(Path(self._file or "").read_text(encoding="utf-8", errors="replace"))
        return {config: CaseSeen(source, results, (*test.log.findings, *failed))}

    def _run_test(
        self,
        config: str,
        waivers: Waivers = (),
        before_call: Callable[[Call], None] = lambda call: None,
        after_call: Callable[[Call], None] = lambda call: None,
    ) -> sessions.Running:
        test = sessions.Running(config, _begin)

        def restart_timeout(call: Call) -> None:
            if test.milestone is not None:
                server.report_milestone(test.milestone)
            before_call(call)

        device = self._device
        device.options = replace(device.options, waivers=waivers, before_call=restart_timeout, after_call=after_call)
        self._pytest([f"{self._file}::{sessions.function_of(config)}"], plugin=test)
        if test.outcome is None:
            raise LookupError(f"{self._file} has no test {config} when it is collected on its own")
        return test

    def _pytest(self, paths: Iterable[str], *args: str, plugin: sessions.Listening) -> None:
        # pytest would trust its own .pyc of a test whose source has the same size and the same second.
        ours = ["-qq", "-s", "--assert=plain", "--maxfail=0", "-o", f"cache_dir={tempfile.mkdtemp()}"]
        if importlib.util.find_spec("xdist"):
            ours.append("-n0")
        plugins = [plugin, EachConfig(self._device, self._tests.autotune == "all"), Outcomes(self._device, self._root)]
        pytest.main([*self._tests.pytest_args, *ours, *args, *paths], plugins=plugins)
        if not plugin.has_collected:
            raise plugin.error or RuntimeError("pytest ended before it collected any test")


def _begin(milestone: Milestone) -> None:
    server.report_milestone(milestone)
    current().programs.clear()
    for seed in (torch.manual_seed, random.seed, np.random.seed):
        seed(0)


def _reaches(launches: Iterable[Launch]) -> Iterator[tuple[str, Reach]]:
    for launch in {(launch.program, launch.kernel): launch for launch in launches}.values():
        for parameter, reach in reach_by_parameter(frontends.with_large_tensors(launch), numbered=True).items():
            yield f"{launch.kernel} {parameter}", reach


def _is_assertion(error: BaseException) -> bool:
    return isinstance(error, AssertionError | pytest.fail.Exception)


def _blamed(error: BaseException) -> Finding:
    finding = blame.from_exception(error)
    if not _is_assertion(error):
        return finding
    return Finding(Kind.WRONG_OUTPUT, f"the test's own assertion failed\n{finding.message}", finding.file, finding.line)
