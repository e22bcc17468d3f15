"""Tapes of tests that are not plain: two lowerings agree, and an edit is drift only if it is to a wrapper."""

import pytest

pytestmark = pytest.mark.slow

OPS = """
import dataclasses
import time
from concurrent.futures import ThreadPoolExecutor

import torch
import triton
import triton.language as tl


@triton.jit
def copy_kernel(x, out):
    tl.store(out + tl.arange(0, 64), tl.load(x + tl.arange(0, 64)))


@triton.jit
def gather_kernel(table, out):
    row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(out + tl.program_id(0) * 64 + tl.arange(0, 64), tl.load(row + tl.arange(0, 64)))


def copy(x, out=None):
    out = torch.empty_like(x) if out is None else out
    copy_kernel[(1,)](x, out)
    return out


def stack(a, b):
    out = torch.empty(2, 64, device="cuda")
    gather_kernel[(2,)](torch.tensor([a.data_ptr(), b.data_ptr()], device="cuda"), out)
    return out


def in_threads(rows):
    with ThreadPoolExecutor(2) as pool:
        return torch.stack(list(pool.map(copy, rows))) * 2


def staged(x):
    scale = torch.zeros(1)
    scale.numpy()[0] = 2
    return copy(x) * scale.cuda()


def benchmark(work):
    start, count = time.perf_counter(), 0
    while time.perf_counter() - start < 0.2:
        work()
        count += 1
    return count


def logged(x, activation):
    start = time.time()
    out = activation(copy(x) - 5)
    print(time.time() - start)
    return out


class Negated(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        return copy(x)

    @staticmethod
    def backward(ctx, incoming):
        return incoming * -1.0


class Plain(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: copy(x))
    backward = staticmethod(lambda ctx, incoming: incoming)


def residual(x):
    return Plain.apply(x) + x


@dataclasses.dataclass(slots=True)
class Quantized:
    data: torch.Tensor
    scale: float


def quantize(x):
    return Quantized(copy(x), 0.5)


def by_name(x):
    return {"out": copy(x), "lse": x.exp()}


def set_gradient(x):
    out, other = copy(x), x.exp()
    x.grad = out


class Rotary(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("frequencies", 10000.0 ** (-torch.arange(64) / 64))

    def forward(self, x):
        return copy(self.frequencies) * x


class Scaled(torch.nn.Module):
    def __init__(self):
        super().__init__()
        pass
        self.weight = torch.nn.Parameter(torch.ones(64, device="cuda"))

    def forward(self, x):
        return copy(x) * self.weight


def train(x, log):
    start = time.time()
    for _ in range(1):
        copy(x, x)
    log(time.time() - start)


def guarded(function):
    return lambda *args, **kwargs: function(*args, **kwargs)


@guarded
def loss(x, array):
    ...
    return (copy(x) + torch.from_numpy(array).cuda()).sum().item()


def shrink(x):
    x = x[:64].clone()
    return copy(x) + torch.zeros(1 << 20, device="cuda")[:64]


@torch.library.custom_op("ours::halve", mutates_args=())
def halve(x: torch.Tensor) -> torch.Tensor:
    return copy(x) / 2
"""
TESTS = """
import time

import numpy as np
import pytest
import torch
import triton
from torch._subclasses import FakeTensorMode

from ops import *


SPARSE = torch.eye(2).to_sparse()


@pytest.fixture
def x():
    return torch.randn(64, device="cuda")


def local_wrapper(x):
    out = torch.empty_like(x)
    copy_kernel[(1,)](x + 1, out)
    return out


def whatever(first, *rest):
    return first * 2


def both(x):
    return copy(x.abs()), x.abs() * 1


def whole_test():
    x = torch.randn(64, device="cuda")
    return copy(x), x


def test_real_table(x):
    assert stack(x, -x).isfinite().all()


def test_real_threads(x):
    assert in_threads([x, -x, x + 1]).isfinite().all()


def test_real_wrapper_that_reads_a_clock(x):
    assert logged(x, lambda y: y.abs()).isfinite().all()


def test_harmless_odd_tensors(x):
    with FakeTensorMode():
        whatever(torch.ones(3))
    whatever(x, SPARSE, torch.ones(2, device="meta"), torch.nn.UninitializedParameter())
    torch.vmap(whatever)(x)
    assert torch.equal(copy(x), x)


def test_real_backward_that_launches_nothing(x):
    Negated.apply(x.requires_grad_()).sum().backward()


def test_real_detach(x):
    residual(x.requires_grad_()).sum().backward()


def test_real_number_in_a_result(x):
    quantize(x)


def test_real_keys_of_a_result(x):
    by_name(x)


def test_real_gradient_that_is_set(x):
    set_gradient(x)


def test_real_table_of_a_module(x):
    Rotary().cuda()(x)


def test_real_wrapper_with_a_clock_and_a_callback(x):
    train(x, print)


def local_step(x):
    copy_kernel[(1,)](x * 1.5, x)
    if not x.isfinite().all():
        raise FloatingPointError


def test_real_wrapper_that_checks_its_result(x):
    local_step(x)


def scaled_copy(x):
    return copy(x * 2.5)


def test_real_wrapper_of_a_wrapper(x):
    scaled_copy(x)


def test_harmless_data_keywords_and_a_validation(x):
    loss(x=x, array=np.ones(64, np.float32))


def test_harmless_buffer_and_clock(x):
    pass
    copy(copy(Scaled()(x)))


def error_of(function, x):
    return (function(x.clone()) - x).abs().max().item()


def test_harmless_error(x):
    assert error_of(copy, x) == 0


def test_harmless_peak_memory():
    torch.cuda.reset_peak_memory_stats()
    shrink(torch.ones(1 << 20, device="cuda"))
    assert torch.cuda.max_memory_allocated() < 6e6


def test_real_staging(x):
    assert staged(x).isfinite().all()


def test_real_library_op(x):
    assert halve(x).isfinite().all()


def test_real_wrapper_in_the_test_file(x):
    assert local_wrapper(x).isfinite().all()


def test_real_direct_launch(x):
    y = torch.randn(64, device="cuda")
    copy_kernel[(1,)](x, y)
    assert torch.equal(x, y)


def test_harmless_benchmarks(x):
    benchmark(lambda: copy(x))
    triton.testing.do_bench(lambda: copy(x), warmup=2, rep=6)


def test_harmless_graph(x):
    out, graph = copy(x), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        copy(x, out)
    x.add_(1)
    graph.replay()
    assert torch.equal(out, x)


def test_harmless_helpers(x):
    assert torch.equal(*both(x)) and torch.equal(*whole_test())
"""
EDITS = {
    "ops.py": [
        ("[a.data_ptr(), b.data_ptr()]", "[b.data_ptr(), a.data_ptr()]"),
        ("rows))) * 2", "rows))) * 3"),
        ("[0] = 2", "[0] = 3"),
        ("/ 2", "/ 4"),
        ("- 5", "- 6"),
        ("* -1.0", "* -7.0"),
        ("Plain.apply(x) + x", "Plain.apply(x) + x.detach()"),
        ("(x), 0.5)", "(x), 0.25)"),
        ('"out": copy(x), "lse"', '"lse": copy(x), "out"'),
        ("x.grad = out", "x.grad = other"),
        ("10000.0", "500000.0"),
        ("range(1)", "range(2)"),
        ("        pass", '        self.register_buffer("steps", torch.zeros(1))'),
        ("    ...", "    largest = x.max().item()\n    assert largest < 1e9"),
        ("< 0.2", "< 0.4"),
    ],
    "tests/test_a.py": [
        ("(x + 1, out)", "(x + 2, out)"),
        ("[(1,)](x, y)", "[(1,)](y, x)"),
        ("rep=6", "rep=12"),
        ("* 1.5", "* 7.0"),
        ("* 2.5", "* 7.0"),
        ("x=x, array=np.ones(64, np.float32)", "array=np.zeros(64, np.float32), x=x"),
        ("    pass", "    time.time()"),
        (".abs().max().item()", ".square().mean().item()"),
        ("x.add_(1)", "x.mul_(2)"),
        ("x.abs() * 1", "x.abs().clone()"),
        ("    x = torch.randn(64", "    x = 2 * torch.rand(64"),
    ],
}


def test_edits(pinned):
    pinned.write("ops.py", OPS)
    pinned.write("tests/test_a.py", TESTS)
    report = pinned.irguard("bless", "--write", "--device", "emulator")
    assert report.code == 0, report.out
    for path, edits in EDITS.items():
        for edit in edits:
            pinned.edit(path, *edit)
    report = pinned.irguard("check", "--json")
    assert report.statuses == {name: "drift" if "real" in name else "ok" for name in report.entries}, report.out


def test_a_fault_fails_check_and_so_does_a_test_that_hides_its_wrappers(pinned):
    pinned.write("ops.py", OPS)
    tests = """
        import sys
        import torch
        from ops import gather_kernel

        def test_fault():
            x = torch.ones(64, device="cuda")
            try:
                gather_kernel[(1,)](torch.tensor([x.data_ptr() + 0], device="cuda"), torch.empty_like(x))
            except Exception:
                pass

        def test_tracer():
            test_fault()
            pass
    """
    pinned.write("tests/test_a.py", tests)
    assert pinned.irguard("bless", "--write", "--device", "emulator").code == 0
    pinned.edit("tests/test_a.py", "test_fault()\n    pass", "sys.settrace(None)")
    pinned.edit("tests/test_a.py", "+ 0]", "+ (1 << 40)]")
    report = pinned.irguard("check", "--json")
    assert report.kinds("tests.test_a/test_fault") == {"out-of-bounds"}
    assert pinned.irguard("diff", "--expect", "identical", "--config", "test_fault").code == 1
    assert report.entry("tests.test_a/test_tracer")["status"] == "error"
    assert "trace function" in report.messages("tests.test_a/test_tracer")
