"""The projects in examples/, and the production bugs of the swizzle."""

import re
import shutil

import pytest

from tests.modules.support import Folder, line_of, needs_clang
from tests.support import REPOSITORY

pytestmark = pytest.mark.slow
needs_both = pytest.mark.skipif(
    not all(map(shutil.which, ("clang-19", "clang-22"))), reason="needs clang-19 and clang-22"
)


def copy_of(example, tmp_path):
    return Folder(shutil.copytree(REPOSITORY / "examples" / example, tmp_path / example))


@pytest.mark.parametrize("example", ["ir_builder", pytest.param("hip_swizzle", marks=needs_both)])
def test_an_example_has_its_goldens_on_two_flavors_and_passes(example, tmp_path):
    project = copy_of(example, tmp_path)
    assert "irguard" not in "".join(path.read_text() for path in project.root.glob("*.py"))
    checked = project.irguard("check", "--json")
    assert checked.code == 0 and len({name.rpartition("/")[2] for name in checked.entries}) == 2, checked
    assert (ran := project.irguard("run", "--device", "emulator")).code == 0, ran


def test_the_builder_needs_no_compiler_and_its_edits_show(tmp_path):
    project = copy_of("ir_builder", tmp_path)
    nothing = {"PATH": str(tmp_path), "PYTHONPATH": "", "IRGUARD_CLANG": ""}
    assert "2 passed" in project.emulate(**nothing).out
    project.edit("builder.py", "%t{", "%value{")
    assert project.irguard("check", "--arch", "gfx942", "--flavor", "llvm22").code == 0
    project.edit("runtime.py", 'b"-O3"', 'b"-O2"')
    assert "compile options" in project.irguard("check", "--arch", "gfx942", "--flavor", "llvm22").out
    project.edit("builder.py", "{row}, {width}", "{row}, {width - 1}")
    assert re.search(r"race\n.*kernels.ll:\d+ +store to `state`", project.emulate(**nothing).out)


BUGS = {
    "a 32-bit shuffle mask": (
        ("~uint64_t{0}", "0xffffffff"),
        ("error", "__shfl_up_sync(", "whose mask must have a bit for each active lane of the 64"),
    ),
    "one word more than 64 KiB of LDS": (
        ("[kStagedTiles * kTileWords]", "[kStagedTiles * kTileWords + 1]"),
        ("resource-limit", None, "65540 bytes of LDS"),
    ),
    "no barrier between rounds": (
        ("__syncthreads();  // before", "// before"),
        ("race", "staged[tile * kTileWords", "LDS array `staged`"),
    ),
    "a division by zero for an empty expert": (
        ("if (row_tiles == 0) continue;", ""),
        ("error", "for (int round = ", "division by zero"),
    ),
}


@needs_clang[1]
@pytest.mark.parametrize("bug", BUGS)
def test_a_production_bug_that_is_put_back_is_caught(bug, tmp_path):
    project, (edit, (kind, code, words)) = copy_of("hip_swizzle", tmp_path), BUGS[bug]
    project.edit("swizzle.hip", *edit)
    report = project.emulate("-x")
    place = rf"swizzle.hip:{line_of((project.root / 'swizzle.hip').read_text(), code)} " if code else ""
    assert report.code == 1 and re.search(rf"(?m)^{kind}\n +{place}.*{words}", report.out), report.out
