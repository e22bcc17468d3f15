import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import Project  # noqa: E402


@pytest.fixture
def project(tmp_path):
    """An empty project whose suites are in `suites`."""
    return Project(tmp_path)
