"""The functions and classes of a source file, with their lines."""

import ast
import functools
import linecache
import re
from typing import NamedTuple

_C_TOKEN = re.compile(
    r'//.*|(?s:/\*.*?\*/)|"(?:\\.|[^"\\\n])*"|\'(?:\\.|[^\'\\\n])\'|(?m:^[ \t]*#(?:\\\n|.)*)|\w+(?=\s*\()|[(){};]'
)
_IR_FUNCTION = re.compile(r'(?ms)^\s*?define\b[^@]*@"?([^"(]+)"?\(.*?^\s*\}')
_NO_FUNCTION = re.compile(r"__\w+__|[A-Z_\d]+|alignas|decltype|noexcept|requires|sizeof")
"""What takes parentheses in a declaration before the function's name does: attributes, macros and some keywords."""


class Scope(NamedTuple):
    first: int
    last: int
    names: tuple[str, ...]
    """Its name, after those of the scopes around it."""


@functools.cache
def scopes_of(file: str) -> list[Scope]:
    text = "".join(linecache.getlines(file))
    if file.endswith(".ll"):
        return [_scope(text, *found.span(), found[1]) for found in _IR_FUNCTION.finditer(text)]
    try:
        return _python_scopes(ast.parse(text))
    except SyntaxError:
        return [] if file.endswith(".py") else _cpp_functions(text)


def _scope(text: str, start: int, end: int, name: str) -> Scope:
    return Scope(text.count("\n", 0, start) + 1, text.count("\n", 0, end) + 1, (name,))


def _python_scopes(module: ast.AST) -> list[Scope]:
    waiting: list[tuple[ast.AST, tuple[str, ...]]] = [(module, ())]
    scopes = []
    for node, names in waiting:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names = (*names, node.name)
            first = min(each.lineno for each in (node, *node.decorator_list))
            scopes.append(Scope(first, node.end_lineno or 0, names))
        waiting += ((child, names) for child in ast.iter_child_nodes(node) if not isinstance(child, ast.expr))
    return scopes


def _cpp_functions(text: str) -> list[Scope]:
    """By their braces. There are none if `#if` leaves those unbalanced, since the names could then be wrong."""
    scopes, parentheses = [], 0
    name: re.Match[str] | None = None
    open_blocks: list[re.Match[str] | None] = []
    for found in _C_TOKEN.finditer(text):
        token = found.group()
        parentheses += (token == "(") - (token == ")")
        if parentheses:
            continue
        if token == "{":
            open_blocks.append(None if any(open_blocks) else name)
        elif token == "}":
            if not open_blocks:
                return []
            if function := open_blocks.pop():
                scopes.append(_scope(text, function.start(), found.end(), function.group()))
        if token in "{};":
            name = None
        elif name is None and token.isidentifier() and not _NO_FUNCTION.fullmatch(token):
            name = found
    return [] if open_blocks else scopes
