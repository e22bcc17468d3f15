"""Bless touches only what irguard wrote, and only if it understands it."""

import pytest

from irguard import settings
from irguard.commands.bless.command import bless
from irguard.devices import ROCM, Card
from irguard.model import CannotStart, Progress
from irguard.project import matrix, running
from irguard.project.project import Project as Command
from irguard.project.selection import Selection
from tests.gate.kit import write_suites

FILE = "goldens/one/installed.yaml"
SUITE = """
import os


@irguard.suite(archs=["gfx942"], configs={"a": {}, "b": {}})
def one():
    if os.environ.get("A_MERGE_ARRIVES"):
        with open("goldens/one/installed.yaml", "a") as file:
            file.write("<<<<<<< HEAD\\n")
    return Case("c", args(), op(), twice)
"""


def test_strangers_files_newer_formats_and_files_that_go_bad_meanwhile(project):
    project.configure(require="none")
    write_suites(project, SUITE)
    theirs = {"goldens/models/llama.yaml": b"layers: 32\n", "goldens/one/notes.yaml": b""}
    for path, data in theirs.items():
        project.write(path, "").write_bytes(data)
    assert project.irguard("bless", "--write").code == 0
    clean = project.goldens()
    assert clean.items() > theirs.items()

    spoiled = project.irguard("bless", "--write", "--config", "a", env={"A_MERGE_ARRIVES": "1"})
    assert (spoiled.code, "changed while bless ran" in spoiled.err) == (2, True)
    assert project.goldens()[FILE].startswith(clean[FILE])

    newer = clean[FILE].replace(b"format: 3", b"format: 4")
    project.write("goldens/gone/installed.yaml", "").write_bytes(newer)
    for text, words in ((newer, "upgrade irguard"), (b"layers: 32\n", "irguard did not write it")):
        (project.root / FILE).write_bytes(text)
        before = project.goldens()
        refused = project.irguard("bless", "--write", "--json")
        assert words in refused.messages("one/a") and "upgrade irguard" in refused.messages("gone")
        assert (refused.code, project.goldens()) == (1, before)


def test_a_card_that_no_entry_is_built_for(project, monkeypatch):
    write_suites(project, SUITE)
    monkeypatch.setattr(running, "choose_device", lambda *args: Card(ROCM, "AMD Instinct MI355X", "gfx950"))
    with Command(settings.load(project.root), Progress()) as command:
        selected = matrix.build(command, Selection(config=("a",)))
        with pytest.raises(CannotStart, match="nothing would run on rocm"):
            bless(command, selected, Selection(), write=False, device="rocm")
        notes = bless(command, selected, Selection(), write=False).notes
    assert [note for note in notes if note.startswith("device")] == ["device: emulator (CPU)"]
