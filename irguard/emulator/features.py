"""Which architectures have an instruction."""

from irguard.emulator.builder import Builder

CDNA2 = ("gfx90a",)
CDNA4 = ("gfx950",)
CDNA3_AND_UP = ("gfx942", *CDNA4)
CDNA = (*CDNA2, *CDNA3_AND_UP)
RDNA3 = ("gfx1100", "gfx1151")
RDNA4 = ("gfx1200", "gfx1201")
GFX1250 = ("gfx1250",)
GFX11_AND_UP = (*RDNA3, *RDNA4, *GFX1250)


def require(b: Builder, archs: tuple[str, ...]) -> None:
    if b.target.arch not in archs:
        b.unsupported(f"it is emulated for {', '.join(archs)}, not for {b.target.arch}")
