"""Single-token Gated Delta Network decode over a paged state."""

from .dispatch import select_tile
from .host import gdn_decode
from .kernel import build
from .spec import Spec, Tile

__all__ = ["Spec", "Tile", "build", "gdn_decode", "select_tile"]
