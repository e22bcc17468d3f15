"""`pytest --irguard-emulate ARCH`: any tests, on an emulated card."""

import contextlib

import pytest

from irguard.model import CannotStart
from irguard.pytest_plugin.crash_recovery import Standby
from irguard.pytest_plugin.summary import Closing
from irguard.subjects.card import installed
from irguard.subjects.options import resolve
from irguard.subjects.tests.outcomes import Judge, card_for_tests


def start(config: pytest.Config) -> None:
    given = config.known_args_namespace
    stack = contextlib.ExitStack()
    config.add_cleanup(stack.close)
    try:
        choices = {"budget": given.irguard_budget, "autotune": given.irguard_autotune, "setup": given.irguard_setup}
        card = card_for_tests(resolve(given.irguard_emulate, config.rootpath, **choices))
        config.pluginmanager.register(Standby(), "irguard-standby")
        stack.enter_context(installed(card))
    except CannotStart as error:
        raise pytest.UsageError(f"irguard: {error}") from error
    config.pluginmanager.register(Judge(card), "irguard-judge")
    lcov = given.irguard_coverage and config.invocation_params.dir / given.irguard_coverage
    config.pluginmanager.register(Closing(card, lcov), "irguard-summary")
