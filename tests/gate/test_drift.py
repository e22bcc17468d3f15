"""What is drift, and what is not."""

import shutil

import pytest

from tests.gate.sources import CONFIGS, STORE, TWO_CONFIGS, add_scale, before_call
from tests.support import FLAVORS, Project


def hinted(hints):
    return "launcher = build(gain)", f"launcher = flyc.compile[{hints!r}](build(gain))"


HARMLESS = {
    "comment": [("def build(gain):", "# a comment\n\n\ndef build(gain):  # another")],
    "local": [("index", "position")],
    "argument": [("n: fx.Int32", "count: fx.Int32"), ("index < n", "index < count"), ("out, n)", "out, count)")],
    "dead_code": [(STORE, f"unused = index * 7\n            {STORE}")],
}
CHANGES = {
    "constant": ("device IR", [(STORE, STORE.replace("1.5", "1.25"))]),
    "grid": ("host launcher", [("grid=(2,", "grid=(3,")]),
    "fast_math": ("compile options", [hinted({"unsafe_fp_math": True})]),
    "llvm_option": ("compile options", [hinted({"llvm_options": {"enable-post-misched": False}})]),
}


@pytest.fixture(scope="module")
def blessed(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("drift"), flavors=FLAVORS, require="none")
    for name in (*HARMLESS, *CHANGES):
        add_scale(project, name)
    add_scale(project, "shrinks", TWO_CONFIGS)
    assert project.irguard("bless", "--write").code == 0
    return project


@pytest.fixture(scope="module")
def edited(blessed, tmp_path_factory):
    """A copy in another folder, so the path has changed too."""
    project = Project(tmp_path_factory.mktemp("edited") / "with space", flavors=FLAVORS, require="none")
    shutil.copytree(blessed.root, project.root, dirs_exist_ok=True)
    for name, edits in {**HARMLESS, **{name: edits for name, (_, edits) in CHANGES.items()}}.items():
        add_scale(project, name, *edits)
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


@pytest.mark.parametrize("flavor", FLAVORS)
@pytest.mark.parametrize("name", HARMLESS)
def test_edits_that_move_no_code_are_not_drift(report, name, flavor):
    assert report.statuses[f"{name}/a/gfx942/{flavor}"] == "ok"


@pytest.mark.parametrize("flavor", FLAVORS)
@pytest.mark.parametrize("name", CHANGES)
def test_a_change_is_drift_and_names_the_part(report, name, flavor):
    entry = f"{name}/a/gfx942/{flavor}"
    assert report.statuses[entry] == "drift"
    assert report.messages(entry) == f"the {CHANGES[name][0]} changed"


def test_new_and_removed_configs_are_missing_and_orphaned(report):
    assert report.code == 1
    assert [report.statuses[f"shrinks/{config}/gfx942/llvm23"] for config in "abc"] == ["ok", "orphan", "missing"]


def test_check_writes_no_golden(blessed, edited, report):
    assert edited.goldens() == blessed.goldens()


def test_each_failure_ends_with_the_next_command(edited, report):
    text = edited.irguard("check", "--flavor", "llvm24", "--suite", "shrinks", "--suite", "grid").out
    failures = text.split("\n\n")[:-1]
    assert len(failures) == 3
    assert all(block.splitlines()[-1].startswith("  next: irguard bless --write --suite ") for block in failures)


def test_an_orphan_is_found_from_the_matrix_and_not_from_what_ran(edited, report):
    narrowed = edited.irguard("check", "--json", "--suite", "shrinks", "--config", "a", "--flavor", "llvm24")
    assert (narrowed.code, narrowed.statuses) == (0, {"shrinks/a/gfx942/llvm24": "ok"})


def test_goldens_name_the_three_toolchains(blessed):
    toolchains = [blessed.goldens()[f"goldens/grid/{flavor}.yaml"].splitlines()[2] for flavor in FLAVORS]
    assert toolchains == [
        b"toolchain: {flydsl: 0.3.0, llvm: 23.0git}",
        b"toolchain: {flydsl: 0.4.2, llvm: 24.0git}",
        b"toolchain: {flydsl: 0.5.0, llvm: 24.0git}",
    ]


def test_each_entry_has_a_process_of_its_own(project):
    add_scale(project, "plain", TWO_CONFIGS, before_call("open('workers', 'a').write(f'{os.getpid()} ')"))
    project.irguard("check", "-j", "1")
    first, second = (project.root / "workers").read_text().split()
    assert first != second


ONE_KEY_FOR_ALL = """def once(function):
    results = {}
    return lambda gain: results.setdefault("key", function(gain))


@once
"""


def test_what_one_entry_leaves_behind_neither_makes_nor_hides_drift(project):
    project.configure(require="none")
    leaks = {
        # Alone each entry sees 0, and after another it would see 1.
        "counter": [
            ("def build", "SEEN = []\n\n\ndef build"),
            ("build(gain)\n", "build(gain + len(SEEN))\n    SEEN.append(1)\n"),
        ],
        # An iterator's position is out of the snapshot's sight.
        "closure": [
            ("def build", "take = iter(range(9)).__next__\n\n\ndef build"),
            ("build(gain)\n", "build(gain + take())\n"),
        ],
        "flag": [("def build", "EXTRA = 1\n\n\ndef build"), ("build(gain)\n", "build(gain + EXTRA)\n")],
        "memo": [("build(gain)\n", "build(2.0)\n")],
    }
    for name, edits in leaks.items():
        add_scale(project, name, TWO_CONFIGS, *edits)
    assert project.irguard("bless", "--write").code == 0
    # In both edits `b` changes, but would still match its golden if it followed `a` in one process.
    project.edit("suites/flag.py", "EXTRA = 1", "EXTRA = 0")
    project.edit(
        "suites/flag.py", "    launcher =", "    global EXTRA\n    EXTRA = 1 if gain == 2.0 else EXTRA\n    launcher ="
    )
    project.edit("suites/memo.py", "def build", ONE_KEY_FOR_ALL + "def build")
    project.edit("suites/memo.py", "build(2.0)", "build(gain)")
    statuses = project.irguard("check", "--json", "-j", "1").statuses
    assert {entry for entry, status in statuses.items() if status != "ok"} == {
        "flag/b/gfx942/installed",
        "memo/b/gfx942/installed",
    }
