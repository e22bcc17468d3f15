"""What `check` reuses of earlier runs, and what it must not."""

from collections import Counter

import pytest

from irguard.project.shared_imports import cut_where_others_part, steps_of
from irguard.store import cache_folder
from tests.pinned.conftest import pinning
from tests.support import Project

LIBRARY = """
    import os
    import torch
    import triton
    import triton.language as tl

    print("import", file=open(os.environ["WORK_LOG"], "a"))
    try:
        from local_gain import GAIN
    except ImportError:
        GAIN = float(os.environ.get("GAIN", 2))

    @triton.jit
    def scale_kernel(x, out, gain: tl.constexpr, n: tl.constexpr):
        tl.store(out + tl.arange(0, n), tl.load(x + tl.arange(0, n)) * gain)

    def scale(x):
        out = torch.empty_like(x)
        scale_kernel[(1,)](x, out, GAIN, x.numel())
        return out
"""
CONFTEST = """
    import os, sys

    def log(frame, event, arg):
        if event == "call" and frame.f_code.co_name in ("make_amdgcn", "_prove_clean", "_interpret"):
            print("compile" if "make" in frame.f_code.co_name else "emulate", file=open(os.environ["WORK_LOG"], "a"))

    def pytest_runtest_call():
        sys.setprofile(log)
"""
TEST = """
    {before}
    import torch
    from library import scale

    def test_scale():
        x = torch.arange({size}, device="cuda") * 1.0
        assert torch.equal(scale(x), x * {gain})
"""


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    (flavors := cache_folder() / "flavors").mkdir(parents=True, exist_ok=True)
    (tmp_path / "cache").mkdir()
    (tmp_path / "cache" / "flavors").symlink_to(flavors)
    monkeypatch.setenv("IRGUARD_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def library(tmp_path, monkeypatch):
    monkeypatch.setenv("WORK_LOG", str(tmp_path / "work"))
    (tmp_path / "first").mkdir()
    project = pinning(tmp_path / "first")
    project.write("library/__init__.py", LIBRARY)
    project.write("conftest.py", CONFTEST)
    for size in (32, 64):
        project.write(f"tests/in_{size}/test_{size}.py", TEST.format(before="", size=size, gain=2))
    return project


def work_of_check(project, expected="ok", env=None):
    log = project.root.parent / "work"
    log.write_text("")
    report = project.irguard("check", "--json", env={"PYTEST_CURRENT_TEST": "", **(env or {})})
    assert set(report.statuses.values()) == {expected}, report
    return Counter(log.read_text().split())


@pytest.mark.slow
def test_nothing_is_done_twice_and_no_change_is_missed(library, own_cache):
    assert library.irguard("bless", "--write", env={"PYTEST_CURRENT_TEST": ""}).code == 0
    assert work_of_check(library) == {}

    library.edit("library/__init__.py", "import os\n", "import os\n# a comment\n")
    assert work_of_check(library) == {"import": 1}

    moved = Project.__new__(Project)
    moved.root = library.root.rename(library.root.with_name("second"))
    assert work_of_check(moved) == {}

    moved.edit("tests/in_32/test_32.py", "* 1.0", "* 3.0")
    assert work_of_check(moved) == {"import": 1, "emulate": 1}

    source = (moved.root / "library/__init__.py").read_text()
    for change in (
        source.replace("* gain)", "* gain + 0.0)"),
        f"{source}\nos.environ['AMDGCN_USE_BUFFER_OPS'] = '0'",
        f"{source}\ntriton.backends.amd.compiler.amd.passes.ttgpuir.add_convert_to_buffer_ops = lambda *args: None",
    ):
        moved.write("library/__init__.py", change)
        assert work_of_check(moved, "drift")["compile"]


@pytest.mark.slow
def test_a_compile_that_is_reused_after_a_comment_gives_the_report_no_old_line(library, own_cache):
    (library.root / "tests/in_64/test_64.py").unlink()
    assert library.irguard("bless", "--write").code == 0
    library.edit("library/__init__.py", "* gain)", "* gain + (tl.load(x + n) == 0.123))")
    assert library.irguard("check").code == 1
    library.edit("library/__init__.py", "import os\n", "import os\n# a comment\n")
    line = library.line_of("library/__init__.py", "tl.store(")
    assert f"@@ library/__init__.py:{line} " in library.irguard("diff").out


@pytest.mark.slow
def test_each_file_gets_the_library_that_it_would_import_alone(library):
    library.write("tests/test_set.py", TEST.format(before="import os; os.environ['GAIN'] = '3'", size=32, gain=3))
    library.write("tests/local/test_local.py", TEST.format(before="", size=32, gain=4))
    library.write("tests/local/local_gain.py", "GAIN = 4.0")
    report = library.irguard("run", "--json", "--device", "emulator")
    assert list(report.statuses.values()) == ["ok"] * 4, report


REPLACING = """
    import torch
    from library import scale as reference
    import replacing
    import library

    def test_scale():
        x = torch.arange(32, device="cuda") * 1.0
        assert torch.equal(library.scale(x), reference(x))
"""


@pytest.mark.slow
def test_a_name_is_taken_before_a_later_import_replaces_it_and_no_file_is_lost_to_a_chdir(library):
    library.write("replacing.py", "import library\nown = library.scale\nlibrary.scale = lambda x: own(x) + 1")
    library.write("tests/a/test_first.py", f"{REPLACING}\n    import os; os.chdir(os.path.dirname(__file__))")
    library.write("tests/a/test_second.py", REPLACING)
    (library.root / "tests/in_64/test_64.py").unlink()
    report = library.irguard("run", "--json", "--device", "emulator")
    assert list(report.statuses.values()) == ["failed", "failed", "ok"], report


@pytest.mark.slow
def test_a_plugin_prepares_for_a_file_before_the_library_is_imported(library):
    library.write("conftest.py", "pytest_plugins = ['preparing']")
    library.write("preparing.py", "import os\ndef pytest_pycollect_makemodule():\n    os.environ['GAIN'] = '5'")
    for size in (32, 64):
        library.edit(f"tests/in_{size}/test_{size}.py", "x * 2", "x * 5")
    report = library.irguard("run", "--json", "--device", "emulator")
    assert list(report.statuses.values()) == ["ok"] * 2, report


def test_only_the_imports_that_a_file_begins_with_are_steps(project):
    project.write("tests/helper.py", "")
    project.write(
        "tests/test_a.py", '"""Text."""\nimport os, triton\nfrom a.b import c\nimport helper\nx = 1\nimport late\n'
    )
    steps = steps_of(project.root / "tests/test_a.py", project.root)
    assert [(it.module, it.name, bool(it.folder)) for it in steps] == [
        ("", None, False),
        ("a", None, False),
        ("a.b", None, False),
        ("a.b", "c", False),
        ("helper", None, True),
        ("triton", None, False),
    ]
    project.write("tests/__init__.py", "import os; os.environ['A'] = '1'")
    assert steps_of(project.root / "tests/test_a.py", project.root) == steps[:1]


def test_steps_are_cut_where_another_file_parts_and_end_where_the_last_does():
    assert cut_where_others_part("abcde", ["abx", "abcdx", "x", "ab"]) == ["ab", "cd"]
    assert cut_where_others_part("abc", []) == []
