"""Fused residual add and RMSNorm, in Triton."""

from .dispatch import select_band
from .host import add_rmsnorm
from .kernel import build
from .spec import Spec, Tile

__all__ = ["Spec", "Tile", "add_rmsnorm", "build", "select_band"]
