"""What an autotuner does on a card beside choosing, on each way in. tests/conformance has Triton's own rules."""

import pytest

from tests.support import Project
from tests.triton_gate.support import as_if_installed

OPS = """
    import torch
    import triton
    import triton.language as tl

    @triton.autotune([triton.Config({"PARTS": 1}), triton.Config({"PARTS": 2})], key=[], reset_to_zero=None)
    @triton.jit
    def total_kernel(x, out, calls, PARTS: tl.constexpr):
        tl.atomic_add(calls, 1)
        part = tl.sum(tl.load(x + tl.program_id(0) * 32 + tl.arange(0, 64 // PARTS)))
        if PARTS == 1:
            tl.store(out, part)
        else:
            tl.atomic_add(out, part)

    def total(x):
        out, calls = x.new_zeros(1), x.new_zeros(1)
        total_kernel[lambda meta: (meta["PARTS"],)](x, out, calls)
        return out

    def largest(configs, args, **kwargs):
        return [config for config in configs if config.kwargs["BLOCK"] <= args["n"]][:1]

    BLOCKS = [triton.Config({"BLOCK": 128}), triton.Config({"BLOCK": 64})]

    @triton.autotune(BLOCKS, key=(), prune_configs_by={"early_config_prune": largest})
    @triton.jit
    def fill_kernel(x, n, BLOCK: tl.constexpr):
        tl.store(x + tl.arange(0, BLOCK), 1.0)

    def fill(x):
        fill_kernel[(1,)](x, len(x))
"""
SUITES = """
    import irguard, torch
    from irguard import Case, Input, Output
    from ops import fill, total

    @irguard.suite(archs=["gfx942"])
    def summed():
        tensors = {"x": Input(64, torch.float32), "out": Output(1, torch.float32, atol=1e-4)}
        return Case("c", tensors, total, lambda x, out: out.copy_(x.sum()))

    @irguard.suite(archs=["gfx942"])
    def filled():
        return [Case(f"n{n}", {"x": Output(n, torch.float32)}, fill, lambda x: x.fill_(1)) for n in (128, 64)]
"""
TESTS = """
    import torch
    from ops import fill, total

    def test_summed():
        assert total(torch.ones(64, device="cuda")).item() == 64

    def test_filled():
        for n in (128, 64):
            fill(x := torch.zeros(n, device="cuda"))
            assert (x == 1).all()
"""
WARM_UP = """
    is_warm, cold_total = False, total

    def total(x):
        global is_warm
        if not is_warm:
            is_warm = cold_total(x) is not None
        return cold_total(x)
"""
EMULATED = ("-m", "pytest", "--irguard-emulate", "gfx942", "-p", "no:cacheprovider")


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, **{"tests.paths": ["test_ops.py"], "tests.archs": ["gfx942"]})
    for name, text in {"ops.py": OPS, "suites.py": SUITES, "test_ops.py": TESTS}.items():
        project.write(name, text)
    return project


def run(project):
    return project.irguard("run", "--device", "emulator", "--json", env=as_if_installed())


@pytest.mark.slow
def test_suites_and_pinned_tests_meet_the_timing_and_the_kept_choice(project):
    report = run(project)
    for entry in ("summed", "test_ops/test_summed"):
        assert report.kinds(entry) == {"wrong-output", "autotune-side-effect"}, report.out
        assert "`out`" in report.messages(entry) and "config 2 of 2" in report.messages(entry)
    for entry in ("filled", "test_ops/test_filled"):
        assert report.kinds(entry) == {"out-of-bounds"}, report.out
        assert "add to `key` what the pruning reads" in report.messages(entry)
    project.edit("ops.py", "reset_to_zero=None", 'reset_to_zero=["out"]')
    project.edit("ops.py", "key=()", 'key=["n"]')
    assert (report := run(project)).code == 0, report.out


@pytest.mark.slow
def test_a_warm_up_that_comes_only_once_covers_every_config(project):
    project.write("ops.py", OPS + WARM_UP)
    report = project.python(*EMULATED, "--irguard-autotune", "all", "-k", "summed", env=as_if_installed())
    assert report.code == 0, report.out
    assert "the autotuner's timing of `total_kernel` changes `calls`; no assertion failed" in report.out


@pytest.mark.slow
def test_a_script_gets_a_finding_and_a_block_a_warning(project):
    project.edit("ops.py", '"PARTS": 1', '"PARTS": 2')
    project.write("script.py", "import ops, torch\nassert ops.total(torch.ones(64).cuda()).item() == 64")
    project.write("block.py", "import irguard, ops, torch\nwith irguard.emulate('gfx942'):\n ops.total(torch.ones(64))")
    script = project.irguard("emulate", "--arch", "gfx942", "script.py", env=as_if_installed())
    block = project.python("block.py", env=as_if_installed())
    assert (script.code, block.code) == (1, 0), script.err + block.err
    assert "restore_value=['out', 'calls']" in script.err
    assert "block.py:2: RuntimeWarning: autotune-side-effect" in block.err


KEEPING = """
    import pathlib, torch, triton, triton.language as tl

    class OnDisk:
        def __contains__(self, key):
            return False

        def __setitem__(self, key, config):
            pathlib.Path("saved").write_text(str(config))

    class Saving(triton.runtime.Autotuner):
        def run(self, *args, **kwargs):
            self.nargs, self.best_config = dict(zip(self.arg_names, args)), self.configs[0]
            if len(self.configs) > 1 and () not in self.cache:
                self.best_config = min(self.configs, key=lambda it: self._bench(*args, config=it, **kwargs))
                self.cache[()] = self.best_config
            return self.fn.run(*args, **kwargs, **self.best_config.all_kwargs())

    class Direct(triton.KernelInterface):
        def __init__(self, fn):
            self.fn, self.kernels = fn, ({},)

        def run(self, x, **kwargs):
            if x.dtype in self.kernels[0]:
                return self.kernels[0][x.dtype][1, 1, 1](x, self.fn.best_config.kwargs["SIZE"])
            self.kernels[0][x.dtype] = self.fn.run(x, **kwargs)

    @triton.jit
    def fill_kernel(x, SIZE: tl.constexpr):
        tl.store(x + tl.arange(0, SIZE), 1.0)

    SIZES = [triton.Config({"SIZE": 64}), triton.Config({"SIZE": 128})]
    tuner = Saving(fill_kernel, fill_kernel.arg_names, SIZES, [], None, None)
    tuner.cache, direct = OnDisk(), Direct(tuner)

    def fill(x):
        for _ in range(2):
            direct[(1,)](x)

    def test_fill():
        fill(x := torch.zeros(64, device="cuda"))
        assert (x == 1).all()
"""


@pytest.mark.slow
def test_a_tuner_and_a_wrapper_that_keep_their_choice_save_nothing_and_take_each_config(project):
    project.write("test_ops.py", KEEPING)
    first, every = (
        project.python(*EMULATED, "--irguard-autotune", choice, env=as_if_installed()) for choice in ("first", "all")
    )
    assert (first.code, every.code) == (0, 1), first.out + every.out
    assert "out-of-bounds" in every.out and "config 2 of 2" in every.out
    project.edit("suites.py", "from ops import fill, total", "from ops import total\nfrom test_ops import fill")
    project.edit("suites.py", "(128, 64)", "(64,)")
    report = run(project)
    assert report.kinds("test_ops") == {"out-of-bounds"}, report.out
    assert "1 of the 2 autotune configs of `fill_kernel` never ran" in str(report.entry("filled")["notes"])
    assert not (project.root / "saved").exists()


FLYDSL = """
    import flydsl.compiler as flyc
    import flydsl.expr as fx
    import pytest, torch
    from flydsl import Config, autotune

    @flyc.kernel
    def double_kernel(x: fx.Tensor, block: fx.Constexpr[int]):
        at = fx.block_idx.x * block + fx.thread_idx.x
        x[at] = x[at] * 2.0

    @flyc.jit
    def double(x: fx.Tensor, block: fx.Constexpr[int]):
        double_kernel(x, block).launch(grid=(128 // block, 1, 1), block=(block, 1, 1))

    OPTIONS = {"bare": {}, "restored": {"restore_value": ["x"]}, "default": {"default": lambda x: Config(block=64)}}

    @pytest.mark.parametrize("name", OPTIONS)
    def test_double(name):
        autotune([Config(block=64), Config(block=128)], **OPTIONS[name])(double)(x := torch.ones(128, device="cuda"))
        assert (x == 2).all()
"""


def test_the_search_of_flydsls_autotuner_repeats_an_update_too(project):
    project.write("test_ops.py", FLYDSL)
    report = project.python(*EMULATED, "--tb=no", "-rf")
    assert "2 passed, 1 failed with a finding" in report.out and "FAILED test_ops.py::test_double[bare]" in report.out
    assert "the autotuner's timing of `double` changes `x`" in report.out
