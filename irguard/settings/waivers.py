"""`[[tool.irguard.waivers]]`: findings that the project has accepted, each by its kind and site."""

import functools
import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, get_args

from irguard.findings import OF_AN_ACCESS, LoadOrStore
from irguard.model import EMULATED, CannotStart, Finding, Frame, Kind
from irguard.model.grouping import group_by_key
from irguard.settings import pyproject, sites

WAIVABLE_IN_A_CASE = (
    Kind.WEAK_CHECK,
    Kind.REPLAY,
    Kind.RETAINED_TENSOR,
    Kind.HOST_SYNC,
    Kind.OUT_OF_BOUNDS,
    Kind.OFFSET_OVERFLOW,
    Kind.MISALIGNED,
    Kind.UNINITIALIZED,
    Kind.RACE,
    Kind.MISSING_WAIT,
    Kind.BARRIER_DIVERGENCE,
    Kind.UNDEFINED_VALUE,
    Kind.SWALLOWED_ERROR,
)
BETWEEN_ENTRIES = (Kind.NAME_COLLISION, Kind.CACHE_KEY)
WAIVABLE = (*WAIVABLE_IN_A_CASE, *BETWEEN_ENTRIES, Kind.UNCHECKED)
WAIVABLE_IN_A_TRIAL = (
    *(Kind.WRONG_OUTPUT, Kind.WRONG_STATE, Kind.UNWRITTEN_OUTPUT, Kind.STRAY_WRITE, Kind.WRONG_LAYOUT),
    *(Kind.WRONG_GRADIENT, Kind.ILLEGAL_LAUNCH, Kind.DEADLOCK, Kind.ENDLESS_LOOP, Kind.ERROR, Kind.UNVALIDATED),
)
"""The input of a trial may be one that the project never meant to take."""
SEARCH = "explore"
ACCESSES = get_args(LoadOrStore)
UNJUDGED = "there when irguard was adopted; not yet judged"
_RUNS = ("suites", "tests", SEARCH)
_PLACEHOLDER = "..."


@dataclass(frozen=True)
class Waiver:
    kind: Kind
    at: str
    reason: str
    root: Path = field(compare=False)
    only: tuple[str, ...] = ()
    """Limits it to `suites`, `tests` or `explore`, or to some architectures."""
    access: LoadOrStore | None = None

    def __str__(self) -> str:
        is_for_stores = self.access == "store" and self.kind is not Kind.RACE  # every race has a store
        return f"{self.kind.value} at {self.at}{' (stores)' if is_for_stores else ''}"

    @functools.cached_property
    def site(self) -> str:
        return sites.normalized(self.at)

    @property
    def is_gone(self) -> bool:
        """Tests can be inherited or generated, so of a test's id only the file is looked up."""
        if self.kind is Kind.UNCHECKED:
            return not (self.root / self.at.partition("::")[0]).exists()
        return sites.is_gone(self.at, self.root)

    def applies(self, run: str, arch: str) -> bool:
        """`run` is `suites`, `tests` or `explore`. Scripts and `irguard.emulate` count as tests."""
        runs, archs = {*self.only} & {*_RUNS}, {*self.only} - {*_RUNS}
        return (not runs or run in runs) and (not archs or arch in archs)

    @property
    def is_for_trials(self) -> bool:
        return {*self.only} & {*_RUNS} == {SEARCH}

    def covers(self, finding: Finding) -> bool:
        return bool(sift([finding], [self])[1])

    def is_among(self, frames: Iterable[Frame]) -> bool:
        return self.site in sites.containing(frames, self.root)

    def has_run(self, frames: Iterable[Frame]) -> bool:
        """Whether code from its file is among these. A fix may well leave its function with no code at all."""
        files = {sites.path_of(file, self.root) for file in {frame.file for frame in frames}}
        return self.kind is not Kind.UNCHECKED and self.site.partition("::")[0] in files

    def stale(self, has_no_test: bool = False) -> Finding:
        """The finding for a waiver that waived nothing although code from its file ran, or whose site is gone."""
        if has_no_test:
            advice = "its file has no such test; correct `at`, or remove the waiver"
        elif self.is_gone:
            advice = "the project has no such file or function; correct `at`, or remove the waiver"
        else:
            advice = 'remove it; or if other runs need it, limit it to those, as in only = ["tests", "gfx950"]'
        file = self.root / "pyproject.toml"
        lines = enumerate(file.read_text(encoding="utf-8-sig").splitlines(), 1)
        line = next((number for number, text in lines if f'{self.at}"' in text or f"{self.at}'" in text), None)
        return Finding(Kind.STALE_WAIVER, f"the waiver of {self} waives nothing\n{advice}", str(file), line)

    @property
    def table(self) -> dict[str, str | list[str]]:
        table = {"kind": self.kind.value, "at": self.at, "access": self.access, "only": [*self.only]}
        return {**{key: value for key, value in table.items() if value}, "reason": self.reason}

    def toml(self) -> str:
        """For a report, which must print on a GPU node that has only irguard's checkout, and perhaps no tomlkit."""
        lines = (f"{name} = {json.dumps(text, ensure_ascii=False)}" for name, text in self.table.items())
        return "\n".join(["[[tool.irguard.waivers]]", *lines])


def covers_access(waived: str | None, finding: Finding) -> bool:
    """A waiver that names no access is for loads. But every race has a store, so one of a race is then for both."""
    if waived is None:
        return finding.access != "store" or finding.kind is Kind.RACE
    return waived == (finding.access or "load")


def sift(findings: Iterable[Finding], waivers: Collection[Waiver]) -> tuple[list[Finding], set[Waiver]]:
    """The findings that no waiver covers, and the waivers that covered the others."""
    findings = list(findings)
    if not findings or not waivers:
        return findings, set()
    root = next(iter(waivers)).root
    by_site = group_by_key(((waiver.kind, waiver.site), waiver) for waiver in waivers)
    kept, used = [], set()
    for finding in findings:
        there = (waiver for site in _sites_of(finding, root) for waiver in by_site.get((finding.kind, site), ()))
        usable = (waiver for waiver in there if (finding.trial if waiver.is_for_trials else not finding.fatal))
        covering = {waiver for waiver in usable if covers_access(waiver.access, finding)}
        used |= covering
        if not covering:
            kept.append(finding)
    return kept, used


def _sites_of(finding: Finding, root: Path) -> set[str]:
    if finding.kind is Kind.UNCHECKED:
        return sites.containing_test(finding.test) if finding.test else set()
    return sites.containing(sites.frames_of(finding), root)


def waiver_for(finding: Finding, root: Path, reason: str = _PLACEHOLDER) -> Waiver | None:
    only = (SEARCH,) if finding.trial else ()
    if finding.kind not in (*WAIVABLE, *(WAIVABLE_IN_A_TRIAL if only else ())) or (finding.fatal and not only):
        return None
    site = finding.test if finding.kind is Kind.UNCHECKED else sites.site_of(finding, root)
    return None if site is None else Waiver(finding.kind, site, reason, root, only, finding.access)


def parse(tables: Any, root: Path) -> tuple[Waiver, ...]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError(f"waivers is {tables!r:.80}; write each as a [[tool.irguard.waivers]] table")
    return tuple(dict.fromkeys(_waiver(f"waiver {number}", table, root) for number, table in enumerate(tables, 1)))


def _waiver(name: str, table: dict[str, Any], root: Path) -> Waiver:
    if unknown := sorted(table.keys() - {"kind", "at", "access", "reason", "only"}):
        raise ValueError(f"{name} has the unknown key {unknown[0]!r}; the keys are kind, at, access, reason and only")
    kind, at, reason, only = table.get("kind"), table.get("at"), table.get("reason"), table.get("only", [])
    kinds, of_trials = ([each.value for each in group] for group in (WAIVABLE, WAIVABLE_IN_A_TRIAL))
    is_for_trials = isinstance(only, list) and [word for word in _RUNS if word in only] == [SEARCH]
    if kind not in kinds and not (is_for_trials and kind in of_trials):
        rule = f'only these can be waived: {", ".join(kinds)}; and with only = ["{SEARCH}"]: {", ".join(of_trials)}'
        raise ValueError(f"{name} has the kind {kind!r}; {rule}")
    if kind == Kind.UNCHECKED.value:
        if not isinstance(at, str) or not re.fullmatch(r"(?s)[^:\0]+(::.+)?", at):
            raise ValueError(f'{name} is at {at!r}; name a test as pytest does, such as "tests/test_a.py::test_b"')
    elif not isinstance(at, str) or not re.fullmatch(r"[^:\0]+(::[\w.]+)?", at):
        raise ValueError(f'{name} is at {at!r}; name a file, or "file.py::function". A line number would move')
    if not isinstance(reason, str) or reason.strip() in ("", _PLACEHOLDER):
        raise ValueError(f"{name}, of {kind} at {at}, has no reason; write down why the finding is harmless")
    if not isinstance(only, list) or not all(word in (*_RUNS, *EMULATED) for word in only):
        raise ValueError(f'{name} has only = {only!r}; it lists "suites", "tests" or "explore", or architectures')
    if (access := table.get("access")) is not None and (access not in ACCESSES or Kind(kind) not in OF_AN_ACCESS):
        having = ", ".join(each.value for each in OF_AN_ACCESS)
        raise ValueError(f'{name} has access = {access!r}; it is "load" or "store", and only for {having}')
    return Waiver(Kind(kind), at, reason, root, tuple(only), access)


def append(findings: Iterable[Finding], root: Path, reason: str = UNJUDGED) -> list[Waiver]:
    """Add a waiver to pyproject.toml for each site of these findings that can be waived, and return those."""
    found = filter(None, (waiver_for(finding, root, reason) for finding in findings))
    waivers = sorted(set(found), key=lambda waiver: (waiver.at, waiver.kind, waiver.access or ""))
    try:
        parse(tables := [waiver.table for waiver in waivers], root)
    except ValueError as error:
        raise CannotStart(f"the waivers cannot be added, and nothing was written: {error}") from error
    if tables:
        pyproject.add(root, {"waivers": tables})
    return waivers
