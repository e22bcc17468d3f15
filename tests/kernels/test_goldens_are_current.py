"""`check` does not compare all that a golden holds, such as its reach. So only a bless shows that they are current."""

import subprocess
import sys

import pytest

from tests.support import REPOSITORY


@pytest.mark.slow
def test_a_bless_of_a_clean_checkout_changes_nothing():
    command = [sys.executable, "-m", "irguard", "bless", "--device", "emulator", "--arch", "gfx*"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0 and done.stdout.endswith("the goldens are up to date\n"), done.stdout
