"""A kernel that never ends fails by every way in, and a launch that is only long is stopped, with progress."""

import re

import flydsl.compiler as flyc
import flydsl.expr as fx
import pytest
import torch

from irguard.devices.options import TooLarge
from irguard.emulator import cost_model
from irguard.model import Kind
from tests.existing.gpu_ops import add_one_by_one
from tests.existing.test_budget import card_with, kinds, ones
from tests.triton_gate.support import TRITONS, as_if_installed

FLYDSL = """
import flydsl.compiler as flyc, flydsl.expr as fx, torch

@flyc.kernel
def stride(x: fx.Pointer, n: fx.Int32, step: fx.Int32):
    i = fx.Int32(0)
    while i < n:  # the loop
        x[fx.thread_idx.x] = x[fx.thread_idx.x] + 1.0
        i = i + step

@flyc.jit
def launch(x: fx.Pointer, n: fx.Int32, step: fx.Int32):
    stride(x, n, step).launch(grid=(1, 1, 1), block=(64, 1, 1))

def walk(x, n, step):
    launch(flyc.from_c_void_p(fx.Float32, x.data_ptr()), n, step)
"""

TRITON = """
import pytest, torch, triton, triton.language as tl

@triton.jit
def resting(x, n, step):
    i = 0
    while i < n:  # resting
        tl.store(x + tl.arange(0, 256), tl.load(x + tl.arange(0, 256)) + 1)

@triton.jit(do_not_specialize=["step"])
def counted(x, n, step):
    for i in range(0, n, step):  # counted
        at = i + tl.arange(0, 256)
        tl.store(x + at, 1.0, mask=(at >= 0) & (at < 256))

@triton.jit
def unequal(x, n, step):
    i, total = 0, tl.zeros((256,), tl.float32)
    while i != n:  # unequal
        total = total * 0.5 + tl.load(x + tl.arange(0, 256))
        i += step
    tl.store(x + tl.arange(0, 256), total)

@triton.jit
def last_workgroup(x, n, step):
    step = tl.where(tl.program_id(0) == tl.num_programs(0) - 1, 0, 1)
    i, total = 0, 0.0
    while i < n:  # last_workgroup
        for j in range(n):
            total += tl.load(x + j)
        i += step
    tl.store(x + 256 + tl.program_id(0), total)

@triton.jit
def converging(x, n, step):
    v = tl.load(x + tl.arange(0, 256)) + 1
    while tl.max(v) > n:  # converging
        v = tl.sqrt(v)
    tl.store(x + tl.arange(0, 256), v)

@triton.jit
def bisecting(x, n, step):
    low, high = 0, n
    while low < high:  # bisecting
        middle = (low + high) // 2
        if tl.load(x + middle) < 5:
            low = middle + step
        else:
            high = middle

        tl.debug_barrier()
    tl.store(x + 256, low)

def run(kernel, n, step, groups=1):
    kernel[(groups,)](torch.ones(256 + groups, device="cuda"), n, step)

def test_resting(): run(resting, 7, 0)
def test_counted(): run(counted, 100, 0)
def test_counted_backwards(): run(counted, 100, -256)
def test_unequal(): run(unequal, 101, 2)
def test_last_workgroup(): run(last_workgroup, 9, 0, groups=10_000_000)
def test_converging(): run(converging, 0, 0)
def test_bisecting(): run(bisecting, 200, 0)

def test_those_that_end():
    run(counted, 300, 1), run(unequal, 600, 2), run(converging, 1, 0), run(bisecting, 200, 1)
"""

LONG = """
import torch
from irguard.emulator import progress
from gpu_ops import add_one_by_one

progress.SECONDS_BETWEEN_LINES = 0

def test_long():
    x = torch.zeros(64, device="cuda")
    add_one_by_one(x, 2000, 1)
    assert x[0] == 2000

if __name__ == "__main__":
    test_long()
"""


@pytest.mark.parametrize("flavor", [pytest.param(*TRITONS.keys() - {"triton39"}, marks=pytest.mark.slow), "triton39"])
def test_the_usual_mistakes_fail_at_their_loop(repository, flavor):
    repository.write("test_k.py", TRITON)
    repository.write("fly.py", FLYDSL)
    repository.write("test_fly.py", "from fly import *\ndef test_fly(): walk(torch.ones(64, device='cuda'), 5, 0)")
    arguments = "--irguard-emulate=gfx950", "--irguard-waive", "-rA", "--tb=line"
    report = repository.python("-m", "pytest", *arguments, env=as_if_installed(flavor))
    assert "8 failed, 1 passed" in report.out and "PASSED test_k.py::test_those_that_end" in report.out, report
    for name in ("resting", "counted", "unequal", "last_workgroup", "converging", "bisecting"):
        line = repository.line_of("test_k.py", f"# {name}")
        assert re.search(rf"endless-loop: \S*test_k.py:{line}: `{name}` is stuck", report.out), (name, report.out)
    assert f"fly.py:{repository.line_of('fly.py', '# the loop')}: `stride" in report.out
    assert not (repository.root / "pyproject.toml").exists()


def test_a_script_a_block_and_a_suite_fail(repository):
    repository.write("fly.py", FLYDSL)
    repository.write("script.py", "from fly import *\nwalk(torch.ones(64, device='cuda'), 5, -1)")
    script = repository.irguard("emulate", "--arch", "gfx950", "script.py")
    assert script.code == 1 and "endless-loop" in script.err, script
    block = repository.python(
        "-c", "import irguard\nfrom fly import *\nwith irguard.emulate('gfx950'): walk(torch.ones(64), 5, 0)"
    )
    assert block.code == 1 and "endless-loop" in block.err, block
    repository.configure()
    repository.write(
        "suites.py",
        """
        import irguard
        from fly import *

        @irguard.suite(archs=["gfx950"])
        def s():
            return irguard.Case("c", {"x": irguard.State(64, torch.float32)}, lambda x: walk(x, 5, 0), lambda x: x + 5)
        """,
    )
    assert repository.irguard("run", "--json").kinds("s") == {"endless-loop"}


def test_a_long_launch_shows_progress(repository):
    repository.write("test_long.py", LONG)
    line = r"`\w+` has run for \d+ s: at workgroup 1 of 1; \d+% of its allowance is spent"
    tested = repository.python("-m", "pytest", "--irguard-emulate=gfx950")
    assert tested.code == 0 and re.search(f"irguard: test_long.py::test_long: {line}", tested.err), tested
    script = repository.irguard("emulate", "--arch", "gfx950", "test_long.py")
    assert script.code == 0 and re.search(f"irguard: {line}", script.err), script
    repository.write("pyproject.toml", '[tool.irguard.tests]\npaths = ["test_long.py"]\narchs = ["gfx950"]\n')
    pinned = repository.irguard("run")
    assert pinned.code == 0 and re.search(f"test_long.*: {line}", pinned.err), pinned


@pytest.fixture
def meters(monkeypatch):
    made, make = [], cost_model.Meter.__init__
    monkeypatch.setattr(cost_model.Meter, "__init__", lambda meter, limit: made.append(meter) or make(meter, limit))
    return made


@pytest.mark.parametrize(("groups", "most"), [(1, 1.02), (20, 1.27), (100_000, 0.52)])
def test_probe_run_and_sample_together_stay_near_the_budget(meters, groups, most):
    with card_with(0.4) as card, pytest.raises(TooLarge):
        add_one_by_one(torch.empty(64 * groups, device="cuda"), 2**31 - 1, groups)
    assert Kind.ENDLESS_LOOP not in kinds(card) and 0.15 < sum(meter.spent for meter in meters) <= 0.4 * most


@flyc.kernel
def racing(x: fx.Tensor, n: fx.Int32):
    for _ in range(n):
        x[fx.thread_idx.x] = x[fx.thread_idx.x] + 1.0


@flyc.jit
def add_together(x: fx.Tensor, n: fx.Int32):
    racing(x, n).launch(grid=(2, 1, 1), block=(64, 1, 1))


def test_the_second_pass_of_the_race_detector_has_a_budget_too(meters):
    with card_with(0.5) as card, pytest.raises(TooLarge):
        add_together(ones(64), 500)
    assert kinds(card) == [Kind.RACE] and meters[-1].spent < 0.7
