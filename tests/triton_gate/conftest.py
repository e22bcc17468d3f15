import pytest

from tests.existing.cards import eager_card


@pytest.fixture(scope="module")
def shared_card(request):
    with eager_card(request.module.ARCH) as card:
        yield card


@pytest.fixture
def card(shared_card):
    """Of the module's `ARCH`, with a new log."""
    shared_card.open_log()
    return shared_card
