"""Repeated launches cost little, and one that is too large is known beforehand."""

import contextlib

import pytest
import torch

from irguard.card.extended.gpu import extended_card
from irguard.card.virtual_cuda import Stream
from irguard.devices.emulator import Emulator
from irguard.devices.options import DeviceOptions, TooLarge
from irguard.frontends.session import Session, capturing
from irguard.model import Kind, target_for
from tests.existing.gpu_ops import add_one_by_one, axpy, racy_fill


@contextlib.contextmanager
def card_with(budget):
    card = Emulator(target_for("gfx950"), DeviceOptions(is_eager=True, budget=budget, estimates=True))
    with capturing(Session("gfx950"), Stream), extended_card(card, card.target):
        yield card


@pytest.fixture
def card():
    with card_with(60) as card:
        yield card


def ones(size=100):
    return torch.ones(size, device="cuda")


def kinds(card):
    return [finding.kind for finding in card.log.findings]


def test_a_benchmark_over_copies_and_new_outputs_computes_one_launch(card):
    outputs = [axpy(ones(), ones()) for _ in range(20)]
    assert (card.log.launches, card.log.repeats) == (20, 19)
    assert axpy(outputs[-1], outputs[-2]).tolist() == [9] * 100
    assert kinds(card) == []  # a repeat's output counts as written


def test_changed_memory_or_arguments_are_computed_again(card):
    x, y = ones(), ones()
    axpy(x, y)
    x.cpu(), y.view(10, 10)[3, 4].fill_(5)
    assert axpy(x, y)[34] == 7
    assert axpy(x, y, ones(), n=50).tolist()[49:51] == [3, 1]
    assert axpy(x, x)[34] == 3
    assert card.log.repeats == 0


def test_a_repeat_writes_only_what_the_launch_wrote(card):
    axpy(ones(), ones(), ones(), n=50)
    half_written = axpy(ones(), ones(), n=50)
    assert card.log.repeats == 1
    assert half_written[:50].eq(3).all() and half_written[50:].isnan().all()
    axpy(half_written, ones())
    assert kinds(card) == [Kind.UNINITIALIZED]


def test_a_launch_in_place_is_never_skipped_and_its_trial_is_undone(card):
    x = ones(64 * 20)
    for _ in range(3):
        add_one_by_one(x, 2, 20)
    assert x.unique().tolist() == [7]


def test_a_launch_goes_on_after_an_access_just_past_the_end(card):
    x, out = ones(), torch.empty(100, device="cuda")
    view = x[10:]
    assert axpy(x, x, out, n=101).tolist() == [3] * 100
    assert (set(kinds(card)), card.log.launches) == ({Kind.OUT_OF_BOUNDS}, 1)
    assert (view.data_ptr() % 512, x.untyped_storage().nbytes()) == (40, 400)


def test_each_log_meets_its_own_findings(card):
    for _ in range(2):
        card.open_log()
        racy_fill(ones())
        racy_fill(ones())
        assert (kinds(card), card.log.repeats) == ([Kind.RACE], 1)


def test_the_estimate_is_what_the_launch_then_costs():
    with card_with(60) as card:
        add_one_by_one(ones(64 * 2048), 4, 2048)
    with card_with(card.log.seconds * 0.9) as poorer, pytest.raises(TooLarge, match=r"2,048 workgroups.*about"):
        add_one_by_one(ones(64 * 2048), 4, 2048)
    assert poorer.log.launches == 0
    with card_with(card.log.seconds * 1.1):
        add_one_by_one(ones(64 * 2048), 4, 2048)


def test_a_large_launch_is_sampled_under_the_address_checks():
    with card_with(3) as card:
        x = ones(64 * 100_000)
        with pytest.raises(TooLarge, match="its edge workgroups ran"):
            add_one_by_one(x, 50, 100_000)
        assert (x[0], x[64 * 50_000], x[-1], kinds(card)) == (51, 1, 51, [])
    with card_with(0.2) as card, pytest.raises(TooLarge):
        add_one_by_one(ones(64 * 100_000 - 1), 50, 100_000)
    assert set(kinds(card)) == {Kind.OUT_OF_BOUNDS}


def test_a_loop_that_would_take_days_is_stopped():
    with card_with(0.2), pytest.raises(TooLarge, match="more than"):
        add_one_by_one(ones(64), 2**31 - 1, 1)


def test_torch_is_refused_beforehand_too(card):
    wide = torch.ones(1, device="cuda").expand(20_000, 20_000)
    with pytest.raises(TooLarge, match="torch's mm"):
        wide @ wide
    card.open_log()
    with pytest.raises(TooLarge, match="GiB"):
        torch.empty(1 << 40, device="cuda")


def test_many_small_tensors_cannot_fill_the_machine(card, monkeypatch):
    monkeypatch.setattr("irguard.devices.budget._MOST_LIVE_BYTES", 64 << 20)
    for _ in range(32):
        torch.randn(1 << 20, device="cuda")
    with pytest.raises(TooLarge, match="would bring the card's tensors to"):
        _ = [torch.randn(1 << 20, device="cuda") for _ in range(32)]
