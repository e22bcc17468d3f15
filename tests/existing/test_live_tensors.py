"""The work of a launch or a torch operation does not grow with the tensors that are alive."""

import gc
import random
import sys

import pytest
import torch

from irguard.card import placement, storage_index
from tests.existing.cards import eager_card, found
from tests.existing.gpu_ops import axpy
from tests.existing.test_repeats import launch, ones

THROUGH_A_TABLE = """%which = and i32 %tid, 1
    %entry = at i64 %x, %which
    %pointer = load gptr, gptr %entry
    %from = at i32 %pointer, %tid
    %value = load i32, gptr %from
    %sum = add i32 %value, 1
    store i32 %sum, gptr %from"""


@pytest.fixture
def card():
    with eager_card() as card:
        yield card


def lines_run(work):
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    outer = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(outer)
    return count


def test_thousands_of_live_tensors_add_no_work(card):
    pair = [ones(), ones()]

    def work():
        x = torch.randn(100, device="cuda")
        axpy(x, x).add_(1)
        torch.cuda.synchronize()
        with torch.cuda.Stream():
            axpy(x, x)
        torch.cuda.synchronize()
        launch(card, THROUGH_A_TABLE, torch.tensor([each.data_ptr() for each in pair], device="cuda"), pair[0])
        torch.cuda.memory_allocated()

    def measure():
        gc.collect()
        work()
        return lines_run(work)

    few = measure()
    kept = [torch.empty(64, device="cuda") for _ in range(3000)]
    pair = [pair[0], ones()]
    assert measure() < few + len(kept) / 2
    assert found(card) == []


def test_a_queued_launch_keeps_what_its_table_points_to(card):
    pair = [ones(), ones()]
    table = torch.tensor([each.data_ptr() for each in pair], device="cuda")
    with torch.cuda.Stream():
        axpy(*[ones(64, torch.float32)] * 2)
    launch(card, THROUGH_A_TABLE, table, table)
    del pair
    card.synchronize()
    assert (card.log.launches, found(card)) == (2, [])


def test_the_index_agrees_with_a_scan_as_tensors_come_move_and_go(card):
    chance, tensors, addresses = random.Random(0), [], []

    def resizable():
        return chance.choice(
            [each for each in tensors if each.untyped_storage().resizable()] or [ones(dtype=torch.float32)]
        )

    changes = [
        lambda: tensors.append(torch.zeros(chance.randrange(200), device="cuda")),
        lambda: tensors.append(torch.empty(chance.randrange(200), device="cuda")),
        lambda: tensors.pop(chance.randrange(len(tensors))),
        lambda: resizable().resize_(chance.randrange(3000)),
        lambda: resizable().untyped_storage().resize_(12000),
        lambda: torch.neg(ones(3000, torch.float32), out=resizable().resize_(0)),
        lambda: addresses.append(chance.choice(tensors).data_ptr()),
    ]
    gc.collect()
    for _ in range(400):
        chance.choice(changes if tensors else changes[:2])()
        spans = [(each.data_ptr(), each.nbytes(), each._cdata) for each in placement.storages()]
        assert storage_index.memory.size() == sum(size for _, size, _ in spans)
        for address in [*addresses[-9:], *(start + edge for start, size, _ in spans[-9:] for edge in (-1, 0, size))]:
            keys = [key for start, size, key in spans if start <= address < start + size]
            assert getattr(placement.storage_at(address), "_cdata", None) in (keys or [None])


def test_of_two_storages_that_share_bytes_the_larger_is_found(card):
    memory = bytearray(1024)
    part, whole = (torch.frombuffer(memory, dtype=torch.uint8, count=n, offset=at) for n, at in ((8, 16), (1024, 0)))
    address = part.data_ptr()
    for tensor in (part, whole):
        placement.place(tensor)
        assert placement.storage_at(address) is tensor.untyped_storage()
    assert placement.storage_at(address + 100) is whole.untyped_storage()
    del tensor, whole
    assert (placement.storage_at(address), placement.storage_at(address + 100)) == (part.untyped_storage(), None)
