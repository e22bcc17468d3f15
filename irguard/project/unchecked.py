"""Fails a pinned test that was too large or needed HIP, unless a waiver accepts that."""

from collections.abc import Collection
from typing import TypeVar

from irguard.model import Finding, Kind, Skip
from irguard.settings.waivers import Waiver, sift

T = TypeVar("T")


def judged(outcome: T, waivers: Collection[Waiver]) -> T | Finding:
    """Workers leave this to the parent, so that a new waiver makes no test run again."""
    if not isinstance(outcome, Finding) or outcome.kind is not Kind.UNCHECKED:
        return outcome
    if accepting := sorted(sift([outcome], waivers)[1], key=str):
        return Skip(Kind.UNVALIDATED, f"{outcome.message}\nwaived {accepting[0]}: {accepting[0].reason}")
    return Finding(Kind.UNCHECKED, outcome.message, test=outcome.test)


def next_command(finding: Finding, rerun: str) -> str:
    return "irguard waive" if finding.kind is Kind.UNCHECKED else rerun
