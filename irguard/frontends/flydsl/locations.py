"""While FlyDSL traces: gives each operation the user's whole call stack, and parameters and LDS arrays their names."""

import ast
import functools
import inspect
import itertools
import linecache
import os
import re
import sysconfig
import traceback
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from types import CodeType
from typing import Any

from irguard.files import PACKAGE
from irguard.frontends.flydsl.internals import internal, replace

_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_BODY = re.compile(r"__(then|else|for_body|while_before|while_after)_\d+|<(lambda|listcomp|genexpr|dictcomp)>")
"""FlyDSL makes a function of the body of each `if` and loop, and Python does so of some expressions."""
_EMITS_KERNELS = "flydsl.compiler.kernel_function"
_lds_name: ContextVar[str | None] = ContextVar("lds_name", default=None)
"""The name of the LDS array that this thread is allocating."""


def user_location() -> Any:
    """Takes the place of FlyDSL's `capture_user_location`, which stops at five frames and counts each `if` as one."""
    own = _location_of(_ir().Context.current, tuple([(code.co_filename, line) for code, line in _user_stack()]))
    return _ir().Location.name(name, own) if (name := _lds_name.get()) else own


@functools.lru_cache(maxsize=256)
def _location_of(context: Any, stack: tuple[tuple[str, int], ...]) -> Any:
    location = _ir().Location
    lines = [location.file(_path(file), line, 0) for file, line in stack]
    return location.callsite(lines[0], lines[1:]) if len(lines) > 1 else lines[0] if lines else location.unknown()


def locate_every_operation() -> None:
    """For the rest of the process, also locate the operations that are made without one of FlyDSL's wrappers."""
    construct, meta = internal("_mlir.ir", "OpView.__init__"), internal("expr.meta")

    def located(view: Any, *args: Any, **kwargs: Any) -> None:
        # One such as `rocdl.s_setprio` would take its kernel's line.
        if "loc" in kwargs and kwargs["loc"] is None:
            kwargs["loc"] = meta.capture_user_location()
        construct(view, *args, **kwargs)

    replace("_mlir.ir", "OpView.__init__", located)


def name_parameters(kernel: Any, args: Sequence[Any], kwargs: Mapping[str, Any], emitted: Sequence[Any]) -> None:
    """`emitted` is what `KernelFunction._emit_kernel` made of these arguments."""
    ir, (values, function, _) = _ir(), emitted[-3:]
    given = iter(kernel._sig.bind(*args, **kwargs).arguments.items())
    parameters = iter(function.regions[0].blocks[0].arguments)
    for value in values:
        name = next((name for name, argument in given if argument is value), None)
        for _, parameter in zip(internal("compiler.protocol", "get_ir_types")(value), parameters, strict=False):
            if name:
                ir.BlockArgument(ir.Value(getattr(parameter, "value", parameter))).set_location(ir.Location.name(name))


def allocate_named(allocate: Any, *args: Any) -> Any:
    """Call `SharedAllocator._allocate_static_shared`, with the array's name in the location of what it makes."""
    _lds_name.set(_field_name() or _assigned_name())
    try:
        with user_location():
            return allocate(*args)
    finally:
        _lds_name.set(None)


def _user_stack() -> list[tuple[CodeType, int]]:
    """The user's code and line in each frame, outwards as far as the kernel's own."""
    stack, inner = [], None
    frame = inspect.currentframe()
    while frame is not None:
        # Reading `f_code` calls a worker's audit hook, so the many frames of libraries are known by their module.
        if not _is_passed_over(frame.f_globals.get("__name__")):
            code = frame.f_code
            if code.co_name == "_emit_kernel":
                break
            if _is_users(code.co_filename):
                place = code, frame.f_lineno
                if inner is None or not _is_body(*inner, *place):
                    stack.append(place)
                inner = place
        frame = frame.f_back
    return stack


@functools.cache
def _is_passed_over(module: str | None) -> bool:
    return f"{module}.".startswith(("flydsl.", "irguard.", "functools.")) and module != _EMITS_KERNELS


def _is_body(inner: CodeType, inner_line: int, outer: CodeType, outer_line: int) -> bool:
    """Whether the outer frame stands at the statement that the inner one is a part of."""
    if not _names_a_body(inner.co_name) or inner.co_filename != outer.co_filename:
        return False
    return inner.co_name.startswith("__") or inner_line == outer_line


def _field_name() -> str | None:
    """FlyDSL's allocator walks a struct by recursion, with each field's name in a local variable."""
    outwards = (frame for frame, _ in traceback.walk_stack(inspect.currentframe()))
    frames = itertools.takewhile(lambda frame: frame.f_code.co_name != "_emit_kernel", outwards)
    names = [frame.f_locals.get("name") for frame in frames if frame.f_code.co_name == "_build_static_tree"]
    return ".".join(filter(None, reversed(names))) or None


def _assigned_name() -> str | None:
    """The variable or keyword that the allocation is first given to, here or in a caller."""
    callee = "allocate"
    for code, line in _user_stack():
        for name, value in _bindings(code.co_filename):
            if value.lineno <= line <= (value.end_lineno or 0) and f"{callee}(" in ast.unparse(value):
                return name
        callee = code.co_name
    return None


@functools.lru_cache(maxsize=16)
def _bindings(file: str) -> list[tuple[str, ast.expr]]:
    """Innermost first."""
    found = []
    for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
        if isinstance(node, ast.keyword) and node.arg:
            found.append((node.arg, node.value))
        elif isinstance(node, ast.Assign):
            target, value = node.targets[0], node.value
            if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                found += zip(map(ast.unparse, target.elts), value.elts, strict=False)
            else:
                found.append((ast.unparse(target), value))
    return found[::-1]


@functools.cache
def _is_users(file: str) -> bool:
    # FlyDSL's operators go through functools, which it takes for the user's.
    is_standard = file.startswith(_STANDARD_LIBRARY) and "site-packages" not in file
    return not (is_standard or file.startswith(PACKAGE) or internal("expr.meta", "_is_framework_file")(file))


_ir = functools.cache(lambda: internal("_mlir.ir"))
_names_a_body = functools.cache(_BODY.fullmatch)
_path = functools.cache(os.path.abspath)
