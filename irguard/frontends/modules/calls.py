"""A launch of a module's kernel as a `Call`, which holds nothing but bytes, and back."""

import struct
from typing import NamedTuple

from irguard.frontends import session
from irguard.frontends.modules import native
from irguard.frontends.modules.programs import LoadedModule
from irguard.model import Call, Dim3, Launch, Program

_NUMBER = struct.Struct("<q")
_NUMBERS = 12
"""They come before the kernel's own arguments. The addresses of its variables come after those."""


class LaunchShape(NamedTuple):
    stream: int
    grid: Dim3
    block: Dim3
    lds: int
    cluster: Dim3 = (0, 0, 0)
    is_cooperative: bool = False


def submit(module: LoadedModule, program: Program, args: tuple[bytes, ...], shape: LaunchShape) -> None:
    """To the session's device, or with no session to the card itself."""
    tensors = map(module.variable, program.payload.variables)
    addresses = [0 if tensor is None else tensor.data_ptr() for tensor in tensors]
    numbers = (shape.stream, *shape.grid, *shape.block, shape.lds, *shape.cluster, shape.is_cooperative)
    call = Call(program, (*map(_NUMBER.pack, numbers), *args, *map(_NUMBER.pack, addresses)), stream_args=(0,))
    if session.active is None:
        native.launch(launches_of(call)[0], shape.stream)
    else:
        session.active.programs.append(program)
        session.active.on_call(call)


def launches_of(call: Call) -> tuple[Launch, ...]:
    program, end = call.program, _NUMBERS + len(call.program.payload.arguments)
    stream, x, y, z, width, height, depth, lds, *cluster, is_cooperative = _numbers(call.args[:_NUMBERS])
    launch = Launch(
        program,
        program.name,
        (x, y, z),
        (width, height, depth),
        lds,
        call.args[_NUMBERS:end],
        stream,
        (cluster[0], cluster[1], cluster[2]) if any(cluster) else None,
        is_cooperative=bool(is_cooperative),
        variables=tuple(zip(program.payload.variables, _numbers(call.args[end:]), strict=True)),
    )
    return (launch,)


def _numbers(args: tuple[bytes, ...]) -> list[int]:
    return [_NUMBER.unpack(arg)[0] for arg in args]
