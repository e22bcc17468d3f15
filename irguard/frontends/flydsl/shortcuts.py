"""Work of FlyDSL's that no hash depends on, left out for the rest of the process."""

import functools
import sys
import typing
from typing import Any

from irguard.frontends.flydsl.capture import replace_user_location
from irguard.frontends.flydsl.internals import internal, replace


def take_shortcuts() -> None:
    _drop_source_locations()
    _remember_numeric_types()
    if sys.version_info < (3, 12):
        # FlyDSL tests each value against protocols, whose members Python then lists anew every time.
        typing._get_protocol_attrs = functools.cache(typing._get_protocol_attrs)  # type: ignore[attr-defined]


def _drop_source_locations() -> None:
    unknown = internal("_mlir.ir", "Location.unknown")
    replace_user_location(unknown)
    for module in ("compiler.jit_function", "compiler.kernel_function"):
        replace(module, "func_def_location", lambda function, context=None: unknown(context))
    # FlyDSL then takes this thread to be inside a located scope already, and enters no other.
    internal("expr.meta", "_tls").active_loc = True


def _remember_numeric_types() -> None:
    """FlyDSL builds its table of thirty types anew for every value that it wraps."""
    look_up = internal("expr.numeric", "Numeric.from_ir_type")
    known: dict[str, Any] = {}

    def from_ir_type(ir_type: Any) -> Any:
        name = str(ir_type)
        if name not in known:
            known[name] = look_up(ir_type)
        return known[name]

    replace("expr.numeric", "Numeric.from_ir_type", staticmethod(from_ir_type))
