"""`mma.sync`, and what it has in common with `wgmma`.

Four lanes share a row of A or a column of B, and take turns along k, one register each. Products are summed in f32.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from irguard.ir import types
from irguard.kernel.arrays import Array, signed
from irguard.kernel.builder import Builder
from irguard.kernel.context import Context
from irguard.kernel.instructions.nvvm.block import TYPES, Ptx, statement
from irguard.kernel.instructions.nvvm.conversions import FP8
from irguard.kernel.instructions.nvvm.syntax import members
from irguard.kernel.lanes import require_whole_waves
from irguard.kernel.matrix_product import ElementDecoder, Factor, float_decoder, integer_decoder, unpack
from irguard.kernel.operations import Converge, Value
from irguard.model import targets

ELEMENT_BYTES = {"f16": 2, "bf16": 2, "tf32": 4, "f64": 8, "s8": 1, "u8": 1, **dict.fromkeys(FP8, 1)}
ACCUMULATORS = {"f32": "f32", "f16": "f16x2", "s32": "s32", "f64": "f64"}
"""The type of a register that holds each."""


@dataclass(frozen=True)
class Rows:
    """A, or B transposed, as floats."""

    value: Value
    shape: tuple[int, int]

    def matrices(self, x: Array) -> Array:
        return x.reshape(*x.shape[:2], *self.shape)


def _tf32(octets: Array) -> Array:
    """The low 13 bits are ignored."""
    return np.asarray(octets.view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32)


def decoder(b: Builder, name: str) -> ElementDecoder:
    if name in FP8:
        b.require(targets.HOPPER, "products of fp8")
        return FP8[name].unpack
    if name in ("s8", "u8"):
        return integer_decoder(8, name == "s8")
    return _tf32 if name == "tf32" else float_decoder(b, name)


def shape_of(p: Ptx) -> tuple[int, int, int]:
    match = re.fullmatch(r"m(\d+)n(\d+)k(\d+)", p.need("m*")) or p.refuse()
    return int(match[1]), int(match[2]), int(match[3])


@cache
def _runs(rows: int, registers: int) -> Array:
    """For each row, its registers in the order of k. A lane's registers alternate between rows 8 apart."""
    return np.arange(32 * registers).reshape(8, 4, -1, rows // 8).transpose(3, 0, 2, 1).reshape(1, rows, -1)


def from_registers(p: Ptx, operand: str, name: str, rows: int, k: int) -> Rows:
    register = types.F64 if name == "f64" else types.I32
    count = len(members(operand))
    if count * 32 * types.store_size(register) != rows * k * ELEMENT_BYTES[name] or count % (rows // 8):
        p.refuse(f"{operand} does not hold {rows} x {k} of {name}")
    factor = Factor(p.vector(operand, register), decoder(p.b, name), _runs(rows, count), count)
    return Rows(unpack(p.b, factor)[1], (rows, k))


def multiply_add(p: Ptx, left: Rows, right: Rows, addend: Value) -> Value:
    """Each 8 x 8 of the result has two neighbours in each lane. Those blocks are in column-major order."""
    b, saturates = p.b, p.take("satfinite")
    if b.predicate:
        p.refuse("a predicate on a matrix product")
    if types.count_of(addend.type) * 32 != left.shape[0] * right.shape[0]:
        p.refuse("it has another number of accumulators than its shape needs")

    def to_registers(product: Array) -> Array:
        blocks = product.reshape(*product.shape[:2], left.shape[0] // 8, 8, -1, 4, 2)
        return blocks.transpose(0, 1, 3, 5, 4, 2, 6).reshape(*product.shape[:2], 32, -1)

    def run(context: Context, x: Array, y: Array, c: Array) -> Array:
        require_whole_waves(context)
        y = y.copy() if x is y else y  # NumPy takes an array times its own transpose another way
        product = to_registers(np.matmul(left.matrices(x), right.matrices(y).swapaxes(2, 3)))
        if c.dtype != np.uint32:
            return np.asarray(product + c).astype(c.dtype, copy=False)
        total = product.astype(np.int64) + signed(c)
        return np.asarray(np.clip(total, -(2**31), 2**31 - 1) if saturates else total).astype(np.uint32)

    def taint(_: Sequence[Array], taints: Sequence[Array]) -> Array:
        factors = left.matrices(taints[0]), right.matrices(taints[1])
        rows, columns = (np.asarray(x.any(axis=3, keepdims=True)) for x in factors)
        return np.logical_or(to_registers(rows | columns.swapaxes(2, 3)), taints[2])

    b.add(Converge(b.site, (), orders_stores=False))
    return b.compute(run, left.value, right.value, addend, type=addend.type, flow=taint, contextual=True)


@statement("mma.sync.aligned")
def warp_product(p: Ptx) -> None:
    (m, n, k), (target, a, b, c) = shape_of(p), p.operands(4)
    p.need("row")
    p.need("col")
    result, left, right = p.need(*ACCUMULATORS), p.need(*ELEMENT_BYTES), p.need(*ELEMENT_BYTES)
    p.need(result)
    addend = p.vector(c, TYPES[ACCUMULATORS[result]])
    p.write(target, multiply_add(p, from_registers(p, a, left, m, k), from_registers(p, b, right, n, k), addend))
