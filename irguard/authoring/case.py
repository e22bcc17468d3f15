"""How a kernel author says what a kernel must compute."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from irguard.authoring.waivers import WAIVABLE_IN_A_CASE
from irguard.model import Finding

if TYPE_CHECKING:
    import torch

    Init = Callable[[tuple[int, ...], torch.Generator], torch.Tensor]
    View = Callable[[torch.Tensor], torch.Tensor]


class TensorSpec:
    """A tensor argument, given as a shape and a dtype or as a tensor."""

    def __init__(
        self,
        shape: int | Sequence[int] | torch.Tensor,
        dtype: torch.dtype | None = None,
        *,
        init: Init | None = None,
        view: View | None = None,
    ) -> None:
        import torch

        role = type(self).__name__
        self.value: torch.Tensor | None = None
        if isinstance(shape, torch.Tensor):
            if init is not None:
                raise ValueError(f"{role} was given both a tensor and init=; give one")
            self.value = shape if dtype is None else shape.to(dtype)
            shape, dtype = shape.shape, self.value.dtype
        if not isinstance(dtype, torch.dtype):
            raise TypeError(f"{role} has dtype {dtype!r}; it takes a tensor, or a shape and a torch dtype")
        self.shape = (shape,) if isinstance(shape, int) else tuple(int(size) for size in shape)
        if any(size < 0 for size in self.shape):
            raise ValueError(f"{role} has shape {self.shape}; sizes cannot be negative")
        self.dtype = dtype
        self.init = init
        self.view = view


class WrittenSpec(TensorSpec):
    """A tensor that is compared with what the reference wrote to it."""

    def __init__(
        self,
        shape: int | Sequence[int] | torch.Tensor,
        dtype: torch.dtype | None = None,
        *,
        init: Init | None = None,
        view: View | None = None,
        rtol: float | None = None,
        atol: float | None = None,
    ) -> None:
        super().__init__(shape, dtype, init=init, view=view)
        for name, tolerance in (("rtol", rtol), ("atol", atol)):
            if tolerance is not None and not 0 <= tolerance < float("inf"):
                raise ValueError(f"{type(self).__name__} has {name}={tolerance}; a tolerance is finite and 0 or more")
        if isinstance(self, Output) and init is not None:
            raise ValueError("an Output starts as poison, so it takes no init=; one that is read as well is a State")
        self.rtol = rtol
        self.atol = atol


class Input(TensorSpec):
    """Seeded random data, or the tensor given. The kernel must not change it."""


class State(WrittenSpec):
    """Seeded random data, or the tensor given. It must change as the reference changes it, and nowhere else."""


class Output(WrittenSpec):
    """Starts as poison. What the reference writes must be written; the rest must stay poison."""


class Scratch(TensorSpec):
    """Workspace: uninitialized, or the tensor given. Never compared, and keeps what the last launch left."""


@dataclass(frozen=True)
class Case:
    """One call of a host wrapper, and what it must compute."""

    name: str
    args: Mapping[str, Any]
    launch: Callable[..., Any]
    reference: Callable[..., Any] | None = None
    steps: int = 1
    sampled: bool = False
    chunks: Mapping[str, int] | None = None
    waive: Mapping[str, str] = field(default_factory=dict)
    origin: tuple[str, int] = field(init=False, repr=False, compare=False)
    """The file and line that made the case."""

    def __post_init__(self) -> None:
        caller = sys._getframe(2)
        object.__setattr__(self, "origin", (caller.f_code.co_filename, caller.f_lineno))
        if not isinstance(self.name, str) or not self.name:
            raise ValueError(f"a case is named {self.name!r}; its name is a string that is not empty")
        if not isinstance(self.steps, int) or self.steps < 1:
            raise ValueError(f"case {self.name} has steps={self.steps!r}; it takes at least one step")
        waivable = [kind.value for kind in WAIVABLE_IN_A_CASE]
        for kind, reason in self.waive.items():
            if kind not in waivable:
                raise ValueError(f"case {self.name} waives {kind!r}; only these can be waived: {', '.join(waivable)}")
            if not isinstance(reason, str) or not reason.strip():
                raise ValueError(f"case {self.name} waives {kind} without a reason; write down why it is benign")
        for name, axis in (self.chunks or {}).items():
            spec = self.args.get(name)
            if not isinstance(spec, TensorSpec) or not isinstance(axis, int):
                raise ValueError(f"case {self.name} has chunks={{{name!r}: {axis!r}}}; name a tensor and an axis of it")

    @property
    def tensors(self) -> dict[str, TensorSpec]:
        return {name: value for name, value in self.args.items() if isinstance(value, TensorSpec)}

    def placed(self, finding: Finding) -> Finding:
        """The finding as this case's. With no line of its own, it points at the line that made the case."""
        file, line = (finding.file, finding.line) if finding.file else self.origin
        return replace(finding, case=self.name, file=file, line=line)
