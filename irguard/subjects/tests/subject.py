"""Pinned tests behind the `Subject` protocol. Each job starts a pytest of its own, on a card that is already there."""

import contextlib
import functools
import importlib.util
import linecache
import os
import pkgutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import _pytest
import pluggy
import pytest

from irguard import frontends
from irguard.analysis.reach import reach_by_parameter
from irguard.card.autograd import keep_forkable
from irguard.card.extended.activity import Activity
from irguard.card.extended.generators import seed_all
from irguard.card.extended.gpu import extended_card, like_the_emulated_card
from irguard.card.tape import Tape
from irguard.devices import DeviceKind
from irguard.devices.autotune_notes import with_tuning
from irguard.devices.base import Device
from irguard.devices.emulator import Emulator
from irguard.devices.run_log import Ending
from irguard.devices.silicon import Silicon
from irguard.devices.stops import is_assertion
from irguard.frontends.session import current
from irguard.goldens.launch_hashes import CaseLaunches
from irguard.isolation import blame, folders, server, watcher
from irguard.isolation.messages import Milestone
from irguard.model import Call, Declaration, Finding, Kind, Launch, LaunchError, Program, Skip, sha256, target_for
from irguard.model.coverage import Coverage
from irguard.model.reach import Reach, narrowest
from irguard.model.seen import CallSeen, CaseSeen, Seen
from irguard.settings.search import SearchSettings
from irguard.settings.waivers import WAIVABLE_IN_A_CASE, sift
from irguard.subjects import TESTS, ImportStep, SubjectSource
from irguard.subjects.children import parent as children
from irguard.subjects.compiled import as_ran, toolchain_in_use
from irguard.subjects.in_process import complete_log, options_for
from irguard.subjects.protocol import Subject, Traced, Waivers
from irguard.subjects.results import Discovery, Explored, Ran
from irguard.subjects.setup import enter
from irguard.subjects.side_launches import as_a_real_runtime
from irguard.subjects.tests import early_imports, sessions
from irguard.subjects.tests.call_trace import TraceListener
from irguard.subjects.tests.inputs import Inputs
from irguard.subjects.tests.module_tensors import ModuleTensors
from irguard.subjects.tests.outcomes import Outcomes, SkippedAsTooLarge
from irguard.subjects.tests.tape import tape_of
from irguard.subjects.tests.tracer import Tracer
from irguard.subjects.tests.wrappers import Wrappers
from irguard.subjects.tests.writes import Writes

_OF_THE_SANITIZERS = {*WAIVABLE_IN_A_CASE} - {Kind.SWALLOWED_ERROR}


class PinnedTests(Subject):
    def __init__(self, source: SubjectSource, gpu: DeviceKind | None = None) -> None:
        self._root, self._file, self._tests = source.root, "", source.tests
        tempfile.tempdir = str(folders.current.scratch)  # where no cached result depends on anything
        blame.libraries += tuple(os.path.join(package.__path__[0], "") for package in (_pytest, pluggy))
        session, target = current(), target_for(current().arch)
        if source.tests.autotune != "all":
            session.tuning.in_main_rounds.clear()  # as in format 2, which then took only first configs
        self._activity = Activity()
        self._tracer = Tracer(self._activity, source.root)
        self._for_life = contextlib.ExitStack()
        self._device: Device
        if gpu is None:
            # Only the jobs that judge a test ask for line tables.
            options = options_for(source.tests, ())
            options = replace(options, sanitize=session.lines, notes_coverage=session.lines)
            self._device = Emulator(target, replace(options, too_large=SkippedAsTooLarge))
            self._for_life.enter_context(extended_card(self._device, target, activity=self._activity))
        else:
            self._device = silicon = pkgutil.resolve_name(gpu.implementation)(target)
            self._for_life.enter_context(like_the_emulated_card(target, gpu.native))
            session.on_call = lambda call: self._start_on(silicon, call)
            session.allocate = silicon.variable
        enter(source)
        self._imported = sessions.Collecting(source.root, self._device)
        self._module_tensors = ModuleTensors()
        self._module_tensors.find_new()
        if source.name is not None:
            self.load(source.name)

    def import_early(self, steps: Sequence[ImportStep]) -> None:
        if not early_imports.are_done(steps):
            self._pytest([steps[0].anchor], "--collect-only", plugin=early_imports.ImportingEarly(steps))
            complete_log(self._device)
            if self._device.log.findings or self._device.log.ending("passed").is_unchecked:
                raise early_imports.NotAsIfAlone("what went wrong belongs to each file")
            self._module_tensors.find_new()

    def load(self, file: str) -> None:
        self._file = self._tracer.test_file = file
        early_imports.refuse_if_it_differs(self._root / file)
        self._pytest([file], "--collect-only", plugin=self._imported)
        if any("torch.testing" in line for line in linecache.getlines(str(self._root / file))):
            # Or each entry's first `assert_close` would take a second to import it, with SymPy.
            importlib.import_module("torch.fx.experimental.symbolic_shapes")
        self._module_tensors.find_new()
        self._module_tensors.save()

    def discover(self, sources: Sequence[str], skip: Sequence[str]) -> Discovery:
        found = sessions.Collecting(
            self._root, self._device, skip, lambda module: server.report_milestone(Milestone(module))
        )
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

    def lower(self, suite: str, config: str, expand: bool, old_hashers: Sequence[str], further: bool) -> Traced | Skip:
        """`LaunchHashes` have each distinct launch once. The tape has their order, and all else that wrappers do."""
        session, described, launches, seen = current(), CaseLaunches(), list[Launch](), set[str]()

        def pin(call: Call) -> None:
            alone = CaseLaunches()
            alone.add_step({}, Tape([call]))
            if (text := repr(alone)) not in seen:
                seen.add(text)
                launches.extend(call.launches)
                if not session.tuning.is_further:
                    described.add_step({}, Tape([call]))

        main_programs, tapes, asserts, findings = list[Program](), {}, True, list[Finding]()
        for name, test in self._rounds(config, further=further, before_call=pin):
            if test.skip:
                return test.skip
            if test.error is not None and not (launches and (test.log.findings or is_assertion(test.error))):
                raise LaunchError(_blamed(test.error)) if session.tuning.describe() else test.error
            if not session.tuning.is_further:
                main_programs = list(session.programs)
            wrappers = Wrappers(test.trace)
            tapes[name] = tape_of(wrappers.calls(), test.trace.is_threaded)
            asserts &= wrappers.asserts_on_results
            # The sanitizers are on only if the job wants line tables, and must not change its result.
            findings += (each for each in _findings_of(test) if each.fatal or each.kind not in _OF_THE_SANITIZERS)
        reach = narrowest(_reaches(launches))
        return Traced({"": described}, main_programs, tapes, reach, has_reference=asserts, findings=tuple(findings))

    def run(self, suite: str, config: str, device: DeviceKind, waivers: Waivers) -> Ran | Skip:
        findings, logs, has_passed, asserts = list[Finding](), [], True, True
        with as_a_real_runtime(self._device):
            for _, test in self._rounds(config, waivers):
                if test.skip:
                    return test.skip
                findings += _findings_of(test)
                logs.append(test.log)
                has_passed &= test.ending is Ending.PASSED
                # On a GPU nothing is traced. It has been lowered, which shows the same.
                asserts &= device.is_gpu or Wrappers(test.trace).asserts_on_results
        notes = () if asserts or findings else (f"{TESTS.lack_of_reference}, so it is no evidence",)
        return as_ran(findings, logs, notes, validated=has_passed and asserts)

    def observe(self, suite: str, config: str, waivers: Waivers, as_if_large: bool) -> Seen:
        self._device.options = replace(self._device.options, as_if_large=as_if_large)
        writes, inputs, seen = Writes(self._activity), Inputs(), {}
        for name, test in self._rounds(config, waivers, True, writes.before_call, writes.after_call, (inputs, writes)):
            wrappers = [] if test.skip else Wrappers(test.trace).calls()
            calls = tuple(map(CallSeen, inputs.of(wrappers), map(writes.results_of, wrappers)))
            findings = tuple(test.log.findings if test.skip else _findings_of(test))
            texts = {"".join(linecache.getlines(file)) for file in (self._file, *test.trace.test_files)}
            code = None if test.skip else sha256(repr((config, sorted(texts))))
            waived = frozenset((waiver.kind, waiver.at) for waiver in test.log.waived)
            seen[name] = CaseSeen(code, {}, findings, waived, calls)
        return seen

    def explore(self, suite: str, configs: Sequence[str], settings: SearchSettings) -> Explored | Skip:
        """Each parameter set is run as it is, and then they share one search."""
        from irguard.subjects.tests.search.pinned import SearchingPinned

        keep_forkable()
        runs = [self.run(suite, config, self._device.kind, settings.waivers) for config in configs]
        ran = [each for each in runs if isinstance(each, Ran)]
        if findings := tuple(finding for each in ran for finding in each.findings):
            reached = Coverage.of(each.coverage for each in ran)
            return Explored(findings, tried=("nothing but the tests themselves, since those fail",), coverage=reached)
        assert isinstance(self._device, Emulator)
        searching = SearchingPinned(configs, self._device, self._root, settings)
        with as_a_real_runtime(self._device), watcher.paused():
            self._pytest([f"{self._file}::{sessions.function_of(configs[0])}"], plugin=searching)
        skip = next((each for each in runs if isinstance(each, Skip)), None)
        if skip is not None and not ran and not searching.has_started:
            return skip
        unchecked = (each for each in runs if isinstance(each, Skip) and each.kind is Kind.UNCHECKED)
        left = sift((Finding(it.kind, it.message, test=it.test) for it in unchecked), settings.waivers)[0]
        return searching.explored(left, ran)

    def _rounds(
        self,
        config: str,
        waivers: Waivers = (),
        further: bool = True,
        before_call: Callable[[Call], None] = lambda call: None,
        after_call: Callable[[Call], None] = lambda call: None,
        listeners: Sequence[TraceListener] = (),
    ) -> Iterator[tuple[str, sessions.Running]]:
        """Runs the test, with new fixtures, for each autotune config in turn, until one raises or faults."""
        session, device = current(), self._device

        def begin(milestone: Milestone) -> None:
            server.report_milestone(milestone)
            if round == 0:
                session.programs.clear()
                session.tuning.forget()
            if session.tuning.is_further:
                self._module_tensors.restore()
            if round == 0 or session.tuning.is_further:
                seed_all(0)

        def restart_timeout(call: Call) -> None:
            if test.milestone is not None:
                server.report_milestone(test.milestone)
            before_call(call)

        def show_progress(line: str) -> None:
            server.report_milestone(replace(test.milestone or Milestone(""), news=line))

        device.options = replace(device.options, on_progress=show_progress)
        device.options = replace(device.options, waivers=waivers, before_call=restart_timeout, after_call=after_call)
        tracing = contextlib.nullcontext if device.kind.is_gpu else functools.partial(self._tracer.tracing, listeners)
        for round in session.tuning.rounds(further and self._tests.autotune != "first"):
            test = sessions.Running(self._root, config, begin, tracing)
            # On a GPU, the lowering has already refused a test that launches in another process.
            with children.watching(device, refuses=True) if isinstance(device, Emulator) else contextlib.nullcontext():
                self._pytest([f"{self._file}::{sessions.function_of(config)}"], plugin=test)
            if test.outcome is None:
                raise LookupError(f"{self._file} has no test {config} when it is collected on its own")
            if round and test.ending in (Ending.SKIPPED, Ending.NO_KERNEL) and test.skip:
                message = f"the test passes with the first autotune configs, but with others {test.skip.message}"
                raise LaunchError(with_tuning(Finding(Kind.ERROR, message)))
            if round == 0:
                on_import, waived = sift(self._imported.findings, waivers)
                test.log.findings[:0] = on_import
                test.log.waived |= waived
            yield f"autotune round {round + 1}" if round else "", test
            if test.error is not None or any(finding.fatal for finding in test.log.findings):
                break

    def _start_on(self, device: Silicon, call: Call) -> None:
        device.options.before_call(call)
        device.start(call)

    def _pytest(self, paths: Iterable[str], *args: str, plugin: sessions.Listening) -> None:
        # pytest would trust its own .pyc of a test whose source has the same size and the same second.
        ours = ["-qq", "-s", "--assert=plain", "--maxfail=0", "-o", f"cache_dir={tempfile.mkdtemp()}"]
        if importlib.util.find_spec("xdist"):
            ours.append("-n0")
        plugins = [plugin, Outcomes(self._device, self._root), sessions.PassingOverOthers()]
        pytest.main([*self._tests.pytest_args, *ours, *args, *paths], plugins=plugins)
        if not plugin.has_collected:
            if isinstance(plugin.error, pytest.UsageError):
                raise LaunchError(_refused(plugin.error))
            raise plugin.error or RuntimeError("pytest ended before it collected any test")


def _refused(error: pytest.UsageError) -> Finding:
    lines = ["pytest refuses the `paths` or `pytest-args` of [tool.irguard.tests], or its own settings"]
    lines += "\n".join(map(str, error.args)).splitlines()
    if "not found: " in str(error):
        lines.append("a test's id holds its parameters, and changes with them")
    return Finding(Kind.ERROR, "\n  ".join(lines))


def _findings_of(test: sessions.Running) -> list[Finding]:
    """An exception after a fault only follows from it."""
    is_own = test.error is not None and not any(finding.fatal for finding in test.log.findings)
    return [*test.log.findings, _blamed(test.error)] if test.error and is_own else list(test.log.findings)


def _reaches(launches: Iterable[Launch]) -> Iterator[tuple[str, Reach]]:
    for launch in {(launch.program, launch.kernel): launch for launch in launches}.values():
        for parameter, reach in reach_by_parameter(frontends.with_large_tensors(launch), numbered=True).items():
            yield f"{launch.kernel} {parameter}", reach


def _blamed(error: BaseException) -> Finding:
    if isinstance(error, LaunchError) and error.finding.kind is Kind.UNCHECKED:
        return error.finding
    finding = with_tuning(blame.from_exception(error))
    if not is_assertion(error):
        return finding
    return Finding(Kind.WRONG_OUTPUT, f"the test's own assertion failed\n{finding.message}", finding.file, finding.line)
