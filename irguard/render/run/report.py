"""What the files of a run are written from, whichever way it was started."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irguard.model import Finding
from irguard.model.coverage import Coverage
from irguard.render.causes import Cause, by_cause

WHOLE_RUN = "(the whole run)"
"""In place of a test or an entry, for what is of none."""


@dataclass(frozen=True)
class NotChecked:
    name: str
    """Of a test, an entry or a kernel."""
    reason: str
    """Reports list those with one reason together."""
    detail: str = ""
    fails: bool = False


@dataclass(frozen=True)
class RunReport:
    command: str
    category: str
    """Equal for two runs if the later one's findings replace the earlier one's."""
    root: Path
    summary: str
    fails: bool
    entries: Sequence[Mapping[str, Any]]
    """Each entry, test or script, as JSON."""
    found: Sequence[tuple[Finding, str]]
    """Each with the entry, test or script that met it."""
    not_checked: Sequence[NotChecked]
    notes: Sequence[str]
    coverage: Coverage | None
    """If it was measured."""

    @functools.cached_property
    def causes(self) -> list[Cause]:
        return by_cause(self.found)
