"""What the import contracts in pyproject.toml cannot say."""

import ast
import collections
import pkgutil
import re

import pytest
import tomlkit

from irguard import cli, devices, frontends, subjects
from tests.support import REPOSITORY

PACKAGE = REPOSITORY / "irguard"
TREES = {path.relative_to(PACKAGE): ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")}
NODES = [node for tree in TREES.values() for node in ast.walk(tree)]


def places(matches, outside=()):
    """Each `file:line` with a node that matches, outside these top-level packages."""
    trees = {path: tree for path, tree in TREES.items() if path.parts[0] not in outside}
    return [f"{path}:{node.lineno}" for path, tree in trees.items() for node in ast.walk(tree) if matches(node, path)]


def test_no_two_classes_share_a_name():
    names = collections.Counter(node.name for node in NODES if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_few_modules_sit_outside_a_package():
    assert len(list((REPOSITORY / "irguard").glob("*.py"))) <= 8


def test_all_code_that_is_named_in_a_string_exists():
    assignments = [node for node in NODES if isinstance(node, ast.Assign)]
    handlers = [
        node.value.value
        for node in assignments
        if ast.unparse(node.targets[0]) == "handler" and isinstance(node.value, ast.Constant)
    ]
    kinds = [kind.implementation for kind in (*devices.KINDS.values(), subjects.SUITES, subjects.TESTS)]
    assert handlers and all(callable(pkgutil.resolve_name(name)) for name in handlers + kinds)
    assert all(frontends.capture_of(name) for name in frontends.KINDS)


def test_no_folder_holds_more_than_20_modules():
    tops = ("irguard", "tests", "kernels", "benchmarks", "tools")
    counts = collections.Counter(file.parent for top in tops for file in (REPOSITORY / top).rglob("*.py"))
    assert {folder: count for folder, count in counts.items() if count > 20} == {}


def test_commands_holds_only_commands(capsys):
    with pytest.raises(SystemExit):
        cli.main(["--help"])
    commands = set(re.findall(r"(?m)^    (\w+)", capsys.readouterr().out))
    modules = {module.name for module in pkgutil.iter_modules([str(PACKAGE / "commands")])}
    assert modules == commands - {"list"} | {"listing"}


def test_no_string_names_a_higher_layer():
    contracts = tomlkit.parse((REPOSITORY / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    rows = {name: row for row, layer in enumerate(contracts[0]["layers"]) for name in layer.split(" | ")}

    def names_one(node, path):
        named = isinstance(node, ast.Constant) and re.match(r"irguard\.(\w+)", str(node.value))
        own = path.parts[0].removesuffix(".py")
        return named and named[1] in rows and named[1] != own and rows[named[1]] <= rows.get(own, -1)

    assert places(names_one) == []


def test_only_the_card_uses_private_names_of_torch():
    private = re.compile(r"\btorch(\.\w+)*(\.| import (.*, )?)_[A-Za-z]|\baten\._|\._(cdata|schema|overloadname)\b")

    def uses_one(node, path):
        return isinstance(node, ast.Attribute | ast.Import | ast.ImportFrom) and private.search(ast.unparse(node))

    assert places(uses_one, outside=["card"]) == []


def test_no_command_asks_which_subject_it_holds():
    def names_a_kind(node, path):
        return (
            path.parts[0] == "commands" and isinstance(node, ast.alias) and node.name in ("SUITES", "TESTS", "subjects")
        )

    assert places(names_a_kind) == []


def test_the_registry_of_instructions_knows_nothing_of_their_builder():
    assert "irguard" not in (PACKAGE / "kernel" / "registry.py").read_text()
