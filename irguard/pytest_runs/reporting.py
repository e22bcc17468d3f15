"""The report of an emulated pytest, for its page, SARIF and JSON."""

import shlex
from collections.abc import Iterator

from irguard.devices.run_log import Ending
from irguard.model import Finding, Kind
from irguard.model.grouping import group_by_key
from irguard.pytest_runs.conclusion import NOTHING_RAN, Conclusion
from irguard.pytest_runs.record import PytestRun
from irguard.render import emulated_runs, findings
from irguard.render.run import of_logs
from irguard.render.run.report import WHOLE_RUN, NotChecked, RunReport
from irguard.settings import sites

_NO_FINDING = "the sanitizers found nothing; pytest's own report has the traceback"
_TESTS_FAILED = 1
"""pytest's exit status."""


def report_of(conclusion: Conclusion, shard: tuple[int, int] | None = None) -> RunReport:
    run, root, tests = conclusion.run, conclusion.settings.root, conclusion.tests
    found = [*_of_tests(conclusion), *((finding, WHOLE_RUN) for finding in _of_the_run(conclusion))]
    by_test = group_by_key((test, finding) for finding, test in found)
    logs = {test: log for test, (log, _) in tests.items()}
    not_checked = [*of_logs.not_checked(tests, set(by_test))]
    not_checked += [NotChecked(name, "could not be collected", why, fails=True) for name, why in _uncollected(run)]
    if shard is None:  # or the selected tests include other shards'
        not_checked += [NotChecked(test, "did not run") for test in sorted(run.ids.selected - set(run.finished))]
    of_shard = f"--irguard-shard={shard[0]}/{shard[1]}" if shard else ""
    selection = [findings.relative(shlex.join(run.selection), root), of_shard]
    is_searching = "--irguard-explore" in run.command
    return RunReport(
        command=" ".join(filter(None, [run.command, *selection])),
        category=" ".join(filter(None, ["pytest", run.arch, "explore" if is_searching else "", *selection])),
        root=root,
        summary=emulated_runs.counts(tests),
        fails=bool(found),
        entries=[of_logs.as_entry(test, ending, by_test.get(test, []), root) for test, (_, ending) in tests.items()],
        found=found,
        not_checked=not_checked,
        notes=[
            *emulated_runs.of_launches(logs.values(), "--irguard-autotune", conclusion.accepting),
            *emulated_runs.of_reach(logs.values(), root, is_verbose=True),
            *emulated_runs.of_searches(logs, root, is_verbose=True),
        ],
        coverage=conclusion.coverage,
    )


def _of_tests(conclusion: Conclusion) -> Iterator[tuple[Finding, str]]:
    """Each test that fails the run has a finding here, so that no file shows a failed run as clean."""
    unaccepted = set(conclusion.unchecked)
    for test, (log, ending) in conclusion.tests.items():
        test_id = conclusion.run.ids.by_nodeid.get(test)
        place = sites.place_of_test(test_id or test, conclusion.settings.root) or (None, None)
        if log.findings:
            yield from ((finding, test) for finding in log.findings)
        elif ending is Ending.UNSUPPORTED:
            yield Finding(Kind.UNSUPPORTED, log.unanswered or "", *place), test
        elif ending is Ending.FAILED:
            failure = conclusion.run.failures.get(test, "the test failed")
            yield Finding(Kind.ERROR, f"{failure}\n{_NO_FINDING}", *place), test
        elif ending.is_unchecked and log.unchecked(test_id) in unaccepted:
            yield log.unchecked(test_id), test
    for name, why in _uncollected(conclusion.run):
        place = sites.place_of_test(name, conclusion.settings.root) or (None, None)
        yield Finding(Kind.ERROR, f"pytest could not collect its tests: {why}", *place), name


def _uncollected(run: PytestRun) -> list[tuple[str, str]]:
    return sorted((name, why) for name, why in run.failures.items() if name not in run.logs)


def _of_the_run(conclusion: Conclusion) -> Iterator[Finding]:
    yield from conclusion.stale
    if conclusion.has_checked_nothing:
        yield Finding(Kind.UNVALIDATED, NOTHING_RAN)
    for name, run in {"this run": conclusion.run, **conclusion.failed_shards}.items():
        if _has_failed_outside_tests(run):
            yield Finding(Kind.ERROR, f"pytest exited with status {run.status} in {name}\nits own report says why")


def _has_failed_outside_tests(run: PytestRun) -> bool:
    """As when a plugin fails it, or Ctrl-C stops it."""
    has_failed_tests = bool(run.failures) or "failed" in run.outcomes.values()
    return bool(run.status) and not (run.status == _TESTS_FAILED and has_failed_tests)
