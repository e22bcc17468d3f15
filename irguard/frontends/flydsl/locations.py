"""While FlyDSL traces: gives each operation the user's whole call stack, and parameters and LDS arrays their names."""

import ast
import functools
import inspect
import linecache
import os
import re
import sysconfig
import threading
from collections.abc import Iterator, Mapping, Sequence
from types import FrameType
from typing import Any

from irguard.files import PACKAGE
from irguard.frontends.flydsl.internals import internal, replace

_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_BODY = re.compile(r"__(then|else|for_body|while_before|while_after)_\d+|<(lambda|listcomp|genexpr|dictcomp)>")
"""FlyDSL makes a function of the body of each `if` and loop, and Python does so of some expressions."""
_allocating = threading.local()


def user_location() -> Any:
    """Takes the place of FlyDSL's `capture_user_location`, which stops at five frames and counts each `if` as one."""
    location = _location_class()
    lines = [location.file(_path(frame.f_code.co_filename), frame.f_lineno, 0) for frame in _user_frames()]
    own = location.callsite(lines[0], lines[1:]) if len(lines) > 1 else lines[0] if lines else location.unknown()
    name = getattr(_allocating, "name", None)
    return location.name(name, own) if name else own


def sharpen_locations() -> None:
    """For the rest of the process, an operation that no wrapper of FlyDSL's makes is located too."""
    construct, meta = internal("_mlir.ir", "OpView.__init__"), internal("expr.meta")

    def located(view: Any, *args: Any, **kwargs: Any) -> None:
        # One such as `rocdl.s_setprio` would take its kernel's line.
        if "loc" in kwargs and kwargs["loc"] is None:
            kwargs["loc"] = meta.capture_user_location()
        construct(view, *args, **kwargs)

    replace("_mlir.ir", "OpView.__init__", located)


def name_parameters(kernel: Any, args: Sequence[Any], kwargs: Mapping[str, Any], emitted: Sequence[Any]) -> None:
    """`emitted` is what `KernelFunction._emit_kernel` made of these arguments."""
    ir, (values, function, _) = internal("_mlir.ir"), emitted[-3:]
    given = iter(kernel._sig.bind(*args, **kwargs).arguments.items())
    parameters = iter(function.regions[0].blocks[0].arguments)
    for value in values:
        name = next((name for name, argument in given if argument is value), None)
        for _, parameter in zip(internal("compiler.protocol", "get_ir_types")(value), parameters, strict=False):
            if name:
                ir.BlockArgument(ir.Value(getattr(parameter, "value", parameter))).set_location(ir.Location.name(name))


def allocate_named(allocate: Any, *args: Any) -> Any:
    """Call `SharedAllocator._allocate_static_shared`, with the array's name in the location of what it makes."""
    _allocating.name = _field_name() or _assigned_name()
    try:
        with user_location():
            return allocate(*args)
    finally:
        _allocating.name = None


def _frames() -> Iterator[FrameType]:
    """Outwards, as far as the kernel's own."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_name != "_emit_kernel":
        yield frame
        frame = frame.f_back


def _user_frames() -> Iterator[FrameType]:
    inner = None
    for frame in _frames():
        if _is_users(frame.f_code.co_filename):
            if inner is None or not _is_body(inner, frame):
                yield frame
            inner = frame


def _is_body(inner: FrameType, outer: FrameType) -> bool:
    """Whether the outer frame stands at the statement that the inner one is a part of."""
    code = inner.f_code
    if not _BODY.fullmatch(code.co_name) or code.co_filename != outer.f_code.co_filename:
        return False
    return code.co_name.startswith("__") or inner.f_lineno == outer.f_lineno


def _field_name() -> str | None:
    """FlyDSL's allocator walks a struct by recursion, with each field's name in a local variable."""
    walking = [frame.f_locals.get("name") for frame in _frames() if frame.f_code.co_name == "_build_static_tree"]
    return ".".join(filter(None, reversed(walking))) or None


def _assigned_name() -> str | None:
    """The variable or keyword that the allocation is first given to, here or in a caller."""
    callee = "allocate"
    for frame in _user_frames():
        for name, value in _bindings(frame.f_code.co_filename):
            if value.lineno <= frame.f_lineno <= (value.end_lineno or 0) and f"{callee}(" in ast.unparse(value):
                return name
        callee = frame.f_code.co_name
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


@functools.cache
def _location_class() -> Any:
    return internal("_mlir.ir", "Location")


_path = functools.cache(os.path.abspath)
