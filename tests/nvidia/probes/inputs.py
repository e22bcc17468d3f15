"""Inputs that are the same on every machine. NumPy promises that of `RandomState`, and torch of no generator."""

import itertools
import math

import numpy as np
import torch

_SIGNED = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


def edges(dtype):
    if not dtype.is_floating_point:
        bits = 8 * dtype.itemsize
        top = 1 << bits - 1
        numbers = [0, 1, -1, 2, 7, -8, 31, 32, 33, 64, top - 1, -top, 1 - top, top // 2, top // 2 + 1, top // 3]
        if bits > 16:
            numbers += [255, 65535, 2**24 + 1, -(2**24) - 3]
        return torch.tensor(numbers, dtype=_SIGNED[dtype.itemsize]).view(dtype)
    f = torch.finfo(dtype)
    numbers = [0.0, -0.0, 1.0, -1.0, math.inf, -math.inf, math.nan, f.max, -f.max, f.tiny, -f.tiny / 2, f.tiny * f.eps]
    numbers += [0.5, -1.5, 2.5, 1 + f.eps, 1 - f.eps / 2, 127.5, -129.0, 300.0, 464.0, 65520.0, 2.0**31, -(2.0**63)]
    numbers += [1 + 2.0**-8, 1 + 2.0**-11, 1 + 3 * 2.0**-11, 2.0**-25, 2.0**32, 61440.0]
    return torch.tensor(numbers, dtype=torch.float64).to(dtype)


def random(dtype, *shape, seed=0):
    """Any bits for an integer. For a float, of a normal distribution."""
    state = np.random.RandomState(seed)
    if dtype.is_floating_point:
        return torch.tensor(state.standard_normal(shape)).float().to(dtype).cuda()
    octets = state.randint(0, 256, math.prod(shape) * dtype.itemsize).astype(np.uint8)
    return torch.tensor(octets).view(dtype).reshape(shape).cuda()


def whole(dtype, *shape, seed=0, low=-4, high=5):
    """Small whole numbers, whose sums of products are exact in any order."""
    return torch.tensor(np.random.RandomState(seed).randint(low, high, shape)).float().to(dtype).cuda()


def operands(dtype, size):
    """Three vectors. The first two start with every pair of edge values, or as many as fit, and end at random."""
    special = edges(dtype)
    count = len(special)
    pairs = [(first, (first + step) % count) for step, first in itertools.product(range(count), repeat=2)]
    places = torch.tensor([(x, y, (x + 3 * y) % count) for x, y in pairs[: size * 7 // 8 if size > 128 else 2 * count]])
    vectors = []
    for seed in range(3):
        state = np.random.RandomState(seed)
        if dtype.is_floating_point:
            vector = torch.tensor(np.ldexp(state.uniform(-1, 1, size), state.randint(-3, 7, size))).to(dtype)
        else:
            vector = random(dtype, size, seed=seed).cpu()
        signed = _SIGNED[dtype.itemsize]
        vector.view(signed)[: len(places)] = special.view(signed)[places[:, seed]]
        vectors.append(vector.cuda())
    return vectors


def zeros(dtype, *shape):
    return torch.zeros(shape, dtype=_SIGNED[dtype.itemsize]).view(dtype).cuda()
