"""A launch is reused only if it must give the same bytes and the same findings."""

import ctypes

import numpy as np
import pytest
import torch

from irguard.card import placement
from irguard.model import Call, Kind, Launch
from tests.emulator.harness import program
from tests.emulator.sources import kernel
from tests.existing.cards import eager_card, found
from tests.existing.gpu_ops import axpy

LARGE = 1 << 17
COPY = """%from = at i32 %x, %tid
    %value = load i32, gptr %from, align 4
    %to = at i32 %out, %tid
    store i32 %value, gptr %to"""


@pytest.fixture
def card():
    with eager_card() as card:
        yield card


def ones(size=64, dtype=torch.int32):
    return torch.ones(size, dtype=dtype, device="cuda")


def launch(card, body, x, out):
    code = program(kernel("gptr %x, gptr %out", body))
    args = tuple(each.data_ptr().to_bytes(8, "little") for each in (x, out))
    card.launch(Call(code, args, (), (Launch(code, "k", (1, 1, 1), (64, 1, 1), 0, args, 0),)))
    return out


UNSEEN_WRITES = {
    "dlpack": lambda x: torch.from_dlpack(x).mul_(3),
    "numpy": lambda x: np.from_dlpack(x).fill(3),
    "ctypes": lambda x: ctypes.memset(x.data_ptr() + 400, 0, 4),
    "batch_norm": lambda x: torch.nn.functional.batch_norm(x.new_zeros(2, LARGE), x, x.clone(), training=True),
}


@pytest.mark.parametrize("write", UNSEEN_WRITES.values(), ids=UNSEEN_WRITES)
def test_a_write_that_torch_does_not_declare_is_seen_in_an_input_and_an_output(card, write):
    x, y, out = (ones(LARGE, torch.float32) for _ in range(3))
    for _ in range(3):  # computed, known by its digests, and known by copies
        axpy(x, y, out)
    write(x)
    assert not torch.equal(x, y)
    assert torch.equal(axpy(x, y, out), 2 * x + y)
    axpy(x, y, out)
    write(out)
    assert torch.equal(axpy(x, y, out), 2 * x + y)
    assert card.log.repeats == 4


@pytest.mark.parametrize("written", [0, 63])
def test_the_same_bytes_are_not_the_same_if_some_were_never_written(card, written):
    empty = torch.empty(64, dtype=torch.int32, device="cuda")
    empty[:written] = 1
    for _ in range(1 + bool(written)):
        launch(card, COPY, torch.tensor(empty.tolist(), dtype=torch.int32, device="cuda"), ones())
    assert found(card) == []
    launch(card, COPY, empty, ones())
    assert [each.kind for each in card.log.findings] == [Kind.UNINITIALIZED]


def test_the_same_bytes_at_a_misaligned_address_are_checked(card):
    memory = bytearray(1024)
    skip = -ctypes.addressof(ctypes.c_char.from_buffer(memory)) % 16
    for offset, kinds in ((skip, []), (skip + 513, [Kind.MISALIGNED])):
        x = torch.frombuffer(memory, dtype=torch.uint8, count=256, offset=offset)
        placement.place(x)
        launch(card, COPY, x, ones())
        assert [each.kind for each in card.log.findings] == kinds


def test_a_kernel_that_looks_at_an_address_repeats_only_there(card):
    body = """%number = ptrtoint gptr %x to i64
        %low = trunc i64 %number to i32
        store i32 %low, gptr %out"""
    tensors = [ones(), ones()]
    for x in tensors:
        out = ones()
        for _ in range(2):
            assert launch(card, body, x, out)[0].item() % 2**32 == x.data_ptr() % 2**32
    assert card.log.repeats == 2


def test_a_pointer_in_a_table_does_not_move_with_an_argument(card):
    body = """%pointer = load gptr, gptr %x
        store i32 7, gptr %pointer
        %second = at i32 %out, 1
        store i32 8, gptr %second"""
    first, second = ones(), ones()
    table = torch.tensor([first.data_ptr()], device="cuda")
    launch(card, body, table, first)
    first.fill_(1)
    launch(card, body, table, second)
    assert (first[:2].tolist(), second[:2].tolist()) == ([7, 1], [1, 8])
