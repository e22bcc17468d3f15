"""Assembly text as statements."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

_COMMENT = re.compile(r"(;|//).*")
_COUNTER = re.compile(r"(\w+cnt)\((\w+)\)\s*[&,]?")
_ENCODING = re.compile(r"(_e(32|64))?(_dpp)?$")
_OPERAND_COMMA = re.compile(r",(?![^\[]*\])")


@dataclass(frozen=True)
class Statement:
    """An instruction, or a label if the mnemonic ends with a colon."""

    text: str
    mnemonic: str
    operands: tuple[str, ...]
    modifiers: dict[str, str]
    """`offset:16` and `vmcnt(0)` with their values, and flags such as `sc1` with none."""
    partner: "Statement | None" = None
    """The second half of a `v_dual` pair. Both halves go by their plain mnemonics."""


@lru_cache(maxsize=1024)
def parse(text: str) -> tuple[Statement, ...]:
    lines = (_COMMENT.sub("", line).strip() for line in text.splitlines())
    return tuple(_statement(line) for line in lines if line)


def _statement(line: str) -> Statement:
    if "::" in line:
        first, second = (_statement(half.strip().replace("v_dual_", "v_", 1)) for half in line.split("::", 1))
        return replace(first, partner=second)
    mnemonic, *rest = line.split(maxsplit=1)
    *operands, last = (part.strip() for part in _OPERAND_COMMA.split(_COUNTER.sub(r"\1:\2 ", "".join(rest))))
    words = re.findall(r"(?:\[.*?\]|\S)+", last)
    if words and (operands or ":" not in words[0]) and not mnemonic.startswith(("buffer_inv", "buffer_wb")):
        operands.append(words.pop(0))
    modifiers = {name: value for name, _, value in (word.partition(":") for word in words)}
    return Statement(line, _ENCODING.sub("", mnemonic, count=1), tuple(operands), modifiers)
