"""Keeps the tensors that a run wrote in the store, for the drift report to compare."""

import hashlib

import torch

from irguard.card.recording import unobserved
from irguard.card.tape import TensorRef
from irguard.isolation import folders, watcher
from irguard.model.seen import Contents


def bytes_of(view: TensorRef) -> bytes:
    with unobserved():
        return view.tensor().contiguous().reshape(-1).view(torch.uint8).numpy().tobytes()


def stored(view: TensorRef) -> Contents:
    data = bytes_of(view)
    key = f"tensor {hashlib.sha256(data).hexdigest()}"
    with watcher.paused():
        folders.current.store.put(key, data)
    return Contents(key, str(view.dtype).removeprefix("torch."), view.shape)
