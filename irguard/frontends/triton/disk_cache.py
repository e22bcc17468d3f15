"""Adds to the key of Triton's disk cache what Triton leaves out of it."""

import os
import threading
from typing import Any

from irguard.frontends.session import Session, hook
from irguard.frontends.triton.internals import internal

functions: dict[str, Any] = {}
"""Each compiled function by its source text, since Triton's errors give only that text."""
_stock: dict[type, dict[str, Any]] = {}


class _Hashing(threading.local):
    def __init__(self) -> None:
        self.callers: list[set[str]] = []
        """The files of each function whose key is being worked out."""


_hashing = _Hashing()


def install() -> None:
    """Call it after hooking the back ends, since it takes later changes to them for the user's."""
    _note_files(internal("runtime.jit", "JITCallable"))
    _stock.update({each.compiler: _stages(each.compiler) for each in internal("backends", "backends").values()})
    hook(internal("compiler.compiler"), "get_cache_key", _key)


def is_customised(backend: Any, options: Any) -> bool:
    """Whether the user's code has a say in the compile, so that no key can tell what it will give."""
    return bool(
        internal("knobs", "runtime").add_stages_inspection_hook is not None
        or internal("knobs", "compilation").override
        or internal("knobs", "compilation").use_ir_loc
        or getattr(options, "ir_override", None)
        or _stages(type(backend)) != _stock.get(type(backend))
    )


def _key(session: Session, original: Any, /, source: Any, backend: Any, options: Any, **more: Any) -> str:
    key = str(original(source, backend, options, **more))
    if is_customised(backend, options):
        return f"{key} {os.urandom(16).hex()}"
    # A compile that was found by its content alone has another source's line tables, and Triton will file it here.
    if not session.lines and (store := session.by_content()) and not store.is_write_only:
        key += " with any line tables"
    # Or a moved kernel would get line tables of the old place.
    return f"{key} {sorted(getattr(getattr(source, 'fn', None), 'irguard_files', ()))}"


def _stages(backend: type) -> dict[str, Any]:
    return {name: it for name, it in vars(backend).items() if name.startswith("make_") or name == "add_stages"}


def _note_files(function_class: Any) -> None:
    """Of a function and of those that it calls. Its own key stays as it is, since overrides are filed under that."""
    key = function_class.cache_key.fget

    def noting_files(function: Any) -> str:
        functions[function.src] = function
        files = vars(function).setdefault("irguard_files", {function.fn.__code__.co_filename})
        _hashing.callers.append(files)
        try:
            return str(key(function))
        finally:
            _hashing.callers.pop()
            if _hashing.callers:
                _hashing.callers[-1] |= files

    function_class.cache_key = property(noting_files)
