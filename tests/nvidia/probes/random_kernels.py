"""Kernels drawn from a seed: integer arithmetic, conversions and moves between lanes on a tile, in loops and branches.

Their floats hold only small whole numbers, so every result is exact however the compiler orders or fuses them.
"""

import linecache
import random as drawing

import torch
import triton
import triton.language as tl

from .inputs import random, zeros
from .registry import BITS, add

KEPT_SEEDS = range(24)
_STEPS = [
    "{x} + {y} * {k}",
    "{x} - ({y} ^ {k})",
    "({x} << ({y} & 31)) | ({y} >> {s})",
    "{x} // (({y} & 1023) + 1) + {y} % {k}",
    "tl.where({x} < {y}, {x} * {k}, ~{y})",
    "tl.maximum({x}, {y}) ^ tl.abs({y} >> 1)",
    "{x}.to(tl.int8).to(tl.int32) + {y}.to(tl.uint16).to(tl.int32)",
    "({x}.to(tl.int64) * {y} >> {s}).to(tl.int32)",
    "{x}.to(tl.float32).to(tl.bfloat16).to(tl.int16, bitcast=True) + {y}",
    "(({x} >> 16).to(tl.float16) * 0.25).to(tl.int32) ^ {y}",
    "{x} + tl.sum({y}, {axis}, keep_dims=True)",
    "{x} ^ tl.max({y}, {axis}, keep_dims=True)",
    "{x} + tl.cumsum({y}, {axis})",
    "tl.reshape(tl.trans({x}), (M, N)) + {y}",
    "tl.gather({x}, {y} & ((M, N)[{axis}] - 1), {axis})",
    "tl.load(a + ({x} & (M * N - 1)), {y} > 0, other={k})",
    "{x} + tl.dot(({x} & 7).to(tl.float16), tl.dot(tl.trans({y} & 1).to(tl.bfloat16), ({x} & 1).to(tl.bfloat16))"
    ".to(tl.float16)).to(tl.int32)",
]
_AROUND = ["", "", "", "if tl.program_id(0) == 1: ", "for _ in range(tl.program_id(0) + 1): "]


def source_of(seed):
    draw = drawing.Random(seed).random  # the one method whose numbers Python promises to keep

    def choose(options):
        return options[int(draw() * len(options))]

    lines = ["at = tl.arange(0, M)[:, None] * N + tl.arange(0, N)", "x = tl.load(a + at)"]
    lines += ["y = tl.load(a + M * N + at, at < n, other=-1)", "z = x + tl.program_id(0)"]
    for _ in range(8):
        names = {"x": choose("xyz"), "y": choose("xyz"), "k": choose(range(1, 999)), "s": choose(range(1, 31))}
        step = f"{choose('xyz')} += {choose(_STEPS).format(**names, axis=choose((0, 1)))}"
        lines.append(choose(_AROUND) + step)
    lines.append("tl.store(out + tl.program_id(0) * M * N + at, x ^ y * 3 ^ z * 5)")
    header = "def kernel(a, out, n, M: tl.constexpr, N: tl.constexpr):\n"
    return (
        header + "".join(f"    {line}\n" for line in lines),
        choose((16, 32, 64)),
        choose((16, 32)),
        choose((1, 4, 8)),
    )


def run(seed):
    source, rows, columns, warps = source_of(seed)
    file, names = f"random_kernel_{seed}.py", {"tl": tl, "__name__": __name__}
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    exec(compile(source, file, "exec"), names)
    a, out = random(torch.int32, 2, rows, columns, seed=seed), zeros(torch.int32, 2, rows, columns)
    triton.jit(names["kernel"])[(2,)](a, out, rows * columns - 37, rows, columns, num_warps=warps)
    yield "all", out, BITS


for seed in KEPT_SEEDS:
    add(f"random_{seed}", run, seed)
