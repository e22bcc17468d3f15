"""`torch.cuda.set_sync_debug_mode`."""

import contextlib
import warnings

import torch

from irguard.card.patching import answered

_MODES = ("default", "warn", "error")
_MESSAGE = "called a synchronizing CUDA operation"
_mode = 0


def note_wait() -> None:
    """Of the host for one stream. Torch does not count a wait for the device or for an event."""
    if _MODES[_mode] == "error":
        raise RuntimeError(_MESSAGE)
    if _MODES[_mode] == "warn":
        warnings.warn(_MESSAGE, stacklevel=2)


def _set(debug_mode: int | str) -> None:
    global _mode
    if debug_mode not in (*_MODES, *range(len(_MODES))):
        raise RuntimeError("invalid value of debug_mode, expected one of `default`, `warn`, `error`")
    _mode = _MODES.index(debug_mode) if isinstance(debug_mode, str) else debug_mode


def answering() -> contextlib.AbstractContextManager[None]:
    _set(0)
    return answered(torch.cuda, get_sync_debug_mode=lambda: _mode, set_sync_debug_mode=_set)
