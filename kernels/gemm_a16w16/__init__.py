"""C = A B^T on 16-bit floats, with an optional bias."""

from .dispatch import select_tile, tuned_gemm
from .host import gemm_a16w16
from .kernel import build
from .spec import Spec, Tile, UnsupportedShapeError

__all__ = ["Spec", "Tile", "UnsupportedShapeError", "build", "gemm_a16w16", "select_tile", "tuned_gemm"]
