"""Reads goldens of older formats. It is imported only for a file that has one.

A migration has two parts. Its `upgrade` rewrites a file's document in today's layout, with an `OldDigest` for the
launches that today's hashes cannot stand for. That digest's `hasher` computes it again in a worker.
"""

from typing import Any

from irguard.goldens.migrations import format1


def upgrade(document: dict[str, Any]) -> None:
    """Each migration in turn, the oldest first."""
    format1.upgrade(document)
