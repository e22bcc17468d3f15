import pytest

from tests.report import drifting
from tests.support import Project


@pytest.fixture(scope="session")
def drifted(tmp_path_factory):
    """Blessed, committed, and then edited."""
    project = Project(tmp_path_factory.mktemp("drifted"), require="none")
    project.write("helpers.py", drifting.HELPERS)
    project.write("suites.py", drifting.SUITES)
    blessed = project.irguard("bless", "--write")
    assert blessed.code == 0, blessed
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Bless"]):
        project.git(*command)
    for edit in drifting.EDITS:
        project.edit(*edit)
    return project
