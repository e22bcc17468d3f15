"""What irguard pins and checks of gdn_decode: every band of the dispatch table, in each pairing of dtypes."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

import irguard
from irguard import Case, Indices, Input, Output, Size, State

from ..common.checks import DTYPES
from . import host
from .dispatch import TABLE, bands, select_tile
from .reference import gdn_decode_reference
from .spec import ARCHS, Spec, Tile

DIM = 128
DEFAULT_HEADS = (16, 32)
FIRST_PAGE_PAST_I32 = 2**31 // (DEFAULT_HEADS[1] * DIM * DIM)
BUDGET = {"spills": 0, "scratch": 0, "lds": 0, "vgprs": 168, "occupancy": 3}
SIZES = {"batch": Size(0, 1 << 16), "pages": Size(6, 1 << 24), "k_heads": Size(1, 64)}

TILES = {"w{}k{}v{}".format(*tile): tile._asdict() for _, tile in bands()}
PRECISIONS = {
    "bf16": {"dtype": "bf16", "state_dtype": "bf16"},
    "f16": {"dtype": "f16", "state_dtype": "f16"},
    "f32state": {"dtype": "bf16", "state_dtype": "f32"},
}
CONFIGS = {f"{band}-{name}": tile | dtypes for band, tile in TILES.items() for name, dtypes in PRECISIONS.items()}


def _pages(indices: Sequence[int]) -> Indices:
    return Indices(torch.tensor(indices, dtype=torch.int32), into="state", idle=host.IDLE, unique=True)


@dataclass(frozen=True)
class Decoder:
    """Makes cases for one build. Head counts are run-time arguments, so a few heads exercise the code that ships."""

    tile: Tile | None
    dtype: torch.dtype = torch.bfloat16
    state_dtype: torch.dtype = torch.bfloat16
    heads: tuple[int, int] = (2, 4)
    k_dim: int = DIM
    v_dim: int = DIM
    normalize_qk: bool = True

    def case(self, name: str, reads: Sequence[int], writes: Sequence[int], pages: int = 0, **options: Any) -> Case:
        batch, pool = len(reads), max([pages - 2, *reads, *writes]) + 2
        k_heads, v_heads = self.heads
        return Case(
            name,
            args={
                "q": Input((batch, 1, k_heads, self.k_dim), self.dtype),
                "k": Input((batch, 1, k_heads, self.k_dim), self.dtype),
                "v": Input((batch, 1, v_heads, self.v_dim), self.dtype),
                "a": Input((batch, 1, v_heads), self.dtype),
                "b": Input((batch, 1, v_heads), self.dtype),
                "dt_bias": Input((v_heads,), self.dtype),
                # Decays from 0.3 to 0.95 or so: the old state neither vanishes nor passes through unchanged.
                "a_log": Input(torch.linspace(-2.5, 0.0, v_heads)),
                "read_indices": _pages(reads),
                "write_indices": _pages(writes),
                "state": State((pool, v_heads, self.v_dim, self.k_dim), self.state_dtype),
                "out": Output((batch, 1, v_heads, self.v_dim), self.dtype),
            },
            launch=functools.partial(host.gdn_decode, tile=self.tile, normalize_qk=self.normalize_qk),
            reference=functools.partial(gdn_decode_reference, normalize_qk=self.normalize_qk),
            **options,
        )

    def mixed_lanes(self, batch: int = 5, pages: int = 6) -> Case:
        """In place, idle, read -1 with a valid write index, the reverse, and a moved page. Any more are in place."""
        more = range(5, batch)
        return self.case("mixed-lanes", [1, -1, -1, 4, 2, *more][:batch], [1, -1, 3, -1, 0, *more][:batch], pages)

    def production(self, name: str, reads: Sequence[int], writes: Sequence[int], timed: bool = False) -> Case:
        # Rows of the state are independent, so the reference can take a slice of DV at a time.
        return self.case(name, reads, writes, sampled=True, chunks={"state": 2, "v": 3, "out": 3}, timed=timed)


@irguard.suite(archs=ARCHS, configs=CONFIGS, budget=BUDGET, sizes=SIZES)
def gdn_decode(
    warps: int,
    warp_threads_k: int,
    blocks_per_v_dim: int,
    dtype: str,
    state_dtype: str,
    batch: int = 5,
    pages: int = 6,
    k_heads: int = 2,
) -> Iterator[Case]:
    tile = Tile(warps, warp_threads_k, blocks_per_v_dim)
    decoder = Decoder(tile, DTYPES[dtype], DTYPES[state_dtype])
    yield replace(decoder, heads=(k_heads, 2 * k_heads)).mixed_lanes(batch, pages)
    yield replace(decoder, heads=(1, 1)).case("eight-steps", reads=[0], writes=[0], steps=8)

    dispatched = replace(decoder, tile=None, heads=DEFAULT_HEADS)
    if tile == select_tile(256):
        yield dispatched.production("batch-256", reads=range(256), writes=[*range(128), *range(256, 384)], timed=True)
    if tile == select_tile(2) and state_dtype == "bf16":
        far = FIRST_PAGE_PAST_I32
        yield dispatched.case("default-size", reads=[1], writes=[0])
        yield dispatched.production("page-past-2^31", reads=[far + 1, 3], writes=[far + 1, far])


@irguard.space(
    gdn_decode,
    TABLE,
    tiles={"warps": (1, 2, 4, 8, 16), "warp_threads_k": (1, 2, 4, 8, 16), "blocks_per_v_dim": (1, 2, 4, 8, 16, 32)},
    bands={"max_batch": (4, 32, 128, None)},
)
def gdn_tiles(arch: str, max_batch: int | None, **sizes: int) -> Iterator[Case]:
    decoder, pages = Decoder(Spec(arch, Tile(**sizes)).tile), range(max_batch or 256)
    yield decoder.mixed_lanes()
    yield replace(decoder, heads=DEFAULT_HEADS).production(f"batch-{len(pages)}", pages, pages, timed=True)


@irguard.suite(archs=ARCHS, budget=BUDGET, sizes=SIZES)
def gdn_decode_raw(batch: int = 5, pages: int = 6, k_heads: int = 2) -> Case:
    """q and k as given, f16 inputs over an f32 state, and heads that are not square."""
    decoder = Decoder(Tile(2, 8, 2), torch.float16, torch.float32, k_dim=64, v_dim=96, normalize_qk=False)
    return replace(decoder, heads=(k_heads, 2 * k_heads)).mixed_lanes(batch, pages)
