"""`torch.compile` round FlyDSL's launchers, and what the summary says. tests/conformance has the rest."""

import pytest

from tests.existing.conftest import repository_in
from tests.pinned.conftest import pinning

pytestmark = pytest.mark.slow

TESTS = """
    import pytest, torch
    from gpu_ops import axpy, racy_fill

    @torch.library.custom_op("mine::axpy", mutates_args=())
    def axpy_op(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
        return axpy(x, y)

    axpy_op.register_fake(lambda x, y: torch.empty_like(x))

    @pytest.fixture
    def x():
        return torch.ones(64, device="cuda")

    def test_graph_break(x):
        assert torch.compile(lambda x: axpy(x + 1, x) + 1)(x).eq(6).all()

    def test_op(x):
        assert torch.compile(lambda x: axpy_op(x + 1, x) + 1, fullgraph=True)(x).eq(6).all()

    def test_race(x):
        torch.compile(lambda x: racy_fill(x + 1))(x)
"""
BLOCKS = """
    import irguard, torch
    from gpu_ops import axpy

    @torch.compile
    def count_units(x):
        return axpy(x * torch.cuda.get_device_properties(0).multi_processor_count, torch.zeros(64))

    for arch in ("gfx942", "gfx950"):
        with irguard.emulate(arch):
            units = torch.cuda.get_device_properties(0).multi_processor_count
            assert count_units(torch.ones(64)).eq(2 * units).all()
    assert not torch._subclasses.FakeTensorMode().from_tensor(torch.ones(1)).is_cuda
"""
OPS = """
    import torch, triton, triton.language as tl

    @triton.jit
    def double(x):
        tl.store(x + tl.arange(0, 64), 2 * tl.load(x + tl.arange(0, 64)))

    def wrapper(x):
        double[(1,)](y := x + 1)
        return y
"""
PINNED = """
    import torch
    from ops import wrapper

    def test_it():
        assert wrapper(torch.ones(64, device="cuda")).eq(4).all()
"""


def test_launchers_run_in_compiled_code_and_the_summary_counts_the_graphs(tmp_path):
    repository = repository_in(tmp_path)
    repository.write("test_it.py", TESTS)
    report = repository.python("-m", "pytest", "--irguard-emulate", "gfx950")
    assert "torch.compile traced 5 graphs; eager operations ran in place of Inductor's own kernels" in report.out
    assert "2 passed, 1 failed with a finding" in report.out and "test_race - race" in report.out


def test_a_graph_is_traced_again_for_the_card_of_another_block(tmp_path):
    repository = repository_in(tmp_path)
    repository.write("blocks.py", BLOCKS)
    report = repository.python("blocks.py")
    assert report.code == 0, report


def test_a_pinned_test_runs_its_function_as_it_is(tmp_path):
    """So compiling a wrapper moves no hash."""
    project = pinning(tmp_path)
    project.write("ops.py", OPS)
    project.write("tests/test_it.py", PINNED)
    assert (report := project.irguard("bless", "--write")).code == 0, report
    project.edit("ops.py", "def wrapper", "@torch.compile\ndef wrapper")
    assert (report := project.irguard("check")).code == 0, report
