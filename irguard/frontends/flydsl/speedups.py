"""Makes FlyDSL trace faster, for the rest of the process, by leaving out work that no hash depends on."""

import functools
import sys
import typing
from typing import Any

from irguard.frontends.flydsl.capture import replace_user_location
from irguard.frontends.flydsl.internals import internal, replace

# Small, since a cached type or attribute keeps its whole context alive.
_CACHE_SIZE = 64


def cache_lookups() -> None:
    """FlyDSL repeats these for every value, and their results cannot change."""
    _cache_numeric_types()
    address_space = internal("expr.typing", "address_space_from_attr")
    replace("expr.typing", "address_space_from_attr", functools.lru_cache(_CACHE_SIZE, typed=True)(address_space))
    if sys.version_info < (3, 12):
        # FlyDSL tests each value against protocols, whose members Python then lists anew every time.
        typing._get_protocol_attrs = functools.cache(typing._get_protocol_attrs)  # type: ignore[attr-defined]


def create_context_before_forking() -> None:
    """Loading MLIR's dialects is a tenth of a small trace. Each fork finds this context unused, and takes it once."""
    create = internal("compiler.jit_function", "_create_mlir_context")
    unused = [create()]

    def take_or_create(**options: Any) -> Any:
        try:
            return create(**options) if options else unused.pop()
        except IndexError:
            return create()

    replace("compiler.jit_function", "_create_mlir_context", take_or_create)


def drop_source_locations() -> None:
    unknown = internal("_mlir.ir", "Location.unknown")
    replace_user_location(unknown)
    for module in ("compiler.jit_function", "compiler.kernel_function"):
        replace(module, "func_def_location", lambda function, context=None: unknown(context))
    # FlyDSL then takes this thread to be inside a located scope already, and enters no other.
    internal("expr.meta", "_tls").active_loc = True


def _cache_numeric_types() -> None:
    """FlyDSL builds its table of thirty types anew for every value that it wraps."""
    look_up = internal("expr.numeric", "Numeric.from_ir_type")
    by_name: dict[str, Any] = {}

    @functools.lru_cache(_CACHE_SIZE)
    def from_ir_type(ir_type: Any) -> Any:
        name = str(ir_type)
        if name not in by_name:
            by_name[name] = look_up(ir_type)
        return by_name[name]

    replace("expr.numeric", "Numeric.from_ir_type", staticmethod(from_ir_type))
