"""`torch.compile` round FlyDSL's launchers, and what the summary says. tests/conformance has the rest."""

import pytest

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


def test_launchers_run_in_compiled_code_and_the_summary_counts_the_graphs(repository):
    repository.write("test_it.py", TESTS)
    report = repository.python("-m", "pytest", "--irguard-emulate", "gfx950")
    assert "torch.compile traced 5 graphs; eager operations ran in place of Inductor's own kernels" in report.out
    assert "2 passed, 1 failed with a finding" in report.out and "test_race - race" in report.out


def test_a_graph_is_traced_again_for_the_card_of_another_block(repository):
    repository.write("blocks.py", BLOCKS)
    report = repository.python("blocks.py")
    assert report.code == 0, report
