"""A shared library for x86-64 whose every function jumps through a table. It is made here, so no compiler is needed.

The format is that of the System V ABI and of the Linux Standard Base's symbol versions.
"""

import mmap
import struct
from collections.abc import Sequence
from functools import reduce

TABLE, RETURNS_ZERO = "irguard_table", "irguard_returns_zero"
_VERSION = "IRGUARD"
"""Of every symbol. So what is linked with this library never binds to a real HIP that torch has loaded."""
_PAGE, _HEADERS = 4096, 64 + 4 * 56
_JUMP_BYTES = 8
_SECTIONS = (".hash", ".dynsym", ".dynstr", ".gnu.version", ".gnu.version_d", ".text", ".dynamic", ".data", ".shstrtab")
_SHT_DYNSYM = 11


def jump_library(soname: str, functions: Sequence[str]) -> bytes:
    """Function `i` jumps to the address in word `i` of `TABLE`."""
    names, count = [*functions, RETURNS_ZERO, TABLE], len(functions) + 3
    strings, string_at = _string_table([soname, _VERSION, *names])
    titles, title_at = _string_table(_SECTIONS)
    sizes = (4 * (3 + count), 24 * count, len(strings), 2 * count, 56, _JUMP_BYTES * count, 160, 8 * count, len(titles))
    at, end = {}, _HEADERS
    for section, size in zip(_SECTIONS, sizes, strict=True):
        at[section] = end + -end % (_PAGE if section == ".dynamic" else 8)
        end = at[section] + size
    number = {section: place for place, section in enumerate(_SECTIONS, 1)}
    text, table = at[".text"], at[".data"]
    # `jmp [rip + n]` counts from its own end. The last is `xor eax, eax` and `ret`.
    jump = b"\xff\x25" + struct.pack("<i", table - text - 6) + b"\xcc\xcc"
    symbols = [
        (string_at[name], 0x12, 0, number[".text"], text + _JUMP_BYTES * place, 6)
        for place, name in enumerate(names[:-1])
    ]
    symbols.append((string_at[TABLE], 0x11, 0, number[".data"], table, 8 * count))
    dynamic = {14: string_at[soname], 4: at[".hash"], 5: at[".dynstr"], 6: at[".dynsym"], 10: len(strings), 11: 24}
    dynamic |= {0x6FFFFFF0: at[".gnu.version"], 0x6FFFFFFC: at[".gnu.version_d"], 0x6FFFFFFD: 2, 0: 0}
    contents = (
        struct.pack(f"<{3 + count}I", 1, count, count - 1, 0, *range(count - 1)),  # one bucket, and so one chain
        bytes(24) + b"".join(struct.pack("<IBBHQQ", *symbol) for symbol in symbols),
        strings,
        struct.pack(f"<{count}H", 0, *[2] * len(names)),
        struct.pack("<4H5I", 1, 1, 1, 1, _hash(soname), 20, 28, string_at[soname], 0)
        + struct.pack("<4H5I", 1, 0, 2, 1, _hash(_VERSION), 20, 0, string_at[_VERSION], 0),
        jump * len(functions) + b"\x31\xc0\xc3",
        b"".join(struct.pack("<qQ", *entry) for entry in dynamic.items()),
        b"",
        titles,
    )
    # Each section's type, flags, link, further information and size of an entry.
    kinds = (
        (5, 2, number[".dynsym"], 0, 4),
        (_SHT_DYNSYM, 2, number[".dynstr"], 1, 24),
        (3, 2, 0, 0, 0),
        (0x6FFFFFFF, 2, number[".dynsym"], 0, 2),
        (0x6FFFFFFD, 2, number[".dynstr"], 2, 0),
        (1, 6, 0, 0, 0),
        (6, 3, number[".dynstr"], 0, 16),
        (1, 3, 0, 0, 0),
        (3, 0, 0, 0, 0),
    )
    file = bytearray(end + -end % 8)
    file[:_HEADERS] = _headers(at[".dynamic"], at[".shstrtab"], len(file))
    file += bytes(64)
    for section, size, data, (type, flags, link, info, entry) in zip(_SECTIONS, sizes, contents, kinds, strict=True):
        start = at[section]
        file[start : start + len(data)] = data
        file += struct.pack(
            "<IIQQQQIIQQ", title_at[section], type, flags, start if flags else 0, start, size, link, info, 8, entry
        )
    return bytes(file)


def dynamic_names(path: str) -> bytes:
    """A shared library's names of symbols and of other libraries. Empty if the file is none."""
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as elf:
            table, count = struct.unpack_from("<Q12xH", elf, 40)
            sections = [struct.unpack_from("<4xI16xQQI", elf, table + 64 * place) for place in range(count)]
            strings = (sections[link] for type, _, _, link in sections if type == _SHT_DYNSYM)
            return b"".join(elf[start : start + size] for _, start, size, _ in strings)
    except (OSError, ValueError, IndexError, OverflowError, struct.error):
        return b""


def _headers(writable: int, end: int, sections: int) -> bytes:
    identity = b"\x7fELF\x02\x01\x01".ljust(16, b"\0")
    count = len(_SECTIONS)
    header = identity + struct.pack("<HHIQQQIHHHHHH", 3, 62, 1, 0, 64, sections, 0, 64, 56, 4, 64, count + 1, count)
    # Code, data, the dynamic section, and a stack that is not executable: each one's type, rights, start and size.
    segments = ((1, 5, 0, writable), (1, 6, writable, end - writable), (2, 6, writable, 160), (0x6474E551, 6, 0, 0))
    packed = (
        struct.pack("<II6Q", type, rights, at, at, at, size, size, _PAGE if type == 1 else 8)
        for type, rights, at, size in segments
    )
    return header + b"".join(packed)


def _string_table(names: Sequence[str]) -> tuple[bytes, dict[str, int]]:
    table, offsets = bytearray(1), {}
    for name in names:
        offsets[name] = len(table)
        table += name.encode() + b"\0"
    return bytes(table), offsets


def _hash(name: str) -> int:
    def step(value: int, byte: int) -> int:
        value = (value << 4) + byte
        return (value ^ (value & 0xF0000000) >> 24) & 0x0FFFFFFF

    return reduce(step, name.encode(), 0)
