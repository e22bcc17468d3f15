"""Prints what a kernel gives to `printf`, from the calls into which clang and MLIR turn it."""

import re
import struct
import sys
from collections.abc import Iterator, Sequence

import numpy as np

from irguard.emulator.execution.batch import Batch
from irguard.kernel.arrays import Array
from irguard.model import Program

_CONVERSION = re.compile(r"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|[lzjtL]?)([diouxXeEfFgGaAcsp%])")
_BITS = {"hh": 8, "h": 16, "": 32}


def prints(program: Program) -> bool:
    return "@__ockl_printf_begin(" in program.device_ir


def watch(batch: Batch) -> None:
    context, memory = batch.context, batch.memory
    messages: dict[tuple[int, ...], list[int | str]] = {}

    def text_at(address: int, size: int) -> str:
        if (mapping := memory.find(address)) is None:
            return "(null)"
        start = address - mapping.region.address
        return mapping.bytes[start : start + size].tobytes().partition(b"\0")[0].decode(errors="replace")

    def on_print(step: str, operands: Sequence[Array]) -> None:
        active, *spread = (np.broadcast_to(each[..., 0], context.shape) for each in (context.active, *operands))
        for lane in map(tuple, np.argwhere(active).tolist()):
            if step == "begin":
                messages[lane] = []
                continue
            first, *others, is_last = (int(each[lane]) for each in spread)
            messages[lane] += [text_at(first, others[0])] if step == "string" else others[:first]
            if is_last:
                template, *values = messages.pop(lane)
                sys.stdout.write(formatted(str(template), values))

    context.on_print = on_print


def formatted(template: str, values: Sequence[int | str]) -> str:
    """As C's `printf`. A number is given by its 64 bits, and a float as a double."""
    rest = iter(values)
    return _CONVERSION.sub(lambda conversion: _converted(conversion, rest), template)


def _converted(conversion: re.Match[str], values: Iterator[int | str]) -> str:
    flags, width, precision, length, kind = conversion.groups()
    if kind == "%":
        return "%"
    width, precision = (str(next(values, 0)) if each == "*" else each for each in (width, precision))
    layout, value = f"%{flags}{width}{'' if precision is None else f'.{precision}'}", next(values, "")
    if isinstance(value, str) or kind in "cps":
        return f"{layout}s" % (value if isinstance(value, str) else chr(value % 256) if kind == "c" else hex(value))
    if kind in "eEfFgGaA":
        (number,) = struct.unpack("<d", value.to_bytes(8, "little"))
        return str(f"{layout}s" % number.hex() if kind in "aA" else f"{layout}{kind}" % number)
    bits = _BITS.get(length, 64)
    value %= 2**bits
    return str(f"{layout}{kind}" % (value - (value >> bits - 1 << bits) if kind in "di" else value))
