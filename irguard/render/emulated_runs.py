"""What is said at the end of an emulated run."""

import collections
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from irguard.devices.run_log import Ending, RunLog
from irguard.model import Finding
from irguard.model.grouping import group_by_key
from irguard.model.reach import narrowest
from irguard.render import findings, reach
from irguard.render.causes import Cause, among, by_cause
from irguard.render.text import and_more, printable
from irguard.settings import sites, waivers
from irguard.settings.waivers import Waiver

MADE_UP = "times and memory figures on the emulated card are made up"
_SHOWN_TESTS = 10
_TESTS_UNDER_A_FINDING = 3
_SHOWN_KERNELS = 5


def describe(found: Iterable[Finding], root: Path) -> str:
    return "\n".join(_describe(cause, root) for cause in among(found))


def of_tests(tests: Mapping[str, tuple[RunLog, Ending]], accepting: Iterable[Waiver], root: Path) -> Iterator[str]:
    """`accepting` are the waivers of the tests that were not checked."""
    causes: dict[str, list[str]] = {}
    for test, (log, ending) in sorted(tests.items()):
        if ending is Ending.NEEDS_HIP:
            causes.setdefault(f"needs HIP: {log.needs_hip}", []).append(test)
        elif ending is Ending.UNSUPPORTED and not log.findings:
            causes.setdefault(f"unsupported: {log.unanswered}", []).append(test)
    for each in by_cause((finding, test) for test, (log, _) in sorted(tests.items()) for finding in log.findings):
        yield f"{_describe(each, root)}\n{_met_by(each.met_by)}\n"
    for cause, met_by in causes.items():
        yield f"{printable(cause)}\n{_met_by(met_by)}\n"
    too_large = [f"{test}: {log.too_large}" for test, (log, end) in tests.items() if end is Ending.TOO_LARGE]
    if too_large:
        yield f"too large (--irguard-budget SECONDS allows more)\n{_listed(sorted(too_large), '  ')}\n"
    yield from of_launches((log for log, _ in tests.values()), "--irguard-autotune", accepting)
    yield counts(tests)


def counts(tests: Mapping[str, tuple[RunLog, Ending]]) -> str:
    endings = collections.Counter(ending for _, ending in tests.values())
    return ", ".join(f"{endings[ending]} {ending.value}" for ending in Ending if endings[ending]) or "no test ran"


def of_unchecked(unchecked: Sequence[Finding], command: str | None) -> Iterator[str]:
    """Those that no waiver accepts. `command` would write their waivers."""
    count = f"{len(unchecked)} test{' was' if len(unchecked) == 1 else 's were'}"
    yield f"{count} not checked, and no `unchecked` waiver accepts that, so this run fails"
    yield _listed(sorted(finding.test or finding.headline for finding in unchecked), "  ")
    if command is not None:
        yield f"to write those waivers, and one for each finding above:\n  {printable(command)}"


def of_failed_shard(name: str, status: int, tests: list[str]) -> Iterator[str]:
    """`tests` are those that failed with no finding."""
    yield f"pytest exited with status {status} in {name}, so this run fails; that job's log has pytest's report"
    if tests:
        yield _listed(tests, "  ")


def of_reach(logs: Iterable[RunLog], root: Path, is_verbose: bool) -> Iterator[str]:
    found = group_by_key(item for log in logs for item in log.reach.items())
    kernels = {name: narrowest(pair for each in found[name] for pair in each.items()) for name in sorted(found)}
    limits = {
        name: [it.urgency for it in each.values() if it.bytes and not it.is_weight] for name, each in kernels.items()
    }
    limited = sorted(filter(limits.get, kernels), key=lambda kernel: min(limits[kernel]))
    if kernels:
        yield f"reach: {len(limited)} of {len(kernels)} kernels have offsets that wrap in a large enough tensor"
    for kernel in {**dict.fromkeys(limited), **kernels} if is_verbose else limited[:_SHOWN_KERNELS]:
        shown = {name: each for name, each in kernels[kernel].items() if each.bytes or is_verbose}
        yield from map(printable, (f"  {kernel}", *(f"    {line}" for line in reach.lines(shown, root, is_verbose))))
    if not is_verbose and len(limited) > _SHOWN_KERNELS:
        yield f"  and {len(limited) - _SHOWN_KERNELS} more, which -v lists"


def of_searches(logs: Mapping[str, RunLog], root: Path, is_verbose: bool) -> Iterator[str]:
    searches = [(sites.without_parameters(test), log.searched) for test, log in sorted(logs.items()) if log.searched]
    if searches:
        yield "searched:" if is_verbose else "searched (-v lists each trial):"
    for function, searched in searches:
        if searched.has_started:
            yield printable(f"  {function}: {searched.headline}")
            yield from (printable(f"    {findings.relative(line, root)}") for line in searched.lines if is_verbose)
    idle = group_by_key((it.headline.rpartition("\n")[2], name) for name, it in searches if not it.has_started)
    for cause, functions in idle.items():
        yield f"  not searched ({printable(findings.relative(cause, root))}):\n{_listed(functions, '    ')}"


def of_launches(logs: Iterable[RunLog], autotune_option: str, accepting: Iterable[Waiver] = ()) -> Iterator[str]:
    logs = list(logs)
    for waiver in sorted({waiver for log in logs for waiver in log.waived}.union(accepting), key=str):
        yield printable(f"waived: {waiver}: {waiver.reason}")
    if passed_over := sorted({line for log in logs for line in log.passed_over}):
        yield _listed(passed_over, "")
    if suspected := sorted({f"{finding.headline}; no assertion failed" for log in logs for finding in log.suspected}):
        yield _listed(suspected, "")
    if tuned := sorted({kernel for log in logs for kernel in log.first_config_only}):
        names = ", ".join(tuned[:_SHOWN_KERNELS]) + and_more(len(tuned) - _SHOWN_KERNELS)
        yield printable(f"only the first autotune config ran of {names}; `{autotune_option} all` runs the others")
    if graphs := sum(log.compiled_graphs for log in logs):
        count = "1 graph" if graphs == 1 else f"{graphs} graphs"
        yield f"torch.compile traced {count}; eager operations ran in place of Inductor's own kernels"
    launches, repeats = sum(log.launches for log in logs), sum(log.repeats for log in logs)
    repeated = f", of which {repeats} repeated an earlier one and were not computed again" if repeats else ""
    yield f"{launches} launch{'es' * (launches != 1)}{repeated}; {MADE_UP}"


def waive(found: Iterable[Finding], root: Path) -> Iterator[str]:
    """Write a waiver for each finding that can have one, and say so."""
    added = waivers.append(found, root)
    yield printable(f"added {len(added)} waiver{'s' * (len(added) != 1)} to {root / 'pyproject.toml'}; run again")
    yield from (printable(f"  {waiver}") for waiver in added)


def _describe(cause: Cause, root: Path) -> str:
    return "\n".join([cause.first.kind.value, *(f"  {line}" for line in findings.lines(cause, root))])


def _met_by(tests: list[str]) -> str:
    return f"  met by:\n{_listed(tests, '    ', _TESTS_UNDER_A_FINDING)}"


def _listed(lines: list[str], indent: str, most: int = _SHOWN_TESTS) -> str:
    more = [f"and {len(lines) - most} more"] if len(lines) > most else []
    return textwrap.indent("\n".join(map(printable, lines[:most] + more)), indent)
