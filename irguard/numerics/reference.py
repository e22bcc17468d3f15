"""Runs a case's reference on copies of its tensors, and sees what it wrote."""

from collections.abc import Iterator, Mapping

import torch

from irguard.authoring.case import Case, Input, Output, State
from irguard.numerics.buffers import PIECE, Buffer
from irguard.numerics.calling import call_with
from irguard.numerics.comparison import Expectation
from irguard.runtime.poison import bits, pattern, poison

CHUNK_ELEMENTS = 1 << 26


def expectations(
    case: Case, buffers: Mapping[str, Buffer], before: Mapping[str, torch.Tensor]
) -> Iterator[dict[str, Expectation]]:
    """What each output and state must hold: all at once, or one slice of `chunks` after another."""
    tensors = {name: buffer.argument_in(before[name]) for name, buffer in buffers.items()}
    if case.chunks is None:
        tensors = {name: tensor.cpu() for name, tensor in tensors.items()}
    axes = {name: axis % tensors[name].dim() for name, axis in (case.chunks or {}).items()}
    for start, length in _slices(case, tensors, axes):
        sliced = {name: t.narrow(axes[name], start, length) if name in axes else t for name, t in tensors.items()}
        origins = {name: tuple(start * (axes.get(name) == i) for i in range(t.dim())) for name, t in tensors.items()}
        yield {
            name: Expectation(values, written, origins[name])
            for name, (values, written) in _run(case, buffers, sliced).items()
        }


def _slices(case: Case, tensors: Mapping[str, torch.Tensor], axes: Mapping[str, int]) -> list[tuple[int, int]]:
    if not axes:
        return [(0, 0)]
    lengths = {name: tensors[name].shape[axis] for name, axis in axes.items()}
    if len(set(lengths.values())) != 1:
        raise ValueError(f"the axes in chunks= have the lengths {lengths}; they are sliced together, so must be equal")
    for name, spec in case.tensors.items():
        if isinstance(spec, Output | State) and name not in axes:
            raise ValueError(f"chunks= does not name `{name}`; it must name every output and state")
    total = max(*lengths.values(), 1)
    step = max(CHUNK_ELEMENTS * total // max(1, *(tensors[name].numel() for name in axes)), 1)
    return [(start, min(step, total - start)) for start in range(0, total, step)]


def _run(
    case: Case, buffers: Mapping[str, Buffer], tensors: Mapping[str, torch.Tensor]
) -> dict[str, tuple[torch.Tensor, torch.Tensor]]:
    copies = _call(case, buffers, tensors, fill=0)
    results = {}
    refilled: dict[str, torch.Tensor] = {}
    for name, copy in copies.items():
        spec = buffers[name].spec
        if isinstance(spec, State):
            results[name] = copy, _differs(copy, tensors[name])
        elif isinstance(spec, Input) and _differs(copy, tensors[name]).any():
            raise ValueError(f"the reference wrote to `{name}`, an Input; declare it a State, or work on a copy")
        elif isinstance(spec, Output):
            written = bits(copy) != pattern(copy.dtype, 0)
            if not copy.dtype.is_floating_point and not written.all():
                # An integer can be written with the very value of one fill, but not of both.
                refilled = refilled or _call(case, buffers, tensors, fill=1)
                written |= bits(refilled[name]) != pattern(copy.dtype, 1)
            results[name] = copy, written
    return results


def _call(
    case: Case, buffers: Mapping[str, Buffer], tensors: Mapping[str, torch.Tensor], fill: int
) -> dict[str, torch.Tensor]:
    assert case.reference is not None
    copies = {}
    for name, tensor in tensors.items():
        dtype = torch.float64 if tensor.dtype.is_floating_point else tensor.dtype
        copies[name] = torch.empty(tensor.shape, dtype=dtype, device=tensor.device)
        if isinstance(buffers[name].spec, Output):
            poison(copies[name], fill)
        else:
            copies[name].copy_(tensor)
    with next((copy.device for copy in copies.values()), torch.device("cpu")):
        call_with(case.reference, {**case.args, **copies})
    return copies


def _differs(copy: torch.Tensor, original: torch.Tensor) -> torch.Tensor:
    pairs = zip(copy.reshape(-1).split(PIECE), original.reshape(-1).split(PIECE), strict=True)
    pieces = [bits(new) != bits(old.to(new.dtype).contiguous()) for new, old in pairs]
    return torch.cat(pieces).view(copy.shape)
