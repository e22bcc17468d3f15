"""`irguard waive`: writes a waiver for every finding there is today, so that only new ones fail."""

from dataclasses import replace

from irguard import devices
from irguard.commands.run import run
from irguard.model import Outcome
from irguard.project import unchecked
from irguard.project.matrix import Matrix
from irguard.project.project import Project
from irguard.settings import waivers


def waive(project: Project, matrix: Matrix, reason: str) -> Outcome:
    """The outcome is that of a run with the new waivers, so it fails for whatever cannot be waived."""
    written: list[waivers.Waiver] = []
    while True:
        # A case stops at the first step that has a finding, so waiving that one may uncover another.
        outcome = run(project, matrix, devices.Card(devices.EMULATOR))
        findings = [finding for result in outcome.results for finding in result.findings]
        unwaived, _ = waivers.sift(findings, written)
        if not (added := waivers.append(unwaived, project.settings.root, reason)):
            break
        written += added
        project.settings = replace(project.settings, waivers=(*project.settings.waivers, *added))
        entries = (replace(it, broken=unchecked.judged(it.broken, project.waivers_for(it))) for it in matrix.entries)
        matrix = replace(matrix, entries=tuple(entries))
    ending = f"added {len(written)} waiver{'s' * (len(written) != 1)} to pyproject.toml"
    return replace(outcome, command="waive", notes=(*outcome.notes, ending, *(f"  {waiver}" for waiver in written)))
