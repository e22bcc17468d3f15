"""Format 2 had none of the `FurtherHashes`. Its other hashes mean what they still do."""

from typing import Any


def upgrade(document: dict[str, Any]) -> None:
    """An entry keeps its own `format` until it is blessed."""
    if document["format"] == "2":
        for entry in document["entries"].values():
            entry.setdefault("format", "2")
        document["format"] = "3"
