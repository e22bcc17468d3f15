import gc
import os

import pytest

from irguard.isolation.process import ONE_THREAD

# Before NumPy and torch are imported: xdist has a process on every core, and idle threads spin.
os.environ.update(ONE_THREAD)
pytest.register_assert_rewrite("tests.support")

from tests.support import FLAVORS, OLDER_FLAVORS, Project  # noqa: E402

collect_ignore = ["gate/released", "conformance"]


@pytest.fixture
def project(tmp_path):
    """An empty project whose suites are in `suites`."""
    return Project(tmp_path)


@pytest.fixture(
    scope="module", params=[pytest.param(name, marks=[pytest.mark.slow] * (name in OLDER_FLAVORS)) for name in FLAVORS]
)
def flavor(request):
    """Each release of FlyDSL. The older ones are left to `make test-slow`."""
    return request.param


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("irguard") and _is_slow(item.stage, item.entry):
            item.add_marker("slow")


def pytest_collection_finish():
    """Or every full collection of garbage walks all of torch, and all the tests."""
    gc.freeze()


def pytest_unconfigure():
    """Triton reports objects that are still frozen at exit as leaks."""
    gc.unfreeze()


def _is_slow(stage, entry):
    """`make test` checks every FlyDSL entry's golden and runs the newest flavor. Of Triton's it takes one config."""
    if entry.flavor.startswith("triton"):
        return entry.config != "bf16-n1024" or (stage == "emulator" and entry.flavor != "triton39")
    return stage == "emulator" and entry.flavor in OLDER_FLAVORS
