"""Projects whose suites are in this folder."""

import functools
import subprocess
import sys

import pytest

from tests.support import REPOSITORY, Project

REFUSALS = REPOSITORY / "tests/silicon/suites/refusals.py"


@functools.cache
def _card():
    # In a process of its own: one that has started the driver cannot fork.
    probe = "from irguard.jobs.machine import FindCard; card = FindCard().run(); print(card.kind.name if card else '')"
    return subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True, check=True).stdout.strip()


def require(device):
    if device not in ("emulator", _card()):
        pytest.skip(f"there is no {device} device")


def project_of(root, module):
    return project_with(root, f"tests.silicon.suites.{module}")


def project_with(root, module, flavors=None):
    """The setup hook runs before suites are imported, and lets the project import from this repository."""
    project = Project(root, suites=[module], flavors=flavors, setup="find_repository")
    project.write("find_repository.py", f"import sys\nsys.path.insert(0, {str(REPOSITORY)!r})\n")
    return project


def marked_line(config):
    (line,) = [n for n, text in enumerate(REFUSALS.read_text().splitlines(), 1) if text.endswith(f"refused: {config}")]
    return line
