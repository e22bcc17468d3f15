"""How a kernel author says what a kernel must compute."""

from __future__ import annotations

import copy
import math
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

from irguard.findings import OF_AN_ACCESS
from irguard.model import Finding
from irguard.settings.waivers import ACCESSES, WAIVABLE_IN_A_CASE, covers_access

if TYPE_CHECKING:
    import torch

    ShapeOrTensor = int | Sequence[int] | torch.Tensor
    Init = Callable[[tuple[int, ...], torch.Generator], torch.Tensor]
    View = Callable[[torch.Tensor], torch.Tensor]

T = TypeVar("T")


class _Copyable:
    def but(self: T, **changes: Any) -> T:
        """A changed copy. It is not validated again, and a case's findings still point at the line that made it."""
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed


class TensorSpec(_Copyable):
    """A tensor argument, given as a shape and a dtype or as a tensor."""

    def __init__(
        self,
        shape: ShapeOrTensor,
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
        shape: ShapeOrTensor,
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
        if isinstance(self, Output) and self.init is not None:
            raise ValueError("an Output starts as poison, so it takes no init=; one that is read as well is a State")
        self.rtol = rtol
        self.atol = atol


class Input(TensorSpec):
    """Seeded random data, or the tensor given. The kernel must not change it."""


class Indices(Input):
    """Valid indices along one axis of the argument named `into`: seeded, or the tensor given. `explore` varies them.

    `idle` is the value that means none. With `unique`, no valid index comes twice.
    """

    def __init__(
        self,
        shape: ShapeOrTensor,
        dtype: torch.dtype | None = None,
        *,
        into: str,
        axis: int = 0,
        idle: int | None = None,
        unique: bool = False,
    ) -> None:
        import torch

        super().__init__(shape, dtype)
        if self.dtype.is_floating_point or self.dtype.is_complex or self.dtype == torch.bool:
            raise TypeError(f"Indices has dtype {self.dtype}; indices are integers")
        if idle is not None and not torch.iinfo(self.dtype).min <= idle <= torch.iinfo(self.dtype).max:
            raise ValueError(f"Indices has idle={idle}, which {self.dtype} cannot hold")
        self.into, self.axis, self.idle, self.unique = into, axis, idle, unique
        self.valid = range(0)
        """Set by the case, which knows the other argument."""

    def bound(self, name: str, args: Mapping[str, Any]) -> Indices:
        import torch

        pool = args.get(self.into)
        if not isinstance(pool, TensorSpec):
            raise ValueError(f"`{name}` has into={self.into!r}, which is no tensor of the case")
        shape = pool.view(torch.empty(pool.shape, dtype=pool.dtype, device="meta")).shape if pool.view else pool.shape
        if not -len(shape) <= self.axis < len(shape):
            raise ValueError(f"`{name}` has axis={self.axis}, and `{self.into}` has {len(shape)} axes")
        count, stop = math.prod(self.shape), min(shape[self.axis], torch.iinfo(self.dtype).max + 1)
        bound = self.but(valid=range(1 if self.idle == 0 else 0, stop))  # page 0 is often the one that means none
        if self.idle is None and len(bound.valid) < (count if self.unique else min(count, 1)):
            raise ValueError(f"`{name}` needs {count} indices, and `{self.into}` has only {stop} along that axis")
        bound.init = bound.drawn if self.value is None else None
        return bound

    def drawn(self, shape: tuple[int, ...], generator: torch.Generator) -> torch.Tensor:
        """Random indices. The largest valid one is among them, and so is `idle` if there are three or more."""
        import torch

        count, valid = math.prod(shape), self.valid
        live = min(count, len(valid)) if self.unique or not valid else count
        if self.idle is not None and live == count >= 3:
            live -= 1
        if not live:
            return self.filled(torch.empty(0, dtype=torch.int64))
        others = torch.randint(max(len(valid) - (live - 1 if self.unique else 0), 1), (live - 1,), generator=generator)
        if self.unique:
            others = others.sort().values + torch.arange(live - 1)
        chosen = torch.cat([others, torch.tensor([len(valid) - 1])]) + valid.start
        return self.filled(chosen).view(-1)[torch.randperm(count, generator=generator)].view(shape)

    def filled(self, live: torch.Tensor) -> torch.Tensor:
        """These indices first, and then idle ones."""
        whole = live.new_full((math.prod(self.shape),), self.idle or 0)
        whole[: len(live)] = live
        return whole.to(self.dtype).view(self.shape)


class State(WrittenSpec):
    """Seeded random data, or the tensor given. It must change as the reference changes it, and nowhere else."""


class Output(WrittenSpec):
    """Starts as poison. What the reference writes must be written; the rest must stay poison."""


class Scratch(TensorSpec):
    """Workspace: uninitialized, or the tensor given. Never compared, and keeps what the last launch left."""


@dataclass(frozen=True)
class Case(_Copyable):
    """One call of a host wrapper, and what it must compute."""

    name: str
    args: Mapping[str, Any]
    launch: Callable[..., Any]
    reference: Callable[..., Any] | None = None
    steps: int = 1
    sampled: bool = False
    chunks: Mapping[str, int] | None = None
    waive: Mapping[str, str] = field(default_factory=dict)
    """Reasons, by a kind of finding, or by a kind and an access, such as `out-of-bounds store`."""
    capturable: bool = False
    """The wrapper must work under graph capture, so it may not wait for the GPU."""
    timed: bool = False
    """It is the one that `irguard bench` and `irguard tune` time."""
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
        by_access = [f"{kind.value} {access}" for kind in OF_AN_ACCESS for access in ACCESSES]
        for kind, reason in self.waive.items():
            if kind not in waivable and kind not in by_access:
                raise ValueError(f"case {self.name} waives {kind!r}; only these can be waived: {', '.join(waivable)}")
            if not isinstance(reason, str) or not reason.strip():
                raise ValueError(f"case {self.name} waives {kind} without a reason; write down why it is benign")
        for name, axis in (self.chunks or {}).items():
            spec = self.args.get(name)
            if not isinstance(spec, TensorSpec) or not isinstance(axis, int):
                raise ValueError(f"case {self.name} has chunks={{{name!r}: {axis!r}}}; name a tensor and an axis of it")
        indices = {name: spec.bound(name, self.args) for name, spec in self.args.items() if isinstance(spec, Indices)}
        if indices:
            object.__setattr__(self, "args", {**self.args, **indices})

    @property
    def tensors(self) -> dict[str, TensorSpec]:
        return {name: value for name, value in self.args.items() if isinstance(value, TensorSpec)}

    @property
    def elements(self) -> int:
        return sum(math.prod(spec.shape) for spec in self.tensors.values())

    @property
    def outline(self) -> tuple[object, ...]:
        """Equal for two cases with the same shapes, scalars and small integer tensors."""

        def of(value: Any) -> object:
            if not isinstance(value, TensorSpec):
                return value if isinstance(value, int | float | str) else None
            is_small = value.value is not None and not value.dtype.is_floating_point and value.value.numel() <= 4096
            return value.shape, value.dtype, str(value.value.tolist()) if value.value is not None and is_small else None

        return tuple((name, of(value)) for name, value in self.args.items())

    def waiving(self, finding: Finding) -> set[str]:
        """The keys of `waive` that cover the finding."""
        keys = {finding.kind.value: None, **{f"{finding.kind.value} {access}": access for access in ACCESSES}}
        return {key for key in keys.keys() & self.waive if not finding.fatal and covers_access(keys[key], finding)}

    def placed(self, finding: Finding) -> Finding:
        """The finding as this case's. With no line of its own, it points at the line that made the case."""
        file, line = (finding.file, finding.line) if finding.file else self.origin
        return replace(finding, case=self.name, file=file, line=line)
