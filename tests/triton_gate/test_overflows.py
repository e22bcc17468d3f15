"""`offset-overflow` in Triton kernels: in detail in `overflows.py`, and once in a sampled case and in `explore`."""

import pytest

from tests.triton_gate.support import project_with_suites, pytest_with_triton

SUITES = """
    import irguard, torch, triton, triton.language as tl
    from irguard import Case, Input, Output, Size

    SIDES = {"bad": {"bad": True}, "good": {"bad": False}}

    @triton.jit(do_not_specialize=["blocks"])
    def copy_backwards(x, out, blocks, BAD: tl.constexpr):
        start = (tl.program_id(0) if BAD else tl.program_id(0).to(tl.int64)) * blocks * 64
        for k in range(blocks):
            at = (blocks - 1 - k) * 64 + tl.arange(0, 64)
            tl.store(out + start + at, tl.load(x + start + at))

    @irguard.suite(archs=["gfx942"], configs=SIDES, sizes={"rows": Size(1, 3_000_000)})
    def backwards(bad, rows=2):
        arguments = {"x": Input((rows, 1024), torch.float16), "out": Output((rows, 1024), torch.float16)}
        return Case("c", arguments, lambda x, out: copy_backwards[(rows,)](x, out, 16, bad), sampled=True)

    @triton.jit
    def gather(pool, pages, out, pitch, BAD: tl.constexpr):
        page = tl.load(pages) if BAD else tl.load(pages).to(tl.int64)
        tl.store(out + tl.arange(0, 64), tl.load(pool + page * pitch + tl.arange(0, 64)))

    @irguard.suite(archs=["gfx942"], configs=SIDES)
    def strided_pool(bad):
        pool = Input((9, 1 << 28), torch.uint8, view=lambda whole: whole[:, :64])
        arguments = {"pool": pool, "pages": Input(torch.ones(1, dtype=torch.int32)), "out": Output(64, torch.uint8)}
        return Case("c", arguments, lambda pool, pages, out: gather[(1,)](pool, pages, out, 1 << 28, bad), sampled=True)
"""


@pytest.mark.parametrize("flavor", ["triton39", pytest.param("triton36", marks=pytest.mark.slow)])
def test_in_detail(project, flavor):
    done = pytest_with_triton(project, "overflows.py", flavor)
    assert done.code == 0, done.out


def test_a_sampled_case_with_a_strided_pool(tmp_path):
    project = project_with_suites(tmp_path)
    project.write("suites.py", SUITES)
    ran = project.irguard("run", "--suite", "strided_pool", "--json")
    assert ran.kinds("strided_pool/bad") == {"offset-overflow"} and ran.entry("strided_pool/good")["status"] == "ok"


@pytest.mark.slow
def test_explore_finds_the_wrap_of_the_source_in_a_backward_loop(tmp_path):
    project = project_with_suites(tmp_path)
    project.write("suites.py", SUITES)
    ran = project.irguard("explore", "--suite", "backwards", "--seconds", 10, "--json")
    assert ran.kinds("backwards/good") == set() and "offset-overflow" in ran.kinds("backwards/bad")
    assert "first wraps at rows = 2,097,153" in ran.messages("backwards/bad")
