"""Facts that AMD publishes, written down without reference to the emulator. Each table says where it is from."""

import math

# From AMD's Matrix Instruction Calculator (ROCm/amd_matrix_instruction_calculator at 2ef9189, MIT licence), whose
# `--matrix-layout` tables for every dense CDNA2, CDNA3, RDNA3 and RDNA4 instruction come to these. Left of the bar are
# the bits of a lane's number, lowest first, and right of it those of an element's place in the lane. Each is a bit of
# the row i, the column j, the depth k or the block b. B is laid out as A is, with j for i.
MFMA_INPUTS = {  # by size, depth and blocks
    (32, 1, 2): "i0 i1 i2 i3 i4 b0 |",
    (32, 2, 1): "i0 i1 i2 i3 i4 k0 |",
    (32, 2, 2): "i0 i1 i2 i3 i4 b0 | k0",
    (32, 4, 1): "i0 i1 i2 i3 i4 k1 | k0",
    (32, 4, 2): "i0 i1 i2 i3 i4 b0 | k0 k1",
    (32, 8, 1): "i0 i1 i2 i3 i4 k2 | k0 k1",
    (32, 16, 1): "i0 i1 i2 i3 i4 k3 | k0 k1 k2",
    (16, 1, 4): "i0 i1 i2 i3 b0 b1 |",
    (16, 2, 4): "i0 i1 i2 i3 b0 b1 | k0",
    (16, 4, 1): "i0 i1 i2 i3 k0 k1 |",
    (16, 4, 4): "i0 i1 i2 i3 b0 b1 | k0 k1",
    (16, 8, 1): "i0 i1 i2 i3 k1 k2 | k0",
    (16, 16, 1): "i0 i1 i2 i3 k2 k3 | k0 k1",
    (16, 32, 1): "i0 i1 i2 i3 k3 k4 | k0 k1 k2",
    (4, 1, 16): "i0 i1 b0 b1 b2 b3 |",
    (4, 2, 16): "i0 i1 b0 b1 b2 b3 | k0",
    (4, 4, 4): "i0 i1 b0 b1 k0 k1 |",
    (4, 4, 16): "i0 i1 b0 b1 b2 b3 | k0 k1",
    # The calculator has no CDNA4. These two continue its pattern.
    (32, 32, 1): "i0 i1 i2 i3 i4 k4 | k0 k1 k2 k3",
    (16, 64, 1): "i0 i1 i2 i3 k4 k5 | k0 k1 k2 k3",
}
MFMA_OUTPUTS = {  # by size, blocks and bits
    (32, 1, 32): "j0 j1 j2 j3 j4 i2 | i0 i1 i3 i4",
    (32, 2, 32): "j0 j1 j2 j3 j4 i2 | i0 i1 i3 i4 b0",
    (16, 1, 32): "j0 j1 j2 j3 i2 i3 | i0 i1",
    (16, 4, 32): "j0 j1 j2 j3 i2 i3 | i0 i1 b0 b1",
    (4, 16, 32): "j0 j1 b0 b1 b2 b3 | i0 i1",
    (16, 1, 64): "j0 j1 j2 j3 i0 i1 | i2 i3",
    (4, 4, 64): "j0 j1 b0 b1 i0 i1 |",
}
RDNA3_INPUT = "i0 i1 i2 i3 | k0 k1 k2 k3"  # lanes 16 to 31 repeat these
RDNA4_INPUTS = {  # by depth and bits
    (16, 16): "i0 i1 i2 i3 k2 | k0 k1 k3",
    (16, 8): "i0 i1 i2 i3 k3 | k0 k1 k2",
    (16, 4): "i0 i1 i2 i3 k3 | k0 k1 k2",
    (32, 4): "i0 i1 i2 i3 k4 | k0 k1 k2 k3",
}
RDNA3_OUTPUT = "j0 j1 j2 j3 i0 | i1 i2 i3"
RDNA4_OUTPUT = "j0 j1 j2 j3 i3 | i0 i1 i2"


def placement(layout, indices):
    """A function from the named indices, such as `bik`, to the lane and the place in it."""

    def place(*values):
        index = dict(zip(indices, values, strict=True))
        return [
            sum(((index[name] >> int(bit) & 1) << n for n, (name, bit) in enumerate(side.split())), 0 * values[0])
            for side in layout.split("|")
        ]

    return place


def dpp_sources(arch):
    """For each control, the lane that each lane reads, or None.

    From the table "DPP_CTRL Enumeration" in the AMD Instinct MI300 instruction set guide, where the two mirrors are
    meant within a row. `row_xmask`, which only RDNA has, is from dpp_lane.h in AMD's rocjitsu.
    """
    is_cdna = arch.startswith("gfx9")
    lanes = range(64 if is_cdna else 32)
    table = {control: [(n & 0x3C) + (control >> n % 4 * 2 & 3) for n in lanes] for control in (0x1B, 0x4E, 0xB1, 0xF5)}
    for count in range(1, 16):
        table[0x100 + count] = [n + count if n & 15 < 16 - count else None for n in lanes]
        table[0x110 + count] = [n - count if n & 15 >= count else None for n in lanes]
        table[0x120 + count] = [n - count if n & 15 >= count else n + 16 - count for n in lanes]
    table[0x140] = [n // 16 * 16 + 15 - (n & 15) for n in lanes]
    table[0x141] = [n // 8 * 8 + 7 - (n & 7) for n in lanes]
    table |= {0x150 + count: [n // 16 * 16 + count for n in lanes] for count in range(16)}
    if not is_cdna:
        return table | {0x160 + mask: [n // 16 * 16 + (n % 16 ^ mask) for n in lanes] for mask in range(16)}
    return table | {
        0x130: [n + 1 if n < 63 else None for n in lanes],
        0x134: [n + 1 if n < 63 else 0 for n in lanes],
        0x138: [n - 1 if n > 0 else None for n in lanes],
        0x13C: [n - 1 if n > 0 else 63 for n in lanes],
        0x142: [(n & 0x30) - 1 if n > 15 else n for n in lanes],
        0x143: [(n & 0x20) - 1 if n > 31 else n for n in lanes],
    }


# Codes and the numbers that they stand for, from the expectations in data_types_test.cpp of AMD's rocjitsu
# (ROCm/rocm-systems, MIT licence).
EXACT = {
    ("gfx950", "fp8"): {0x00: 0, 0x07: 7 * 2**-9, 0x08: 2**-6, 0x38: 1, 0x78: 256, 0x79: 288, 0x7B: 352, 0x7E: 448},
    ("gfx950", "bf8"): {0x00: 0, 0x3C: 1, 0x7B: 57344, 0x7C: math.inf},
    ("gfx942", "fp8"): {0x00: 0, 0x01: 2**-10, 0x40: 1, 0xC0: -1, 0x7F: 240},
    ("gfx942", "bf8"): {0x00: 0, 0x01: 2**-17, 0x40: 1, 0xC0: -1, 0x7F: 57344},
    ("gfx950", "fp4"): dict(enumerate([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])),
}
NANS = {
    ("gfx950", "fp8"): [0x7F, 0xFF],
    ("gfx950", "bf8"): [0x7F],
    ("gfx942", "fp8"): [0x80],
    ("gfx942", "bf8"): [0x80],
}
# Numbers and the codes that they round to, from the same tests. Overflow in 8 bits is from rocjitsu's conversion.h.
ROUNDED = {
    ("gfx950", "fp8"): {272: 0x78, 280: 0x79, 304: 0x7A, 449: 0x7E, 7.5 * 2**-9 + 1e-9: 0x08, 1000: 0x7F, -1000: 0xFF},
    ("gfx950", "bf8"): {1e6: 0x7C, -1e6: 0xFC},
    ("gfx950", "fp4"): {7: 0x7, 100: 0x7, math.inf: 0x7, -math.inf: 0xF},
}
