"""What irguard knows of each architecture."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

KIB = 1024
SIMDS = 4
CDNA2 = ("gfx90a",)
CDNA3 = ("gfx942",)
CDNA4 = ("gfx950",)
CDNA3_AND_UP = (*CDNA3, *CDNA4)
CDNA = (*CDNA2, *CDNA3_AND_UP)
RDNA3 = ("gfx1100", "gfx1151")
RDNA4 = ("gfx1200", "gfx1201")
GFX1250 = ("gfx1250",)
GFX12 = (*RDNA4, *GFX1250)
GFX11_AND_UP = (*RDNA3, *GFX12)
HOPPER = ("sm_90",)


@dataclass(frozen=True)
class ComputeUnit:
    """The four SIMDs that share one LDS: a CU on CDNA, a WGP on RDNA, an SM on NVIDIA."""

    waves_per_simd: int
    vgprs: int
    vgpr_granule: int
    lds_bytes: int
    sgprs_limit_occupancy: bool = False

    def waves_with(self, vgprs: int, sgprs: int) -> int:
        """How many waves that take these registers fit on one SIMD."""
        granules = -(-max(vgprs, 1) // self.vgpr_granule)
        by_sgprs = 7 if self.sgprs_limit_occupancy and sgprs > 100 else self.waves_per_simd
        return min(self.vgprs // (granules * self.vgpr_granule), by_sgprs)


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

    @property
    def is_nvidia(self) -> bool:
        return self.arch in NVIDIA_TARGETS

    @property
    def full_name(self) -> str:
        """HIP's `gcnArchName`."""
        return self.arch + (":sramecc+:xnack-" if self.wave_size == 64 else "")

    @property
    def capability(self) -> tuple[int, int]:
        """As `torch.cuda.get_device_capability` gives it."""
        if self.is_nvidia:
            return divmod(int(self.arch.removeprefix("sm_")), 10)
        return int(self.arch[3:-2]), int(self.arch[-2], 16)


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
"""The AMD architectures."""
NVIDIA_TARGETS = {
    target.arch: target
    for target in (
        Target("sm_80", 32, 163 * KIB, "NVIDIA A100-SXM4-80GB", 108, 80, ComputeUnit(16, 512, 8, 164 * KIB)),
        Target("sm_90", 32, 227 * KIB, "NVIDIA H100 80GB HBM3", 132, 80, ComputeUnit(16, 512, 8, 228 * KIB)),
        Target("sm_100", 32, 227 * KIB, "NVIDIA B200", 148, 180, ComputeUnit(16, 512, 8, 228 * KIB)),
    )
}
"""Only Triton compiles for these."""
ALL_TARGETS = TARGETS | NVIDIA_TARGETS
EMULATED = (*TARGETS, "sm_80", *HOPPER)
"""Code for any other is hashed anywhere, and runs only on its own card."""


@dataclass(frozen=True)
class AssumedCard:
    """Another card of an architecture, or a partition of one."""

    name: str
    compute_units: int
    memory_gib: int


@contextlib.contextmanager
def assuming(arch: str, card: AssumedCard | None) -> Iterator[Target]:
    """Meanwhile `target_for` answers for this card, if one is given."""
    usual = target_for(arch)
    if card is not None:
        ALL_TARGETS[arch] = replace(usual, card=card.name, compute_units=card.compute_units, memory_gib=card.memory_gib)
    try:
        yield ALL_TARGETS[arch]
    finally:
        ALL_TARGETS[arch] = usual


def target_for(arch: str) -> Target:
    if arch not in ALL_TARGETS:
        raise ValueError(f"unknown architecture {arch!r}; irguard knows {', '.join(ALL_TARGETS)}")
    return ALL_TARGETS[arch]
