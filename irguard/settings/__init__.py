"""The only reader and writer of `[tool.irguard]` in pyproject.toml."""

from irguard.settings.schema import LARGEST_NUMBER, Settings, asks_for_a_gate, load, load_or_default

__all__ = ["LARGEST_NUMBER", "Settings", "asks_for_a_gate", "load", "load_or_default"]
