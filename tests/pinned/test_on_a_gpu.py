"""Pinned tests on a real card, where there is one."""

import pytest

from tests.existing.conftest import GPU_OPS
from tests.pinned.conftest import pinning
from tests.pinned.family import OPS, TEST
from tests.silicon.support import require

TESTS = """
import os

import pytest
import torch

from gpu_ops import axpy
from ops import subtract

IS_REAL = os.path.exists("/dev/nvidiactl") and type(torch.cuda.current_stream()).__module__.startswith("torch")


def test_flydsl():
    x = torch.randn(1000, device="cuda")
    torch.testing.assert_close(axpy(x, x), 3 * x)


def test_code_that_depends_on_random_data_and_on_the_vendor():
    assert torch.cuda.device_count() == 1 and torch.cuda.is_bf16_supported()
    generator = torch.Generator("cuda").manual_seed(3)
    torch.nn.functional.dropout(torch.empty(50, device="cuda").normal_())
    for _ in range(4):
        size = torch.randint(1, 3, (), device="cuda") + torch.randint(0, 2, (), device="cuda", generator=generator)
        x = torch.rand(8 * size.item(), device="cuda", dtype=torch.float16 if torch.version.hip else torch.float32)
        assert torch.equal(subtract(x, x), x - x)


def test_a_graph_and_a_side_stream():
    x, y = torch.randn(2, 100, device="cuda")
    out, graph, side = subtract(x, y), torch.cuda.CUDAGraph(), torch.cuda.Stream()
    with torch.cuda.graph(graph):
        subtract(x, y, out)
    x.add_(1)
    graph.replay()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        again = subtract(out, y)
    side.synchronize()
    assert torch.equal(again, x - y - y)


def test_no_assertion():
    subtract(*torch.randn(2, 100, device="cuda"))


def test_skips_on_the_card():
    if IS_REAL:
        pytest.skip()
    test_flydsl()


def test_wrong_on_the_card():
    x = torch.randn(100, device="cuda")
    assert torch.equal(subtract(x, x), x * IS_REAL)


def test_faults_on_the_card():
    x = torch.randn(100, device="cuda")
    try:
        assert axpy(x, x, n=100 + (IS_REAL << 30)).isfinite().all()
    except RuntimeError:
        pass
"""
PASSING = ("test_all", "test_flydsl", "test_code_that", "test_a_graph")


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    require("cuda")
    project = pinning(tmp_path_factory.mktemp("gpu"), "both", 'require = "gpu"')
    for path, text in {"ops": OPS, "gpu_ops": GPU_OPS, "tests/test_a": TEST.format(ops="ops")}.items():
        project.write(f"{path}.py", text)
    project.write("tests/test_b.py", TESTS)
    return project


def by_test(report, part):
    return {name.split("/")[1]: entry[part] for name, entry in report.entries.items()}


def test_run_judges_each_test_on_the_card(project):
    report = project.irguard("run", "--device", "cuda", "--json")
    validated = [name for name, is_validated in by_test(report, "validated").items() if is_validated]
    assert sorted(name.startswith(PASSING) for name in validated) == [True] * len(PASSING), report.out
    statuses = by_test(report, "status")
    assert (statuses["test_no_assertion"], statuses["test_skips_on_the_card"]) == ("ok", "not-run")
    assert report.kinds("tests.test_b/test_wrong_on_the_card") == {"wrong-output"}
    assert "out-of-bounds" in report.kinds("tests.test_b/test_faults_on_the_card")


def test_only_a_pass_on_the_card_meets_require(project):
    report = project.irguard("bless", "--json", "--config", "test_no_assertion", "--config", "test_skips*")
    assert set(report.statuses.values()) == {"unvalidated"}, report.out
    passing = [word for name in PASSING for word in ("--config", f"{name}*")]
    assert set(project.irguard("bless", "--json", "--device", "emulator", *passing).statuses.values()) == {
        "unvalidated"
    }
    report = project.irguard("bless", "--write", "--json", *passing)
    assert list(by_test(report, "evidence").values()) == [["cuda", "own-assertions"]] * len(PASSING), report.out
    assert project.irguard("check", *passing).code == 0
    assert project.irguard("bless", "--write", "--device", "emulator", *passing).out.endswith("up to date\n")
    project.edit("pyproject.toml", '"gpu"', '"silicon"')
    assert set(project.irguard("check", "--json", *passing).statuses.values()) == {"unvalidated"}
