"""Reads goldens of older formats. It is imported only for a file that has one.

A migration's `upgrade` rewrites a file's document in the next format's layout. Where today's hashes cannot stand for
the old ones, it gives an `OldDigest`, whose `hasher` computes that again in a worker.
"""

from typing import Any

from irguard.goldens.migrations import format1, format2


def upgrade(document: dict[str, Any]) -> None:
    """Each migration in turn, the oldest first."""
    format1.upgrade(document)
    format2.upgrade(document)
