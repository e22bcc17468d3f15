"""Which entries and orphans there are, given what each flavor discovered."""

from dataclasses import replace

import pytest

from irguard import settings
from irguard.goldens.format import Damaged, GoldenFile
from irguard.model import CannotStart, EntryId, ExpectedError
from irguard.project.discovery import FlavorView
from irguard.project.matrix import assemble
from irguard.project.selection import Selection
from tests.rules.values import CRASH, ID, TOOLCHAIN, golden, suite

GONE = ID._replace(config="gone")
FILES = {ID.file: GoldenFile(TOOLCHAIN, {ID: golden(), GONE: golden()})}


def view(*suites, arch="gfx942"):
    return FlavorView(TOOLCHAIN, suites={arch: list(suites)}, imported={each.module for each in suites})


@pytest.fixture
def matrix(project):
    loaded = settings.load(project.root)
    return lambda views, files=FILES, **selection: assemble(loaded, Selection(**selection), views, files)


def test_a_golden_with_no_entry_is_an_orphan_and_an_unselected_one_is_not(matrix):
    views = {"llvm24": view(suite([("a", "gfx942"), ("b", "gfx942")]))}
    assert matrix(views).orphans == (GONE,)
    selected = matrix(views, config=("b",))
    assert ([entry.id.config for entry in selected.entries], selected.orphans) == (["b"], ())


def test_an_unreadable_file_of_no_suite_is_one_orphan(matrix):
    files = {("old", "llvm24"): Damaged("truncated"), ID.file: Damaged("truncated")}
    assert matrix({"llvm24": view(suite())}, files).orphans == (EntryId("old", "*", "*", "llvm24"),)


def test_a_flavor_that_cannot_import_a_suite_has_broken_entries_and_no_orphans(matrix):
    built = matrix({"llvm23": view(suite()), "llvm24": FlavorView(TOOLCHAIN, refusals={("suites", "gfx942"): CRASH})})
    assert {entry.id.flavor: entry.broken for entry in built.entries} == {"llvm23": None, "llvm24": CRASH}
    assert built.orphans == ()


def test_shards_partition_the_entries(matrix):
    views = {"llvm24": view(suite([(config, "gfx942") for config in "abcde"]))}
    shards = [[entry.id.config for entry in matrix(views, shard=(index, 2)).entries] for index in (1, 2)]
    assert shards == [["a", "c", "e"], ["b", "d"]]


def test_two_suites_of_one_name_stop_the_run(matrix):
    with pytest.raises(CannotStart, match="two suites are named scale"):
        matrix({"llvm24": view(suite(), suite(module="more"))})


def test_a_file_that_irguard_did_not_write_is_no_orphan(matrix):
    files = {("models", "llama"): Damaged("irguard did not write it", is_foreign=True)}
    assert matrix({"llvm24": view(suite())}, files).orphans == ()


def test_an_architecture_whose_import_fails_does_not_drop_out(matrix):
    seen = view(replace(suite(), archs=("gfx942", "gfx950")))
    seen.refusals = {("suites", "gfx950"): CRASH, ("suites", "gfx90a"): CRASH, ("guarded", "gfx1250"): CRASH}
    seen.imported.add("guarded")
    built = matrix({"llvm24": seen})
    assert {entry.id[1:3]: entry.broken for entry in built.entries} == {("a", "gfx942"): None, ("*", "gfx950"): CRASH}
    assert [note.partition(", so")[0] for note in built.notes] == ["guarded does not import for gfx1250"]


@pytest.mark.parametrize(
    ("glob", "is_idle"), [("a", False), ("*/gfx9*/installed", False), ("b", True), ("a/gfx950", True), ("a/*/x", True)]
)
def test_an_expected_error_that_matches_nothing_fails(matrix, glob, is_idle):
    built = matrix({"installed": view(suite(expected_errors={glob: ExpectedError("why")}))})
    assert [entry.broken.kind.value for entry in built.entries if entry.broken] == ["stale-waiver"] * is_idle
