"""Narrow floats from their definitions: exponent bits, mantissa bits and bias."""

import numpy as np


def _values(exponent_bits, mantissa_bits, bias, nan=(), infinite=()):
    positive = [
        (mantissa / 2**mantissa_bits + (exponent > 0)) * 2.0 ** (max(exponent, 1) - bias)
        for exponent in range(2**exponent_bits)
        for mantissa in range(2**mantissa_bits)
    ]
    values = np.array(positive + [-value for value in positive])
    values[list(infinite)] *= np.inf
    values[list(nan)] = np.nan
    return values


OCP = {
    "fp8": _values(4, 3, 7, nan=(0x7F, 0xFF)),
    "bf8": _values(5, 2, 15, nan=(0x7D, 0x7E, 0x7F, 0xFD, 0xFE, 0xFF), infinite=(0x7C, 0xFC)),
    "fp6": _values(2, 3, 1),
    "bf6": _values(3, 2, 3),
    "fp4": _values(2, 1, 1),
}
FNUZ = {"fp8": _values(4, 3, 8, nan=(0x80,)), "bf8": _values(5, 2, 16, nan=(0x80,))}


def values_of(name, arch="gfx950"):
    """What each code stands for."""
    return (FNUZ if arch == "gfx942" else OCP)[name]


def codes_of(x, name, arch="gfx950"):
    """The codes of numbers that the format holds exactly."""
    matches = np.asarray(x)[..., None] == values_of(name, arch)
    assert matches.any(axis=-1).all()
    return matches.argmax(axis=-1).astype(np.uint8)


def packed(codes, bits):
    """Fields along the last axis, the lowest first, as bytes."""
    stream = codes.astype(np.uint8)[..., None] >> np.arange(bits, dtype=np.uint8) & 1
    return np.packbits(stream.reshape(*codes.shape[:-1], -1), axis=-1, bitorder="little")
