"""Keys for edits to IR. The same edit has the same key in every config and flavor, so that reports can group them."""

import functools
import re
import struct
from collections import Counter
from collections.abc import Hashable

WORD = re.compile(r"[-+\w.%@$]+|\s+|.")

# LLVM 23 and 24 spell float constants differently.
_FLOAT = re.compile(r"\b(?:0x[HR]|f0x)([0-9A-F]{4})\b|\bf?0x([0-9A-F]{16}|[0-9A-F]{8})\b|\b\d+\.\d*(?:e[-+]?\d+)?")
_VECTOR = re.compile(r"<\d+ x ([^<>]+)>")
_SPLAT = re.compile(r"splat \(\w+ ([^()]+)\)")
_FLOAT_TYPE = re.compile(r"\b(?:half|bfloat|float|double)\b|\.(?:v\d+)?(?:bf|f|i)\d+\b")


@functools.lru_cache(maxsize=1 << 14)
def of_line(template: str) -> str:
    """An added or removed line, without its vector widths and float types, which vary from one config to the next."""
    return _FLOAT_TYPE.sub("T", _SPLAT.sub(r"\1", _VECTOR.sub(r"\1", _respelled(template))))


@functools.lru_cache(maxsize=1 << 14)
def of_replacement(old_template: str, new_template: str) -> Hashable:
    """The removed words and the added words; or both lines, if words only changed places."""
    old, new = (tuple(_respelled(template).replace(",", " ").split()) for template in (old_template, new_template))
    if old == new:
        return "respelled"
    removed, added = Counter(old) - Counter(new), Counter(new) - Counter(old)
    return (tuple(sorted(removed)), tuple(sorted(added))) if removed or added else (old, new)


def without_integers(key: Hashable) -> str:
    """Unrolling one source line gives edits that differ only in their offsets."""
    return re.sub(r"(?<![\w.])-?\d+(?![\w.])", "N", repr(key))


def _respelled(template: str) -> str:
    return _FLOAT.sub(_by_value, template)


def _by_value(constant: re.Match[str]) -> str:
    if constant[1]:
        return f"0x{constant[1]}"
    digits = constant[2]
    value = (
        struct.unpack(">d" if len(digits) == 16 else ">f", bytes.fromhex(digits))[0] if digits else float(constant[0])
    )
    # The shortest decimal of a float is not the float itself, so both are rounded to one.
    return repr(struct.unpack("f", struct.pack("f", value))[0] if 1e-38 < abs(value) < 3e38 else value)
