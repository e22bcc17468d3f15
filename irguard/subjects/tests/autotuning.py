"""Runs a test once for each autotune config."""

import contextlib
import functools
from collections.abc import Callable, Generator

import pytest

from irguard.devices.base import Device
from irguard.frontends import session


class EachConfig:
    def __init__(self, device: Device, tries_all: bool) -> None:
        self._device = device
        self._tries_all = tries_all

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self, item: pytest.Item) -> Generator[None, None, None]:
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(item, "runtest", functools.partial(self._with_each_config, item, item.runtest))
            return (yield)

    def _with_each_config(self, item: pytest.Item, runtest: Callable[[], None]) -> None:
        __tracebackhide__ = True
        tuning = session.current().tuning
        if not self._tries_all:
            tuning.kept_choices.keep()  # from one test to the next, as on a card
        with contextlib.closing(tuning.rounds()) as rounds:  # type: ignore[type-var]
            for round in rounds:
                if round:
                    self._device.log.seconds = 0  # each config has the whole budget
                try:
                    runtest()
                except BaseException:
                    item.add_report_section("call", "irguard", tuning.describe())
                    raise
                if not self._tries_all:
                    self._device.log.first_config_only |= tuning.take_tuned_kernels()
                    break
        self._device.log.passed_over.update(tuning.skipped)
        tuning.skipped.clear()
