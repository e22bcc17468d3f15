"""Mends the source lines that FlyDSL gives to operations."""

import os
import sysconfig
from typing import Any

from irguard.files import PACKAGE
from irguard.frontends.flydsl.internals import internal, replace

_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep


def sharpen_locations() -> None:
    """For the rest of the process, every operation is located at the innermost line of the user's own code."""
    construct, meta = internal("_mlir.ir", "OpView.__init__"), internal("expr.meta")
    is_flydsl = internal("expr.meta", "_is_framework_file")

    def is_not_the_users(file: str) -> bool:
        # FlyDSL's operators go through functools, which it takes for the user's.
        is_standard = file.startswith(_STANDARD_LIBRARY) and "site-packages" not in file
        return is_standard or file.startswith(PACKAGE) or bool(is_flydsl(file))

    def located(view: Any, *args: Any, **kwargs: Any) -> None:
        # An operation that no wrapper of FlyDSL's makes, such as `rocdl.s_setprio`, would take its kernel's line.
        if "loc" in kwargs and kwargs["loc"] is None:
            kwargs["loc"] = meta.capture_user_location()
        construct(view, *args, **kwargs)

    replace("expr.meta", "_is_framework_file", is_not_the_users)
    replace("_mlir.ir", "OpView.__init__", located)
