"""The golden files: what bless changes in them, and what becomes of damaged ones."""

import shutil
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irguard.goldens.format import Damaged, Golden, GoldenFile, parse, render
from irguard.model import Compiler, EntryId, Fingerprint, LaunchHashes, Resources, Toolchain
from tests.gate.sources import STORE, TWO_CONFIGS, add_scale
from tests.support import Project

FILE = "goldens/scale/installed.yaml"
DAMAGE = {
    "conflict": (lambda text: text.replace(b"entries:\n", b"entries:\n<<<<<<< HEAD\n"), "conflict markers"),
    "cut_in_a_line": (lambda text: text[: text.index(b"agprs")], "truncated"),
    "cut_between_entries": (lambda text: text[: text.index(b"  b/gfx942")], "truncated"),
    "emptied": (lambda text: b"", "truncated"),
    "aliased": (lambda text: text.replace(b"entries:", b"x: &x [0]\ny: [*x, *x]\nentries:"), "YAML alias"),
    "nested": (lambda text: text.replace(b"entries:", b"x: " + b"[" * 100_000 + b"\nentries:"), "nest"),
    "pasted_error": (lambda text: text.replace(b"end:", b"  c/gfx942: {error: boom}\nend:"), "records an error"),
    "error_as_hash": (lambda text: text.replace(b"device_ir: ", b"device_ir: ERROR ", 1), "not a SHA-256"),
    "doubled": (lambda text: text.replace(b"  b/gfx942", b"  a/gfx942"), "twice"),
}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("goldens"), require="none")
    add_scale(project, "scale", TWO_CONFIGS)
    dry = project.irguard("bless")
    assert (dry.code, project.goldens()) == (0, {})
    assert "would update 1 file" in dry.out
    assert project.irguard("bless", "--write").code == 0
    return project


@pytest.fixture
def blessed(original, project):
    shutil.copytree(original.root, project.root, dirs_exist_ok=True)
    return project


def entry_text(project, name):
    text = project.goldens()[FILE].decode()
    return text[text.index(f"  {name}/gfx942:") :].split("instructions")[0]


def test_crlf_and_a_bom_read_as_clean_and_a_bless_with_nothing_to_do_changes_no_byte(blessed):
    path = blessed.root / FILE
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    before = blessed.goldens(), path.stat().st_mtime_ns
    assert blessed.irguard("check").code == 0
    assert "up to date" in blessed.irguard("bless", "--write").out
    assert (blessed.goldens(), path.stat().st_mtime_ns) == before


@pytest.mark.slow
def test_partial_blesses_at_once_each_change_their_own_entry_alone(blessed, original):
    add_scale(
        blessed,
        "scale",
        (TWO_CONFIGS[0], TWO_CONFIGS[1].replace("}}", '}, "c": {"gain": 4.0}}')),
        (STORE, STORE + " + 1"),
    )
    command = [sys.executable, "-m", "irguard", "bless", "--write", "--config"]
    running = [subprocess.Popen([*command, config], cwd=blessed.root, stdout=subprocess.DEVNULL) for config in "ac"]
    assert [process.wait() for process in running] == [0, 0]
    assert entry_text(blessed, "b") == entry_text(original, "b")
    assert list(blessed.irguard("check", "--json").statuses.values()) == ["ok", "drift", "ok"]


def test_damage_is_named_and_only_a_full_bless_repairs_it(blessed, original):
    clean = original.goldens()[FILE]
    for name, (damage, _) in DAMAGE.items():
        add_scale(blessed, name, TWO_CONFIGS)
        blessed.write(f"goldens/{name}/installed.yaml", "").write_bytes(damage(clean))
    blessed.write("goldens/gone/installed.yaml", "").write_bytes(clean[:300])
    blessed.write("goldens/scale/old_flavor.yaml", "").write_bytes(clean)
    report = blessed.irguard("check", "--json")
    for name, (_, cause) in DAMAGE.items():
        (finding,) = report.entry(f"{name}/a")["findings"]
        assert (finding["kind"], finding["file"]) == ("error", f"goldens/{name}/installed.yaml")
        assert cause in finding["message"]
    assert report.entry("gone")["status"] == "error"
    assert report.statuses["scale/a/gfx942/old_flavor"] == "orphan"

    damaged = blessed.goldens()
    assert blessed.irguard("bless", "--write", "--suite", "conflict", "--config", "a").code == 1
    assert blessed.goldens() == damaged
    assert blessed.irguard("bless", "--write").code == 0
    assert blessed.goldens() == {f"goldens/{name}/installed.yaml": clean for name in ("scale", *DAMAGE)}


@pytest.mark.slow
def test_another_toolchain_fails_even_with_equal_hashes_and_needs_the_whole_file_blessed(blessed, original):
    blessed.edit(FILE, "release: 0.5.0", "release: 0.4.9")
    report = blessed.irguard("check", "--json")
    assert set(report.statuses.values()) == {"drift"}
    assert "another toolchain: FlyDSL 0.4.9" in report.messages("scale/a")
    assert blessed.irguard("bless", "--write", "--config", "a").code == 1
    assert blessed.irguard(*report.entry("scale/a")["next"].split()[1:]).code == 0
    assert blessed.goldens() == original.goldens()


def test_a_golden_that_is_not_utf8_is_named_and_never_replaced_or_deleted(blessed):
    text = blessed.goldens()[FILE].decode()
    blessed.write("goldens/scale/._installed.yaml", "").write_bytes(b"\0\5\x16\7\xb0")  # as macOS leaves them
    assert blessed.irguard("check").code == 0
    blessed.write("goldens/gone/installed.yaml", "").write_bytes(f"{text}# \xe9".encode("latin-1"))
    for encoding in ("utf-16", "utf-16-le"):
        (blessed.root / FILE).write_bytes(text.encode(encoding))
        before = blessed.goldens()
        refused = blessed.irguard("bless", "--write", "--json")
        assert "UTF-8" in refused.messages("scale/a") and "save it as UTF-8" in refused.messages("gone")
        assert (refused.code, blessed.goldens()) == (1, before)


def test_a_bless_that_changes_a_file_keeps_its_crlf(blessed):
    path = blessed.root / FILE
    crlf = path.read_bytes().replace(b"\n", b"\r\n")
    path.write_bytes(crlf.replace(b"  b/gfx942", b"  gone/gfx942"))
    assert blessed.irguard("bless", "--write").code == 0
    assert path.read_bytes() == crlf


def test_a_budget_is_checked_against_the_recorded_figures(blessed):
    blessed.edit("suites/scale.py", "archs=", 'budget={"vgprs": 1}, archs=')
    assert blessed.irguard("check", "--json").kinds("scale/a") == {"resource-limit"}


names = st.text(st.characters(codec="utf-8", exclude_characters="/", min_codepoint=32), min_size=1, max_size=200)
digests = st.sampled_from(["0" * 64, "1e" + "3" * 62, "ab" * 32])


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(names | st.sampled_from(["no", "1.0", "a: b", "# c", "~", "=======", "{x}"]), max_size=3), names, digests
)
def test_any_name_survives_a_round_trip_and_any_cut_is_noticed(configs, kernel, digest):
    golden = Golden(
        Fingerprint(digest, digest, digest),
        LaunchHashes(*[digest[:16]] * 4),
        {kernel: Resources(1, 2, 3, 4, 5, 6, 7, 8)},
        {kernel: ("0123",)},
        ("emulator", "cuda"),
    )
    file = GoldenFile(
        Toolchain((Compiler("FlyDSL", "0.10", "24.0"),)),
        {EntryId("s", config, "gfx942", "f"): golden for config in configs},
    )
    data = render(file).encode()
    assert parse(data, ("s", "f")) == file
    assert all(isinstance(parse(data[:end], ("s", "f")), Damaged) for end in range(0, len(data) - 1, 37))
