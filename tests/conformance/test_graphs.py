"""What a graph captures, and what it refuses."""

import pytest
import torch

from kernels import SIZE, delay, holds, plus_one, zeros


@pytest.fixture
def xyz(xyz):
    plus_one(zeros())
    torch.cuda.synchronize()
    return xyz


def test_a_capture_runs_nothing_and_a_replay_reads_the_same_addresses(xyz):
    (x, y, _), graph = xyz, torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        assert torch.cuda.is_current_stream_capturing()
        out = plus_one(x, y) * 2
    assert holds(y, 0) and not torch.cuda.is_current_stream_capturing()
    for value in (1, 2):
        x.fill_(value)
        graph.replay()
        assert holds(out, 2 * (value + 1))


def test_a_host_scalar_is_captured_by_value(xyz):
    scalar, graph = torch.tensor(2.0), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = xyz[0] + scalar
    scalar.fill_(3)
    graph.replay()
    assert holds(out, 2)


def test_pinned_memory_is_captured_by_address(xyz):
    source, target, graph = torch.zeros(SIZE).pin_memory(), torch.zeros(SIZE).pin_memory(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        target.copy_(plus_one(xyz[0].copy_(source, non_blocking=True)), non_blocking=True)
    source.fill_(4)
    graph.replay()
    assert holds(target, 5)


def forked_and_joined(x, y, side, waits=True):
    origin = torch.cuda.current_stream()
    if not waits:
        side.wait_stream(origin)
    delay()
    plus_one(x, y)
    if waits:
        side.wait_stream(origin)
    with torch.cuda.stream(side):
        assert torch.cuda.is_current_stream_capturing()
        out = plus_one(y)
    origin.wait_stream(side)
    return out


def test_a_stream_that_waits_for_the_capture_is_part_of_it(xyz):
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        out = forked_and_joined(*xyz[:2], torch.cuda.Stream())
    graph.replay()
    assert holds(out, 2)


@pytest.mark.bug("race", shows=False)
def test_the_branches_of_a_graph_race(xyz):
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        out = forked_and_joined(*xyz[:2], torch.cuda.Stream(), waits=False)
    graph.replay()
    assert holds(out, 2)


@pytest.mark.bug("race")
def test_a_replay_is_work_of_the_current_stream(xyz):
    (x, y, _), graph = xyz, torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        delay()
        plus_one(x, y)
    with torch.cuda.stream(torch.cuda.Stream()):
        graph.replay()
    assert y.tolist()[0] == 1


def test_a_replay_needs_no_wait_on_its_own_stream(xyz):
    (x, y, _), graph = xyz, torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        out = forked_and_joined(x, y, torch.cuda.Stream())
    with torch.cuda.stream(torch.cuda.Stream()):
        for value in (1, 2):
            x.fill_(value)
            graph.replay()
        assert out.tolist()[0] == 4


@pytest.mark.parametrize("is_default", [True, False])
def test_a_stream_that_never_forked_runs_at_once_and_is_not_in_the_graph(xyz, is_default):
    (x, y, z), graph = xyz, torch.cuda.CUDAGraph()
    other = torch.cuda.default_stream() if is_default else torch.cuda.Stream()
    with torch.cuda.graph(graph):
        plus_one(x, y)
        with torch.cuda.stream(other):
            assert not torch.cuda.is_current_stream_capturing()
            plus_one(x, z)
    assert holds(z, 1)
    z.zero_()
    graph.replay()
    assert holds(z, 0) and holds(y, 1)


def test_backward_is_captured(xyz):
    weight, side = torch.ones(SIZE, device="cuda", requires_grad=True), torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        (weight * xyz[0]).sum().backward()
    weight.grad = None
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        (weight * xyz[0]).sum().backward()
    xyz[0].fill_(3)
    graph.replay()
    assert holds(weight.grad, 3)


def test_make_graphed_callables():
    layer, x = torch.nn.Linear(8, 8).cuda(), torch.ones(2, 8, device="cuda", requires_grad=True)
    expected = layer(x * 2).detach()
    graphed = torch.cuda.make_graphed_callables(layer, (x,))
    other = (x.detach() * 2).requires_grad_()
    out = graphed(other)
    out.sum().backward()
    torch.testing.assert_close(out, expected)
    torch.testing.assert_close(other.grad[0], layer.weight.sum(0))


def test_an_empty_graph_warns():
    with pytest.warns(UserWarning, match="Graph is empty"), torch.cuda.graph(torch.cuda.CUDAGraph()):
        pass


def test_a_graph_that_was_never_captured_cannot_be_replayed():
    with pytest.raises(RuntimeError):
        torch.cuda.CUDAGraph().replay()


def swallowing(action):
    try:  # noqa: SIM105
        action()
    except RuntimeError:
        pass


def unjoined(x):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        plus_one(x)


def on_another_stream(action):
    with torch.cuda.stream(torch.cuda.Stream()):
        action()


REFUSED = [
    "x[0].item()",
    "x.tolist()",
    "x.nonzero()",
    "x[x > 0]",
    "x[[0, 1]]",
    "x.cpu()",
    "host.cuda()",
    "x.copy_(host)",
    "host.copy_(x)",
    "x.copy_(pinned)",
    "torch.tensor([1, 2], device='cuda')",
    "torch.cuda.synchronize()",
    "torch.cuda.current_stream().synchronize()",
    "torch.cuda.current_stream().query()",
    "torch.cuda.current_stream().record_event().synchronize()",
    "torch.cuda.current_stream().record_event().query()",
    "on_another_stream(torch.cuda.synchronize)",
    "swallowing(x.nonzero)",
    "unjoined(x)",
    "earlier_graph.replay()",
]


@pytest.fixture
def recovering():
    """After a failed capture, torch keeps its stream current, and its generator in a capture's state."""
    yield
    torch.cuda.set_stream(torch.cuda.default_stream())
    with torch.cuda.graph(torch.cuda.CUDAGraph()):
        zeros()


@pytest.mark.parametrize("code", REFUSED)
def test_a_capture_refuses(code, xyz, recovering):
    x, earlier_graph = xyz[0], torch.cuda.CUDAGraph()
    with torch.cuda.graph(earlier_graph):
        plus_one(x)
    names = {**globals(), **locals(), "host": torch.ones(SIZE), "pinned": torch.ones(SIZE).pin_memory()}
    with pytest.raises(RuntimeError), torch.cuda.graph(torch.cuda.CUDAGraph()):
        plus_one(x)
        eval(code, names)


def test_the_default_stream_cannot_be_captured():
    with pytest.raises(RuntimeError, match="non-default stream"):
        torch.cuda.CUDAGraph().capture_begin()
