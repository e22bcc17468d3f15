"""The short diff that `check` and `bless` print under a drifted entry."""

from collections.abc import Mapping

from irguard.goldens.lowered import Lowered
from irguard.model import EntryId, Finding
from irguard.project.matrix import Matrix
from irguard.project.project import Project


def explain_drift(project: Project, matrix: Matrix, lowered: Mapping[EntryId, Lowered | Finding]) -> dict[EntryId, str]:
    drifted = {}
    for entry in matrix.entries:
        old, new = project.recorded(entry.id).golden, lowered[entry.id]
        if old and isinstance(new, Lowered) and not entry.expected_error and new.changes_from(old):
            drifted[entry.id] = new
    if not drifted:
        return {}
    from irguard.commands.diff import short_report  # slow to import, and most runs have no drift

    try:
        return short_report.explain(project, matrix, drifted)
    except Exception as error:  # the drift has to be reported even if its explanation fails
        return dict.fromkeys(drifted, f"the diff could not be made: {error!r}")
