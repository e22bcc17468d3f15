"""What small torch operations cost on the virtual GPU, against plain torch. Each figure is its least CPU time.

python -m benchmarks.virtual_gpu

The virtual GPU answers for where tensors are. The emulated card, which existing tests get, also charges each operation
to the budget, orders it with the launches and checks its devices.
While a suite's wrapper runs, each goes onto the tape instead.
"""

import contextlib
import math
import time
from collections.abc import Callable, Iterator

import torch

from irguard.card.extended.gpu import extended_card
from irguard.card.recording import Recorder
from irguard.card.virtual import virtual_gpu
from irguard.devices.emulator import Emulator
from irguard.devices.null_device import NullDevice
from irguard.frontends.session import Session, capturing
from irguard.model import target_for
from irguard.settings.existing_tests import ExistingTests
from irguard.subjects.in_process import options_for

ARCH = "gfx950"
ROUNDS = 60
CALLS = 50

OPERATIONS: dict[str, Callable[[torch.Tensor, torch.Tensor], object]] = {
    "x + y": lambda x, y: x + y,
    "x.mul_(y)": lambda x, y: x.mul_(y),
    "x[:8]": lambda x, y: x[:8],
    "x.sum()": lambda x, y: x.sum(),
}


@contextlib.contextmanager
def _recording() -> Iterator[None]:
    target = target_for(ARCH)
    with virtual_gpu(target), capturing(Session(ARCH)), Recorder(NullDevice(target)).recording():
        yield


@contextlib.contextmanager
def _emulated_card() -> Iterator[None]:
    device = Emulator(target_for(ARCH), options_for(ExistingTests(), ()))
    with capturing(Session(ARCH)), extended_card(device, device.target):
        yield


SETTINGS: dict[str, Callable[[], contextlib.AbstractContextManager[None]]] = {
    "plain torch": contextlib.nullcontext,
    "virtual GPU": lambda: virtual_gpu(target_for(ARCH)),
    "emulated card": _emulated_card,
    "onto the tape": _recording,
}


def recurrence(device: str) -> float:
    """The reference of a gated delta rule, forward and backward: about 24,000 operations on 256 to 16,384 elements."""
    tokens, heads, width = 256, 4, 64
    q, k, v = (torch.randn(heads, tokens, width, device=device).div(8).requires_grad_() for _ in range(3))
    decay, beta = (torch.rand(heads, tokens, device=device).requires_grad_() for _ in range(2))
    start = time.process_time()
    state, out = torch.zeros(heads, width, width, device=device), torch.zeros_like(v)
    for i in range(tokens):
        state = state * (-decay[:, i]).exp()[..., None, None]
        update = (v[:, i] - (state * k[:, i][..., None]).sum(-2)) * beta[:, i][..., None]
        state = state + k[:, i].unsqueeze(-1) * update.unsqueeze(-2)
        out[:, i] = torch.einsum("hk,hkv->hv", q[:, i], state)
    out.sum().backward()
    return time.process_time() - start


def reference() -> None:
    plain, ours = [], []
    for _ in range(5):
        plain.append(recurrence("cpu"))
        with _emulated_card():
            ours.append(recurrence("cuda"))
    print(f"a reference: {min(ours):.2f} s, {min(ours) / min(plain):.1f} times plain torch's {min(plain):.3f} s")


def operations() -> None:
    least = {(setting, name): math.inf for setting in SETTINGS for name in OPERATIONS}
    for _ in range(ROUNDS):
        for setting, enter in SETTINGS.items():
            with enter():
                x, y = (torch.ones(64, device="cpu" if setting == "plain torch" else "cuda") for _ in range(2))
                for name, operate in OPERATIONS.items():
                    start = time.process_time()
                    for _ in range(CALLS):
                        operate(x, y)
                    least[setting, name] = min(least[setting, name], (time.process_time() - start) / CALLS)
    print(f"{'':14}", *(f"{name:>16}" for name in OPERATIONS))
    for setting in SETTINGS:
        times = [(least[setting, name], least["plain torch", name]) for name in OPERATIONS]
        print(f"{setting:14}", *(f"{ours * 1e6:6.1f} us {ours / plain:4.1f} x" for ours, plain in times))


if __name__ == "__main__":
    torch.set_num_threads(1)
    operations()
    reference()
