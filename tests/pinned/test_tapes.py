"""Tapes of tests that are not plain: two lowerings agree, and an edit is drift only if it is to a wrapper."""

import pytest

pytestmark = pytest.mark.slow

OPS = """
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


@torch.library.custom_op("ours::halve", mutates_args=())
def halve(x: torch.Tensor) -> torch.Tensor:
    return copy(x) / 2
"""
TESTS = """
import pytest
import torch
import triton
from torch._subclasses import FakeTensorMode

from ops import benchmark, copy, copy_kernel, halve, in_threads, logged, stack, staged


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
        ("< 0.2", "< 0.4"),
    ],
    "tests/test_a.py": [
        ("(x + 1, out)", "(x + 2, out)"),
        ("[(1,)](x, y)", "[(1,)](y, x)"),
        ("rep=6", "rep=12"),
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
