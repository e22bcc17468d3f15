"""The only reader and writer of `[tool.irguard]` in pyproject.toml."""

from irguard.settings.schema import LARGEST_NUMBER, Settings, cache_folder, load, without_a_project

__all__ = ["LARGEST_NUMBER", "Settings", "cache_folder", "load", "without_a_project"]
