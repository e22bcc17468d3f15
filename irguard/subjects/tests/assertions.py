"""Which lines of Python can fail a test for a value, and which only throw a value away."""

import ast
import functools
import itertools
import linecache
import re
import warnings
from collections.abc import Iterable, Iterator
from types import FrameType
from typing import NamedTuple

_ASSERTING = re.compile(r"_?assert.*|_check")
"""Names of functions, such as `assert_close`, `assertTrue` and `torch._check`."""
_FAILING = ("fail", "exit")
_DISCARDING = ("print", "debug", "info", "warning", "allclose", "equal", "item")
"""A statement that is just a call of one of these does nothing with what it reads."""


class LineRoles(NamedTuple):
    asserting: frozenset[int] = frozenset()
    discarding: frozenset[int] = frozenset()


def is_asserting(frame: FrameType) -> bool:
    code = frame.f_code
    return _ASSERTING.fullmatch(code.co_name) is not None or frame.f_lineno in lines_of(code.co_filename).asserting


@functools.cache
def lines_of(file: str) -> LineRoles:
    return lines_in("".join(linecache.getlines(file)))


def lines_in(source: str) -> LineRoles:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python gave them once already, when it compiled the file
            nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:
        return LineRoles()
    asserting = _lines(found for node in nodes for found in _assertions(node))
    discarding = _lines(node for node in nodes if isinstance(node, ast.Expr) and _called(node.value) in _DISCARDING)
    functions = (node for node in nodes if isinstance(node, ast.FunctionDef))
    preparing = _lines(found for each in functions for found in _only_for(each, asserting, discarding))
    return LineRoles(asserting | preparing, discarding - asserting)


def _assertions(node: ast.AST) -> Iterator[ast.expr | ast.stmt]:
    """An `assert`, a call such as `assert_close`, or the condition that decides whether a `raise` is reached."""
    if isinstance(node, ast.Assert) or (isinstance(node, ast.Call) and _ASSERTING.fullmatch(_called(node))):
        yield node
    elif isinstance(node, ast.If | ast.For) and any(map(_fails, (*node.body, *node.orelse))):
        yield node.test if isinstance(node, ast.If) else node.iter
    if isinstance(body := getattr(node, "body", None), list):
        for place, statement in enumerate(body):
            leaves = isinstance(statement, ast.If) and isinstance(statement.body[-1], ast.Return | ast.Continue)
            if leaves and any(map(_fails, itertools.islice(body, place + 1, None))):
                yield statement.test


def _only_for(function: ast.FunctionDef, asserting: frozenset[int], discarding: frozenset[int]) -> Iterator[ast.stmt]:
    """Each assignment whose name only assertions use, as in `error = ....item()`."""
    nodes = list(ast.walk(function))
    loads = [node for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)]
    asserted = {name.id for name in loads if name.lineno in asserting}
    asserted -= {name.id for name in loads if name.lineno not in asserting and name.lineno not in discarding}
    for node in nodes:
        if isinstance(node, ast.Assign) and all(isinstance(it, ast.Name) and it.id in asserted for it in node.targets):
            yield node


def _fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr):
        return _called(statement.value) in _FAILING
    is_assert_false = isinstance(statement, ast.Assert) and isinstance(statement.test, ast.Constant)
    return is_assert_false or isinstance(statement, ast.Raise)


def _called(node: ast.expr) -> str:
    return str(getattr(node.func, "attr", None) or getattr(node.func, "id", "")) if isinstance(node, ast.Call) else ""


def _lines(nodes: Iterable[ast.expr | ast.stmt]) -> frozenset[int]:
    return frozenset(line for node in nodes for line in range(node.lineno, (node.end_lineno or node.lineno) + 1))
