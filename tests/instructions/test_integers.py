import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from irguard.findings import Unsupported
from tests.instructions.support import THREADS, call, execute, lds, rng, unwritten, words

X, Y, Z = words(), words(), words()


def signed(value, bits):
    value %= 2**bits
    return value - 2**bits if value >> bits - 1 else value


def each(function, *columns):
    return [function(*map(int, row)) % 2**32 for row in zip(*columns, strict=True)]


def permuted(high, low, selectors):
    data = (high << 32 | low).to_bytes(8, "little")
    choices = [*data, *(0xFF * (data[i] >> 7) for i in (1, 3, 5, 7)), 0, 0xFF]
    return int.from_bytes(bytes(choices[min(s, 13)] for s in selectors.to_bytes(4, "little")), "little")


def test_perm():
    selectors = rng.integers(0, 16, (THREADS, 4), dtype=np.uint8).view(np.uint32).ravel()
    assert_array_equal(call("perm", "i32", ("i32", X), ("i32", Y), ("i32", selectors)), each(permuted, X, Y, selectors))
    assert_array_equal(call("perm", "i32", ("i32", X), ("i32", Y), f"i32 {0x07060302}"), X & 0xFFFF0000 | Y >> 16)


@pytest.mark.parametrize(("selectors", "findings"), [(0x0D0C0100, []), (0x04020100, ["uninitialized"])])
def test_perm_is_undefined_only_if_it_picks_an_undefined_byte(selectors, findings):
    body = f"{unwritten('junk', 'i32')}\n%r = call i32 @llvm.amdgcn.perm(i32 %junk, i32 %a, i32 {selectors})"
    assert execute(body, "i32", ("i32", X), prologue=lds(16))[1] == findings


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("alignbyte", lambda x, y, z: (x << 32 | y) >> 8 * (z % 4)),
        ("ubfe.i32", lambda x, y, z: (x >> y % 32) % 2 ** (z % 32)),
        ("sbfe.i32", lambda x, y, z: signed(signed(x, 32) >> y % 32, z % 32) if z % 32 else 0),
    ],
)
def test_fields(name, function):
    assert_array_equal(call(name, "i32", ("i32", X), ("i32", Y), ("i32", Z)), each(function, X, Y, Z))


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("mul.u24", lambda x, y: x % 2**24 * (y % 2**24)),
        ("mulhi.u24", lambda x, y: x % 2**24 * (y % 2**24) >> 32),
        ("mul.i24", lambda x, y: signed(x, 24) * signed(y, 24)),
        ("mulhi.i24", lambda x, y: signed(x, 24) * signed(y, 24) >> 32),
    ],
)
def test_24_bit_products(name, function):
    assert_array_equal(call(name, "i32", ("i32", X), ("i32", Y)), each(function, X, Y))


def test_bitop3():
    table = 0xF0 & ~0xCC | 0xAA & 0xCC
    got = call("bitop3.i32", "i32", ("i32", X), ("i32", Y), ("i32", Z), f"i32 {table}")
    assert_array_equal(got, X & ~Y | Z & Y)


def dot(count, x_signed, y_signed):
    bits = 32 // count

    def split(word, is_signed):
        return [signed(word >> i, bits) if is_signed else (word >> i) % 2**bits for i in range(0, 32, bits)]

    return each(lambda x, y, z: z + sum(map(int.__mul__, split(x, x_signed), split(y, y_signed))), X, Y, Z)


@pytest.mark.parametrize("count", [2, 4, 8])
@pytest.mark.parametrize("sign", "su")
def test_integer_dot(sign, count):
    type = "<2 x i16>" if count == 2 else "i32"
    got = call(f"{sign}dot{count}", "i32", (type, X), (type, Y), ("i32", Z), "i1 false")
    assert_array_equal(got, dot(count, sign == "s", sign == "s"))


@pytest.mark.parametrize("count", [4, 8])
def test_mixed_sign_dot(count):
    operands = "i1 true", ("i32", X), "i1 false", ("i32", Y), ("i32", Z)
    assert_array_equal(call(f"sudot{count}", "i32", *operands, "i1 false", arch="gfx1100"), dot(count, True, False))
    with pytest.raises(Unsupported, match="clamp"):
        call(f"sudot{count}", "i32", *operands, "i1 true", arch="gfx1100")


@pytest.mark.parametrize(
    ("name", "type", "dtype"),
    [("fdot2", "half", "f2"), *((f"fdot2{c}.f32.bf16", "bfloat", ml_dtypes.bfloat16) for c in ("", "c"))],
)
def test_float_dot(name, type, dtype):
    x, y, z = (rng.integers(-99, 99, (THREADS, count)) for count in (2, 2, 1))
    pairs = [(f"<2 x {type}>", pair.astype(dtype)) for pair in (x, y)]
    got = call(name, "float", *pairs, ("float", z.astype("f4")), "i1 false", dtype="f4")
    assert_array_equal(got, (x * y).sum(1) + z[:, 0])
