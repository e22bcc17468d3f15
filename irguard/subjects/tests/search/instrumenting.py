"""Rewrites test code in memory, so that a trial sees each call that it makes and each size that it writes down."""

import ast
import inspect
import linecache
import os
import re
import sys
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, Protocol, cast

import torch

_HOOKS = "__irguard__"
_READS_ITS_CALLER = {"super", "locals", "globals", "vars", "eval", "exec", "dir", "_getframe", "currentframe"}
_COMPILED = re.compile(r"(^|[._])(jit|kernel|compile|script|constexpr_function)$")
"""The end of a decorator. A compiler reads or traces such a function."""
_REFERENCE = re.compile(r"^(?!test)(.*_)?(ref|reference|naive|golden)(_|$)")
"""A number in such a function says what the wrapper is meant to compute, and is no size."""
_FACTORIES = re.compile(r"(new_)?(rand|randn|randint|randperm|empty|zeros|ones|full|arange|make_tensor)")


class Listener(Protocol):
    def call(self, site: str, function: Any) -> Any: ...

    def literal(self, name: str, value: Any) -> Any: ...


class _Hooks:
    listener: Listener | None = None

    def call(self, site: str, function: Any) -> Any:
        if torch.compiler.is_compiling() or self.listener is None:
            return function
        return self.listener.call(site, function)

    def literal(self, name: str, value: Any) -> Any:
        return value if torch.compiler.is_compiling() or self.listener is None else self.listener.literal(name, value)


hooks = _Hooks()


def instrument(function: Callable[..., Any], is_test_code: Callable[[str], object]) -> None:
    """The function's module, and the test code that it imports. For the rest of this process."""
    waiting = [sys.modules[function.__module__]]
    for module in waiting:
        if _HOOKS not in vars(module):
            vars(module)[_HOOKS] = hooks
            _rewrite(module, [function])
            waiting += (each for each in _modules_used_by(module) if is_test_code(vars(each).get("__file__") or "<>"))


def _modules_used_by(module: ModuleType) -> Iterator[ModuleType]:
    for value in list(vars(module).values()):
        if type(value) is ModuleType:
            yield value
        elif type(value) in (FunctionType, type) and (home := sys.modules.get(value.__module__)) is not None:
            yield home


def _rewrite(module: ModuleType, more: list[Any]) -> None:
    file = str(module.__file__)
    tree = ast.parse("".join(linecache.getlines(file)), file)
    helpers = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    tree = ast.fix_missing_locations(_Rewriter(os.path.basename(file), helpers).visit(tree))
    codes = {_identity(code): code for code in _codes_in(compile(tree, file, "exec", dont_inherit=True, optimize=0))}
    waiting, seen = [*vars(module).values(), *more], set()
    for value in waiting:
        if id(value) not in seen:
            seen.add(id(value))
            if issubclass(type(value), type) and vars(value).get("__module__") == module.__name__:
                waiting += vars(value).values()
            elif type(value) in (staticmethod, classmethod) or inspect.ismethod(value):
                waiting.append(value.__func__)
            elif type(value) is FunctionType or type(value).__module__.startswith("_pytest"):
                waiting.append(getattr(value, "__wrapped__", None))
            if type(value) is FunctionType and value.__globals__ is vars(module):
                value.__code__ = codes.get(_identity(value.__code__), value.__code__)


def _codes_in(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            if inner.co_name != "<lambda>":  # two can share a line
                yield inner
            yield from _codes_in(inner)


def _identity(code: CodeType) -> object:
    return code.co_name, code.co_firstlineno, code.co_freevars


class _Rewriter(ast.NodeTransformer):
    def __init__(self, file: str, helpers: set[str]) -> None:
        self._file, self._helpers = file, helpers
        self._function = ""
        self._target: str | None = None
        """Of the assignment that is being visited."""
        self._dimensions: dict[tuple[str, object], str] = {}

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        decorators = (each.func if isinstance(each, ast.Call) else each for each in node.decorator_list)
        if node.name.startswith("test") or not any(map(_COMPILED.search, map(ast.unparse, decorators))):
            outer, self._function = self._function, node.name
            node.body = [self.visit(statement) for statement in node.body]
            self._function = outer
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.AST:
        self._target = getattr(node.targets[0], "id", None)
        self.generic_visit(node)
        target, value, self._target = node.targets[0], node.value, None
        if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple) and len(target.elts) == len(value.elts):
            value.elts = [self._named(*pair) for pair in zip(target.elts, value.elts, strict=True)]
        else:
            node.value = self._named(target, value)
        return node

    def visit_For(self, node: ast.For) -> ast.AST:
        self.generic_visit(node)
        node.iter = self._sized(f"the values at line {node.lineno}", node.iter)
        return node

    def visit_Call(self, node: ast.Call) -> ast.AST:
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        self.generic_visit(node)
        if not self._function or name in _READS_ITS_CALLER:
            return node
        if _FACTORIES.fullmatch(name):
            shapes = [each for each in node.args if isinstance(each, ast.Tuple | ast.List)][:1]
            for shape in shapes:
                shape.elts = [self._dimension(*each) for each in enumerate(shape.elts)]
            if not shapes and not name.endswith(("randint", "full", "arange")):
                node.args = [self._dimension(*each) for each in enumerate(node.args)]
        elif name in self._helpers or name == "tensor":
            node.args = [self._sized(f"argument {n} at line {node.lineno}", it) for n, it in enumerate(node.args, 1)]
            for keyword in node.keywords:
                keyword.value = self._sized(f"{keyword.arg} at line {node.lineno}", keyword.value)
        site = f"{self._file}:{node.lineno}:{node.end_col_offset}"
        node.func = _hook("call", site, node.func)
        return node

    def _named(self, target: ast.expr, value: ast.expr) -> ast.expr:
        return self._sized(f"{target.id} in {self._function}", value) if isinstance(target, ast.Name) else value

    def _dimension(self, axis: int, value: ast.expr) -> ast.expr:
        """Equal numbers in one function's shapes are taken to be one size, which is named after the first."""
        if not isinstance(value, ast.Constant):
            return value
        name = (
            f"{self._target}.shape[{axis}] in {self._function}"
            if self._target
            else f"shape[{axis}] at line {value.lineno}"
        )
        if name in self._dimensions.values():
            name += f" at line {value.lineno}" if self._target else f" column {value.col_offset + 1}"
        return self._sized(self._dimensions.setdefault((self._function, value.value), name), value)

    def _sized(self, name: str, value: ast.expr) -> ast.expr:
        parts = [node for node in ast.walk(value) if not isinstance(node, ast.Tuple | ast.List | ast.Load)]
        are_integers = all(isinstance(part, ast.Constant) and type(part.value) is int for part in parts)
        is_an_input = self._function and not _REFERENCE.search(self._function)
        return _hook("literal", name, value) if is_an_input and parts and are_integers else value


def _hook(method: str, name: str, value: ast.expr) -> ast.expr:
    call = ast.Call(ast.Attribute(ast.Name(_HOOKS, ast.Load()), method, ast.Load()), [ast.Constant(name), value], [])
    return cast(ast.expr, ast.copy_location(call, value))
