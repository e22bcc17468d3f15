import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import OLDER_FLAVORS, Project  # noqa: E402


@pytest.fixture
def project(tmp_path):
    """An empty project whose suites are in `suites`."""
    return Project(tmp_path)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """`make test` checks every shipped entry's golden, and leaves running the older flavors to `make test-slow`."""
    for item in items:
        if item.get_closest_marker("irguard") and item.stage == "emulator" and item.entry.flavor in OLDER_FLAVORS:
            item.add_marker("slow")
