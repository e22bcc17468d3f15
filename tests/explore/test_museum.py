"""`explore` finds the museum's bugs from one ordinary case and the sizes that the shipped suite declares."""

import subprocess
import sys
from dataclasses import replace

import pytest

from tests.kernels import museum
from tests.kernels.mutants import install
from tests.support import FLAVORS, REPOSITORY, Project

GEMM = (
    "m=None, n=0, k=0",
    "Multiplier(Tile(128, 128, 32, 2, 2)).ragged('ordinary', 0, m, n, k)",
    "sizes_of(Tile(128, 128, 32, 2, 2))",
)
GDN = (
    "batch=5, pages=6, k_heads=2",
    "Decoder(Tile(4, 16, 8), heads=(k_heads, 2 * k_heads)).mixed_lanes(batch, pages)",
    "SIZES",
)
SWIZZLE = ("experts=3, last_rows=1, columns=256", "persistent_case(experts, last_rows, columns)", "SIZES")
NORM = ("batch=3, width=8192", "Normalizer().case('ordinary', batch, width)", "sizes_of(8192)")
BUGS = [
    # The first row whose offset is 2^31, with 256 columns.
    (museum.GEMM_I32_OFFSETS, GEMM, f"first wraps at m = {2**31 // 256 + 1:,}\n"),
    # The first A of 4 GiB, with 96 columns of bf16.
    (museum.GEMM_NO_SPAN_CHECK, GEMM, f"first wraps at m = {-(-(2**32) // (96 * 2)):,}\n"),
    # The first batch whose pool, of one page more, has a page at element 2^31.
    (museum.GDN_I32_PAGE, GDN, f"first wraps at batch = {2**31 // (4 * 128 * 128):,}\n"),
    (museum.SWIZZLE_EMPTY_EXPERT, SWIZZLE, "first fails at last_rows = 0\n"),
    (museum.NORM_I32_ROW, NORM, f"first wraps at batch = {2**31 // 8192 + 1:,}\n"),
]


def explore(root, bug, suite, *flags):
    parameters, case, sizes = suite
    names = install(root, [replace(bug, case=case, options=f"{bug.options}, sizes={sizes}")])
    project = Project(
        root, names, {"llvm24": FLAVORS["llvm24"], **({"triton": "triton==3.9.0"} if bug.is_triton else {})}
    )
    project.edit(f"{bug.name}/{bug.family}/suite.py", f"def {bug.name}():", f"def {bug.name}({parameters}):")
    return project.irguard("explore", "--json", *flags)


@pytest.mark.slow
@pytest.mark.parametrize(("bug", "suite", "trigger"), BUGS, ids=[bug.name for bug, _, _ in BUGS])
def test_the_trigger_is_found(tmp_path, bug, suite, trigger):
    report = explore(tmp_path, bug, suite, "--seconds", 10)
    found = [each["message"] for each in report.entry(bug.name)["findings"] if each["kind"] == bug.finding]
    assert any(trigger in message for message in found), report.out


@pytest.mark.slow
def test_a_sampled_case_leaves_no_semaphore_set_for_the_trials():
    entry = ["--suite", "gemm_a16w16", "--config", "bf16-bf16-n1536k1280-m16", "--arch", "gfx950", "--flavor", "llvm24"]
    command = [sys.executable, "-m", "irguard", "explore", "--seconds", "5", *entry]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert done.returncode == 0 and "  tried:" in done.stdout, done.stdout
