"""The list of probes, and how close to the card's each result must be."""

import hashlib
import json
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
import triton

RELEASE = triton.__version__.rpartition(".")[0]
RECORDED = Path(__file__).parent.parent / "recorded"
_INTEGERS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_KEPT_VALUES = 128


def bits_of(tensor):
    return tensor.cpu().contiguous().view(_INTEGERS[tensor.element_size()]).numpy().ravel()


@dataclass(frozen=True)
class Exact:
    """Every bit is the card's. So only a digest is kept."""

    any_nan: bool = False

    def kept(self, result):
        bits = bits_of(result)
        if self.any_nan:
            bits = np.where(result.cpu().double().isnan().numpy().ravel(), 1, bits)
        return np.frombuffer(hashlib.sha256(bits.tobytes()).digest()[:8], np.uint8)

    def difference(self, result, kept):
        return "" if np.array_equal(self.kept(result), kept) else "its bits are not the card's"


@dataclass(frozen=True)
class Within:
    """So many units in the last place, plus an absolute error. Infinities and NaNs are in the card's places."""

    ulps: float
    absolute: float = 0.0

    def kept(self, result):
        bits = bits_of(result)
        return bits[:: len(bits) // _KEPT_VALUES | 1]

    def difference(self, result, kept):
        ours, cards = (torch.tensor(bits).view(result.dtype).double() for bits in (self.kept(result), kept))
        format = torch.finfo(result.dtype)
        ulp = format.eps * cards.abs().clamp(min=format.tiny).log2().floor().exp2()
        is_close = cards.isfinite() & ((ours - cards).abs() <= self.ulps * ulp + self.absolute)
        wrong = (~(is_close | (ours == cards) | (ours.isnan() & cards.isnan()))).nonzero().ravel().tolist()
        return "; ".join(f"[{at}] is {ours[at].item()!r}, and {cards[at].item()!r} on the card" for at in wrong[:4])


BITS = Exact()
VALUES = Exact(any_nan=True)
"""For arithmetic on floats, which may give any NaN."""


@dataclass(frozen=True)
class Probe:
    run: Callable
    """Launches a kernel, and yields a name, a tensor and a bound for each result."""
    archs: tuple[str, ...]


PROBES = {}


def add(name, run, *args, archs=("sm_80", "sm_90"), since="3.6", **kwargs):
    assert name not in PROBES, name
    if since <= RELEASE:
        PROBES[name] = Probe(partial(run, *args, **kwargs), archs)


def probe(run):
    add(run.__name__, run)


def hopper_probe(run):
    add(run.__name__, run, archs=("sm_90",))


def name_of(dtype):
    return str(dtype).removeprefix("torch.")


def encoded(kept):
    return b64encode(zlib.compress(kept.tobytes())).decode()


@cache
def _recorded(release):
    return json.loads((RECORDED / f"probes-{release}.json").read_text())


def on_the_card(arch, name, output, dtype):
    """What `kept` gave there."""
    results = _recorded("3.6")["sm_90"].get(name, {}) | _recorded(RELEASE)[arch].get(name, {})
    return np.frombuffer(zlib.decompress(b64decode(results[output])), dtype)
