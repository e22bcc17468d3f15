"""What is drift, and what is not."""

import shutil

import pytest

from tests.gate.sources import CALL, CONFIGS, STORE, TWO_CONFIGS, add_scale
from tests.support import FLAVORS, Project


def hinted(hints):
    return "launcher = build(gain)", f"launcher = flyc.compile[{hints!r}](build(gain))"


HARMLESS = {
    "comment": [("def build(gain):", "# a comment\n\n\ndef build(gain):  # another")],
    "local": [("index", "position")],
    "argument": [("n: fx.Int32", "count: fx.Int32"), ("index < n", "index < count"), ("out, n)", "out, count)")],
    "dead_code": [(STORE, f"unused = index * 7\n            {STORE}")],
}
SCOPED_OPTION = (
    CALL,
    "from flydsl.compiler.llvm_options import llvm_options\n"
    f"        with llvm_options({{'enable-post-misched': False}}):\n            {CALL}",
)
# FlyDSL's cache key leaves scoped options out, so beside the same kernel without them this would be a `cache-key`.
OWN_CODE = {"scoped_option": [(CONFIGS, CONFIGS.replace("2.0", "7.0"))]}
CHANGES = {
    "constant": ("device IR", [(STORE, STORE.replace("1.5", "1.25"))]),
    "grid": ("host launcher", [("grid=(2,", "grid=(3,")]),
    "fast_math": ("compile options", [hinted({"unsafe_fp_math": True})]),
    "scoped_option": ("compile options", [SCOPED_OPTION]),
    "llvm_option": ("compile options", [hinted({"llvm_options": {"enable-post-misched": False}})]),
}


@pytest.fixture(scope="module")
def blessed(tmp_path_factory, flavor):
    project = Project(tmp_path_factory.mktemp("drift"), flavors={flavor: FLAVORS[flavor]}, require="none")
    for name in (*HARMLESS, *CHANGES):
        add_scale(project, name, *OWN_CODE.get(name, ()))
    add_scale(project, "shrinks", TWO_CONFIGS)
    assert project.irguard("bless", "--write").code == 0
    return project


@pytest.fixture(scope="module")
def edited(blessed, tmp_path_factory, flavor):
    """A copy in another folder, so the path has changed too."""
    project = Project(
        tmp_path_factory.mktemp("edited") / "with space", flavors={flavor: FLAVORS[flavor]}, require="none"
    )
    shutil.copytree(blessed.root, project.root, dirs_exist_ok=True)
    for name, edits in {**HARMLESS, **{name: edits for name, (_, edits) in CHANGES.items()}}.items():
        add_scale(project, name, *edits, *OWN_CODE.get(name, ()))
    add_scale(project, "shrinks", (CONFIGS, CONFIGS.replace("}}", '}, "c": {"gain": 4.0}}')))
    return project


@pytest.fixture(scope="module")
def report(edited):
    hostile = {
        "FLYDSL_DEBUG_ENABLE_DEBUG_INFO": "1",
        "FLYDSL_DUMP_IR": "1",
        "FLYDSL_GPU_ARCH": "gfx1201",
        "ARCH": "x86",
    }
    return edited.irguard("check", "--json", "-j", "1", env={**hostile, "COMPILE_ONLY": "1", "PYTHONHASHSEED": "7"})


@pytest.mark.parametrize("name", HARMLESS)
def test_edits_that_move_no_code_are_not_drift(report, name, flavor):
    assert report.statuses[f"{name}/a/gfx942/{flavor}"] == "ok"


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_drift_and_names_the_part(report, name, flavor):
    entry = f"{name}/a/gfx942/{flavor}"
    assert report.statuses[entry] == "drift"
    assert report.messages(entry) == f"the {CHANGES[name][0]} changed"


def test_new_and_removed_configs_are_missing_and_orphaned(report, flavor):
    assert report.code == 1
    assert [report.statuses[f"shrinks/{config}/gfx942/{flavor}"] for config in "abc"] == ["ok", "orphan", "missing"]


def test_check_writes_no_golden(blessed, edited, report):
    assert edited.goldens() == blessed.goldens()


def test_each_failure_ends_with_the_next_command(edited, report):
    text = edited.irguard("check", "--suite", "shrinks", "--suite", "grid").out
    failures = text.split("\n\n")[:-1]
    assert len(failures) == 3
    assert all(block.splitlines()[-1].startswith("  next: irguard bless --write --suite ") for block in failures)


def test_an_orphan_is_found_from_the_matrix_and_not_from_what_ran(edited, report, flavor):
    narrowed = edited.irguard("check", "--json", "--suite", "shrinks", "--config", "a", "--flavor", flavor)
    assert (narrowed.code, narrowed.statuses) == (0, {f"shrinks/a/gfx942/{flavor}": "ok"})


def test_goldens_name_the_toolchain(blessed, flavor):
    toolchains = {
        "llvm23": b"  FlyDSL: {release: 0.3.0, llvm: 23.0git}",
        "llvm24-fly04": b"  FlyDSL: {release: 0.4.2, llvm: 24.0git}",
        "llvm24": b"  FlyDSL: {release: 0.5.0, llvm: 24.0git}",
    }
    assert blessed.goldens()[f"goldens/grid/{flavor}.yaml"].splitlines()[3] == toolchains[flavor]
