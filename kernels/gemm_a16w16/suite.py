"""What irguard pins and checks of gemm_a16w16: every row of the tuned table, with a contiguous and a strided `out`."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

import irguard
from irguard import Case, Input, Output, Scratch, Size

from ..common.checks import DTYPES
from . import host
from .dispatch import TABLE, Layer, tile_of, tuned_gemm, tuned_tiles
from .reference import gemm_reference
from .spec import ARCHS, Problem, Spec, Tile
from .splitk import SEMAPHORE_WORDS

BUDGET = {"spills": 0, "scratch": 0, "lds": 64 << 10, "vgprs": 192}
ROWS = irguard.table(
    TABLE,
    config=lambda row: {"arch": row["arch"], "row": row},
    id=lambda config: "{dtype}-{out_dtype}{0}-n{n}k{k}-m{m}".format("-bias" * config["row"]["bias"], **config["row"]),
)


@dataclass(frozen=True)
class Multiplier:
    """Makes cases for one build. Sizes are run-time arguments, so a small case exercises the code that ships."""

    tile: Tile
    dtype: torch.dtype = torch.bfloat16
    out_dtype: torch.dtype = torch.bfloat16
    bias: bool = False

    def arguments(self, m: int, n: int, k: int, margin: int = 0) -> dict[str, Any]:
        """With a margin, each tensor is the middle columns of a wider one, as little aligned as is allowed."""

        def inset(columns: int, by: int) -> Callable[[torch.Tensor], torch.Tensor] | None:
            return (lambda parent: parent[..., by : by + columns]) if margin else None

        arguments: dict[str, Any] = {
            "a": Input((m, k + 2 * margin), self.dtype, view=inset(k, margin)),
            "b": Input((n, k + 3 * margin), self.dtype, view=inset(k, margin)),
            "out": Output((m, n + 2 * margin), self.out_dtype, view=inset(n, 2), atol=self._atol(k)),
        }
        if self.bias:
            arguments["bias"] = Input((n + margin,), self.dtype, view=inset(n, 1))
        return arguments

    def _atol(self, k: int) -> float | None:
        """Split-K rounds a 16-bit C once for each split, at the size of a partial sum: about sqrt(K)."""
        if self.tile.split_k == 1 or self.out_dtype == torch.float32:
            return None
        return float(max(2, self.tile.split_k) * torch.finfo(self.out_dtype).eps * k**0.5)

    def case(self, name: str, arguments: dict[str, Any], **options: Any) -> Case:
        return Case(name, arguments, functools.partial(host.gemm_a16w16, tile=self.tile), _reference, **options)

    def ragged(self, name: str, margin: int = 0, m: int | None = None, n: int = 0, k: int = 0) -> Case:
        """Two tiles each way, the lower ones nearly empty, and three steps of K so that a stage is used again."""
        tile = self.tile
        m, n, k = tile.tile_m + 3 if m is None else m, n or 2 * tile.tile_n, k or 3 * tile.tile_k * tile.split_k
        return self.case(name, self.arguments(m, n, k, margin))

    def one_step(self) -> Case:
        """One row and one step of K. The semaphores hold what an aborted launch might leave."""
        arguments = self.arguments(1, self.tile.tile_n, self.tile.tile_k * self.tile.split_k)
        if self.tile.split_k > 1:
            arguments["semaphores"] = Scratch(torch.full((SEMAPHORE_WORDS,), 0x5A5A5A5A5A5A))
        return self.case("one-step", arguments)

    def production(self, name: str, m: int, n: int, k: int, timed: bool = False) -> Case:
        return self.case(name, self.arguments(m, n, k), sampled=True, chunks={"a": 0, "out": 0}, timed=timed)


def _reference(semaphores: torch.Tensor | None = None, **operands: torch.Tensor) -> None:
    gemm_reference(**operands)


def _multiplier(row: dict[str, Any]) -> Multiplier:
    return Multiplier(tile_of(row), DTYPES[row["dtype"]], DTYPES[row["out_dtype"]], row["bias"])


def sizes_of(tile: Tile) -> dict[str, Size]:
    step = tile.tile_k * tile.split_k
    return {"m": Size(0, 2**31 - 1), "n": Size(1, 1 << 18, tile.tile_n), "k": Size(1, 1 << 16, step)}


@irguard.suite(archs=ARCHS, configs=ROWS, budget=BUDGET, sizes=lambda row: sizes_of(tile_of(row)))
def gemm_a16w16(arch: str, row: dict[str, Any], m: int | None = None, n: int = 0, k: int = 0) -> Iterator[Case]:
    gemm = _multiplier(row)
    yield gemm.ragged("ragged", 0, m, n, k)
    yield gemm.one_step()

    m, n, k = row["m"], row["n"], row["k"]
    serves_larger_m = m == max(tuned_tiles()[Layer(arch, gemm.dtype, gemm.out_dtype, gemm.bias, n, k)])
    if serves_larger_m:
        m = Spec(arch, gemm.tile, gemm.dtype, gemm.out_dtype).largest_m(n, k)
    arguments, chunks = gemm.arguments(m, n, k), {"a": 0, "out": 0}
    yield Case("largest", arguments, tuned_gemm, _reference, sampled=True, chunks=chunks, timed=True)
    if serves_larger_m and k == 1280:
        yield gemm.production("c-past-2^31", 360_448, 6144, k)


@irguard.space(
    gemm_a16w16,
    TABLE,
    tiles={"tile_m": (16, 32, 64, 128), "tile_n": (32, 64, 128), "tile_k": (32, 64, 128)}
    | {"waves_m": (1, 2), "waves_n": (2,), "split_k": (1, 2, 4, 8)},
    bands={"m": (16, 32, 512, 4096)},
)
def gemm_tiles(arch: str, dtype: str, out_dtype: str, bias: bool, m: int, n: int, k: int, **sizes: int) -> list[Case]:
    gemm = Multiplier(Tile(**sizes), DTYPES[dtype], DTYPES[out_dtype], bias)
    Spec(arch, gemm.tile, gemm.dtype, gemm.out_dtype, bias).check(Problem(m, n, k, k, k, n))
    return [gemm.ragged("ragged"), gemm.one_step(), gemm.production(f"m-{m}", m, n, k, timed=True)]


@irguard.suite(archs=ARCHS, configs=ROWS, budget=BUDGET, sizes=lambda row: sizes_of(tile_of(row)))
def gemm_a16w16_strided(row: dict[str, Any], m: int | None = None, n: int = 0, k: int = 0) -> Case:
    return _multiplier(row).ragged("inset", 8, m, n, k)
