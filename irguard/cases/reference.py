"""Runs a case's reference on copies of its tensors, and sees what it wrote or returned."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch

from irguard.authoring.case import Input, Output, State, WrittenSpec
from irguard.card.poison import bits, pattern, poison
from irguard.cases.buffers import Buffer, pieces
from irguard.cases.calling import bound, results_in
from irguard.cases.comparison import Expectation
from irguard.cases.loaded import LoadedCase, Returned

CHUNK_ELEMENTS = 1 << 26


def expectations(loaded: LoadedCase) -> Iterator[dict[str, Expectation]]:
    """What each output and state must hold: all at once, or one slice of `chunks` after another."""
    case = loaded.case
    tensors = {name: buffer.argument_in(loaded.before[name]) for name, buffer in loaded.buffers.items()}
    if case.chunks is None:
        tensors = {name: tensor.cpu() for name, tensor in tensors.items()}
    axes = {name: axis % tensors[name].dim() for name, axis in (case.chunks or {}).items()}
    for start, length in _slices(loaded.buffers, tensors, axes):
        sliced = {name: t.narrow(axes[name], start, length) if name in axes else t for name, t in tensors.items()}
        origins = {name: tuple(start * (axes.get(name) == i) for i in range(t.dim())) for name, t in tensors.items()}
        yield {name: Expectation(*found, origins[name]) for name, found in _run(loaded, sliced).items()}


def _slices(
    buffers: Mapping[str, Buffer], tensors: Mapping[str, torch.Tensor], axes: Mapping[str, int]
) -> list[tuple[int, int]]:
    if not axes:
        return [(0, 0)]
    lengths = {name: tensors[name].shape[axis] for name, axis in axes.items()}
    if len(set(lengths.values())) != 1:
        raise ValueError(f"the axes in chunks= have the lengths {lengths}; they are sliced together, so must be equal")
    for name, buffer in buffers.items():
        if isinstance(buffer.spec, WrittenSpec) and name not in axes:
            raise ValueError(f"chunks= does not name `{name}`; declare every output and state in args, and name it")
    total = max(*lengths.values(), 1)
    step = max(CHUNK_ELEMENTS * total // max(1, *(tensors[name].numel() for name in axes)), 1)
    return [(start, min(step, total - start)) for start in range(0, total, step)]


def _run(loaded: LoadedCase, tensors: Mapping[str, torch.Tensor]) -> dict[str, tuple[torch.Tensor, torch.Tensor]]:
    copies = call_reference(loaded, tensors, fill=0)
    results = {}
    refilled: dict[str, torch.Tensor] = {}
    for name, copy in copies.items():
        spec = loaded.buffers[name].spec
        if isinstance(spec, State):
            results[name] = copy, _differs(copy, tensors[name])
        elif isinstance(spec, Input) and _differs(copy, tensors[name]).any():
            raise ValueError(f"the reference wrote to `{name}`, an Input; declare it a State, or work on a copy")
        elif isinstance(spec, Output):
            written = bits(copy) != pattern(copy.dtype, 0)
            if not copy.dtype.is_floating_point and not written.all():
                # An integer can be written with the very value of one fill, but not of both.
                refilled = refilled or call_reference(loaded, tensors, fill=1)
                written |= bits(refilled[name]) != pattern(copy.dtype, 1)
            results[name] = copy, written
    return results


def call_reference(loaded: LoadedCase, tensors: Mapping[str, torch.Tensor], fill: int) -> dict[str, torch.Tensor]:
    """Copies of the tensors, holding what the reference wrote to them or returned for them."""
    copies, returned = call_on_copies(loaded, tensors, fill)
    for target, value in _paired(loaded, copies, returned):
        _assign(loaded.buffers[target.name], target, copies[target.name], value)
    return copies


def call_on_copies(
    loaded: LoadedCase, tensors: Mapping[str, torch.Tensor], fill: int
) -> tuple[dict[str, torch.Tensor], Any]:
    """The copies, as the reference left them, and what it returned."""
    case, copies = loaded.case, {}
    assert case.reference is not None
    for name, tensor in tensors.items():
        dtype = torch.float64 if tensor.dtype.is_floating_point else tensor.dtype
        copies[name] = torch.empty(tensor.shape, dtype=dtype, device=tensor.device)
        if isinstance(loaded.buffers[name].spec, Output):
            poison(copies[name], fill)
        else:
            copies[name].copy_(tensor)
    named = {*case.args, *(each.name for each in loaded.returned if each.by_key)}
    arguments = {**case.args, **{name: copy for name, copy in copies.items() if name in named}}
    outputs = [name for name, buffer in loaded.buffers.items() if isinstance(buffer.spec, Output)]
    with next((copy.device for copy in copies.values()), torch.device("cpu")):
        return copies, bound(case.reference, arguments, optional=outputs)()


def _paired(
    loaded: LoadedCase, copies: Mapping[str, torch.Tensor], returned: Any
) -> list[tuple[Returned, torch.Tensor]]:
    """Each value that the reference returned, beside the result that it is for."""
    written = {
        name: Returned(name, b.argument, False) for name, b in loaded.buffers.items() if isinstance(b.spec, WrittenSpec)
    }
    results = [(key, value) for key, value in results_in(returned) if isinstance(value, torch.Tensor)]
    values = [value for _, value in results]
    if results and all(key in written for key, _ in results):
        return [(written[str(key)], value) for key, value in results]
    # `lambda x, out: out.copy_(2 * x)` returns what it has already written in place.
    in_place = [any(value.untyped_storage() is copies[name].untyped_storage() for name in written) for value in values]
    is_all_written = all(in_place) and all(each.by_key or each.name in loaded.given for each in loaded.returned)
    if is_all_written or not values:
        return []
    outputs = [each for name, each in written.items() if isinstance(loaded.buffers[name].spec, Output)]
    choices = [loaded.returned] if loaded.returned else [outputs, list(written.values())]
    for targets in choices:
        if len(targets) == len(values):
            return list(zip(targets, values, strict=True))
    names = ", ".join(f"`{each.name}`" for each in choices[-1]) or "none"
    whose = (
        "that the wrapper returned" if loaded.returned else "that the case declares, as the wrapper returned nothing"
    )
    raise ValueError(
        f"the reference returned {len(values)} value{'s' * (len(values) != 1)}\n"
        f"they are compared in order with the {len(choices[-1])} results {whose}: {names}"
    )


def _assign(buffer: Buffer, target: Returned, copy: torch.Tensor, value: torch.Tensor) -> None:
    view, whole = target.view, buffer.argument
    if (view.offset, view.shape, view.strides, view.dtype) != (whole.offset, whole.shape, whole.strides, whole.dtype):
        if view.dtype != whole.dtype or copy.shape != whole.shape or not whole.tensor().is_contiguous():
            raise ValueError(f"the wrapper returned a part of `{buffer.name}`; the reference must write it in place")
        copy = copy.as_strided(view.shape, view.strides, view.offset - whole.offset)
    if value.shape != copy.shape:
        raise ValueError(
            f"the reference returned shape {tuple(value.shape)} for `{buffer.name}`, which has {tuple(copy.shape)}"
        )
    if value.dtype.is_floating_point and not copy.dtype.is_floating_point and (value != value.round()).any():
        raise ValueError(f"the reference returned fractions for `{buffer.name}` ({buffer.description})")
    copy.copy_(value.clone())


def _differs(copy: torch.Tensor, original: torch.Tensor) -> torch.Tensor:
    changes = [bits(new) != bits(old.to(new.dtype)) for _, (new, old) in pieces(copy, original)]
    return torch.cat(changes).view(copy.shape)
