"""What a toolchain is called in goldens and messages."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Toolchain:
    flydsl: str
    llvm: str

    def __str__(self) -> str:
        return f"FlyDSL {self.flydsl} (LLVM {self.llvm})"
