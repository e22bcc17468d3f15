import shutil

import pytest

from irguard.model import LaunchError
from tests.emulator.sources import kinds
from tests.native import both_engines

needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")


def verdicts(bench, launch):
    """Why the native engine gave the launch up, and the kinds that the interpreter found. `bench` compares the bits."""
    before = both_engines.outcomes.copy()
    try:
        findings = bench.run(launch)
    except LaunchError as error:
        findings = [*error.earlier, error.finding]
    (reason,) = both_engines.outcomes - before
    return reason, kinds(findings)
