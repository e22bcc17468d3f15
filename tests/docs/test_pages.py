"""The manual's links lead somewhere, and it covers what the product has."""

import pkgutil
import re

import pytest

from irguard import cli
from irguard.findings import Kind
from tests.support import REPOSITORY

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def links(page):
    targets = re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in targets]


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for file, anchor in links(page):
        assert file.exists() and (not anchor or anchor in anchors(file)), (file, anchor)


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links(PAGES[0])}


def test_every_kind_of_finding_is_described():
    page = prose(REPOSITORY / "docs" / "reference" / "findings.md")
    assert [kind.value for kind in Kind if f"`{kind.value}`" not in page] == []


def test_every_name_and_option_in_the_manual_works(capsys):
    text = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)
    names = set(re.findall(r"(?<![\w./])irguard(?:\.\w+)+", text)) - {"irguard.yml"}
    assert "irguard.findings.LaunchError" in names and all(map(pkgutil.resolve_name, names))
    for command, rest in set(re.findall(r"(?m)(?:`|^(?:\$ )?)irguard ([a-z]+)([^`\n#]*)", text)):
        if options := re.findall(r"--[\w-]+", rest.partition("script.py")[0]):
            with pytest.raises(SystemExit):
                cli.main([command, "--help"])
            assert set(options) <= set(re.findall(r"--[\w-]+", capsys.readouterr().out)), (command, rest)
