"""Makes one call of a wrapper again and again, each time from the same memory."""

import contextlib
import zlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from irguard.card import placement, storage_index
from irguard.card.autograd import new_functions
from irguard.card.extended.generators import seed_all
from irguard.card.recording import unobserved
from irguard.card.tape import TensorRef, words
from irguard.devices.emulator import Emulator
from irguard.explore.calls.pending import PendingCall, SeenCall, results_of
from irguard.explore.rounding import as_numbers, epsilon_of
from irguard.model import Call, Finding, Kind

Tensors = Mapping[str, torch.Tensor]
Change = Callable[[str, torch.Tensor], torch.Tensor]
"""From a tensor and its name, what is to stand in its place."""
GRADIENT = "the gradient of "


def kept(name: str, tensor: torch.Tensor) -> torch.Tensor:
    return tensor


def random_gradient(name: str, like: torch.Tensor) -> torch.Tensor:
    """Neither near 0 nor near 1, even if it has one element."""
    values = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(tuple(like.shape))
    return torch.as_tensor(values if like.numel() > 1 else np.full(tuple(like.shape), -1.75)).to(like.dtype)


@dataclass(frozen=True)
class CallOptions:
    """How one call differs from the test's."""

    argument: Change = kept
    incoming: Change | None = None
    """From each result, its gradient. With None there is no backward pass."""
    differentiates_all: bool = False
    """Also the floats for which the test asks no gradient."""
    prepare: Callable[[Tensors], object] = lambda tensors: None
    """It may write the arguments and weights."""
    around: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
    around_forward: Callable[[], contextlib.AbstractContextManager[object]] = contextlib.nullcontext
    seed: int = 0
    spans_far: bool = False
    """An argument is stretched past 2 GiB."""
    frozen: frozenset[str] = frozenset()
    """The arguments and weights that are to need no gradient."""


@dataclass
class CallResults:
    values: dict[str, torch.Tensor] = field(default_factory=dict)
    """Copies of the results, of the arguments after the call, and of the gradients."""
    results: Tensors = field(default_factory=dict)
    """The results themselves."""
    incoming: Tensors = field(default_factory=dict)
    scalars: list[int] = field(default_factory=list)
    """The arguments of its launches that are no addresses."""


class Repeater:
    def __init__(self, call: PendingCall, seen: SeenCall, device: Emulator) -> None:
        self.call, self.seen, self.device = call, seen, device
        self.seconds = 0.0
        self._scalars: list[int] = []
        device.synchronize()
        device.configure(replace(device.options, after_call=self._note_scalars))
        with unobserved():
            self.tensors = {name: TensorRef.of(it).tensor() for name, it in {**call.tensors, **call.weights}.items()}
            self.epsilon = epsilon_of(tensor.dtype for tensor in self.tensors.values())
            memory = (TensorRef.over(tensor.untyped_storage()).tensor() for tensor in self.tensors.values())
            self._saved = [(each, each.clone()) for each in memory]
            self._trained = {name: it for name, it in call.weights.items() if it.requires_grad and it.is_leaf}
            self.has_gradients = any(it.requires_grad for it in (*call.tensors.values(), *call.weights.values()))
        self.has_gradients &= torch.is_grad_enabled()

    def make(self, options: CallOptions) -> CallResults:
        """Each call has the device's whole budget."""
        self.seconds, self.device.log.seconds = self.seconds + self.device.log.seconds, 0
        seed_all(options.seed)
        self._scalars = []
        with torch.set_grad_enabled(options.differentiates_all or torch.is_grad_enabled()):
            with unobserved():
                self.restore()
                options.prepare(self.tensors)
                given, leaves = self._arguments(options)
            with options.around():
                with options.around_forward():
                    made = CallResults(results=results_of(self.call.made_with(given)), scalars=self._scalars)
                self.device.synchronize()
                with unobserved():
                    # A wrapper may use an argument that autograd follows as scratch.
                    kept_as_state = {f"`{name}` after the call": it for name, it in given.items() if name not in leaves}
                    named = {f"`{name}`": result for name, result in made.results.items()}
                    made.values = {
                        name: as_numbers(it.detach()).clone() for name, it in (named | kept_as_state).items()
                    }
                if options.incoming is not None and leaves and new_functions(made.results.values(), set()):
                    self._go_backward(made, options.incoming, leaves)
        return made

    def _note_scalars(self, call: Call) -> None:
        self._scalars += (word for arg in call.args for word in words(arg) if storage_index.reachable(word) is None)

    def restore(self) -> None:
        with unobserved():
            for memory, held in self._saved:
                memory.copy_(held)

    def finding(self, kind: Kind, *lines: str) -> Finding:
        return Finding(kind, "\n".join(filter(None, lines)), *self.seen.place)

    def _arguments(self, options: CallOptions) -> tuple[dict[str, torch.Tensor], dict[str, torch.Tensor]]:
        """And the tensors whose gradients are wanted."""
        trained = {name: weight.requires_grad_(name not in options.frozen) for name, weight in self._trained.items()}
        given, leaves = {}, {name: weight for name, weight in trained.items() if weight.requires_grad}
        for name, original in self.call.tensors.items():
            given[name] = tensor = options.argument(name, original.detach())
            vars(tensor).update(vars(original))
            if name in options.frozen:
                continue
            if original.requires_grad or (options.differentiates_all and epsilon_of([tensor.dtype])):
                if 0 in tensor.stride() or (original.is_leaf and original.requires_grad):
                    leaves[name] = tensor.requires_grad_()
                else:  # autograd lets a wrapper write only a tensor that is no leaf
                    leaves[name] = placed(tensor.clone()).requires_grad_()
                    tensor.copy_(leaves[name])
        return given, leaves

    def _go_backward(self, made: CallResults, incoming: Change, leaves: Tensors) -> None:
        with unobserved():
            results = {name: result for name, result in made.results.items() if result.requires_grad}
            made.incoming = {name: placed(incoming(name, result.detach())) for name, result in results.items()}
            given = list(made.incoming.values())
            made.incoming = {name: gradient.clone() for name, gradient in made.incoming.items()}  # it may be written
        gradients = torch.autograd.grad(list(results.values()), list(leaves.values()), given, allow_unused=True)
        self.device.synchronize()
        with unobserved():
            found = zip(leaves, gradients, strict=True)
            made.values |= {f"{GRADIENT}`{name}`": it.to_dense().clone() for name, it in found if it is not None}


def placed(tensor: torch.Tensor) -> torch.Tensor:
    placement.place(tensor)
    return tensor
