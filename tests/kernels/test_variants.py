"""Builds beyond the pinned ones: every legal GDN tile, and the GEMM as it was before it had a strided `out`."""

import shutil
from dataclasses import replace

import pytest

from tests.kernels.mutants import Edit, Mutant, install
from tests.kernels.test_gdn_host import legal_tiles
from tests.support import REPOSITORY

_LAUNCHER_STRIDE = "        out_stride: stride_type,\n        stream"
WITHOUT_STRIDED_OUT = (
    Edit("kernel.py", _LAUNCHER_STRIDE, "        stream"),
    Edit("kernel.py", "        out_stride: stride_type,\n", ""),
    Edit("kernel.py", "out_stride if fx.const_expr(spec.strided_out) else n", "n"),
    Edit("kernel.py", "b_stride, out_stride).launch(", "b_stride).launch("),
    Edit("host.py", "*problem, stream)", "*problem[:-1], stream)"),
    Edit("spec.py", "{'_strided' * self.strided_out}", ""),
)


@pytest.mark.slow
def test_adding_the_strided_variant_does_not_move_the_contiguous_hashes(project):
    cases = "[Multiplier(Tile(32, 64, 64, 2, 2, splits)).ragged(f'split-{splits}') for splits in (1, 2)]"
    shipped = Mutant("gemm", "gemm_a16w16", (), cases, None)
    project.configure(install(project.root, [replace(shipped, edits=WITHOUT_STRIDED_OUT)]), require="none")
    assert project.irguard("bless", "--write").code == 0

    shutil.rmtree(project.root / "gemm")
    install(project.root, [shipped])
    assert list(project.irguard("check", "--json").statuses.values()) == ["ok"]


@pytest.mark.slow
def test_every_legal_power_of_two_tile_passes_the_gate(project):
    shutil.copytree(REPOSITORY / "kernels", project.root / "kernels")
    configs = {"w{}k{}v{}".format(*tile): {"tile": tuple(tile)} for tile in legal_tiles()}
    project.write(
        "suites.py",
        f"""
        import irguard
        from kernels.gdn_decode.suite import Decoder

        @irguard.suite(archs=["gfx942", "gfx950"], configs={configs})
        def tiles(tile):
            return Decoder(tile).mixed_lanes()
        """,
    )
    entries = project.irguard("run", "--device", "emulator", "--suite", "tiles", "--json").entries
    assert [(entry["status"], entry["validated"]) for entry in entries.values()] == [("ok", True)] * 2 * 54
