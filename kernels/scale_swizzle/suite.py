"""What irguard pins and checks of scale_swizzle: both widths of load, on wave64 and wave32."""

import functools
from collections.abc import Iterator, Sequence

import torch

import irguard
from irguard import Case, Input, Output, Size

from . import host
from .reference import scale_swizzle_reference
from .spec import ARCHS, STAGING_BYTES, swizzled_bytes

BUDGET = {"spills": 0, "scratch": 0, "lds": STAGING_BYTES, "vgprs": 96}
SIZES = {"experts": Size(1, 1024), "last_rows": Size(0, 1 << 30), "columns": Size(4, 4096, multiple_of=4)}


def swizzle_case(name: str, counts: Sequence[int], columns: int, workgroups: int | None = None) -> Case:
    rows = sum(counts) + 5  # a token buffer is seldom full
    return Case(
        name,
        args={
            "scales": Input((rows, columns), torch.uint8),
            "row_counts": Input(torch.tensor(counts, dtype=torch.int32)),
            "out": Output((swizzled_bytes(rows, columns, len(counts)),), torch.uint8),
        },
        launch=functools.partial(host.scale_swizzle, workgroups=workgroups),
        reference=scale_swizzle_reference,
    )


def persistent_case(experts: int, last_rows: int, columns: int) -> Case:
    counts = [256 + expert % 2 for expert in range(experts - 1)] + [last_rows]
    return swizzle_case("persistent", counts, columns, workgroups=2 if sum(counts) < 4096 else None)


@irguard.suite(archs=ARCHS, configs={"dwords": {"ragged": 0}, "bytes": {"ragged": 1}}, budget=BUDGET, sizes=SIZES)
def scale_swizzle(ragged: int, experts: int = 3, last_rows: int = 1, columns: int = 256) -> Iterator[Case]:
    # One expert fills the staging buffer exactly, one is cut in two, and two workgroups share the four items.
    yield persistent_case(experts, last_rows, columns - ragged)

    more_experts_than_lanes = [0] * 70
    more_experts_than_lanes[1::17] = [3, 128, 129, 40, 7]
    yield swizzle_case("empty-experts", more_experts_than_lanes, columns=8 - ragged)
