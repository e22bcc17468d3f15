"""Which files `merge` takes for the shards of one run."""

import json
import pickle
from dataclasses import replace

import pytest

from irguard.model import CannotStart, Finding, Frame, Kind
from irguard.project.parts import RunPart
from irguard.project.selection import Selection
from irguard.pytest_runs.record import CollectedIds, PytestRun
from irguard.shards import file, matching
from irguard.shards.checkout import Checkout
from irguard.shards.plain import Places, moved
from tests.shards.checkouts import committed

HERE = Checkout("a" * 40, "", "settings", {})
RUN = file.CommandRun(Selection(), {}, RunPart("run", " --device rocm", (), (), card="rocm (MI300X, gfx942)"))
TESTS = PytestRun("gfx950", "pytest", ("pytest",), False, ids=CollectedIds(selected={"a.py::one", "a.py::two"}))
FIRST, SECOND = (file.Shard(number, 2, HERE, RUN) for number in (1, 2))


def require_one_run(*shards):
    matching.require_one_run([(f"file{number}", shard) for number, shard in enumerate(shards, 1)], HERE)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"number": 1}, "file1 and file2 are both shard 1/2"),
        ({"count": 3}, "file1 is one of 2 shards, and file2 one of 3"),
        ({"checkout": replace(HERE, commit="b" * 40)}, "file2 is of commit bbbbbbbbbbbb"),
        ({"checkout": replace(HERE, settings="others")}, "file2 was made with other settings"),
        ({"checkout": replace(HERE, folder="sub/")}, "name that folder with --project"),
        ({"checkout": replace(HERE, edits={"k.py": "0"})}, "another k.py"),
        ({"entries": replace(RUN, selection=Selection(("gemm",)))}, "file2 of `irguard run --suite gemm --device"),
        ({"entries": replace(RUN, part=replace(RUN.part, card="rocm (MI355X, gfx950)"))}, "file2 on rocm .MI355X"),
        ({"entries": None, "tests": TESTS}, "file2 of `pytest`"),
    ],
)
def test_a_shard_of_another_run_is_refused(change, words):
    require_one_run(FIRST, SECOND)
    with pytest.raises(CannotStart, match=words):
        require_one_run(FIRST, replace(SECOND, **change))


def test_shards_of_pytest_must_divide_the_same_tests():
    fewer = replace(TESTS, ids=CollectedIds(selected={"a.py::one"}))
    with pytest.raises(CannotStart, match=r"only one set has a\.py::two"):
        require_one_run(file.Shard(1, 2, HERE, tests=TESTS), file.Shard(2, 2, HERE, tests=fewer))


def test_shards_of_pytest_must_have_the_same_compilers():
    old, new = (replace(TESTS, compilers=(f"triton {release}",)) for release in ("3.6.0", "3.9.0"))
    with pytest.raises(CannotStart, match=r"file1 had triton 3\.6\.0, and file2 triton 3\.9\.0"):
        require_one_run(file.Shard(1, 2, HERE, tests=old), file.Shard(2, 2, HERE, tests=new))


def test_a_huge_count_is_refused_without_listing_it():
    with pytest.raises(CannotStart, match=r"no file of shard 2/.* and 999,999,999,994 more"):
        require_one_run(replace(FIRST, count=10**12))


@pytest.mark.parametrize(("found", "words"), [("a", "no shard has"), ("abb", "more than one"), ("abc", "not have")])
def test_each_entry_needs_exactly_one_result(found, words):
    matching.require_each_once("ab", "ba", "entry")
    with pytest.raises(CannotStart, match=words):
        matching.require_each_once("ab", found, "entry")


@pytest.fixture
def written(project):
    path = project.root / "shard.json"
    file.ShardFile(path, "--shard-file", (1, 2), committed(project).root).write_tests(TESTS)
    return path


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_reads_the_same_after_an_editor_has_saved_it(written, encoding):
    text = json.dumps(json.loads(written.read_text()), indent=2, sort_keys=True)
    written.write_text(text.replace("\n", "\r\n"), encoding=encoding)
    assert file.read(written, written.parent).tests == TESTS


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: b"", "is empty, so its shard did not finish"),
        (lambda text: text[:-30], "is damaged"),
        (lambda text: pickle.dumps(FIRST), "is damaged"),
        (lambda text: b"[" * 100_000, "is damaged"),
        (lambda text: text.replace(b', "status": 0', b""), "is damaged"),
        (lambda text: text.replace(b'"status": 0', b'"status": null'), "is damaged: None is no int"),
        (lambda text: text.replace(b'"number": 1', b'"number": 3'), "is damaged"),
        (lambda text: text.replace(b'"outcomes": []', b'"outcomes": [["test", "passed"]]'), "is damaged"),
        (lambda text: text.replace(b'"irguard": "', b'"irguard": "9'), "was written by irguard 9"),
        (lambda text: b'{"version": 1, "entries": []}', "is no shard's file"),
    ],
)
def test_a_damaged_file_is_refused(written, damage, words):
    written.write_bytes(damage(written.read_bytes()))
    with pytest.raises(CannotStart, match=words):
        file.read(written, written.parent)


def test_a_shard_that_starts_empties_the_file_of_an_earlier_run(written):
    file.ShardFile(written, "--shard-file", (1, 2), written.parent)
    assert written.read_text() == ""


def test_a_shard_needs_a_commit(tmp_path):
    with pytest.raises(CannotStart, match="matched by their git commit"):
        file.ShardFile(tmp_path / "shard.json", "--shard-file", None, tmp_path)


def test_paths_move_with_the_project_and_its_packages():
    def finding(root, packages):
        stack = (Frame(f"{packages}/lib.py", 1), Frame("/usr/app/other.py", 2))
        return Finding(Kind.RACE, f"with the store at {root}/k.py:3", f"{root}/app/k.py", 4, stack=stack)

    theirs, ours = ("/app", "/app/.venv/site-packages"), ("/home/me/x\\1", "/opt/site-packages")
    assert moved(finding(*theirs), Places(*theirs), Places(*ours)) == finding(*ours)
