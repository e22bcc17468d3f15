"""Memory that is freed while a stream may still be using it."""

import pytest
import torch

from kernels import SIZE, delay, holds, plus_one, zeros

race = pytest.mark.bug("race")


def read_on_a_side_stream(out, side, then=lambda x: None):
    """Of a tensor that is freed on return."""
    x = torch.ones(SIZE, device="cuda")
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        delay()
        plus_one(x, out)
    then(x)


def take_the_freed_memory():
    return [torch.full((SIZE,), 9.0, device="cuda") for _ in range(8)]


@race
def test_freed_memory_is_reused_while_another_stream_reads_it(xyz):
    read_on_a_side_stream(xyz[0], torch.cuda.Stream())
    take_the_freed_memory()
    assert holds(xyz[0], 2)


def test_record_stream_keeps_freed_memory(xyz):
    side = torch.cuda.Stream()
    read_on_a_side_stream(xyz[0], side, lambda x: x[:1].record_stream(side))
    take_the_freed_memory()
    assert holds(xyz[0], 2)


def test_a_wait_before_the_reuse_does_as_well_as_record_stream(xyz):
    side = torch.cuda.Stream()
    read_on_a_side_stream(xyz[0], side)
    torch.cuda.current_stream().wait_stream(side)
    take_the_freed_memory()
    assert holds(xyz[0], 2)


def test_freed_memory_goes_only_to_the_stream_that_allocated_it(xyz):
    read_on_a_side_stream(xyz[0], torch.cuda.Stream())
    with torch.cuda.stream(torch.cuda.Stream()):
        take_the_freed_memory()
    assert holds(xyz[0], 2)


def test_a_fork_and_join_needs_no_record_stream():
    def both(x, side):
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            y = plus_one(plus_one(x))
        z = plus_one(x)
        torch.cuda.current_stream().wait_stream(side)
        return y - z + x

    x, side = zeros(), torch.cuda.Stream()
    for _ in range(3):
        x = both(x, side)
    assert holds(x, 3)


def test_a_storage_may_be_emptied_behind_a_launch_on_its_stream():
    with torch.cuda.stream(torch.cuda.Stream()):
        x = zeros()
        y = plus_one(x)
        x.untyped_storage().resize_(0)
    assert holds(y, 1)
