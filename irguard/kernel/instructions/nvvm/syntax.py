"""The statements of inline PTX."""

import re
from dataclasses import dataclass
from functools import lru_cache

from irguard.ir.syntax import split

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.S)
_SPIN = re.compile(
    r"(?P<loop>\w+):\s*mbarrier\.(?:try|test)_wait(?P<modifiers>\S+)\s+(?P<done>\w+)\s*,(?P<operands>[^;]*);"
    r"\s*(?:@!(?P=done)\s+nanosleep[^;]*;\s*)?@!(?P=done)\s+bra(?:\.uni)?\s+(?P=loop)\s*;"
)
_SKIP = re.compile(r"@!(\S+)\s+bra(?:\.uni)?\s+(\w+)\s*;(\s*\.reg[^;]*;)?\s*(mbarrier\.wait[^;]*;)\s*\2:")
_STATEMENT = re.compile(r"[\s{}]*(?:@(\S+)\s+)?([^\s{\[]*)\s*(.*)", re.S)
_ESCAPED_BRACE = re.compile(r"\$([()])")
_RANGE = re.compile(r"(\S+?)\s*<(\d+)>")


@dataclass(frozen=True)
class PtxStatement:
    text: str
    predicate: str | None
    words: tuple[str, ...]
    """Its name and modifiers, without their dots."""
    operands: tuple[str, ...]


@lru_cache(maxsize=4096)
def parse(text: str) -> tuple[PtxStatement, ...]:
    """A loop that only spins on a barrier becomes a statement `mbarrier.wait`, and a branch over that its predicate.

    The braces of scopes are dropped.
    """
    text = _ESCAPED_BRACE.sub(lambda brace: "{" if brace[1] == "(" else "}", text)
    text = _SPIN.sub(r"mbarrier.wait\g<modifiers> \g<operands>;", _COMMENT.sub("", text))
    statements = []
    for piece in _SKIP.sub(r"@\1 \4", text).split(";"):
        match = _STATEMENT.match(piece)
        assert match is not None
        if match[2]:
            shown = " ".join(piece[match.start(2) :].split())
            statements.append(PtxStatement(shown, match[1], tuple(match[2].split(".")), tuple(split(match[3]))))
    return tuple(statements)


def declared(statement: PtxStatement) -> tuple[str, list[str]]:
    """The type and the names of a `.reg` statement, in which `a<2>` stands for `a0` and `a1`."""
    type, _, rest = statement.text.removeprefix(".reg").strip(" .").partition(" ")
    names = []
    for name in map(str.strip, rest.split(",")):
        several = _RANGE.fullmatch(name)
        names += [f"{several[1]}{number}" for number in range(int(several[2]))] if several else [name]
    return type, names


def members(operand: str) -> list[str]:
    """Of `{a, b}` or `[a, b]`. Any other operand is its only member."""
    return split(operand[1:-1]) if operand[0] in "{[" else [operand]
