"""Puts back the tensors that a test's file made on import, so that the test can run again with another config."""

import gc
import weakref
from typing import Any

import torch

from irguard.card.recording import unobserved
from irguard.card.tape import is_plain


class ModuleTensors:
    def __init__(self) -> None:
        self._tensors: dict[int, weakref.ref[torch.Tensor]] = {}
        self._contents: dict[torch.UntypedStorage, Any] = {}
        self._gradients: list[tuple[torch.Tensor, torch.Tensor | None]] = []

    def find_new(self) -> None:
        """Call it before each fork of a worker, after which Python no longer lists the objects that it had."""
        tensors = (each for each in gc.get_objects() if type(each) in (torch.Tensor, torch.nn.Parameter))
        self._tensors.update((id(tensor), weakref.ref(tensor)) for tensor in tensors)

    def save(self) -> None:
        with unobserved():
            plain = [tensor for each in self._tensors.values() if (tensor := each()) is not None and is_plain(tensor)]
            self._contents = {storage: storage.clone() for storage in {tensor.untyped_storage() for tensor in plain}}
            self._gradients = [(tensor, tensor.grad) for tensor in plain if tensor.is_leaf and tensor.requires_grad]

    def restore(self) -> None:
        with unobserved():
            for storage, contents in self._contents.items():
                if storage.nbytes() == contents.nbytes():
                    storage.copy_(contents)
            for tensor, gradient in self._gradients:
                tensor.grad = gradient
