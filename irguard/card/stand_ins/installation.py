"""Puts the stand-ins into the emulated card's ROCm, beside links to what the user's own has."""

import contextlib
import os
import shlex
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from irguard.card import hip
from irguard.card.patching import patched
from irguard.card.stand_ins import failures, library
from irguard.files import PACKAGE
from irguard.findings import NeedsHip
from irguard.frontends import imports, session
from irguard.frontends.modules.clang import find_clang, find_headers
from irguard.frontends.modules.hip import TAKES_TENSORS
from irguard.frontends.modules.hipcc import NOTES
from irguard.store import cache_folder

T = TypeVar("T")

_HIPCC = """import os, sys
sys.path[0] = {package!r}
os.environ.update({variables!r})
from irguard.frontends.modules.hipcc import main
sys.exit(main(sys.argv[1:], *{settings!r}))
"""


@contextlib.contextmanager
def installed_in(folder: Path, arch: str, real: Path | None, is_for_life: bool) -> Iterator[None]:
    """With no clang or no headers there is no hipcc, so code that wants it is unchecked, as on any such machine."""
    if not session.current().stands_in_for_hip:
        yield
        return
    headers = _if_found(find_headers)
    clang = _if_found(find_clang) if headers else None
    (folder / "lib").mkdir(exist_ok=True)
    if headers is not None:
        (folder / "include").symlink_to(headers.root / "include")
    if headers is not None and clang is not None:
        variables = {"IRGUARD_CLANG": clang.path, "IRGUARD_CACHE_DIR": str(cache_folder())}
        settings = (arch, str(folder), str(headers.root), headers.are_complete)
        script = _HIPCC.format(package=str(Path(PACKAGE).parent), variables=variables, settings=settings)
        (folder / "hipcc.py").write_text(script)
        command = shlex.join([sys.executable, str(folder / "hipcc.py")])
        (folder / "bin" / "hipcc").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / "bin" / "hipcc").chmod(0o755)
    with (
        library.installed_in(folder / "lib", headers, is_for_life),
        patched(hip, notes=folder / NOTES),
        failures.following_hipcc(folder),
        imports.changing("torch.utils.cpp_extension", _refusing_extensions),
    ):
        if real is not None:
            with session.unwatched():
                _link_the_rest(real, folder)
        yield


def _if_found(find: Callable[[], T]) -> T | None:
    with contextlib.suppress(NeedsHip):
        return find()
    return None


def _link_the_rest(real: Path, ours: Path) -> None:
    for entry in os.scandir(real):
        path = ours / entry.name
        if path.is_dir() and not path.is_symlink():
            _link_the_rest(Path(entry.path), path)
        elif not os.path.lexists(path) and not library.is_replaced(entry.name) and entry.name != "hipcc":
            path.symlink_to(entry.path)


def _refusing_extensions(module: Any) -> contextlib.AbstractContextManager[None]:
    """Torch's own builder, which would otherwise take minutes to get as far as that."""
    compile = module._jit_compile

    def compile_for_the_host(name: str, sources: Any, *args: Any, **kwargs: Any) -> Any:
        if any(str(source).endswith((".cu", ".hip")) for source in sources):
            raise NeedsHip(TAKES_TENSORS)
        return compile(name, sources, *args, **kwargs)

    return patched(module, _jit_compile=compile_for_the_host)
