"""What the import contracts in pyproject.toml cannot say."""

import ast
import collections
import pkgutil

from irguard import devices, frontends, subjects
from tests.support import REPOSITORY

NODES = [node for path in (REPOSITORY / "irguard").rglob("*.py") for node in ast.walk(ast.parse(path.read_text()))]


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
    assert all(frontends.named(name).capture for name in frontends.KINDS)
