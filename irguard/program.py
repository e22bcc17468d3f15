"""What FlyDSL compiled, and what its host launcher then asked the GPU to do."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field

Dim3 = tuple[int, int, int]


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True)
class Program:
    """One specialisation of a `@flyc.jit` launcher, with the kernels that it launches."""

    name: str
    arch: str
    device_ir: str = field(repr=False)
    """LLVM IR of the kernels. Hashed."""
    launcher: str = field(repr=False)
    """The host function, in MLIR's LLVM dialect. Hashed."""
    options: str = field(repr=False)
    """JSON: `targets`, `binary` (the options of the last pass) and `llvm_options`. Hashed."""
    module: str = field(repr=False, compare=False)
    """The whole MLIR module, as FlyDSL would hand it to `gpu-module-to-binary`."""
    annotated_ir: str = field(repr=False, compare=False)
    """`device_ir` with line tables, if they were asked for, and otherwise `device_ir` itself."""
    parameter_sizes: tuple[int, ...] = field(compare=False)
    """Bytes of each argument of the host function."""
    stream_parameters: tuple[int, ...] = field(compare=False)
    """Which of those arguments are streams."""
    kernel_parameter_sizes: dict[str, tuple[int, ...]] = field(compare=False)
    explicit_names: tuple[str, ...] = field(compare=False)
    """Kernels that were named with `name=`."""


@dataclass(frozen=True)
class Launch:
    """One kernel launch. Each argument is its little-endian bytes; a pointer is a real address."""

    program: Program
    kernel: str
    grid: Dim3
    block: Dim3
    dynamic_lds: int
    args: tuple[bytes, ...]
    stream: int
    cluster: Dim3 | None = None


@dataclass(frozen=True)
class Fingerprint:
    """The SHA-256s that a golden records."""

    device_ir: str
    launcher: str
    options: str

    @classmethod
    def of(cls, programs: Iterable[Program]) -> "Fingerprint":
        ordered = in_pinned_order(programs)
        return cls(
            sha256("".join(program.device_ir for program in ordered)),
            sha256("".join(program.launcher for program in ordered)),
            sha256("".join(program.options for program in ordered)),
        )


def in_pinned_order(programs: Iterable[Program]) -> list[Program]:
    """Each distinct program once, in an order that does not depend on the order of the calls."""
    return sorted(set(programs), key=lambda p: (p.name, p.device_ir, p.launcher, p.options))
