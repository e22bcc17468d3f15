"""Reads goldens of older formats. It is imported only for a golden that needs it."""
