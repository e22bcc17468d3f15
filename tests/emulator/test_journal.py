"""The journal records the bytes that a launch touches, and undoes its writes."""

import numpy as np
import pytest

from irguard.emulator.memory.journal import Journal
from irguard.model import Region
from tests.emulator.harness import Bench
from tests.emulator.sources import kernel

LANES = 64


@pytest.fixture
def bench():
    """It owns the memory of the mappings."""
    return Bench(sanitize=False)


def copy_with_stride(bench, stride, make_journal):
    """Lane i copies `data[i]` to `out[i * stride]`, twice. Gives the journal, both mappings and `out`'s old bytes."""
    data, out = np.zeros(LANES, np.uint32), np.zeros(LANES * stride, np.uint32)
    bench.buffer(data)[:], bench.buffer(out)[:] = 0x01010101, 0x07070707
    source, target = (bench.machine.memory.find(bench.buffer(array).ctypes.data) for array in (data, out))
    body = f"""%from = at i32 %data, %tid
        %x = load i32, gptr %from
        %place = mul i32 %tid, {stride}
        %to = at i32 %out, %place
        store i32 %x, gptr %to
        store i32 %x, gptr %to"""
    journal, before = make_journal(source, target), target.bytes.copy()
    bench.machine.run([bench.launch(kernel("gptr %data, gptr %out", body), data, out)], journal=journal)
    return journal, source, target, before


@pytest.mark.parametrize("stride", [1, 1000, 40_001], ids=["one page", "a few pages", "pages far apart"])
def test_writes_are_marked_to_the_byte_and_undone(bench, stride):
    journal, source, target, before = copy_with_stride(
        bench, stride, lambda source, target: Journal(undoable={target}, marks_writes=True)
    )
    changed = target.bytes != before
    assert changed.sum() == 4 * LANES
    assert np.array_equal(journal.bytes_written[target].bytes, changed)
    assert (journal.mappings_read, journal.bytes_read, [*journal.bytes_written]) == ({source}, {}, [target])
    journal.undo()
    assert np.array_equal(target.bytes, before)


def contents(mapping):
    return mapping.bytes.tobytes()


def test_reads_are_marked_and_tensors_hashed_as_they_were_before(bench):
    journal, source, target, before = copy_with_stride(
        bench,
        1,
        lambda source, target: Journal(marks_reads_of={source}, marks_writes=True, digest=contents),
    )
    assert np.array_equal(journal.bytes_read[source].bytes, source.bytes != 0)
    assert journal.digests_before[target] == before.tobytes() != target.bytes.tobytes()


def test_undo_is_right_where_two_mappings_share_bytes(bench):
    whole = np.zeros(2 * LANES, np.uint32)
    memory = bench.buffer(whole)
    half = memory[LANES:].ctypes.data
    bench.machine.map(Region("half", "", half, 4 * LANES, half, half + 4 * LANES))
    body = """%first = at i32 %whole, %tid
        store i32 1, gptr %first
        %second = at i32 %half, %tid
        store i32 2, gptr %second"""
    journal = Journal(undoable=bench.machine.memory)
    text = kernel("gptr %whole, gptr %half", body)
    bench.machine.run([bench.launch(text, half, half), bench.launch(text, whole, whole)], journal=journal)
    journal.undo()
    assert not memory.any()
