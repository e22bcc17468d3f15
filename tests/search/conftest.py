from pathlib import Path

import pytest

from tests.support import Project
from tests.triton_gate.support import as_if_installed

HERE = Path(__file__).parent
ONLY_THE_MARKED_STAGES = """
import os
import pytest

def pytest_configure(config):
    config.addinivalue_line("markers", "stages: the families that the search runs")
    if not os.environ.get("ALL_STAGES"):
        from irguard.subjects.tests.search.function import FunctionSearch, Search

        add, run = Search.add, FunctionSearch.run

        def run_marked(self):
            wanted = self.items[0].get_closest_marker("stages").args
            Search.add = lambda search, family, *rest: family in wanted and add(search, family, *rest)
            return run(self)

        FunctionSearch.run = run_marked
"""


class Repository(Project):
    """It has kernels and ordinary tests, and no settings."""

    def __init__(self, root):
        self.root = root
        self.write("ops.py", (HERE / "ops.txt").read_text())
        self.write("test_ops.py", (HERE / "ordinary.txt").read_text())
        self.write("conftest.py", ONLY_THE_MARKED_STAGES)

    def pytest(self, *args, **variables):
        return self.python("-m", "pytest", "--tb=short", *args, env={**as_if_installed(), **variables})

    def explore(self, *args, **variables):
        """With time for every trial, so that no result depends on the clock."""
        options = ("--irguard-emulate=gfx950", "--irguard-explore", "--irguard-explore-seconds=800")
        return self.pytest(*options, *args, **variables)


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    return Repository(tmp_path_factory.mktemp("search"))


@pytest.fixture
def new_repository(tmp_path):
    return Repository(tmp_path)
