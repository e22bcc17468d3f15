"""Caches FlyDSL's rewriting of each function's AST, across workers. For a nested kernel it is a third of the trace."""

import functools
import linecache
import marshal
import types
from typing import Any

from irguard.frontends.flydsl.internals import internal, replace
from irguard.model import sha256
from irguard.store import DiskStore

_REWRITER = "compiler.ast_rewriter"


def cache_ast_rewrites(cache: DiskStore) -> None:
    """For the rest of the process. The key has all that a rewrite depends on, so any worker's result will do."""
    rewriter, options = internal(_REWRITER, "ASTRewriter"), internal("utils.env", "debug")
    transform = rewriter.transform
    # These number the functions that are made of each `if` and loop.
    counting = [transformer for transformer in rewriter.transformers if hasattr(transformer, "_counter")]
    in_this_process: dict[tuple[str, bool], types.CodeType] = {}

    def cached_transform(function: Any) -> Any:
        source = _source_key(function)
        if source is None or options.ast_diff or _rewriter_attributes() != unpatched:
            return transform(function)

        def rewrite() -> tuple[bytes, list[int]]:
            # A copy, since FlyDSL changes the function and may remember its code.
            copy = _with_code(function, function.__code__.replace(), in_place=False)
            return marshal.dumps(transform(copy).__code__), [each._counter for each in counting]

        if (key := (source, options.enable_debug_info)) not in in_this_process:
            code, counters = cache.remember(f"rewrite {key} {[each._counter for each in counting]}", rewrite)
            for each, counter in zip(counting, counters, strict=True):
                each._counter = counter
            in_this_process[key] = marshal.loads(code)
        function.__globals__.update(rewriter.rewrite_globals)
        return _with_code(function, in_this_process[key], in_place=True)

    replace(_REWRITER, "ASTRewriter.transform", staticmethod(cached_transform))
    unpatched = _rewriter_attributes()


def _source_key(function: Any) -> str | None:
    """A hash of the source that FlyDSL reads. None for a wrapped or renamed function, whose source is another's."""
    if not isinstance(function, types.FunctionType) or hasattr(function, "__wrapped__"):
        return None
    code = function.__code__
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    if not text or function.__name__ != code.co_name:
        return None
    return sha256(f"{code.co_filename!r} {code.co_firstlineno} {code.co_name} {code.co_freevars} {text}")


def _rewriter_attributes() -> list[Any]:
    """What a project would change to rewrite in its own way."""
    module = internal(_REWRITER)
    owners = [module, module.Transformer, *module.ASTRewriter.transformers]
    # irguard itself replaces `capture_user_location`, which runs only in a trace.
    return [
        (owner, value)
        for owner in owners
        for name, value in vars(owner).items()
        if name not in ("_counter", "capture_user_location", "__warningregistry__")
    ]


def _with_code(function: Any, code: types.CodeType, *, in_place: bool) -> Any:
    """A rewrite can drop free variables, and a function's closure cannot be changed."""
    if in_place and code.co_freevars == function.__code__.co_freevars:
        function.__code__ = code
        return function
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
    closure = tuple(cells[name] for name in code.co_freevars)
    new = types.FunctionType(code, function.__globals__, function.__name__, function.__defaults__, closure or None)
    new.__kwdefaults__ = function.__kwdefaults__
    return functools.update_wrapper(new, function) if in_place else new
