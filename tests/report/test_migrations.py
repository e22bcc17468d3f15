"""Goldens of format 1 work in every command, and a project that has none never loads their migration."""

import shutil

import pytest

from tests.support import FLAVORS, REPOSITORY

pytestmark = pytest.mark.slow

SUITE, FILE = "irguard_suites/example.py", "goldens/saxpy/llvm24.yaml"
FORBIDDING = """
import sys


def forbid(event, args):
    if event == "import" and args[0].startswith("irguard.goldens.migrations"):
        raise RuntimeError("a migration was imported")


assert "irguard.goldens.migrations" not in sys.modules, "a migration was imported"
sys.addaudithook(forbid)
"""


def released(project, format):
    shutil.copytree(REPOSITORY / "tests/gate/released" / format, project.root, dirs_exist_ok=True)
    project.configure(suites=["irguard_suites"], flavors={"llvm24": FLAVORS["llvm24"]})
    return project


@pytest.fixture
def old(project):
    """Only a golden can give this evidence, as no test has the GPU."""
    released(project, "format1").edit(FILE, "[emulator]", "[emulator, rocm]")
    return project


def evidence(report):
    return [(entry["status"], entry.get("change"), entry["evidence"]) for entry in report.entries.values()]


def test_a_partial_bless_upgrades_its_entries_and_keeps_all_evidence(old):
    blessed = old.irguard("bless", "--write", "--json", "--config", "b64", "--device", "emulator")
    assert evidence(blessed) == [("ok", "upgraded", ["emulator", "rocm"])] * 2
    text = old.goldens()[FILE].decode()
    assert ("\nformat: 3" in text, text.count("cases: "), text.count("launches: ")) == (True, 2, 2)
    assert evidence(old.irguard("list", "--json")) == [("ok", None, ["emulator", "rocm"])] * 4


def test_a_renamed_entry_inherits_its_evidence(old):
    old.edit(SUITE, "def saxpy(", "def renamed(")
    blessed = old.irguard("bless", "--json", "--suite", "renamed", "--config", "b64", "--device", "emulator")
    assert evidence(blessed) == [("ok", "new", ["emulator", "rocm"])] * 2


def test_diff_compares_launches_with_the_working_golden_and_with_an_old_commits(old):
    old.git("init", "-q")
    old.git("add", "-A")
    old.git("commit", "-qm", "Bless")
    one = ("--config", "b64", "--arch", "gfx942")
    shutil.copy(REPOSITORY / "tests/gate/released/format2" / FILE, old.root / FILE)
    assert old.irguard("diff", "--json", "--base", "HEAD", *one).entry("saxpy")["status"] == "ok"
    old.edit(SUITE, "x.numel()", "999")
    at_base = old.irguard("diff", "--no-run", "--no-cache", "--base", "HEAD", *one).out
    old.git("checkout", FILE)
    for text in (at_base, old.irguard("diff", "--no-run", *one).out):
        assert "a golden of format 1 cannot say which" in text and ", 999, " in text


def test_check_says_when_a_golden_pins_no_launches(old):
    lines = old.goldens()[FILE].decode().splitlines(keepends=True)
    old.write(FILE, "".join(line for line in lines if not line.lstrip().startswith(("evidence", "cases", "passed"))))
    checked = old.irguard("check")
    assert checked.code == 0 and "the goldens of 4 of these entries are of format 1" in checked.out


@pytest.mark.parametrize("format", ["format1", "format3"])
@pytest.mark.parametrize("process", ["parent", "worker"])
def test_only_an_old_golden_loads_the_migration(project, format, process):
    released(project, format.replace("3", "2")).write("forbidding.py", FORBIDDING)
    if format == "format3":
        project.edit(FILE, "format: 2", "format: 3")  # these entries have none of the hashes that it added
    command = ["-m", "irguard"]
    if process == "parent":
        command = ["-c", "import forbidding, runpy; runpy.run_module('irguard', run_name='__main__')"]
    else:
        project.edit(SUITE, "import torch", "import forbidding, torch")
    for name in ("check", "bless", "diff") if format == "format3" else ("check",):
        done = project.python(*command, name, "--config", "b64", "--arch", "gfx942", "--no-cache")
        assert ("a migration was imported" in done.out + done.err, done.code != 0) == (format == "format1",) * 2
