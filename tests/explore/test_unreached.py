"""A trial that is stopped before the far end of a tensor fails if an offset may wrap there."""

import pytest

from tests.triton_gate.support import project_with_suites

SUITES = """
import irguard, torch, triton, triton.language as tl
from irguard import Case, Input, Size
from irguard.explore import large, sized_entry, suite_search

# Only one short trial: of 16 GiB.
ROWS = 1 << 26
sized_entry._ALLOWANCE = 0.01
suite_search.SuiteSearch.run = lambda self: self._try({"n": ROWS})
large.prepare()

@triton.jit(do_not_specialize=["n"])
def total(x, out, n, WIDE: tl.constexpr):
    i = tl.arange(0, 64)
    for row in range(n):
        start = (row.to(tl.int64) if WIDE else row) * 64  # the offset
        tl.atomic_add(out + i, tl.load(x + start + i).to(tl.float32))

@triton.jit(do_not_specialize=["n"])
def other(x, out, n, WIDE: tl.constexpr):
    total(x, out, n, WIDE)

HOWS = "narrow wide pieces two-kernels pieces-then-whole temporary second-launch integers".split()

@irguard.suite(archs=["gfx950"], configs={how: {"how": how} for how in HOWS}, sizes={"n": Size(1, ROWS)})
def s(how, n=4):
    def launch(x):
        out = torch.zeros(64, device=x.device)
        if how in ("temporary", "second-launch"):
            total[(1,)](x, out, n, True, num_warps=1)
            x = torch.zeros_like(x) if how == "temporary" else x
        for piece in x.split(ROWS // 2 if how in ("pieces", "two-kernels", "pieces-then-whole") else n):
            kernel = other if how == "two-kernels" and piece.storage_offset() > x.storage_offset() else total
            kernel[(1,)](piece, out, len(piece), how == "wide", num_warps=1)
        if how == "pieces-then-whole":
            other[(1,)](x, out, n, False, num_warps=1)
        return out

    x = Input((n, 64), torch.float32)
    if how == "integers":
        x = Input((n, 64), torch.int32, init=lambda shape, generator: torch.ones(shape))
    passes = 2.0 if how in ("second-launch", "pieces-then-whole") else 1.0
    return Case("c", {"x": x}, launch, lambda x: x.sum(0) * passes)
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = project_with_suites(tmp_path_factory.mktemp("unreached"))
    project.write("suites.py", SUITES)
    return project


@pytest.fixture(scope="module")
def explored(project):
    return project.irguard("explore", "--json", "--seconds", 600)


@pytest.mark.parametrize(
    ("config", "tensor"),
    [
        ("narrow", "`x`"),
        ("pieces-then-whole", "`x`"),
        ("second-launch", "`x`"),
        ("integers", "`x`"),
        ("temporary", "a temporary"),
    ],
)
def test_a_tensor_beyond_its_reach_is_unvalidated(explored, project, config, tensor):
    (finding,) = explored.entry(f"s/{config}")["findings"]
    assert (finding["kind"], finding["line"]) == ("unvalidated", project.line_of("suites.py", "# the offset"))
    assert f"an offset into {tensor} may wrap" in finding["message"] and "reach is 8 GiB" in finding["message"]
    assert explored.code == 1


@pytest.mark.parametrize("config", ["wide", "pieces", "two-kernels"])
def test_a_long_loop_within_its_reach_is_only_listed(explored, config):
    entry = explored.entry(f"s/{config}")
    assert entry["status"] == "ok" and "n, sampled, and stopped early" in entry["notes"][0], entry
