"""A result from another checkout counts only if all that it depended on is the same, wherever that now is."""

import os
import shutil

import pytest

from irguard.isolation.cache import ResultCache
from irguard.isolation.dependencies import Dependency, Observations, Source, look_at
from irguard.store import DiskStore

FILES = ("project/kernel.py", "beside/shared.py", "project/site-packages/project.pth")


def cache_at(root, environment=None):
    environment = environment or {"PYTHONPATH": f"{root}/src"}
    return ResultCache(DiskStore(root.parents[2] / "cache" / "store"), environment, str(root), reads=True)


@pytest.fixture
def folders(tmp_path):
    """Two repositories, each with a project. The first has a result."""
    old, new = tmp_path / "one" / "old", tmp_path / "two" / "new"
    for folder in (old, new):
        for file in FILES:
            (folder / file).parent.mkdir(parents=True, exist_ok=True)
            (folder / file).write_text(f"{folder}/project" if file.endswith(".pth") else "same")
    used = [Dependency(Source.FILE, str(old / file)) for file in FILES]
    used += [Dependency(Source.PATH, str(old / name)) for name in ("", "conftest.py", "project/flag")]
    used += [Dependency(Source.FILE, os.__file__), Dependency(Source.VARIABLE, "PYTHONPATH")]
    cache, root = cache_at(old / "project"), old / "project"
    group = cache.group(Observations({each: look_at(each) for each in used}))
    cache.put("key", [group], (root / "a.py", f"at {root}/a.py:1", f"{root}-other", f"/x{root}"))
    cache.save()
    return old, new


@pytest.mark.parametrize("is_old_gone", [False, True])
def test_a_result_moves_with_its_paths(folders, is_old_gone):
    (old, new) = (folder / "project" for folder in folders)
    if is_old_gone:
        shutil.rmtree(folders[0].parent)
    for _ in range(2):
        assert cache_at(new).get_all(["key"]) == [(new / "a.py", f"at {new}/a.py:1", f"{old}-other", f"/x{old}")]


@pytest.mark.parametrize("file", [*FILES, "conftest.py", "project/flag"])
@pytest.mark.parametrize("side", [0, 1], ids=["old", "new"])
def test_a_change_in_either_place_ends_it(folders, side, file):
    """The code may name the old place in full."""
    (folders[side] / file).write_text("other")
    assert cache_at(folders[1] / "project").get_all(["key"]) == [None]


@pytest.mark.parametrize("file", FILES)
def test_what_did_not_move_along_ends_it(folders, file):
    (folders[1] / file).unlink()
    assert cache_at(folders[1] / "project").get_all(["key"]) == [None]


def test_a_path_that_still_leads_to_the_old_checkout_ends_it(folders):
    old, new = (folder / "project" for folder in folders)
    assert cache_at(new, {"PYTHONPATH": f"{old}/src"}).get_all(["key"]) == [None]
    shutil.copy(old / "site-packages/project.pth", new / "site-packages")
    assert cache_at(new).get_all(["key"]) == [None]


@pytest.mark.parametrize(("text", "moves"), [("open('{root}/gain.txt')", False), ("open('{root}2/gain.txt')", True)])
def test_a_file_that_names_the_old_checkout_ends_it(folders, text, moves):
    old, new = (folder / "project" for folder in folders)
    for root in (old, new):
        (root / "naming.py").write_text(text.format(root=old))
    cache, used = cache_at(old), Dependency(Source.FILE, str(old / "naming.py"))
    cache.put("naming", [cache.group(Observations({used: look_at(used)}))], "value")
    cache.save()
    assert cache_at(new).get_all(["naming"]) == ["value" if moves else None]
