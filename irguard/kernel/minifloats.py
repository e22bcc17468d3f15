"""Floats of 8 bits and fewer: OCP's 8-bit and microscaling formats, and the FNUZ variants that gfx942 has instead."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np

from irguard.kernel.arrays import Array, reinterpret
from irguard.model import Target


@dataclass(frozen=True)
class Minifloat:
    dtype: Any
    bits: int

    @cached_property
    def values(self) -> Array:
        """The float32 that each code stands for."""
        return np.asarray(np.arange(1 << self.bits, dtype=np.uint8).view(self.dtype), np.float32)

    def encode(self, x: Array) -> Array:
        """Round to nearest even. Overflow gives infinity, or else NaN, or else the largest value."""
        return reinterpret(x.astype(self.dtype), np.uint8)

    def clamp(self, x: Array) -> Array:
        """Finite values, brought within the format's range."""
        largest = self.values[np.isfinite(self.values)].max()
        return np.where(np.isinf(x), x, np.clip(x, -largest, largest))

    def unpack(self, packed: Array) -> Array:
        """The values that are packed along the last axis."""
        octets = reinterpret(packed, np.uint8)
        if self.bits == 6 or octets.shape[-1] % 2:
            return self.values.take(fields(octets, self.bits))
        return reinterpret(self._by_two_bytes.take(octets.view(np.uint16)), np.float32)

    @cached_property
    def _by_two_bytes(self) -> Array:
        """All the values in each pair of bytes, as one item. A look-up costs the same whatever its size."""
        values = self.values.take(fields(np.arange(1 << 16, dtype=np.uint16)[:, None], self.bits))
        return values.view(f"V{values[0].nbytes}").ravel()


def fields(packed: Array, bits: int) -> Array:
    """Split the last axis into fields of 4, 6 or 8 bits, the lowest first."""
    octets = reinterpret(packed, np.uint8)
    if bits == 8:
        return octets
    if bits == 4:
        parts = [octets & 15, octets >> 4]
    else:
        low, middle, high = octets[..., 0::3], octets[..., 1::3], octets[..., 2::3]
        parts = [low & 63, low >> 6 | (middle & 15) << 2, middle >> 4 | (high & 3) << 4, high >> 2]
    return np.stack(parts, axis=-1).reshape(*packed.shape[:-1], -1)


def packed_integers(x: Array, bits: int, is_signed: bool) -> Array:
    """The integers of 4, 8 or 16 bits that are packed along the last axis."""
    sign = 1 << bits - 1 if is_signed else 0
    codes = reinterpret(x, np.uint16) if bits == 16 else fields(x, bits)
    return (codes ^ sign).astype(np.int32) - sign


E8M0 = Minifloat(ml_dtypes.float8_e8m0fnu, 8)
_OCP = {
    "fp8": Minifloat(ml_dtypes.float8_e4m3fn, 8),
    "bf8": Minifloat(ml_dtypes.float8_e5m2, 8),
    "fp6": Minifloat(ml_dtypes.float6_e2m3fn, 6),
    "bf6": Minifloat(ml_dtypes.float6_e3m2fn, 6),
    "fp4": Minifloat(ml_dtypes.float4_e2m1fn, 4),
}
_FNUZ = {"fp8": Minifloat(ml_dtypes.float8_e4m3fnuz, 8), "bf8": Minifloat(ml_dtypes.float8_e5m2fnuz, 8)}


def minifloat(name: str, target: Target) -> Minifloat:
    """What AMD's name for a format, such as `fp8`, means on this target."""
    return (_FNUZ if target.arch == "gfx942" else _OCP)[name]
