"""The code that a kernel gets once a tensor's storage reaches 2 GiB, and Triton no longer assumes 32-bit offsets."""

import copy
from functools import partial
from typing import Any

from irguard.frontends.triton import arguments
from irguard.frontends.triton.variants import Variants, compile_variant
from irguard.model import Program

_UNDER_2_GIB = "tt.pointer_range"
_variants = Variants()


def register(program: Program, source: Any, metadata: Any) -> None:
    if any(_UNDER_2_GIB in dict(facts) for facts in getattr(source, "attrs", {}).values()):
        _variants.register(program, partial(_compile, source, metadata))


def for_large_tensors(program: Program) -> Program:
    return _variants.of(program) or program


def _compile(small: Any, metadata: Any) -> Program:
    source = copy.copy(small)
    source.attrs = {path: [it for it in facts if it[0] != _UNDER_2_GIB] for path, facts in small.attrs.items()}
    return compile_variant(source, metadata, arguments.parameters_of(source, is_amd=True))
