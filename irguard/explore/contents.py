"""Other indices and other data for a case."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator, Mapping

import torch

from irguard.authoring.case import Case, Indices, Input, Output, State, WrittenSpec
from irguard.card.poison import bits
from irguard.cases.loaded import LoadedCase
from irguard.cases.reference import call_reference
from irguard.explore.trials import Variation

Tensors = Mapping[str, torch.Tensor]

_LARGE_SCALE = 128
"""The exponential of such numbers overflows in f32, and their squares in f16."""
_MOST_BANDS = 16
_PROBES = (math.nan, 1e4, -1e4, 0.0)


def index_patterns(case: Case, seed: int) -> Iterator[Variation]:
    """All of a case's `Indices` take the same pattern at once."""
    specs = [spec for spec in case.tensors.values() if isinstance(spec, Indices)]
    if not specs:
        return
    yield _pattern(case, "the first indices", _first)
    yield last_indices(case)
    if any(spec.idle is not None for spec in specs):
        yield _pattern(case, "every index idle", lambda spec: _last(spec, 0))
        yield _pattern(case, "the second half of the indices idle", lambda spec: _last(spec, 0.5))
    if not all(spec.unique for spec in specs):
        yield _pattern(case, "every index the same", lambda spec: _last(spec) if spec.unique else _same(spec))
    yield _pattern(case, "random indices", lambda spec: spec.drawn(spec.shape, torch.Generator().manual_seed(seed)))


def last_indices(case: Case) -> Variation:
    return _pattern(case, "the last indices", _last)


def _pattern(case: Case, title: str, make: Callable[[Indices], torch.Tensor]) -> Variation:
    specs = {name: spec for name, spec in case.tensors.items() if isinstance(spec, Indices)}
    return Variation(title, lambda tensors: [tensors[name].copy_(make(spec)) for name, spec in specs.items()])


def _ranks(spec: Indices, share: float) -> torch.Tensor:
    count = math.prod(spec.shape)
    live = count if spec.idle is None else math.ceil(count * share)
    return torch.arange(min(live, len(spec.valid)) if spec.unique or not spec.valid else live) % max(len(spec.valid), 1)


def _first(spec: Indices) -> torch.Tensor:
    return spec.filled(spec.valid.start + _ranks(spec, 1))


def _last(spec: Indices, share: float = 1) -> torch.Tensor:
    return spec.filled(spec.valid.stop - 1 - _ranks(spec, share))


def _same(spec: Indices) -> torch.Tensor:
    return spec.filled(spec.valid.start + len(spec.valid) // 2 + 0 * _ranks(spec, 1))


def extreme_data(loaded: LoadedCase) -> Iterator[Variation]:
    for name, tensor in _float_inputs(loaded).items():
        row = tuple(size // 2 for size in tensor.shape[:-1])
        place = f"{name}[{', '.join(map(str, row)) or '...'}]"
        yield Variation(f"`{place} = 0`", functools.partial(_set_row, name, row, 0.0), is_exact=False)
        if tensor.dtype.itemsize > 1:
            yield Variation(f"`{place} = -inf`", functools.partial(_set_row, name, row, -math.inf), is_exact=False)
            yield Variation(f"`{name} *= {_LARGE_SCALE}`", functools.partial(_scale, name), is_exact=False)
            if tensor.dim():
                title = f"the first half of each row of `{name}` times {_LARGE_SCALE}"
                yield Variation(title, functools.partial(_scale_early, name), is_exact=False)


def _float_inputs(loaded: LoadedCase) -> dict[str, torch.Tensor]:
    """As the launch found them."""
    return {
        name: buffer.argument_in(loaded.before[name])
        for name, buffer in loaded.given.items()
        if isinstance(buffer.spec, Input | State) and buffer.argument.dtype.is_floating_point
        if all(size and (stride or size == 1) for size, stride in zip(buffer.argument.shape, buffer.argument.strides))  # noqa: B905
    }


def _set_row(name: str, row: tuple[int, ...], value: float, tensors: Tensors) -> None:
    tensors[name][row].copy_(torch.tensor(value))


def _scale(name: str, tensors: Tensors) -> None:
    tensors[name].mul_(_LARGE_SCALE)


def _scale_early(name: str, tensors: Tensors) -> None:
    tensors[name][..., : tensors[name].shape[-1] // 2].mul_(_LARGE_SCALE)


def _poison(name: str, where: torch.Tensor, tensors: Tensors) -> None:
    tensors[name].copy_(tensors[name].double().masked_fill(where, math.nan))


def unneeded_data(loaded: LoadedCase) -> Iterator[Variation]:
    """NaN in each element that the reference does not depend on. `loaded` has run its first step."""
    if loaded.case.reference is None:
        return
    dependence = _Dependence(loaded)
    for name in _float_inputs(loaded):
        if count := int((unneeded := dependence.unneeded(name)).sum()):
            first = unneeded.nonzero()[0].tolist()
            title = f"NaN in the {count:,} elements of `{name}` that the reference does not need, from {first} on"
            yield Variation(title, functools.partial(_poison, name, unneeded))


class _Dependence:
    """Gradients say where to look. But a maximum or a comparison has none, so each guess is then tried."""

    def __init__(self, loaded: LoadedCase) -> None:
        self._loaded = loaded
        self._tensors = {name: buffer.argument_in(loaded.before[name]) for name, buffer in loaded.buffers.items()}
        self._results = self._called({})
        self._written = {
            name: bits(result) != bits(self._tensors[name].to(result.dtype).contiguous())
            if isinstance(loaded.buffers[name].spec, State)
            else result == result
            for name, result in self._results.items()
        }
        self._gradients: Tensors = {}
        with contextlib.suppress(Exception):  # a reference need not be differentiable
            self._gradients = self._differentiate()

    def unneeded(self, name: str) -> torch.Tensor:
        tensor = self._tensors[name]
        guess = self._gradients[name] == 0 if name in self._gradients else torch.ones(tensor.shape, dtype=torch.bool)
        if not guess.any() or self._is_unneeded(name, guess):
            return guess
        found = torch.zeros_like(guess)
        bands = torch.arange(len(tensor)).chunk(_MOST_BANDS) if tensor.dim() else ()
        for band in bands:
            wider = found.clone()
            wider[band] = guess[band]
            if guess[band].any() and self._is_unneeded(name, wider):
                found = wider
        return found

    def _called(self, substitutes: Tensors) -> dict[str, torch.Tensor]:
        copies = call_reference(self._loaded, {**self._tensors, **substitutes}, fill=0)
        return {name: copy for name, copy in copies.items() if isinstance(self._loaded.buffers[name].spec, WrittenSpec)}

    def _differentiate(self) -> Tensors:
        leaves = {
            name: tensor.double().clone().requires_grad_() for name, tensor in _float_inputs(self._loaded).items()
        }
        generator = torch.Generator().manual_seed(0)
        with torch.enable_grad():
            written = [it[self._written[name]] for name, it in self._called(leaves).items() if it.requires_grad]
            total = torch.stack([(it * torch.rand(it.shape, generator=generator)).sum() for it in written]).sum()
            gradients = torch.autograd.grad(total, list(leaves.values()), materialize_grads=True)
        return dict(zip(leaves, gradients, strict=True))

    def _is_unneeded(self, name: str, where: torch.Tensor) -> bool:
        for probe in _PROBES:
            substitute = self._tensors[name].double().masked_fill(where, probe)
            try:
                results = self._called({name: substitute})
            except Exception:
                return False
            for result, new in results.items():
                same = bits(new) == bits(self._results[result])
                if result == name and not isinstance(self._loaded.buffers[name].spec, Output):
                    same |= ~self._written[name] & (bits(new) == bits(substitute.contiguous()))
                if not same.all():
                    return False
        return True
