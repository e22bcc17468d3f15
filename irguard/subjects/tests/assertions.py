"""Which lines of Python can fail a test for a value."""

import ast
import functools
import linecache
import re
import warnings
from types import FrameType

_ASSERTING = re.compile(r"_?assert|_check$")
_FAILING = ("fail", "exit")


def is_asserting(frame: FrameType) -> bool:
    code = frame.f_code
    return _ASSERTING.match(code.co_name) is not None or frame.f_lineno in lines_of(code.co_filename)


@functools.cache
def lines_of(file: str) -> frozenset[int]:
    return assertion_lines("".join(linecache.getlines(file)))


def assertion_lines(source: str) -> frozenset[int]:
    """Those of an `assert`, of a call such as `assert_close`, and of the condition of an `if` that raises."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python gave them once already, when it compiled the file
            tree = ast.parse(source)
    except SyntaxError:
        return frozenset()
    found: list[ast.expr | ast.stmt] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Assert) or (isinstance(node, ast.Call) and _ASSERTING.match(_called(node))):
            found.append(node)
        elif isinstance(node, ast.If) and any(map(_fails, (*node.body, *node.orelse))):
            found.append(node.test)
    return frozenset(line for node in found for line in range(node.lineno, (node.end_lineno or node.lineno) + 1))


def _fails(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return _called(statement.value) in _FAILING
    is_assert_false = isinstance(statement, ast.Assert) and isinstance(statement.test, ast.Constant)
    return is_assert_false or isinstance(statement, ast.Raise)


def _called(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))
