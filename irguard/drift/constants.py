"""Float constants in decimal. LLVM prints most of them as hexadecimal bits, which no reviewer can read."""

import re

import ml_dtypes
import numpy as np

_CONSTANT = re.compile(
    r'"[^"]*"|\b(half|bfloat|float|double)\b|\b(0x[HR]?|f0x)([0-9A-F]{4}|[0-9A-F]{8}|[0-9A-F]{16})\b'
)
_TYPES = {"half": np.float16, "bfloat": ml_dtypes.bfloat16, "float": np.float32, "double": np.float64}


def in_decimal(line: str) -> str:
    """Each with the fewest digits that tell it from its neighbours. A NaN keeps its bits, which are its payload."""
    type_name = None

    def respell(match: re.Match[str]) -> str:
        nonlocal type_name
        type_name = match[1] or type_name
        if not match[3] or type_name is None:
            return match[0]
        dtype = _TYPES[type_name]
        # LLVM 23 writes a float with the bits of the double that equals it.
        stored = np.float64 if len(match[3]) == 16 else dtype
        if np.dtype(stored).itemsize * 2 != len(match[3]):
            return match[0]
        value = float(np.frombuffer(bytes.fromhex(match[3])[::-1], stored)[0])
        if value != value:
            return match[0]
        with np.errstate(over="ignore"):
            shortest = (text for digits in range(1, 18) if float(dtype(float(text := f"{value:.{digits}g}"))) == value)
            return repr(float(next(shortest, value)))

    return _CONSTANT.sub(respell, line) if "0x" in line else line
