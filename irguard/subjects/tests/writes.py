"""The results of a test, which declares none: every tensor that each of its launches changes."""

import gc

import torch

from irguard.card import virtual
from irguard.card.recording import unobserved
from irguard.card.tape import TensorRef, contains, words
from irguard.model import Call
from irguard.model.seen import Contents
from irguard.subjects.contents import bytes_of, stored


class Writes:
    def __init__(self) -> None:
        self._calls = 0
        self._before: dict[torch.UntypedStorage, bytes] = {}
        self.results: dict[str, Contents] = {}
        self.is_complete = True

    def before_call(self, call: Call) -> None:
        addresses = [word for arg in call.args for word in words(arg)]
        found = (storage for word in addresses for storage in virtual.storages() if contains(storage, word))
        self._before = {storage: bytes_of(TensorRef.over(storage)) for storage in dict.fromkeys(found)}

    def after_call(self, call: Call) -> None:
        self._calls += 1
        # A launch on another stream has not run yet.
        self.is_complete &= all(launch.stream == 0 for launch in call.launches)
        changed = [storage for storage, old in self._before.items() if bytes_of(TensorRef.over(storage)) != old]
        for number, storage in enumerate(changed, 1):
            name = f"tensor {number} written by launch {self._calls}"
            self.results[name] = stored(TensorRef.over(storage, _dtype_of(storage)))
        self._before = {}


def _dtype_of(storage: torch.UntypedStorage) -> torch.dtype:
    """That of the tensors which view the storage. Wrappers view floats as integers, and seldom the reverse."""
    with unobserved():
        tensors = (each for each in gc.get_objects() if type(each) in (torch.Tensor, torch.nn.Parameter))
        dtypes = {each.dtype for each in tensors if each.layout is torch.strided and each.untyped_storage() is storage}
    return max(dtypes, key=lambda dtype: (dtype.is_floating_point, dtype.itemsize, str(dtype)), default=torch.uint8)
