"""Which of torch's operations make the host wait for the card. A graph capture refuses the same ones."""

import contextlib
import types

import pytest
import torch
import torch.nn.functional as F

WAITS = [
    "x[0].item()",
    "x.tolist()",
    "str(x)",
    "bool(x[0])",
    "x.cpu()",
    "x.to('cpu', torch.float64)",
    "host.cuda()",
    "pinned.cuda()",
    "x.copy_(host)",
    "host.copy_(x)",
    "pinned.copy_(x)",
    "torch.tensor([1, 2], device='cuda')",
    "torch.tensor(1.0, device='cuda')",
    "x.new_tensor([1, 2])",
    "torch.as_tensor(host.numpy(), device='cuda')",
    "x.nonzero()",
    "torch.where(mask)",
    "x[mask]",
    "x[[0, 1]]",
    "x[host.long()]",
    "x[index[0]]",
    "x[: index[0]]",
    "x.__setitem__(mask, x + 1)",
    "x.__setitem__([0, 1], 2)",
    "x.__setitem__(index, 2)",
    "x.__setitem__(0, 2)",
    "x.masked_select(mask)",
    "x.unique()",
    "index.unique_consecutive()",
    "index.bincount()",
    "x.repeat_interleave(index)",
    "torch.equal(x, x + 1)",
    "torch.allclose(x, x)",
    "F.one_hot(index)",
    "torch.arange(index[0], device='cuda')",
    "torch.linalg.inv(x.diag())",
    "torch.linalg.cholesky(x.diag())",
    "torch.normal(x, x)",
    "torch.cuda.current_stream().synchronize()",
]
GOES_ON = [
    "x + 1",
    "x * host[0]",
    "x.sum()",
    "x.fill_(1)",
    "x[0].fill_(1)",
    "x.__setitem__(slice(2), 1)",
    "x.__setitem__(mask, 1)",
    "x.__setitem__(index, x + 1)",
    "x[index]",
    "x.index_select(0, index)",
    "x.masked_fill(mask, 1)",
    "x.masked_fill(mask, host[0])",
    "torch.where(mask, x, 0.0)",
    "x.sort()",
    "x.topk(2)",
    "x.cumsum(0)",
    "x.repeat_interleave(2)",
    "x.repeat_interleave(index, output_size=4)",
    "F.one_hot(index, 4)",
    "torch.nonzero_static(x, size=2)",
    "torch.full((2,), 3.0, device='cuda')",
    "torch.arange(4, device='cuda')",
    "torch.randn(4, device='cuda')",
    "x.half()",
    "x.cuda()",
    "x.copy_(pinned, non_blocking=True)",
    "pinned.cuda(non_blocking=True)",
    "pinned.copy_(x, non_blocking=True)",
    "(host + 1).sum().item()",
    "torch.empty(0).cuda()",
]


@pytest.fixture
def names():
    x, index = torch.ones(4, device="cuda"), torch.ones(4, dtype=torch.int64, device="cuda")
    tensors = types.SimpleNamespace(x=x, index=index, mask=x > 0, host=torch.ones(4), pinned=torch.ones(4).pin_memory())
    return {"torch": torch, "F": F, **vars(tensors)}


@contextlib.contextmanager
def sync_debug_mode(mode):
    torch.cuda.set_sync_debug_mode(mode)
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("code", WAITS)
def test_it_waits(code, names):
    with sync_debug_mode("error"), pytest.raises(RuntimeError, match="synchronizing"):
        eval(code, names)


@pytest.mark.parametrize("code", GOES_ON)
def test_it_goes_on(code, names):
    with sync_debug_mode("error"):
        eval(code, names)
    torch.cuda.synchronize()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        names["x"].mul_(2)
        eval(code, names)
    graph.replay()
    torch.cuda.synchronize()


def test_the_debug_mode_can_warn(names):
    with sync_debug_mode("warn"), pytest.warns(UserWarning, match="synchronizing"):
        assert torch.cuda.get_sync_debug_mode() == 1
        names["x"].sum().item()


def test_the_debug_mode_lets_the_device_be_synchronized():
    with sync_debug_mode("error"):
        torch.cuda.synchronize()
        assert torch.cuda.current_stream().query()
