"""Input that is out of range or runs away gets a quick refusal, and text cannot steer the terminal."""

from pathlib import Path

import pytest

import irguard
from irguard.cli import main
from irguard.model import EntryId, Finding, Frame, Kind, Outcome, Result, Status
from irguard.render.results import as_text

BOMB = "- &a0 {x: [0, 0, 0, 0, 0, 0, 0, 0]}\n" + "".join(
    f"- &a{n} {{x: [{', '.join([f'*a{n - 1}'] * 10)}]}}\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("timeout = inf", "timeout is inf; it is a number above 0, and at most 1,000,000"),
        ("run-timeout = nan", "run-timeout is nan"),
        ("cache-limit-mb = 1e300", "cache-limit-mb is 1e+300"),
        ("timeout = " + "9" * 5000, "pyproject.toml"),
        ("x = " + "[" * 5000 + "]" * 5000, "pyproject.toml"),
        ('goldens = "a\\u0000b"', "it names a folder"),
        ('"\\u001b[31m" = 1', "unknown setting '\\x1b[31m'"),
    ],
    ids=lambda text: text[:20],
)
def test_settings(project, capsys, line, words):
    project.write("pyproject.toml", f'[tool.irguard]\nsuites = ["suites"]\n{line}\n')
    assert main(["list", "--project", str(project.root)]) == 2
    assert words in capsys.readouterr().err


def test_a_timeout_on_the_command_line_has_the_same_range(capsys):
    with pytest.raises(SystemExit):
        main(["list", "--timeout", "9999999"])
    assert "from 1 to 1,000,000" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (BOMB, "aliases stand for more"),
        ("&all [{x: *all}]", "aliases stand for more"),
        ("[" * 10**5, "nest"),
    ],
    ids=["aliases", "cycle", "depth"],
)
def test_a_yaml_table_that_runs_away(project, text, words):
    with pytest.raises(ValueError, match=words):
        irguard.table(project.write("tiles.yaml", text))


def test_ordinary_aliases_in_a_table_still_work(project):
    table = irguard.table(project.write("tiles.yaml", "- &base {m: 64, n: 64}\n- {<<: *base, n: 128}\n"))
    assert [name for name, _ in table.configs] == ["m=64,n=128", "m=64,n=64"]


@pytest.mark.parametrize("command", ["run", "list", "bless"])
def test_no_control_character_reaches_the_terminal(command):
    evil = "a\x1b[31m\r\x9b\u202e\udc80"
    entry, stack = EntryId(evil, evil, evil, evil), (Frame(evil, 1),)
    finding = Finding(Kind.RACE, evil, evil, 1, evil, stack, stack)
    failed = Result(entry, Status.ERROR, (finding,), (evil,), next=evil)
    passed = Result(entry, Status.OK, notes=(evil, f"{evil}\n{evil}"), change="new")
    text = as_text(Outcome(command, (failed, failed, passed), (evil,)), Path("/project"))
    assert text.replace("\n", "").isprintable() and "a\\x1b[31m" in text
