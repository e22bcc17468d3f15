"""Random kernels whose index arithmetic is right, each with the sums that exact integers give."""

import random
from dataclasses import dataclass

import numpy as np

GROUPS, LANES, ELEMENTS = 3, 64, 1 << 17
_SCALARS = ("n", "a", "b", "wide")
_HEADER = """import triton
import triton.language as tl


@triton.jit(do_not_specialize={unspecialized})
def kernel(x, out, n, a, b, wide: tl.int64, pitch, far):
    pid, lane = tl.program_id(0), tl.arange(0, 64)
    total = tl.zeros([64], tl.int32)
"""
_LOOPS = {
    "for k in range(n):": lambda n: range(n),
    "for k in range(n - 1, -1, -1):": lambda n: range(n - 1, -1, -1),
    "for k in range(n, 0, -2):": lambda n: range(n, 0, -2),
    "for j in range(n):\n        k = n - 1 - j": lambda n: range(n - 1, -1, -1),
    "for j in range(1, n + 1):\n        k = n - j": lambda n: range(n - 1, -1, -1),
    "for j in range(tl.cdiv(n, 2)):\n        k = tl.cdiv(n, 2) - j - 1": lambda n: range(-(-n // 2) - 1, -1, -1),
    "for k in range(-n, 0):": lambda n: range(-n, 0),
    "k = n\n    while k > 0:\n        k -= 1": lambda n: range(n - 1, -1, -1),
}


@dataclass(frozen=True)
class Term:
    text: str
    exact: np.ndarray
    """By workgroup, round and lane."""


@dataclass(frozen=True)
class RandomKernel:
    source: str
    scalars: tuple[int, ...]
    """All but `far`, with which it is right if that is 0."""
    sums: np.ndarray
    """What it stores if each element of `x` is its own index."""
    wrapping_far: tuple[int, ...]
    """With each of these the offsets wrap: upwards and downwards to where they were, and out of the tensor."""


def _truncated(x, y):
    return np.sign(x) * (abs(x) // y)


class _Terms:
    def __init__(self, rng, leaves):
        self._rng, self._leaves = rng, leaves

    def make(self, depth):
        """Made anew until it is small, so that no step of it wraps."""
        while abs((term := self._make(depth)).exact).max() >= 1 << 20:
            pass
        return term

    def _make(self, depth):
        rng = self._rng
        if not depth:
            return rng.choice(self._leaves)
        left, right = self.make(depth - 1), self.make(rng.randrange(depth))
        x, y, p, q = left.text, right.text, left.exact, right.exact
        c, bits = rng.choice([1, 1, 2, 3, 7, 16, 33, 64]), rng.randint(1, 5)
        forms = [
            (f"({x} + {y})", p + q),
            (f"({x} - {y})", p - q),
            (f"({x} - {c})", p - c),
            (f"({c} - {x})", c - p),
            (f"({x} - 1 - {y})", p - 1 - q),
            (f"(-{x})", -p),
            (f"(~{x})", ~p),
            (f"({x} * {y})", p * q),
            (f"({x} * {c})", p * c),
            (f"({x} * -{c})", p * -c),
            (f"({x} << {bits})", p << bits),
            (f"({x} >> {bits})", p >> bits),
            (f"({x} // {c})", _truncated(p, c)),
            (f"({x} % {c})", np.fmod(p, c)),
            (f"({x} // (tl.abs({y}) + 1))", _truncated(p, abs(q) + 1)),
            (f"({x} % (tl.abs({y}) + 1))", np.fmod(p, abs(q) + 1)),
            (f"tl.cdiv({x}, {c})", _truncated(p + c - 1, c)),
            (f"({x} & {2**bits - 1})", p & 2**bits - 1),
            (f"({x} & -{2**bits})", p & -(2**bits)),
            (f"({x} | {c})", p | c),
            (f"({x} ^ {c})", p ^ c),
            (f"tl.minimum({x}, {y})", np.minimum(p, q)),
            (f"(tl.minimum({x}, {c}) - 1)", np.minimum(p, c) - 1),
            (f"tl.maximum({x} - {c}, 0)", np.maximum(p - c, 0)),
            (f"tl.where({x} < {y}, {x}, {y} - {c})", np.where(p < q, p, q - c)),
            (f"tl.where({x} > {c}, -{c}, {y})", np.where(p > c, -c, q)),
            (f"tl.cast({x}, tl.int64)", p),
            (f"tl.cast({x}, tl.int32)", p),
        ]
        return Term(*rng.choice(forms))


def random_kernel(seed):
    rng = random.Random(seed)
    while (kernel := _attempt(rng)) is None:
        pass
    return kernel


def _attempt(rng):
    """None unless some lane reads."""
    scalars = {name: rng.randint(2, 9 if name == "n" else 70) for name in _SCALARS}
    loop, shift = rng.choice(list(_LOOPS)), rng.randint(2, 8)
    lane = np.arange(LANES).reshape(1, 1, -1)
    leaves = [Term(name, np.full((1, 1, 1), value)) for name, value in scalars.items()]
    leaves += [Term("pid", np.arange(GROUPS).reshape(-1, 1, 1))]
    leaves += [Term("k", np.array(_LOOPS[loop](scalars["n"])).reshape(1, -1, 1))] * 3
    row = _Terms(rng, leaves).make(rng.randint(0, 3))
    column = _Terms(rng, [*leaves, *[Term("lane", lane)] * 8]).make(rng.randint(0, 2))
    back = rng.choice([0, 1, 1, 2, 5])
    scaled = rng.choice([f"row * {1 << shift}", f"(row << {shift})", "row * pitch"])
    at = ((row.exact - back) << shift) + column.exact + lane
    at = np.broadcast_to(at, (GROUPS, leaves[-1].exact.size, LANES))
    is_inside = (at >= 0) & (at < ELEMENTS)
    if not is_inside.any():
        return None
    # Under a mask on the row as well, a wrap out of the tensor would read nothing.
    address = rng.choice([f"x + ({scaled} + column)", f"x + {scaled} + column", f"x + column + {scaled}"])
    mask = "" if is_inside.all() and rng.random() < 0.5 else f", (at >= 0) & (at < {ELEMENTS}), 0"
    unspecialized = [name for name in (*_SCALARS, "pitch") if rng.random() < 0.6]
    source = _HEADER.format(unspecialized=[*unspecialized, "far"])
    source += f"""    {loop}
        near = {row.text}
        row = tl.cast(near + far - {back}, tl.int32)
        column = {column.text} + lane
        at = (near - {back}) * {1 << shift} + column
        total += tl.load({address}{mask})
    tl.store(out + pid * 64 + lane, total)
"""
    turn = 1 << 32 - shift
    sums = (at * is_inside).sum(axis=1)
    return RandomKernel(source, (*scalars.values(), 1 << shift), sums, (turn, -turn, turn * 5 // 4))
