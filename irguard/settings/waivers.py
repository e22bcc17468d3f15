"""`[[tool.irguard.waivers]]`: findings that the project has accepted, each by its kind and site."""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from irguard.model import TARGETS, CannotStart, Finding, Frame, Kind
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
)
BETWEEN_ENTRIES = (Kind.NAME_COLLISION, Kind.CACHE_KEY)
WAIVABLE = (*WAIVABLE_IN_A_CASE, *BETWEEN_ENTRIES)
UNJUDGED = "there when irguard was adopted; not yet judged"
_RUNS = ("suites", "tests")
_PLACEHOLDER = "..."


@dataclass(frozen=True)
class Waiver:
    kind: Kind
    at: str
    reason: str
    root: Path = field(compare=False)
    only: tuple[str, ...] = ()
    """Limits it to `suites` or to `tests`, or to some architectures."""

    def __str__(self) -> str:
        return f"{self.kind.value} at {self.at}"

    def applies(self, run: str, arch: str) -> bool:
        """`run` is `suites` or `tests`. Scripts and `irguard.emulate` count as tests."""
        runs, archs = {*self.only} & {*_RUNS}, {*self.only} - {*_RUNS}
        return (not runs or run in runs) and (not archs or arch in archs)

    def covers(self, finding: Finding) -> bool:
        return finding.kind is self.kind and not finding.fatal and self.is_among(sites.frames_of(finding))

    def is_among(self, frames: Iterable[Frame]) -> bool:
        return any(sites.contains(self.at, frame, self.root) for frame in frames)

    def has_run(self, frames: Iterable[Frame]) -> bool:
        """Whether code from its file is among these. A fix may well leave its function with no code at all."""
        return any(sites.contains(self.at.partition("::")[0], frame, self.root) for frame in frames)

    def stale(self) -> Finding:
        """The finding for a waiver that waived nothing although code from its file ran, or whose site is gone."""
        if sites.is_gone(self.at, self.root):
            advice = "the project has no such file or function; correct `at`, or remove the waiver"
        else:
            advice = 'remove it; or if other runs need it, limit it to those, as in only = ["tests", "gfx950"]'
        file = self.root / "pyproject.toml"
        lines = enumerate(file.read_text(encoding="utf-8-sig").splitlines(), 1)
        line = next((number for number, text in lines if self.at in text), None)
        return Finding(Kind.STALE_WAIVER, f"the waiver of {self} waives nothing\n{advice}", str(file), line)

    @property
    def table(self) -> dict[str, str]:
        return {"kind": self.kind.value, "at": self.at, "reason": self.reason}

    def toml(self) -> str:
        """For a report, which must print on a GPU node that has only irguard's checkout, and perhaps no tomlkit."""
        lines = (f"{name} = {json.dumps(text, ensure_ascii=False)}" for name, text in self.table.items())
        return "\n".join(["[[tool.irguard.waivers]]", *lines])


def sift(findings: Iterable[Finding], waivers: Collection[Waiver]) -> tuple[list[Finding], set[Waiver]]:
    """The findings that no waiver covers, and the waivers that covered the others."""
    covered = [(finding, {waiver for waiver in waivers if waiver.covers(finding)}) for finding in findings]
    return [finding for finding, by in covered if not by], {waiver for _, by in covered for waiver in by}


def waiver_for(finding: Finding, root: Path, reason: str = _PLACEHOLDER) -> Waiver | None:
    site = sites.site_of(finding, root) if finding.kind in WAIVABLE and not finding.fatal else None
    return None if site is None else Waiver(finding.kind, site, reason, root)


def parse(tables: Any, root: Path) -> tuple[Waiver, ...]:
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise ValueError(f"waivers is {tables!r:.80}; write each as a [[tool.irguard.waivers]] table")
    return tuple(dict.fromkeys(_waiver(f"waiver {number}", table, root) for number, table in enumerate(tables, 1)))


def _waiver(name: str, table: dict[str, Any], root: Path) -> Waiver:
    if unknown := sorted(table.keys() - {"kind", "at", "reason", "only"}):
        raise ValueError(f"{name} has the unknown key {unknown[0]!r}; the keys are kind, at, reason and only")
    kind, at, reason, only = table.get("kind"), table.get("at"), table.get("reason"), table.get("only", [])
    if kind not in (kinds := [each.value for each in WAIVABLE]):
        raise ValueError(f"{name} has the kind {kind!r}; only these can be waived: {', '.join(kinds)}")
    if not isinstance(at, str) or not re.fullmatch(r"[^:\0]+(::[\w.]+)?", at):
        raise ValueError(f'{name} is at {at!r}; name a file, or "file.py::function". A line number would move')
    if not isinstance(reason, str) or reason.strip() in ("", _PLACEHOLDER):
        raise ValueError(f"{name}, of {kind} at {at}, has no reason; write down why the finding is harmless")
    if not isinstance(only, list) or not all(word in (*_RUNS, *TARGETS) for word in only):
        raise ValueError(f'{name} has only = {only!r}; it lists "suites" or "tests", or architectures')
    return Waiver(Kind(kind), at, reason, root, tuple(only))


def append(findings: Iterable[Finding], root: Path, reason: str = UNJUDGED) -> list[Waiver]:
    """Add a waiver to pyproject.toml for each site of these findings that can be waived, and return those."""
    found = filter(None, (waiver_for(finding, root, reason) for finding in findings))
    waivers = sorted(set(found), key=lambda waiver: (waiver.at, waiver.kind))
    try:
        parse(tables := [waiver.table for waiver in waivers], root)
    except ValueError as error:
        raise CannotStart(f"the waivers cannot be added, and nothing was written: {error}") from error
    if tables:
        pyproject.add(root, {"waivers": tables})
    return waivers
