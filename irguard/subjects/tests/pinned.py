"""Inside a worker: the jobs on pinned tests. Each starts a pytest of its own, on a card that is already there."""

import contextlib
import dataclasses
import importlib.util
import json
import os
import random
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import _pytest
import numpy as np
import pytest
import torch

from irguard import frontends
from irguard.analysis.reach import reach_by_parameter
from irguard.card.extended.gpu import extended_card
from irguard.card.tape import Tape
from irguard.devices.emulator import Emulator
from irguard.devices.options import DeviceOptions
from irguard.devices.run_log import Ending
from irguard.frontends.session import current
from irguard.goldens.launch_hashes import Described
from irguard.isolation import blame, folders, server
from irguard.isolation.messages import Milestone
from irguard.jobs.discover import Discovery
from irguard.jobs.lower import Lowered
from irguard.jobs.pinned import DiscoverTests, EnterTests, LocateInTest, LowerTest, ObserveTest, RunTest
from irguard.jobs.run import Ran
from irguard.jobs.worker import lowering, stages
from irguard.jobs.worker.entries import identities
from irguard.model import Call, Declaration, Finding, Fingerprint, Kind, Launch, Skip, Toolchain, sha256, target_for
from irguard.model.reach import Reach, narrowest
from irguard.model.seen import CaseSeen, Seen
from irguard.settings.existing_tests import ExistingTests
from irguard.subjects import setup
from irguard.subjects.tests import sessions
from irguard.subjects.tests.outcomes import Outcomes, SkippedAsTooLarge
from irguard.subjects.tests.writes import Writes

_NOT_PINNED = (Ending.TOO_LARGE, Ending.NEEDS_HIP, Ending.NO_KERNEL, Ending.SKIPPED)

_for_life = contextlib.ExitStack()
_entered: EnterTests
_card: Emulator


def enter(job: EnterTests) -> None:
    global _entered, _card
    project = job.project
    tempfile.tempdir = str(folders.current.scratch)  # where no cached result depends on anything
    blame.libraries += (os.path.join(os.path.dirname(_pytest.__file__), ""),)
    stages.enter_project(dataclasses.replace(project, setup=None, module=None))
    options = DeviceOptions(
        sanitize=project.lines,
        is_eager=True,
        budget=job.tests.budget_or_default,
        estimates=True,
        notes_coverage=project.lines,
        too_large=SkippedAsTooLarge,
    )
    _entered, _card = job, Emulator(target_for(project.arch), options)
    _for_life.enter_context(extended_card(_card, _card.target))
    if project.setup is not None:
        setup.call_setup(project.setup, project.root, project.arch)
    if job.file is not None:
        _pytest_on([job.file], "--collect-only", plugin=sessions.Collecting(project.root))


def _pytest_on(paths: Iterable[str], *args: str, plugin: sessions.Listening) -> None:
    # pytest would trust its own .pyc of a test whose source has the same size and the same second.
    ours = ["-qq", "-s", "--assert=plain", "--maxfail=0", "-o", f"cache_dir={tempfile.mkdtemp()}"]
    ours += ["-n0"] * bool(importlib.util.find_spec("xdist"))
    pytest.main(
        [*_entered.tests.pytest_args, *ours, *args, *paths],
        plugins=[plugin, Outcomes(_card, _entered.project.root, _entered.tests)],
    )
    if not plugin.has_collected:
        raise plugin.error or RuntimeError("pytest ended before it collected any test")


def discover(job: DiscoverTests) -> Discovery:
    arch, tests = _entered.project.arch, _entered.tests
    found = sessions.Collecting(
        _entered.project.root, job.skip, lambda module: server.report_milestone(Milestone(module))
    )
    _pytest_on(job.modules, "--collect-only", plugin=found)
    # A file that wants a compiler which this flavor does not pin is another flavor's.
    failures = {name: _blamed(error) for name, error in found.errors.items() if not blame.hidden_package(error)}
    declarations = tuple(
        _declaration(name, file, [(config, arch) for config in found.configs.get(name, ())], tests)
        for name, file in found.files.items()
        if name in found.configs or name in failures or name in job.skip
    )
    toolchain = Toolchain(tuple(frontend.identify() for frontend in frontends.in_use()))
    return Discovery(toolchain, declarations, frozenset(each.module for each in declarations), failures, frozenset())


def _declaration(name: str, file: Path, builds: list[tuple[str, str]], tests: ExistingTests) -> Declaration:
    return Declaration(name, name, str(file), 1, tuple(builds), tests.archs, {}, False, {}, None, is_test=True)


def lower(job: LowerTest) -> Lowered | Skip:
    """A launch is pinned once, however often a benchmark repeats it."""
    described, launches = Described(), list[Launch]()
    seen: set[str] = set()

    def pin(call: Call) -> None:
        alone = Described()
        alone.add_step({}, Tape([call]))
        if (text := json.dumps(dataclasses.astuple(alone))) not in seen:
            seen.add(text)
            described.add_step({}, Tape([call]))
            launches.extend(call.launches)

    _card.options = dataclasses.replace(_card.options, before_call=pin)
    test, ending = _run_test(job.config)
    if ending in _NOT_PINNED:
        return _skip(test)
    if test.error is not None and not (launches and (_card.log.findings or _is_assertion(test.error))):
        raise test.error
    lowered = lowering.hash_and_store(job, {"": described}, has_reference=True)
    failed = (_blamed(test.error),) if test.error is not None and ending is Ending.FAILED else ()
    return dataclasses.replace(lowered, findings=(*lowered.findings, *failed), reach=narrowest(_reaches(launches)))


def _reaches(launches: Iterable[Launch]) -> Iterator[tuple[str, Reach]]:
    for launch in {(launch.program, launch.kernel): launch for launch in launches}.values():
        program = frontends.named(launch.program.frontend).for_large_tensors(launch.program)
        for parameter, reach in reach_by_parameter(dataclasses.replace(launch, program=program), numbered=True).items():
            yield f"{launch.kernel} {parameter}", reach


def locate(job: LocateInTest) -> Mapping[Fingerprint, dict[str, list[str | None]]]:
    lowered = lower(LowerTest(job.suite, job.config, return_programs=True))
    return lowering.source_lines_of(lowered.programs if isinstance(lowered, Lowered) else ())


def run(job: RunTest) -> Ran | Skip:
    _card.options = dataclasses.replace(_card.options, waivers=job.waivers)
    test, ending = _run_test(job.config)
    if ending in _NOT_PINNED:
        return _skip(test)
    ledger = _card.log
    is_explained = any(finding.fatal for finding in ledger.findings)
    findings = (*ledger.findings, *([_blamed(test.error)] if test.error is not None and not is_explained else []))
    return Ran(
        fingerprint=Fingerprint.of(current().programs),
        identities=identities(),
        findings=findings,
        notes=tuple(sorted(f"waived {waiver}: {waiver.reason}" for waiver in ledger.waived)),
        validated=ending is Ending.PASSED,
        waived=frozenset(ledger.waived),
        reached=frozenset(ledger.reached),
        coverage=ledger.coverage,
    )


def observe(job: ObserveTest) -> Seen:
    """Tests are seeded, so a file that has not changed is taken to make the same inputs."""
    _card.options = dataclasses.replace(_card.options, waivers=job.waivers)
    writes = Writes()
    _card.options = dataclasses.replace(_card.options, before_call=writes.before_call, after_call=writes.after_call)
    test, ending = _run_test(job.config)
    failed = [_blamed(test.error)] if test.error is not None and ending not in _NOT_PINNED else []
    results = writes.results if writes.is_complete and ending not in _NOT_PINNED else {}
    source = sha256(Path(_entered.file or "").read_text(encoding="utf-8", errors="replace"))
    return {job.config: CaseSeen(source, results, (*_card.log.findings, *failed))}


def _run_test(config: str) -> tuple[sessions.Running, Ending]:
    def begin(item: pytest.Item) -> None:
        milestone = Milestone("", str(item.path), (item.location[1] or 0) + 1)
        server.report_milestone(milestone)
        current().programs.clear()
        for seed in (torch.manual_seed, random.seed, np.random.seed):
            seed(0)

    test = sessions.Running(config, begin)
    _pytest_on([f"{_entered.file}::{sessions.function_of(config)}"], plugin=test)
    if test.outcome is None:
        raise LookupError(f"{_entered.file} has no test {config} when it is collected on its own")
    _card.log = test.log
    return test, test.log.ending(test.outcome)


def _skip(test: sessions.Running) -> Skip:
    return Skip(Kind.UNVALIDATED, test.skip_reason.removeprefix("irguard: ") or "it launches no kernel")


def _is_assertion(error: BaseException) -> bool:
    return isinstance(error, AssertionError | pytest.fail.Exception)


def _blamed(error: BaseException) -> Finding:
    finding = blame.from_exception(error)
    if not _is_assertion(error):
        return finding
    return Finding(Kind.WRONG_OUTPUT, f"the test's own assertion failed\n{finding.message}", finding.file, finding.line)
