"""The compilers, what they compiled, and what a wrapper then asked the GPU to do."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from irguard.model.reach import Extent
from irguard.model.views import View

Dim3 = tuple[int, int, int]
Variables = tuple[tuple[str, int], ...]
"""The name and address of each of some global variables."""
KernelNames = Mapping[str, tuple[str, ...]]
"""Digests of the code behind each explicit kernel name."""
_PART_NAMES = {"device_ir": "device IR", "launcher": "host launcher", "options": "compile options"}


def sha256(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True)
class Compiler:
    name: str
    release: str
    llvm: str


@dataclass(frozen=True)
class Toolchain:
    compilers: tuple[Compiler, ...]

    def __str__(self) -> str:
        return " and ".join(f"{each.name} {each.release} (LLVM {each.llvm})" for each in self.compilers)

    def agrees_with(self, other: "Toolchain") -> bool:
        """They have the same release of each compiler that both have."""
        return all(ours == theirs for ours in self.compilers for theirs in other.compilers if ours.name == theirs.name)

    @classmethod
    def of(cls, toolchains: Iterable["Toolchain"]) -> "Toolchain":
        """All their compilers. Where two have the same one, the later counts."""
        by_name = {compiler.name: compiler for toolchain in toolchains for compiler in toolchain.compilers}
        return cls(tuple(by_name[name] for name in sorted(by_name)))


@dataclass(frozen=True)
class Program:
    """One compiled specialisation of a launcher, with the kernels that it launches. Three parts of it are hashed."""

    frontend: str
    name: str
    arch: str
    device_ir: str = field(repr=False)
    """Hashed: LLVM IR of the kernels."""
    launcher: str = field(repr=False)
    """Hashed: text that says how arguments become launches, such as FlyDSL's host function."""
    options: str = field(repr=False)
    """Hashed: the back end's options, as JSON."""
    annotated_ir: str = field(repr=False, compare=False)
    """`device_ir` with line tables, if they were asked for, and otherwise `device_ir` itself."""
    explicit_names: tuple[str, ...] = field(default=(), compare=False)
    """The kernels whose names their author chose, and so may have given to other code too."""
    specialization: str = field(default="", compare=False)
    """The arguments that it was compiled for, in words, if other arguments would give other code."""
    binary_digest: str = field(default="", repr=False)
    """Of its machine code, if the compiler made that itself. A hook or an override can change it after the IR."""
    computes_in_masked_lanes: bool = field(default=False, repr=False, compare=False)
    """Its language has no branch for single lanes, so its author cannot keep one from dividing by zero."""
    payload: Any = field(default=None, repr=False, compare=False)
    """Only its front end reads this."""


@dataclass(frozen=True)
class Region:
    """One allocation. Addresses are real ones, in this process.

    Bytes from `address` to `address + size` are safe to touch. Only those from `start` to `end` belong to the
    tensor; the others are its guard bands.
    """

    name: str
    description: str
    """Such as `768000 x 6144, bf16`."""
    address: int
    size: int
    start: int
    end: int
    initialized: bool = True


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
    views: tuple[View, ...] = ()
    """The arguments that are only part of their storage. A suite has its own bounds, and gives none."""
    is_cooperative: bool = False
    """All its workgroups must be on the card at once."""
    only_copies: bool = False
    """As its call says."""
    in_large_storages: tuple[Extent, ...] = field(default=(), compare=False)
    """The arguments whose storage is larger than the smallest reach. A suite gives none of these either."""
    variables: Variables = ()
    """Those that the kernel shares with the host and with other kernels."""

    @property
    def cluster_size(self) -> Dim3:
        return self.cluster or (1, 1, 1)


@dataclass(frozen=True)
class Call:
    """One call of a program, with each argument as its bytes."""

    program: Program
    args: tuple[bytes, ...]
    stream_args: tuple[int, ...]
    """The positions of the arguments that are streams."""
    launches: tuple[Launch, ...] = ()
    """Left empty while hashing, which needs only the arguments."""
    only_copies: bool = False
    """It stands for torch's copy of a tensor, which may move memory that was never written."""
    structures: tuple[tuple[int, bytes], ...] = ()
    """Not hashed: by a kernel argument's position, the rest of the structure that starts with that argument."""

    @property
    def streams(self) -> set[int]:
        return {int.from_bytes(self.args[index], "little") for index in self.stream_args} or {0}


@dataclass(frozen=True)
class Fingerprint:
    """The SHA-256s that a golden records."""

    device_ir: str
    launcher: str
    options: str

    def changes_from(self, old: "Fingerprint") -> str:
        """Such as `device IR and host launcher`."""
        return " and ".join(name for part, name in _PART_NAMES.items() if getattr(old, part) != getattr(self, part))

    @classmethod
    def of(cls, programs: Iterable[Program]) -> "Fingerprint":
        texts = dict.fromkeys((it.name, it.device_ir, it.launcher, it.options) for it in in_pinned_order(programs))
        return cls(*(sha256("".join(each[part] for each in texts)) for part in (1, 2, 3)))


def in_pinned_order(programs: Iterable[Program]) -> list[Program]:
    """Each distinct program once, in an order that does not depend on the order of the calls."""
    return sorted(set(programs), key=lambda p: (p.name, p.device_ir, p.launcher, p.options, p.binary_digest))


@dataclass(frozen=True)
class Identities:
    names: KernelNames = field(default_factory=dict)
    programs: frozenset[Fingerprint] = frozenset()
    """One for each program."""
    cache_keys: Mapping[str, Fingerprint] = field(default_factory=dict)
    """The key under which the compiler's own cache would keep each program."""
