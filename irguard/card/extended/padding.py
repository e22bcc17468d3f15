"""Gives a tensor room after its end, as a card's allocator does.

An access there is still `out-of-bounds`. But the launch goes on, whatever happens to lie next in the host's heap, and
so the finding can be waived.
"""

import contextlib

import torch

from irguard.card import placement, virtual
from irguard.card.patching import patched
from irguard.card.recording import unobserved
from irguard.card.storage_index import note_room, room_after

_ALIGNMENT = 512
_ROOM = 4096


def pad(tensor: torch.Tensor, is_blank: bool = False) -> None:
    """Moves its memory, so it must be called before anything has taken its address. A second call does nothing."""
    storage = tensor.untyped_storage()
    size = storage.nbytes()
    if size and storage.resizable() and not room_after(storage) and hasattr(storage, "_swap_data_ptr_"):
        with unobserved():
            block = torch.empty(size + _ALIGNMENT + _ROOM, dtype=torch.uint8, device="cpu").untyped_storage()
            start = -block.data_ptr() % _ALIGNMENT
            moved = block[start : start + size]
            block[start + size :].fill_(0)
            if not is_blank:
                moved.copy_(storage)
        storage._swap_data_ptr_(moved)
        note_room(storage, _ROOM)
        placement.place_storage(storage)


def make_resizable(storage: torch.UntypedStorage, least: int = 0) -> None:
    """Torch cannot resize padded memory, so this moves it to an ordinary block, as growing it on a card would."""
    if room_after(storage):
        virtual.before_resize()
        with unobserved():
            storage._swap_data_ptr_(storage.clone())  # type: ignore[attr-defined]
            torch._C.StorageBase.resize_(storage, max(storage.nbytes(), least))  # type: ignore[attr-defined]
        placement.place_storage(storage)


def resizing() -> contextlib.AbstractContextManager[None]:
    resize = torch.UntypedStorage.resize_

    def resize_anything(storage: torch.UntypedStorage, size: int) -> object:
        if size != storage.nbytes():
            make_resizable(storage)
            resize(storage, size)
        return storage

    return patched(torch.UntypedStorage, resize_=resize_anything)
