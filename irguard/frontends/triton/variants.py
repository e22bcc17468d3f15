"""Compiles a changed copy of a kernel's source, with the options of the kernel itself."""

import functools
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from irguard.frontends import session as sessions
from irguard.frontends.triton.arguments import KernelParameter
from irguard.frontends.triton.extraction import by_stage, extract
from irguard.frontends.triton.internals import internal
from irguard.model import Program, target_for


class Variants:
    """How to compile one kind of variant of each program, on demand and once."""

    def __init__(self) -> None:
        # By identity, since two sources can give equal programs, and different variants.
        self._makers: dict[int, tuple[Program, Callable[..., Program]]] = {}

    def register(self, program: Program, make: Callable[..., Program]) -> None:
        self._makers[id(program)] = program, functools.cache(make)

    def of(self, program: Program, *args: Any) -> Program | None:
        return self._makers[id(program)][1](*args) if id(program) in self._makers else None


def compile_variant(source: Any, metadata: Any, parameters: Sequence[KernelParameter], **changed: Any) -> Program:
    """`changed` replaces options."""
    session = sessions.current()
    compiled = internal("compiler", "compile")(source, target=metadata.target, options=options_of(metadata) | changed)
    return extract(compiled.metadata, compiled.metadata_group, parameters, target_for(session.arch), session.lines)


def with_own_warps(metadata: Any, files: Mapping[str, str]) -> Any:
    """Warp specialisation replaces the option `num_warps` with the number of all the partitions' warps."""
    ttgir = by_stage(files).get("ttgir")
    found = re.search(r'"ttg.num-warps" = (\d+)', ttgir.read_text()) if ttgir else None
    return metadata._replace(num_warps=int(found[1])) if found else metadata


def options_of(metadata: Any) -> dict[str, Any]:
    return {name: _hashable(it) for name, it in metadata._asdict().items() if name not in ("arch", "warp_size")}


def _hashable(value: Any) -> Any:
    """Options come back from Triton's cache as JSON."""
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
