"""A stale pass is the worst thing that the cache could do."""

import os
import shutil

import pytest

from tests.gate.sources import CONFIGS, TWO_CONFIGS, add_scale
from tests.support import Project

pytestmark = pytest.mark.slow


def gain_from(expression, imports=""):
    return [
        ("import os", f"import os, pathlib, glob, subprocess\n{imports}"),
        ("build(gain)\n", f"build(float({expression}))\n"),
    ]


OPTIONAL = "try:\n    from override import GAIN\nexcept ImportError:\n    GAIN = 2"
SUITES = {
    "untouched": [],
    "own_source": [],
    "helper": gain_from("GAIN", "from lib.helper import GAIN"),
    "same_stat": gain_from("GAIN", "from lib.same_stat import GAIN"),
    "lazy_import": gain_from("__import__('lazy').GAIN"),
    "optional_import": gain_from("GAIN", OPTIONAL),
    "shadowed": gain_from("GAIN", "from shadow import GAIN"),
    "data_file": gain_from("pathlib.Path('gain.txt').read_text()"),
    "read_on_import": gain_from("GAIN", "GAIN = open('early.txt').read()"),
    "new_file": gain_from("2 + os.path.exists('flag')"),
    "deleted_file": gain_from("2 + pathlib.Path('present').is_file()"),
    "listing": gain_from("2 + len(glob.glob('tiles/*.txt'))"),
    "symlink": gain_from("open('link').read()"),
    "link_target": gain_from("2 + (os.readlink('link') != 'target.txt')"),
    "resolved": gain_from("2 + (pathlib.Path('link').resolve().name != 'target.txt')"),
    "linked_folder": gain_from("GAIN", "import sys; sys.path.append(os.path.realpath('now')); from tuning import GAIN"),
    "dir_fd": gain_from("os.read(os.open('gain.txt', os.O_RDONLY, dir_fd=os.open('lib', os.O_RDONLY)), 9)"),
    "variable": gain_from("os.environ.get('TEST_GAIN', 2)"),
    "variable_on_import": gain_from("GAIN", "GAIN = os.getenv('TEST_EARLY_GAIN', 2)"),
    "environment": gain_from("dict(os.environ).get('TEST_COPIED_GAIN', 2)"),
    "command": gain_from("subprocess.check_output(['cat', 'command.txt'])"),
    "table": [(CONFIGS, 'configs=irguard.table("table.csv", id=lambda config: "a")')],
    "read_once": [
        TWO_CONFIGS,
        *gain_from("next(VALUES)", "VALUES = (v for v in map(open, ['once.txt']) for v in [v.read()] * 9)"),
    ],
}
FILES = ("gain.txt", "early.txt", "command.txt", "once.txt", "lib/gain.txt", "target.txt")
MODULES = ("lib/helper.py", "lib/same_stat.py", "lazy.py", "shadow.py")
NEW_VARIABLES = {"TEST_GAIN": "3", "TEST_EARLY_GAIN": "3", "TEST_COPIED_GAIN": "3"}


@pytest.fixture(scope="module", autouse=True)
def steady_environment():
    """pytest keeps changing this variable, and one suite depends on all of them."""
    return {"PYTEST_CURRENT_TEST": ""}


def lowered(report):
    return sum(
        int(line.split()[1]) for line in report.err.splitlines() if line.startswith("lowering: ") and "to do" in line
    )


def test_every_kind_of_dependency_invalidates_its_entries_and_no_others(tmp_path, tmp_path_factory, steady_environment):
    env = {**steady_environment, "IRGUARD_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}
    project = Project(tmp_path, require="none")
    for name, edits in SUITES.items():
        add_scale(project, name, *edits)
    for path in (*FILES, "present", "tiles/one.txt"):
        project.write(path, "2")
    for path in MODULES:
        project.write(path, "GAIN = 2\n")
    project.write("table.csv", "gain\n2.0\n")
    project.write("other.txt", "3")
    (project.root / "link").symlink_to("target.txt")
    project.write("v1/tuning.py", "GAIN = 2\n")
    project.write("v2/tuning.py", "GAIN = 3\n")
    (project.root / "now").symlink_to("v1")
    assert project.irguard("bless", "--write", "--no-cache", env=env).code == 0
    project.python("-m", "compileall", "-q", "lib")

    assert lowered(cold := project.irguard("check", "-j", "1", env=env)) == len(SUITES) + 1
    assert lowered(warm := project.irguard("check", env=env)) == 1  # what a subprocess read cannot be known
    assert (cold.code, warm.code) == (0, 0)
    line = project.line_of("suites/command.py", "check_output")
    assert f"not cached, so done again at every run: suites/command.py:{line} starts a process" in warm.out

    status = (project.root / "lib/same_stat.py").stat()
    for path in (*FILES[:-1], *MODULES[:-1], "table.csv"):
        project.edit(path, "2", "3")
    os.utime(project.root / "lib/same_stat.py", ns=(status.st_atime_ns, status.st_mtime_ns))
    project.edit("suites/own_source.py", "gain + 1.5\n\n    @", "gain + 2.5\n\n    @")
    project.write("override.py", "GAIN = 3\n")
    project.write("shadow/__init__.py", "GAIN = 3\n")
    project.write("flag", "")
    project.write("tiles/two.txt", "")
    (project.root / "present").unlink()
    (project.root / "link").unlink()
    (project.root / "link").symlink_to("other.txt")
    (project.root / "now").unlink()
    (project.root / "now").symlink_to("v2")
    add_scale(project, "added")

    report = project.irguard("check", "--json", env={**env, **NEW_VARIABLES})
    expected = {f"{name}/a/gfx942/installed": "drift" for name in SUITES} | {"read_once/b/gfx942/installed": "drift"}
    assert report.statuses == expected | {"untouched/a/gfx942/installed": "ok", "added/a/gfx942/installed": "missing"}


@pytest.fixture
def cached(project, tmp_path_factory, monkeypatch):
    project.cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("IRGUARD_CACHE_DIR", str(project.cache))
    project.configure(require="none")
    add_scale(project, "one")
    add_scale(project, "two")
    return project


def stored(project):
    return [path for path in (project.cache / "store").rglob("*") if path.is_file()]


def test_what_is_lowered_again_and_when(cached):
    assert lowered(cached.irguard("check")) == 2
    assert "to do" not in cached.irguard("check").err
    cached.edit("suites/one.py", "import os", "import os  # edited")
    assert lowered(cached.irguard("check")) == 1
    assert lowered(cached.irguard("check", "--no-cache")) == 2
    assert lowered(cached.irguard("bless", "--write")) == 2

    for index, path in enumerate(stored(cached)):
        data = path.read_bytes()
        path.write_bytes((data[: len(data) // 2], data[:-1] + bytes([data[-1] ^ 1]), b"")[index % 3])
    rebuilt = cached.irguard("check")
    assert (rebuilt.code, lowered(rebuilt)) == (0, 2)
    assert lowered(cached.irguard("check")) == 0


def test_a_change_to_irguard_or_to_the_toolchain_invalidates(cached):
    import flydsl

    import irguard

    site = cached.root / "site"
    shutil.copytree(os.path.dirname(irguard.__file__), site / "irguard")
    shutil.copytree(os.path.dirname(flydsl.__file__), site / "flydsl", ignore=shutil.ignore_patterns("_mlir"))
    (site / "flydsl" / "_mlir").symlink_to(os.path.join(os.path.dirname(flydsl.__file__), "_mlir"))
    env = {"PYTHONPATH": str(site)}
    assert lowered(cached.irguard("check", env=env)) == 2
    for path in ("irguard/goldens/launch_hashes.py", "flydsl/expr/numeric.py"):
        assert lowered(cached.irguard("check", env=env)) == 0
        with (site / path).open("a") as file:
            file.write("# edited\n")
        assert lowered(cached.irguard("check", env=env)) == 2


def test_a_file_that_changes_while_it_is_in_use_leaves_no_result(cached):
    add_scale(cached, "one", *gain_from("[open('gain.txt').read(), open('gain.txt', 'w').write('3')][0]"))
    cached.write("gain.txt", "2")
    cached.irguard("check")
    assert lowered(cached.irguard("check")) == 1


def test_the_cache_keeps_to_its_size(cached):
    cached.configure(require="none", cache_limit_mb=0.01)
    assert lowered(cached.irguard("check")) == 2
    assert (cached.cache / "store").is_dir()
    assert sum(path.stat().st_size for path in stored(cached)) <= 0.01 * 2**20
