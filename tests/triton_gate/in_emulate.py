"""Tests that need Triton in their own process. `test_in_process.py` runs them."""

import re

import pytest
import torch
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.language.extra import libdevice
from triton.runtime.interpreter import InterpretedFunction
from triton.tools.tensor_descriptor import TensorDescriptor

import irguard
from irguard.frontends import session
from irguard.frontends.debug_info import plain_ir
from irguard.frontends.triton import native
from kernels.add_rmsnorm import Spec, Tile, add_rmsnorm
from kernels.add_rmsnorm.dispatch import bands
from kernels.add_rmsnorm.reference import add_rmsnorm_reference
from kernels.add_rmsnorm.spec import ARCHS, MAX_WIDTH, check_tile
from tests.kernels.launches import launches, refusal


@triton.jit
def total(x, out, size: tl.constexpr):
    tl.store(out, tl.sum(tl.load(x + tl.arange(0, size))))


def test_one_process_emulates_one_architecture_after_another():
    for arch in ("gfx950", "gfx1201", "gfx950"):
        out = torch.zeros(1)
        with irguard.emulate(arch):
            total[(1,)](torch.ones(128), out, 128)
            assert {program.arch for program in session.current().programs} == {arch}
        assert out.item() == 128


def test_what_is_hashed_is_what_triton_gives_with_no_line_tables(monkeypatch):
    with irguard.emulate("gfx950"):
        compiled = total[(1,)](torch.ones(128), torch.zeros(1), 128)
        (program,) = session.current().programs
    monkeypatch.setenv("TRITON_DISABLE_LINE_INFO", "1")
    bare = triton.compile(compiled.src, compiled.metadata.target).asm["llir"]
    assert "!dbg" in compiled.asm["llir"] and "!dbg" not in bare
    assert program.device_ir == plain_ir(bare)


def test_a_finding_has_the_users_line_and_the_parameters_name():
    with pytest.raises(irguard.LaunchError) as raised, irguard.emulate("gfx950"):
        total[(1,)](torch.ones(100), torch.zeros(1), 128)
    assert re.match(
        rf"out-of-bounds: {re.escape(__file__)}:{total.fn.__code__.co_firstlineno + 2}: load from `x`",
        str(raised.value),
    )


def test_an_interpreted_kernel_does_not_pass_for_a_checked_one():
    with pytest.raises(RuntimeError, match="TRITON_INTERPRET"), irguard.emulate("gfx950"):
        InterpretedFunction(total.fn)[(1,)](torch.ones(128), torch.zeros(1), 128)


def test_sm_100_is_not_emulated():
    with pytest.raises(ValueError, match="and not sm_100"), irguard.emulate("sm_100"):
        pass


@triton.jit
def with_ptx(x, text: tl.constexpr):
    at = tl.arange(0, 128)
    tl.store(x + at, tl.inline_asm_elementwise(text, "=r,r", [tl.load(x + at)], tl.int32, False, 1))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("match.any.sync.b32 $0, $1, -1;", "match.any.sync.b32"),
        ("mov.u32 $0, %clock;", "%clock"),
        ("add.sat.s32 $0, $1, $1;", "the modifier .sat"),
        ("{ bra over; over: mov.b32 $0, $1; }", "bra over"),
    ],
)
def test_ptx_that_is_not_emulated_is_named(text, words):
    with pytest.raises(irguard.Unsupported, match=words), irguard.emulate("sm_90"):
        with_ptx[(1,)](torch.zeros(128, dtype=torch.int32), text)


def test_a_numbered_barrier_that_too_few_warps_reach_is_a_deadlock():
    with pytest.raises(irguard.LaunchError, match=r"(?s)deadlock.*lacks 1 of its 5 waves"), irguard.emulate("sm_80"):
        with_ptx[(1,)](torch.zeros(128, dtype=torch.int32), "bar.sync 1, 160; mov.b32 $0, $1;")


@gluon.jit
def mark_row(x, row):
    gl.store(x + row * 65536, 1.0)


@gluon.jit
def mark_two_rows(x, row):
    gl.assume(row >= 0)
    gl.warp_specialize([(mark_row, (x, row)), (mark_row, (x + 1, row))], [1], [40])


@pytest.mark.parametrize(("row", "kind"), [(-2, "undefined-value"), (65536, "offset-overflow")])
def test_a_kernel_with_specialised_warps_is_compiled_again_for_its_assumptions_and_its_wraps(row, kind):
    x = torch.zeros(3, 65536)
    with pytest.raises(irguard.LaunchError, match=f"^{kind}") as raised, irguard.emulate("sm_90"):
        mark_two_rows[(1,)](x[2], row, num_warps=8, maxnreg=128)
    assert "could not be run" not in str(raised.value)


def test_clusters_are_not_emulated_on_sm_90():
    with pytest.raises(irguard.Unsupported, match="cluster"), irguard.emulate("sm_90"):
        squash[(1,)](torch.ones(1024), 0, 1024, num_ctas=2)


def tuned_total(**options):
    return triton.autotune([triton.Config({}, num_warps=warps) for warps in (1, 2)], key=["size"], **options)(total)


def test_no_choice_outlasts_the_emulated_card(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    tuned = tuned_total(cache_results=True)
    with irguard.emulate("gfx950"):
        tuned[(1,)](torch.ones(128), torch.zeros(1), 128)
        assert tuned.cache
    assert not tuned.cache and not total.device_caches
    assert list(tmp_path.rglob("total.json")) and not list(tmp_path.rglob("*.autotune.json"))


def test_a_graph_cannot_capture_the_timing():
    tuned, x, out = tuned_total(), torch.ones(256), torch.zeros(1)
    with irguard.emulate("gfx950"):
        tuned[(1,)](x, out, 128)
        with torch.cuda.graph(torch.cuda.CUDAGraph()):
            tuned[(1,)](x, out, 128)
        with pytest.raises(RuntimeError, match="captur"), torch.cuda.graph(torch.cuda.CUDAGraph()):
            tuned[(1,)](x, out, 256)


def test_each_architecture_has_its_own_size_of_lds():
    for arch, size in (("gfx942", 64), ("gfx950", 160)):
        with irguard.emulate(arch):
            assert triton.compiler.compiler.max_shared_mem(0) == size * 1024


@triton.jit
def squash(x, shift: tl.constexpr, size: tl.constexpr):
    places = tl.arange(0, size)
    tl.store(x + places, libdevice.tanh(tl.load(x + (places ^ shift))))


def test_spare_warps_may_branch_on_a_block_that_is_updated_in_place():
    x = torch.randn(64)
    expected = x.tanh()
    with irguard.emulate("gfx950"):
        squash[(1,)](x, 0, 64, num_warps=4)
    torch.testing.assert_close(x, expected)


def test_warps_that_keep_what_another_overwrites_race():
    with pytest.raises(irguard.LaunchError, match=r"^race"), irguard.emulate("gfx950"):
        squash[(1,)](torch.randn(256), 64, 256, num_warps=4)


@triton.jit
def double_tile(tiles):
    tiles.store([16, 0], 2 * tiles.load([0, 0]))


def double_through_a_descriptor(x):
    double_tile[(1,)](TensorDescriptor.from_tensor(x, [16, 16]))


def test_a_host_descriptor_runs_where_triton_takes_it_apart():
    x = torch.randn(32, 16)
    with irguard.emulate("gfx950"):
        double_through_a_descriptor(x)
    assert torch.equal(x[16:], 2 * x[:16])


@pytest.mark.skipif(triton.__version__ == "3.6.0", reason="it takes descriptors apart on gfx1250 too")
def test_a_host_descriptor_for_the_hardware_is_not_emulated():
    with pytest.raises(irguard.Unsupported, match="descriptor"), irguard.emulate("gfx1250"):
        double_through_a_descriptor(torch.randn(32, 16))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: double_through_a_descriptor(torch.ones(32, 16)), "tensor descriptor"),
        (lambda: squash[(1,)](torch.ones(1024), 0, 1024, num_ctas=2), "cluster launch"),
        (lambda: total[(1,)](torch.ones(128), torch.zeros(1), 128, launch_cooperative_grid=True), "cooperative launch"),
    ],
)
def test_a_launch_that_needs_more_of_the_driver_is_refused_on_a_card(call, words):
    (launch,) = launches(call, "sm_90")
    with pytest.raises(irguard.Unsupported, match=words):
        native.launch(launch, stream=0)


def tensors(rows=3, width=64, dtype=torch.bfloat16):
    shapes = {"x": (rows, width), "residual": (rows, width), "weight": (width,), "out": (rows, width)}
    return {name: torch.randn(shape).to(dtype) for name, shape in shapes.items()}


def test_add_rmsnorm_works_in_place_on_halves_of_one_tensor():
    both, weight = torch.randn(5, 128).half(), torch.randn(64).half()
    residual, out = both[:, 64:].double(), torch.empty(5, 64, dtype=torch.float64)
    add_rmsnorm_reference(both[:, :64].double(), residual, weight.double(), out)
    with irguard.emulate("gfx950"):
        add_rmsnorm(both[:, :64], both[:, 64:], weight, both[:, :64], tile=(2, 2))
    torch.testing.assert_close(both.double(), torch.cat([out, residual], 1), rtol=2e-3, atol=2e-3)


def test_add_rmsnorm_is_one_program_for_small_and_large_tensors():
    large = torch.empty(2**30 + 64, dtype=torch.bfloat16)[-192:].view(3, 64)
    calls = [tensors(), tensors(1, 8), tensors(16, 1024), tensors() | {"out": large}]
    assert len({launch.program for it in calls for launch in launches(lambda it=it: add_rmsnorm(**it))}) == 1
    assert launches(lambda: add_rmsnorm(**tensors(rows=0))) == []


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda it: tensors(width=MAX_WIDTH + 1), "from 1 to 16384"),
        (lambda it: tensors(dtype=torch.float32), "bfloat16 or float16"),
        (lambda it: {"weight": it["weight"][1:]}, "weight has shape"),
        (lambda it: {"x": torch.zeros(64, 3, dtype=torch.bfloat16).T}, "must be adjacent"),
        (lambda it: {"out": it["out"][:1].expand(3, 64)}, "rows must not overlap"),
        (lambda it: {"residual": it["x"]}, "residual overlaps x"),
        (lambda it: {"weight": it["out"][2]}, "out overlaps weight"),
        (lambda it: {"tile": (3, 4)}, "power of two"),
        (lambda it: {"tile": (16, 1)}, "each takes 1 to 32"),
    ],
)
def test_add_rmsnorm_refuses(change, words):
    given = tensors()
    assert words in refusal(lambda: add_rmsnorm(**given | change(given)))


@pytest.mark.parametrize("arch", ARCHS)
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_table_covers_every_width_with_legal_tiles(arch, dtype):
    assert bands(arch, dtype)[-1].max_width == MAX_WIDTH
    for band in bands(arch, dtype):
        check_tile(arch, *band)
    assert Spec(arch, 1024, Tile(1, 16)).largest_batch < 2**23
