"""The code that a kernel gets once a tensor's storage reaches 2 GiB, and Triton no longer assumes 32-bit offsets."""

import copy
from collections.abc import Callable
from functools import cache, partial
from typing import Any

from irguard.frontends import session as sessions
from irguard.frontends.triton import arguments
from irguard.frontends.triton.extraction import extract
from irguard.frontends.triton.internals import internal
from irguard.model import Program, target_for

_UNDER_2_GIB = "tt.pointer_range"
_recompile: dict[int, tuple[Program, Callable[[], Program]]] = {}
"""By identity, since two sources can give equal programs for small tensors, and different ones for large."""


def register(program: Program, source: Any, metadata: Any) -> None:
    if any(_UNDER_2_GIB in dict(facts) for facts in getattr(source, "attrs", {}).values()):
        _recompile[id(program)] = program, cache(partial(_compile, source, metadata))


def for_large_tensors(program: Program) -> Program:
    return _recompile[id(program)][1]() if id(program) in _recompile else program


def _compile(small: Any, metadata: Any) -> Program:
    session, source = sessions.current(), copy.copy(small)
    source.attrs = {path: [it for it in facts if it[0] != _UNDER_2_GIB] for path, facts in small.attrs.items()}
    options = {name: _hashable(it) for name, it in metadata._asdict().items() if name not in ("arch", "warp_size")}
    compiled = internal("compiler", "compile")(source, target=metadata.target, options=options)
    parameters = arguments.parameters_of(source, is_amd=True)
    return extract(compiled.metadata, compiled.metadata_group, parameters, target_for(session.arch), session.lines)


def _hashable(value: Any) -> Any:
    """Options come back from Triton's cache as JSON."""
    return tuple(map(_hashable, value)) if isinstance(value, list) else value
