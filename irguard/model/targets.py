"""What irguard knows of each AMD architecture."""

from dataclasses import dataclass

KIB = 1024
CDNA2 = ("gfx90a",)
CDNA4 = ("gfx950",)
CDNA3_AND_UP = ("gfx942", *CDNA4)
CDNA = (*CDNA2, *CDNA3_AND_UP)
RDNA3 = ("gfx1100", "gfx1151")
RDNA4 = ("gfx1200", "gfx1201")
GFX1250 = ("gfx1250",)
GFX11_AND_UP = (*RDNA3, *RDNA4, *GFX1250)


@dataclass(frozen=True)
class ComputeUnit:
    """The four SIMDs that share one LDS: a CU on CDNA, a WGP on RDNA."""

    waves_per_simd: int
    vgprs: int
    vgpr_granule: int
    lds_bytes: int
    sgprs_limit_occupancy: bool = False


@dataclass(frozen=True)
class Target:
    """An architecture, and the one card of it that device queries answer for."""

    arch: str
    wave_size: int
    lds_bytes: int
    card: str
    compute_units: int
    memory_gib: int
    unit: ComputeUnit


_CDNA3 = ComputeUnit(8, 512, 8, 64 * KIB, sgprs_limit_occupancy=True)
_CDNA4 = ComputeUnit(8, 512, 8, 160 * KIB, sgprs_limit_occupancy=True)
_RDNA = ComputeUnit(16, 1536, 24, 128 * KIB)
TARGETS = {
    target.arch: target
    for target in (
        Target("gfx90a", 64, 64 * KIB, "AMD Instinct MI210", 104, 64, _CDNA3),
        Target("gfx942", 64, 64 * KIB, "AMD Instinct MI300X", 304, 192, _CDNA3),
        Target("gfx950", 64, 160 * KIB, "AMD Instinct MI355X", 256, 288, _CDNA4),
        Target("gfx1100", 32, 64 * KIB, "AMD Radeon RX 7900 XTX", 48, 24, _RDNA),
        Target("gfx1151", 32, 64 * KIB, "AMD Radeon 8060S", 20, 64, _RDNA),
        Target("gfx1200", 32, 64 * KIB, "AMD Radeon RX 9060 XT", 16, 16, _RDNA),
        Target("gfx1201", 32, 64 * KIB, "AMD Radeon RX 9070 XT", 32, 16, _RDNA),
        Target("gfx1250", 32, 320 * KIB, "AMD gfx1250", 256, 432, ComputeUnit(16, 1024, 16, 320 * KIB)),
    )
}


def target_for(arch: str) -> Target:
    if arch not in TARGETS:
        raise ValueError(f"unknown architecture {arch!r}; irguard knows {', '.join(TARGETS)}")
    return TARGETS[arch]
