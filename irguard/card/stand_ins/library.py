"""The one shared library that stands in for libamdhip64, libamd_comgr and libhiprtc, and how code comes to load it."""

import atexit
import contextlib
import ctypes
import ctypes.util
import functools
import importlib.machinery
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from irguard import frontends
from irguard.card import hip
from irguard.card.patching import patched
from irguard.card.stand_ins import comgr, elf, exports, hiprtc, launches, properties  # noqa: F401 (they export)
from irguard.findings import NeedsHip
from irguard.frontends import session
from irguard.frontends.modules.clang import Headers
from irguard.frontends.modules.hip import TAKES_TENSORS

SONAME = "libirguard_hip.so"
"""What a library that is linked with the stand-in asks for. Outside irguard it then fails to load, under this name."""
_REPLACED = ("libamdhip64.so", "libamd_comgr.so", "libhiprtc.so")
_ONLY_LINKED = ("libc10_hip.so", "libtorch_hip.so")
"""Builds name these even if they use nothing of them, and a torch for the CPU lacks them."""
_ITS_OWN = re.compile(r"(__)?hip(rtc)?[A-Z]\w+|amd_comgr_\w+")
_TENSOR = re.compile(rb"2at(6Tensor|10TensorBase)|3c1010TensorImpl")
_loaded: dict[str, ctypes.CDLL] = {}


@contextlib.contextmanager
def installed_in(folder: Path, headers: Headers | None, is_for_life: bool) -> Iterator[None]:
    """If the card lasts as long as the process, C code that opens HIP by its name gets the stand-in too."""
    names = _names(headers)
    with session.unwatched():
        (folder / SONAME).write_bytes(_library(SONAME, names))
        for name in (*_REPLACED, *_ONLY_LINKED):
            (folder / name).symlink_to(SONAME)
        for soname in (SONAME, *(_REPLACED if is_for_life else ())):
            # Where temporary files may not be run, code finds no HIP, and is unchecked.
            with contextlib.suppress(OSError):
                _load(folder, soname, names)
    with _redirecting() if SONAME in _loaded else contextlib.nullcontext():
        yield


def is_replaced(name: str) -> bool:
    return re.sub(r"[.\d]*$", "", name) in _REPLACED


@functools.cache
def _names(headers: Headers | None) -> tuple[str, ...]:
    """With all that the headers declare, a library loads even if it names a call that it never makes."""
    declared: set[str] = set()
    with session.unwatched():
        for file in (
            ("hip_runtime_api.h", "hip_ext.h", "hiprtc.h", "amd_detail/amd_hip_runtime_pt_api.h") if headers else ()
        ):
            with contextlib.suppress(OSError):
                assert headers is not None
                text = (headers.root / "include/hip" / file).read_text(errors="replace")
                declared.update(re.findall(r"\b(hip(?:rtc)?[A-Z]\w+)(?=\s*\(|R0\d00\b)", text))
    declared |= {"__hipRegisterManagedVar", "__hipRegisterSurface", "__hipRegisterTexture"}
    return (*exports.functions, *sorted(declared - exports.functions.keys()))


_library = functools.cache(elf.jump_library)


def _load(folder: Path, soname: str, names: Sequence[str]) -> None:
    if soname in _loaded:
        return
    (path := folder / f".{soname}").write_bytes(_library(soname, tuple(names)))
    _loaded[soname] = library = ctypes.CDLL(str(path))
    table = (ctypes.c_void_p * len(names)).in_dll(library, elf.TABLE)
    table[:] = [_address(exports.functions.get(name) or exports.lacking(name)) for name in names]

    @atexit.register
    def disconnect() -> None:
        """Destructors call HIP after Python has gone."""
        table[:] = [_address(library[elf.RETURNS_ZERO])] * len(names)


def _address(function: Any) -> int | None:
    return ctypes.cast(function, ctypes.c_void_p).value


@contextlib.contextmanager
def _redirecting() -> Iterator[None]:
    open_library, get_function = ctypes.CDLL.__init__, ctypes.CDLL.__getitem__
    find_library, loader = ctypes.util.find_library, importlib.machinery.ExtensionFileLoader
    create_module = loader.create_module

    def opened(self: Any, name: Any, *args: Any, **kwargs: Any) -> None:
        path, caller = os.fsdecode(name or ""), str(sys._getframe(1).f_globals.get("__name__")).partition(".")[0]
        # On a real card, these run their own code through the real HIP.
        is_ours = is_replaced(os.path.basename(path)) and caller not in ("irguard", "torch", *frontends.PACKAGES)
        self.irguard_calls_hip = is_ours or _is_linked_with_ours(path)
        with session.unwatched() if is_ours else contextlib.nullcontext():
            open_library(self, SONAME if is_ours else name, *args, **kwargs)

    def function_of(self: Any, name: Any) -> Any:
        try:
            function = get_function(self, name)
        except AttributeError:
            if self._handle != _loaded[SONAME]._handle or not _ITS_OWN.fullmatch(str(name)):
                raise
            function = self._FuncPtr(_address(exports.lacking(name)))
            function.__name__ = name
        if vars(self).get("irguard_calls_hip"):
            function.errcheck = _raising_kept
        return function

    def created(self: Any, spec: Any) -> Any:
        _is_linked_with_ours(spec.origin)
        return create_module(self, spec)

    def found(name: str) -> str | None:
        return f"lib{name}.so" if is_replaced(f"lib{name}.so") else find_library(name)

    with (
        patched(ctypes.CDLL, __init__=opened, __getitem__=function_of),
        patched(ctypes.util, find_library=found),
        patched(loader, create_module=created),
    ):
        yield


def _is_linked_with_ours(path: str) -> bool:
    """Raises `NeedsHip` if it takes torch's tensors: its C++ would find them on the CPU."""
    with session.unwatched():
        names = elf.dynamic_names(path) if os.sep in path else b""
    if SONAME.encode() in names and _TENSOR.search(names):
        raise NeedsHip(TAKES_TENSORS)
    return SONAME.encode() in names


def _raising_kept(result: Any, function: Any, arguments: Any) -> Any:
    hip.raise_kept()
    return result
