"""The grouped MXFP8 scale swizzle for mixture-of-experts."""

from .host import scale_swizzle
from .kernel import build
from .spec import Spec, swizzled_bytes

__all__ = ["Spec", "build", "scale_swizzle", "swizzled_bytes"]
