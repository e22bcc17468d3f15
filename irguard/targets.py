"""What irguard knows of each AMD architecture."""

from dataclasses import dataclass

KIB = 1024


@dataclass(frozen=True)
class Target:
    """An architecture, and the one card of it that device queries answer for."""

    arch: str
    wave_size: int
    lds_bytes: int
    card: str
    compute_units: int
    memory_gib: int


TARGETS = {
    target.arch: target
    for target in (
        Target("gfx90a", 64, 64 * KIB, "AMD Instinct MI210", 104, 64),
        Target("gfx942", 64, 64 * KIB, "AMD Instinct MI300X", 304, 192),
        Target("gfx950", 64, 160 * KIB, "AMD Instinct MI355X", 256, 288),
        Target("gfx1100", 32, 64 * KIB, "AMD Radeon RX 7900 XTX", 48, 24),
        Target("gfx1151", 32, 64 * KIB, "AMD Radeon 8060S", 20, 64),
        Target("gfx1200", 32, 64 * KIB, "AMD Radeon RX 9060 XT", 16, 16),
        Target("gfx1201", 32, 64 * KIB, "AMD Radeon RX 9070 XT", 32, 16),
        Target("gfx1250", 32, 320 * KIB, "AMD gfx1250", 256, 432),
    )
}


def target_for(arch: str) -> Target:
    if arch not in TARGETS:
        raise ValueError(f"unknown architecture {arch!r}; irguard knows {', '.join(TARGETS)}")
    return TARGETS[arch]
