"""Which sizes are worth trying, and how to find the one at which something changes."""

import collections
import math
import random
import re
from collections.abc import Callable, Iterable, Mapping

from irguard.authoring.sizes import Size
from irguard.model import Launch, Target

Point = Mapping[str, int]
"""Values for some of the sizes. The others keep their defaults."""

HIGHEST = 1 << 48
"""For a size whose range nobody has declared."""
_MOST_TILES = 8
_LARGEST_TILE = 1 << 16
_COUNTS = (1 << 15, 1 << 16, 1 << 24, 1 << 31)
"""Where a count outgrows an i16, a grid's y and z, an f32's exact integers, and an i32."""
_CONSTANT = re.compile(r"= (icmp|mul|shl|[us]div|[us]rem) [a-z ]*i(?:32|64) (%[\w.]+), (\d+)\b")
_WORKGROUP_ID = re.compile(r"(%[\w.]+) = [^\n]*(?:workgroup\.id|= (?:[sz]ext|trunc)[a-z ]* i\d+ (%[\w.]+))")


def tiles_of(launches: Iterable[Launch], target: Target) -> list[int]:
    """The constants that the kernels scale a workgroup's id by, compare with or divide by, the likeliest first."""
    votes: collections.Counter[int] = collections.Counter()
    for launch in {launch.program: launch for launch in launches}.values():
        ids: set[str] = set()
        for name, source in _WORKGROUP_ID.findall(launch.program.device_ir):
            ids.update([name] if not source or source in ids else [])
        for opcode, operand, text in set(_CONSTANT.findall(launch.program.device_ir)):
            constant = 1 << min(int(text), 63) if opcode == "shl" else int(text)
            weight = 100 if operand in ids else 0 if opcode == "shl" else 1 if opcode == "mul" else 3
            votes[constant] = max(votes[constant] + bool(weight), weight)
        votes[math.prod(launch.block)] += 50
    votes[target.wave_size] += 50
    ranked = sorted((tile for tile in votes if 2 < tile <= _LARGEST_TILE and votes[tile]), key=lambda t: (-votes[t], t))
    return ranked[:_MOST_TILES]


def limits_of(target: Target) -> tuple[int, ...]:
    return (*_COUNTS, target.compute_units)


def last_where(holds: Callable[[int], bool], low: int, high: int, step: int) -> int:
    """`holds` is taken to be true at `low` and false at `high`. Round numbers come first, as few refuse them."""
    low, high = low // step, high // step
    while high - low > 1:
        shift = max((low ^ (high - 1)).bit_length() - 1, 0) if low >= 0 else (high - 1).bit_length()
        middle = (high - 1) >> shift << shift
        low, high = (middle, high) if holds(middle * step) else (low, middle)
    return low * step


def largest(size: Size, holds: Callable[[int], bool]) -> int:
    """The largest value at which something still holds, or the size's first."""
    return size.last if holds(size.last) else last_where(holds, size.first, size.last, size.multiple_of)


def nearest(size: Size, value: int) -> int:
    return min(max(value // size.multiple_of * size.multiple_of, size.first), size.last)


def at_random(sizes: Mapping[str, Size], generator: random.Random, highest: int) -> Point:
    """Each order of magnitude is as likely as another."""

    def drawn(size: Size) -> int:
        top = max(min(size.last, highest), size.first, 1)
        return nearest(size, round(math.exp(generator.uniform(math.log(max(size.first, 1)), math.log(top)))))

    return {name: drawn(size) for name, size in sizes.items()}
