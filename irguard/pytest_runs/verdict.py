"""What the tests of an emulated run leave unchecked, and which waivers they no longer need."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from irguard.devices.run_log import Ending, RunLog
from irguard.model import Finding, Kind
from irguard.model.grouping import group_by_key
from irguard.settings import sites
from irguard.settings.waivers import Waiver

Tests = Mapping[str, tuple[RunLog, Ending]]
"""Those that ran, by their ids."""


def widened(unchecked: Collection[Finding], collected: Collection[str]) -> list[Finding]:
    """Each is of its test's whole function, if these are all the parameter sets that it has."""
    ids = {finding.test for finding in unchecked}
    functions = group_by_key((sites.without_parameters(test), test) for test in collected)
    whole = {test: function for function, tests in functions.items() if ids.issuperset(tests) for test in tests}
    return [replace(each, test=whole[each.test]) if each.test in whole else each for each in unchecked]


def stale_for_findings(waivers: Collection[Waiver], tests: Tests) -> set[Waiver]:
    """A waiver is judged only if each test that reached its file ran to its end."""
    reached = {waiver for log, ending in tests.values() if ending is Ending.PASSED for waiver in log.reached}
    excused = {waiver for log, ending in tests.values() if ending is not Ending.PASSED for waiver in log.reached}
    excused.update(*(log.waived for log, _ in tests.values()))
    return (reached - excused) | {waiver for waiver in waivers if waiver.is_gone}


def stale_for_tests(waivers: Collection[Waiver], tests: Tests, collected: Collection[str]) -> set[Waiver]:
    """The `unchecked` ones whose tests all passed, as they would with less memory too."""
    at = group_by_key((site, test) for test in collected for site in sites.containing_test(test))
    stopped = {site for test in tests if tests[test][1].is_unchecked for site in sites.containing_test(test)}

    def passes_anywhere(test: str) -> bool:
        return test in tests and tests[test][1] in (Ending.PASSED, Ending.NO_KERNEL) and tests[test][0].fits_any_machine

    judged = (waiver for waiver in waivers if waiver.kind is Kind.UNCHECKED and waiver.site not in stopped)
    return {waiver for waiver in judged if waiver.site in at and all(map(passes_anywhere, at[waiver.site]))}


def without_a_test(waivers: Collection[Waiver], collected: Collection[str]) -> set[Waiver]:
    """The `unchecked` ones whose file was collected, and has no such test."""
    known = {site for test in collected for site in sites.containing_test(test)}
    missing = (waiver for waiver in waivers if waiver.kind is Kind.UNCHECKED and waiver.site not in known)
    return {waiver for waiver in missing if waiver.site.partition("::")[0] in known}
