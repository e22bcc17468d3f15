"""What orders the work of two streams, and what does not."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import triton
import triton.language as tl

from kernels import SIZE, add_one_at, delay, holds, plus_one, zeros

race = pytest.mark.bug("race")
WORK = {
    "kernel": plus_one,
    "torch": lambda source, target: torch.add(source, 1, out=target),
}
both_ways = pytest.mark.parametrize("first, second", [(a, b) for a in WORK.values() for b in WORK.values()])


def test_launches_on_one_stream_run_in_order():
    assert holds(plus_one(plus_one(zeros())), 2)


@race
@both_ways
def test_a_side_stream_does_not_wait_for_the_default_one(xyz, first, second):
    x, y, z = xyz
    delay()
    first(x, y)
    with torch.cuda.stream(torch.cuda.Stream()):
        second(y, z)
    assert holds(z, 2)


@race
@both_ways
def test_the_default_stream_does_not_wait_for_a_side_one(xyz, first, second):
    x, y, z = xyz
    with torch.cuda.stream(torch.cuda.Stream()):
        delay()
        first(x, y)
    second(y, z)
    assert holds(z, 2)


@race
@both_ways
def test_a_write_overtakes_a_read(xyz, first, second):
    x, y, z = xyz
    delay()
    first(x, y)
    with torch.cuda.stream(torch.cuda.Stream()):
        second(z, x)
    assert holds(y, 1)


@race
@both_ways
def test_a_write_overtakes_a_write(xyz, first, second):
    x, y, z = xyz
    y.fill_(5)
    torch.cuda.synchronize()
    delay()
    first(x, z)
    with torch.cuda.stream(torch.cuda.Stream()):
        second(y, z)
    assert holds(z, 6)


def by_way_of_a_third(producer, consumer):
    third = torch.cuda.Stream()
    third.wait_stream(producer)
    consumer.wait_stream(third)


def polling(it):
    while not it.query():
        pass


def on(stream, action):
    with torch.cuda.stream(stream):
        action()


ORDERS = {
    "wait_stream": lambda producer, consumer: consumer.wait_stream(producer),
    "wait_event": lambda producer, consumer: consumer.wait_event(producer.record_event()),
    "event.wait": lambda producer, consumer: producer.record_event().wait(consumer),
    "event.synchronize": lambda producer, consumer: producer.record_event().synchronize(),
    "event.query": lambda producer, consumer: polling(producer.record_event()),
    "stream.query": lambda producer, consumer: polling(producer),
    "stream.synchronize": lambda producer, consumer: producer.synchronize(),
    "synchronize": lambda producer, consumer: torch.cuda.synchronize(),
    "accelerator": lambda producer, consumer: torch.accelerator.synchronize(),
    "third": by_way_of_a_third,
    "item": lambda producer, consumer: on(producer, lambda: zeros()[0].item()),
    "tolist": lambda producer, consumer: on(producer, lambda: zeros().tolist()),
    "cpu": lambda producer, consumer: on(producer, lambda: zeros().cpu()),
    "upload": lambda producer, consumer: on(producer, lambda: torch.tensor([1], device="cuda")),
}


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize("order", ORDERS)
def test_a_wait_orders_two_streams(xyz, order, work):
    (x, y, z), producer, consumer = xyz, torch.cuda.Stream(), torch.cuda.Stream()
    with torch.cuda.stream(producer):
        delay()
        WORK[work](x, y)
    ORDERS[order](producer, consumer)
    with torch.cuda.stream(consumer):
        WORK[work](y, z)
    assert holds(z, 2)


NO_ORDERS = {
    "the wrong stream waits": lambda producer, consumer: torch.cuda.current_stream().wait_stream(producer),
    "the wait is backwards": lambda producer, consumer: producer.wait_stream(consumer),
    "an event that was never recorded": lambda producer, consumer: consumer.wait_event(torch.cuda.Event()),
    "the host waits for the default stream": lambda producer, consumer: torch.cuda.current_stream().synchronize(),
    "the host reads on the default stream": lambda producer, consumer: zeros().tolist(),
}


@race
@pytest.mark.parametrize("order", NO_ORDERS)
def test_a_wait_that_orders_nothing(xyz, order):
    (x, y, z), producer, consumer = xyz, torch.cuda.Stream(), torch.cuda.Stream()
    with torch.cuda.stream(producer):
        delay()
        plus_one(x, y)
    NO_ORDERS[order](producer, consumer)
    with torch.cuda.stream(consumer):
        plus_one(y, z)
    assert holds(z, 2)


@race
def test_an_event_covers_only_what_came_before_it(xyz):
    (x, y, z), event = xyz, torch.cuda.Event()
    with torch.cuda.stream(torch.cuda.Stream()):
        event.record()
        delay()
        plus_one(x, y)
    event.wait()
    plus_one(y, z)
    assert holds(z, 2)


@race
def test_a_wait_is_for_the_latest_record_at_the_time_of_the_wait(xyz):
    (x, y, z), event, side = xyz, torch.cuda.Event(), torch.cuda.Stream()
    event.record(side)
    event.wait()
    with torch.cuda.stream(side):
        delay()
        plus_one(x, y)
        event.record()
    plus_one(y, z)
    assert holds(z, 2)


@race
@pytest.mark.parametrize("read", [torch.Tensor.tolist, torch.Tensor.cpu, lambda y: [y[0].item()]])
def test_a_read_by_the_host_waits_only_for_the_current_stream(xyz, read):
    x, y, _ = xyz
    with torch.cuda.stream(torch.cuda.Stream()):
        delay()
        plus_one(x, y)
    assert read(y)[0] == 1


def test_streams_may_read_the_same_tensor(xyz):
    x, y, z = xyz
    plus_one(x, y)
    with torch.cuda.stream(torch.cuda.Stream()):
        plus_one(x, z)
    assert holds(y + 0, 1) and holds(z, 1)


@pytest.mark.parametrize("start, step", [(SIZE // 2, 1), (1, 2)])
@pytest.mark.parametrize("is_torch", [False, True])
def test_streams_may_share_a_tensor_but_no_element(xyz, start, step, is_torch):
    x = xyz[0]
    add_one_at(x, 0, step)
    with torch.cuda.stream(torch.cuda.Stream()):
        x[start::step].add_(1) if is_torch else add_one_at(x, start, step)
    assert holds(x, 1)


def test_streams_may_write_other_rows_by_index(xyz):
    x, rows = xyz[0].view(4, -1), torch.tensor([[0, 2], [1, 3]], device="cuda")
    x[rows[0]] = torch.ones((), device="cuda")
    x.index_select(0, rows[0])
    with torch.cuda.stream(torch.cuda.Stream()):
        x.index_fill_(0, rows[1], 1)
    assert holds(x, 1)


def test_streams_may_write_the_same_values(xyz):
    x, y, _ = xyz
    plus_one(x, y)
    with torch.cuda.stream(torch.cuda.Stream()):
        plus_one(x, y)
    assert holds(y, 1)


def test_a_tensors_shape_may_be_used_while_it_is_written(xyz):
    x, y, _ = xyz
    plus_one(x, y)
    with torch.cuda.stream(torch.cuda.Stream()):
        made = torch.ones_like(y) + y.new_zeros(SIZE)
    assert holds(made, 1)


def test_streams_may_add_atomically(xyz):
    @triton.jit
    def count(total):
        tl.atomic_add(total, 1.0, sem="relaxed")

    count[(4,)](xyz[0])
    with torch.cuda.stream(torch.cuda.Stream()):
        count[(4,)](xyz[0])
    assert holds(xyz[0][0], 8)


@triton.jit
def send(data, flag):
    tl.store(data, 7.0)
    tl.debug_barrier()
    tl.atomic_xchg(flag, 1, sem="release")


@triton.jit
def receive(data, flag, out):
    while tl.atomic_add(flag, 0, sem="acquire") == 0:
        pass
    tl.store(out, tl.load(data))


@pytest.mark.parametrize("sender_is_default", [True, False])
def test_a_flag_orders_two_kernels(xyz, sender_is_default):
    (data, out, later), flag = xyz, torch.zeros(1, dtype=torch.int32, device="cuda")
    streams = [torch.cuda.current_stream(), torch.cuda.Stream()]
    torch.cuda.synchronize()
    with torch.cuda.stream(streams[not sender_is_default]):
        send[(1,)](data, flag, num_warps=1)
    with torch.cuda.stream(streams[sender_is_default]):
        receive[(1,)](data, flag, out, num_warps=1)
        later.copy_(data)
    assert holds(out[0], 7) and holds(later[0], 7)


def test_streams_and_events_describe_themselves():
    side, event = torch.cuda.Stream(priority=-1), torch.cuda.Event()
    assert event.query() and side.priority == -1 and side.device == torch.device("cuda", 0)
    assert side != torch.cuda.current_stream() == torch.cuda.default_stream()
    with torch.cuda.stream(side):
        assert torch.cuda.current_stream() == side == torch.cuda.current_stream(0)
        assert torch.cuda.current_stream().priority == -1
    with torch.cuda.StreamContext(side):
        assert torch.cuda.current_stream() == side
    assert torch.cuda.ExternalStream(side.cuda_stream).cuda_stream == side.cuda_stream


@pytest.mark.parametrize("timing, error", [(False, (ValueError, RuntimeError)), (True, None)])
def test_only_events_that_were_made_for_it_are_timed(timing, error):
    start, end = torch.cuda.Event(enable_timing=timing), torch.cuda.Event(enable_timing=timing)
    start.record()
    zeros()
    end.record()
    end.synchronize()
    if error:
        with pytest.raises(error):
            start.elapsed_time(end)
    else:
        assert start.elapsed_time(end) >= 0


def test_tritons_own_timing_with_a_graph_is_no_race():
    x = torch.rand(SIZE, device="cuda")
    assert triton.testing.do_bench_cudagraph(lambda: plus_one(x), rep=1) > 0


def test_threads_have_streams_of_their_own():
    barrier = threading.Barrier(2)

    def work(_):
        with torch.cuda.stream(torch.cuda.Stream()):
            y = plus_one(torch.ones(SIZE, device="cuda"))
            barrier.wait()
            return (y + 0).sum().item()

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(work, range(2))) == [2 * SIZE] * 2


def test_streams_may_add_by_index(xyz):
    index, ones = torch.arange(SIZE, device="cuda"), xyz[1].fill_(1)
    torch.cuda.synchronize()
    for stream in (torch.cuda.current_stream(), torch.cuda.Stream()):
        with torch.cuda.stream(stream):
            xyz[0].index_add_(0, index, ones)
    assert holds(xyz[0], 2)


def test_views_that_only_seem_to_meet(xyz):
    x, last, nothing = xyz[0].view(16, 16), torch.tensor([-1], device="cuda"), torch.ones(0, 4, device="cuda")
    x[:, :8].unfold(0, 3, 1).unfold(1, 3, 2).sum()
    x.index_fill_(1, last, 1)
    with torch.cuda.stream(torch.cuda.Stream()):
        x[:, 8:15].fill_(1)
        nothing * 2
    del nothing
    assert holds(x[:, 8:], 1) and holds(zeros(), 0)


class Weight(torch.nn.Parameter):
    pass


@pytest.mark.bug("race", shows=False)
@pytest.mark.parametrize("is_subclass", [False, True])
def test_an_update_in_place_reads_too(xyz, is_subclass):
    x = Weight(xyz[0], requires_grad=False) if is_subclass else xyz[0]
    x.fill_(1)
    with torch.cuda.stream(torch.cuda.Stream()):
        x.relu_()
    assert holds(x, 1)


def test_a_stream_may_be_entered_twice():
    with (side := torch.cuda.Stream()), torch.cuda.graph(torch.cuda.CUDAGraph(), stream=side):
        zeros()
    assert torch.cuda.current_stream() == torch.cuda.default_stream()
