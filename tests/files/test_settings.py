"""`init` and `waive` add to a user's files, or leave them as they were."""

import os
import re
import time

import pytest

from irguard import cli, files, forks, settings
from irguard.commands.init import command
from irguard.model import CannotStart
from irguard.settings import pyproject
from tests.full_disk import full_at

WAIVERS = {"waivers": [{"kind": "race", "at": "k.py", "reason": "r"}]}
LAYOUTS = [
    "[tool.irguard]\nwaivers = []  # none\n",
    "[tool.irguard]\n\n[[tool.irguard.waivers]]\nkind = 'race'\nat = 'j.py'\nreason = 'r'\n",
    "[tool]\nirguard = { waivers = [] }  # inline\n",
    "tool = { black = { line-length = 100 } }\n",
    "tool.black.line-length = 100\n[project]\nname = 'p'  # no line end",
    "\ufeff[project]\r\nname = 'p'\r\n\r\n\r\n",
    "[project]\r\n# from another editor\nname = '''a\r\nb'''\n",
]


@pytest.fixture
def root(tmp_path):
    (tmp_path / "test_k.py").write_text("import triton\n")
    return tmp_path


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def only_inserted(old, new):
    """At one place."""
    return any(new.startswith(old[:place]) and new.endswith(old[place:]) for place in range(len(old) + 1))


@pytest.mark.parametrize("text", LAYOUTS)
@pytest.mark.parametrize("arguments", [["init"], ["init", "--tests"]])
def test_init_adds_valid_settings_to_any_layout(root, text, arguments):
    (root / "pyproject.toml").write_bytes(text.encode())
    assert cli.main([*arguments, "--project", str(root)]) == 0
    loaded, new = settings.load(root), (root / "pyproject.toml").read_bytes().decode()
    assert list(loaded.tests.paths if "--tests" in arguments else loaded.suites) in (["test_k.py"], ["irguard_suites"])
    assert all(kept in new for kept in re.findall(r"#.*|line-length = 100|name = .*", text))


@pytest.mark.parametrize("text", [text for text in LAYOUTS if "{" not in text])
def test_a_waiver_changes_no_byte_that_was_there(root, text):
    (path := root / "pyproject.toml").write_bytes(text.encode())
    pyproject.add(root, WAIVERS)
    new = path.read_bytes()
    assert WAIVERS["waivers"][0] in pyproject.read_section(path)["waivers"] and only_inserted(text.encode(), new)
    pyproject.add(root, WAIVERS)
    assert path.read_bytes() == new


def test_a_file_whose_tables_would_be_moved_is_refused(root):
    text = "[[x]]\na = 1\n[y]\n# of the next\n[[x]]\na = 2\n[tool.irguard]\nwaivers = []\n"
    (root / "pyproject.toml").write_text(text)
    with pytest.raises(CannotStart, match="add this by hand"):
        pyproject.add(root, WAIVERS)
    assert (root / "pyproject.toml").read_text() == text


@pytest.mark.parametrize(
    ("arguments", "size", "room"), [(["init"], 4070, 4096), (["init"], 20, 600), (["init", "--tests"], 4070, 4096)]
)
def test_on_a_full_disk_init_writes_nothing_and_can_be_run_again(root, capsys, arguments, size, room):
    """The disk fills at the settings, or at the example."""
    (root / "pyproject.toml").write_text("[project]\n".ljust(size, "#"))
    before, arguments = everything_in(root), [*arguments, "--project", str(root)]
    with full_at(room):
        assert cli.main(arguments) == 2
    assert everything_in(root) == before and "nothing was written" in capsys.readouterr().err
    assert cli.main(arguments) == 0


def test_init_leaves_no_example_if_the_settings_are_refused(root):
    (root / "pyproject.toml").write_text("tool = 3\n")
    before = everything_in(root)
    assert (cli.main(["init", "--project", str(root)]), everything_in(root)) == (2, before)


def test_init_keeps_a_package_that_is_there(root):
    (root / "irguard_suites").mkdir()
    (root / "irguard_suites/__init__.py").write_text("# ours\n")
    assert cli.main(["init", "--project", str(root)]) == 0
    assert (root / "irguard_suites/__init__.py").read_text() == "# ours\n"


def at_once(module, works):
    """Each pauses between reading and writing."""

    def slowly(work):
        module.write_all_atomically = lambda contents: (time.sleep(0.1), files.write_all_atomically(contents))
        return work()

    children = [forks.RunningFork(lambda work=work: slowly(work)) for work in works]
    results = [child.result(60) for child in children]
    for child in children:
        child.close()
    return results


def test_of_two_inits_at_once_one_is_refused(root):
    assert sorted(at_once(command, [lambda: cli.main(["init", "--tests", "--project", str(root)])] * 2)) == [0, 2]
    assert (root / "pyproject.toml").read_text().count("Left out") == 1


def test_waivers_from_two_projects_that_link_to_one_file_all_land_once(root):
    (shared := root / "shared.toml").write_text("[project]\n")
    shared.chmod(0o640)
    works = []
    for name, reason in (("a", "first"), ("b", "second"), ("c", "second")):
        (root / name).mkdir()
        (root / name / "pyproject.toml").symlink_to(shared)
        works.append(lambda n=name, r=reason: pyproject.add(root / n, {"waivers": [{"reason": r}]}))
    at_once(pyproject, works)
    assert sorted(each["reason"] for each in pyproject.read_section(shared)["waivers"]) == ["first", "second"]
    assert (shared.stat().st_mode & 0o777, (root / "a/pyproject.toml").is_symlink()) == (0o640, True)


@pytest.mark.slow
@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_root_in_a_container_leaves_a_file_to_its_owner(root):
    os.chown(path := root / "test_k.py", 1234, 5678)
    files.write_all_atomically({path: b"new"})
    assert (path.stat().st_uid, path.stat().st_gid, path.read_bytes()) == (1234, 5678, b"new")


def test_a_pipe_is_written_to_and_not_replaced(root):
    os.mkfifo(pipe := root / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    files.write_all_atomically({pipe: b"new"})
    assert (os.read(reader, 10), pipe.is_fifo()) == (b"new", True)
    os.close(reader)
