"""Pieces of text for every report. Control characters in a user's text are escaped, so no terminal obeys them."""

import re
from collections.abc import Sequence

# C0 and C1 controls, line separators, the marks that reorder text, and the surrogates of undecodable file names.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line, with each control character spelled out."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)


def printable_lines(text: str) -> list[str]:
    return [printable(line.expandtabs()) for line in text.split("\n")]


def some_of(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + and_more(len(names) - most)


def and_more(number: int) -> str:
    return f" and {number:,} more" if number > 0 else ""
