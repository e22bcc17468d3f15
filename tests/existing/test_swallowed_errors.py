"""A kernel that does not compile is reported, even if its wrapper catches the error and falls back on torch."""

import re

import pytest

from tests.existing.test_every_way_in import WAYS, answer
from tests.existing.test_pytest import emulated, outcomes, summary
from tests.triton_gate.support import as_if_installed

FLYDSL = """
    import flydsl.compiler as flyc, flydsl.expr as fx
    from gpu_ops import add_one_by_one

    @flyc.kernel
    def broken_kernel(x: fx.Tensor):
        x[0] = no_such_name

    @flyc.jit
    def broken(x: fx.Tensor):
        broken_kernel(x).launch(grid=(1, 1, 1), block=(1, 1, 1))

    def wrapper(x):
        add_one_by_one(x, 0, 1)
        try:
            broken(x)
        except Exception:
            x += 1
"""
TRITON = """
    import triton, triton.language as tl

    @triton.jit
    def add_one(x, SIZE: tl.constexpr, IS_BROKEN: tl.constexpr = False):
        tl.static_assert(SIZE <= 64, "too wide")
        if IS_BROKEN:
            no_such_name
        tl.store(x + tl.arange(0, SIZE), tl.load(x + tl.arange(0, SIZE)) + 1)

    def wrapper(x, size=64, is_broken=True):
        add_one[(1,)](x.clone(), 64)
        try:
            add_one[(1,)](x, size, is_broken)
        except Exception:
            x += 1
"""
TESTS = """
    import concurrent.futures, contextlib, multiprocessing, time, unittest
    import pytest, torch, triton
    import with_flydsl
    from with_triton import add_one, wrapper

    @pytest.fixture
    def x():
        x = torch.ones(64, device="cuda")
        add_one[(1,)](x, 64)
        return x

    def test_fails_triton(x):
        wrapper(x)

    def test_fails_flydsl(x):
        with_flydsl.wrapper(x)

    def test_fails_though_the_kernel_runs_afterwards(x):
        wrapper(x)
        wrapper(x, is_broken=False)

    def test_fails_with_a_refusal_and_no_other_config(x):
        wrapper(x, 128, False)
        add_one[(1,)](torch.ones(100, device="cuda"), 64)

    def test_fails_with_a_skip(x):
        try:
            add_one[(1,)](x, 64, True)
        except Exception:
            pytest.skip("no luck")

    @pytest.mark.xfail
    def test_fails_in_an_expected_failure(x):
        wrapper(x)
        assert False

    def test_fails_in_a_thread(x):
        with concurrent.futures.ThreadPoolExecutor() as pool:
            pool.submit(add_one[(1,)], x, 64, True)

    def test_fails_in_a_child_that_is_killed(x):
        context = multiprocessing.get_context("fork")
        is_done = context.Event()
        child = context.Process(target=lambda: (wrapper(x), is_done.set(), time.sleep(600)))
        child.start(), is_done.wait(300), child.kill(), child.join()

    def test_fails_when_compiled_directly(x):
        source = triton.compiler.ASTSource(add_one, {"x": "*fp32"}, {"SIZE": 64, "IS_BROKEN": True})
        with contextlib.suppress(Exception):
            triton.compile(source)

    def test_passes_with_raises(x):
        with pytest.raises(triton.CompilationError):
            add_one[(1,)](x, 64, True)
        with pytest.raises(Exception, match="no_such_name"):
            with_flydsl.broken(x)
        with unittest.TestCase().assertRaises(triton.CompilationError):
            add_one[(1,)](x, 64, True)

    def test_passes_when_the_wrapper_raises_its_own_error(x):
        with pytest.raises(ValueError):
            try:
                add_one[(1,)](x, 64, True)
            except triton.CompilationError as error:
                raise ValueError from error

    def test_passes_with_an_autotuner(x):
        configs = [triton.Config({"SIZE": size}) for size in (128, 64)]
        triton.autotune(configs, key=[])(add_one)[(1,)](x)

    def test_passes_with_a_tuner_of_its_own(x):
        def works(size):
            with contextlib.suppress(triton.compiler.errors.CompileTimeAssertionFailure):
                return add_one[(1,)](x.clone(), size)

        add_one[(1,)](x, max(size for size in (64, 128) if works(size)))

    def test_fails_though_another_call_runs_the_kernel(x):
        wrapper(x, 128, False)
        wrapper(x, 64, False)

    def test_passes_with_a_retry(x):
        try:
            add_one[(1,)](x, 64, no_such_option=1)
        except KeyError:
            x.zero_()
            add_one[(1,)](x, 64)
        try:
            add_one[(1,)](wide := torch.ones(128, device="cuda"), 128)
        except triton.CompilationError:
            for half in wide.chunk(2):
                add_one[(1,)](half, 64)

    def test_passes_with_a_sweep(x):
        for size in (64, 128):
            with contextlib.suppress(triton.CompilationError):
                add_one[(1,)](x, size)

    def test_skips_as_the_next_config_is_too_large(x):
        with contextlib.suppress(triton.CompilationError):
            add_one[(1,)](x, 128)
        add_one[(1 << 20,)](x, 64)

    def test_skips_for_a_refusal(x):
        try:
            add_one[(1,)](x, 128)
        except triton.CompilationError:
            pytest.skip("not on this card")

    @pytest.mark.xfail
    def test_expected_to_fail(x):
        add_one[(1,)](x, 64, True)

    def test_error_shows_once(x):
        add_one[(1,)](x, 64, True)
"""


@pytest.mark.parametrize("flavor", ["triton39", pytest.param("triton36", marks=pytest.mark.slow)])
def test_what_counts_as_swallowed(repository, flavor):
    for name, text in {"with_flydsl.py": FLYDSL, "with_triton.py": TRITON, "test_it.py": TESTS}.items():
        repository.write(name, text)
    report = emulated(repository, env=as_if_installed(flavor))
    assert {name for name, word in outcomes(report).items() if word == "FAILED"} == {
        *re.findall(r"test_fails\w+", TESTS),
        "test_error_shows_once",
    }
    assert "6 passed, 10 failed with a finding, 1 failed otherwise, 1 skipped as too large, 2 skipped or" in summary(
        report
    )
    assert "config 1 of 2 of `add_one` (SIZE=128, " in summary(report)
    for file, kernel, call in (("with_triton", "add_one", "size, is_broken)"), ("with_flydsl", "broken", " broken(x)")):
        line = repository.line_of(f"{file}.py", call)
        (block,) = [each for each in summary(report).split("\n\n") if f"{file}.py:{line}   `{kernel}` did not" in each]
        assert "no_such_name" in block and f'at = "{file}.py::wrapper"' in block


@pytest.mark.parametrize(
    "way", [way if way in ("suite", "block") else pytest.param(way, marks=pytest.mark.slow) for way in WAYS]
)
@pytest.mark.parametrize("compiler", ["flydsl", pytest.param("triton", marks=pytest.mark.slow)])
def test_every_way_in_reports_it_until_it_is_waived(repository, way, compiler):
    wrapper, env = (FLYDSL, None) if compiler == "flydsl" else (TRITON, as_if_installed())
    text = answer(repository, way, "", wrapper, env)
    assert "swallowed-error" in text and "no_such_name" in text
    waiver = 'waivers = [{ kind = "swallowed-error", at = "wrappers.py::wrapper", reason = "a probe" }]\n'
    assert answer(repository, way, waiver, wrapper, env) == "clean"
