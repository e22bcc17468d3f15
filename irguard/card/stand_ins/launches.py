"""The kernels and variables that a library registers or `hipModuleLoadData` loads, and their launches."""

import ctypes
import itertools
import struct
from dataclasses import dataclass, field
from pathlib import Path

from irguard import frontends
from irguard.card import hip
from irguard.card.stand_ins import memory, streams
from irguard.card.stand_ins.exports import CDim3, HipStatus, Refused, exported, put, thread, word
from irguard.findings import NeedsHip
from irguard.frontends import session
from irguard.frontends.modules import arguments, calls
from irguard.frontends.modules.calls import LaunchShape
from irguard.frontends.modules.images import Image
from irguard.frontends.modules.programs import LoadedModule
from irguard.ir.bounds import launch_bounds
from irguard.model import Dim3, Program, Resources, target_for
from irguard.model.targets import SIMDS

PREBUILT = "a prebuilt code object, which has no IR to run"
_BUFFER, _BUFFER_SIZE, _END = 1, 2, 3
"""The markers in a launch's `extra`."""
_COOPERATIVE, _CLUSTER = 2, 4
_ATTRIBUTE_BYTES = 72


@dataclass
class _CodeObject:
    image: Image | int | None
    """A library's is read from its address only when it is needed. None if it is real machine code."""
    by_arch: dict[str, LoadedModule] = field(default_factory=dict)

    def loaded(self) -> LoadedModule:
        if isinstance(self.image, int):
            self.image = Image.at(self.image)
        if self.image is None:
            raise NeedsHip(PREBUILT)
        if (arch := session.current().arch) not in self.by_arch:
            self.by_arch[arch] = LoadedModule(self.image, arch)
        return self.by_arch[arch]


_handles = itertools.count(0x1000, 0x10)
_modules: dict[int, _CodeObject] = {}
_symbols: dict[int, tuple[_CodeObject, str]] = {}
"""Kernels and variables, by their handle, or by the address of what stands for them on the host."""


@exported("p", "__hipRegisterFatBinary", needs_card=False)
def register_module(wrapper: int) -> int:
    _modules[handle := next(_handles)] = _CodeObject(word(wrapper, 1))
    return handle


@exported("ppps", "__hipRegisterFunction", "__hipRegisterVar", needs_card=False)
def register_symbol(module: int, on_host: int, _: int, name: bytes) -> None:
    _symbols[on_host] = _modules[module], name.decode()


@exported("", "__hipUnregisterFatBinary", needs_card=False)
def unregister_module() -> None:
    """A library that is loaded again registers again."""


@exported("pp", "hipModuleLoadData", "hipModuleLoadDataEx", "hipModuleLoadFatBinary")
def load_module(result: int, image: int) -> None:
    _load(result, Image.at(image) if image else None)


@exported("ps", "hipModuleLoad")
def load_file(result: int, path: bytes) -> None:
    if not (file := Path(path.decode())).is_file():
        raise Refused(HipStatus.NotFound)
    _load(result, Image.of(file.read_bytes()))


def _load(result: int, image: Image | None) -> None:
    """A prebuilt one stops nothing until one of its kernels is used."""
    put(result, handle := next(_handles))
    _modules[handle] = _CodeObject(image)


@exported("pps", "hipModuleGetFunction")
def get_function(result: int, module: int, name: bytes) -> None:
    code = _module(module)
    if code.image is not None and name.decode() not in code.loaded().kernels:
        raise Refused(HipStatus.NotFound)
    put(result, handle := next(_handles))
    _symbols[handle] = code, name.decode()


@exported("pp", "hipGetFuncBySymbol")
def get_registered_function(result: int, on_host: int) -> None:
    put(result, on_host)


@exported("ppps", "hipModuleGetGlobal")
def get_variable(address: int, size: int, module: int, name: bytes) -> None:
    if (tensor := _module(module).loaded().variable(name.decode())) is None:
        raise Refused(HipStatus.NotFound)
    for result, value in ((address, tensor.data_ptr()), (size, len(tensor))):
        if result:
            put(result, value)


@exported("pp", "hipGetSymbolAddress")
def get_variable_address(result: int, symbol: int) -> None:
    put(result, _variable(symbol)[0])


@exported("pp", "hipGetSymbolSize")
def get_variable_size(result: int, symbol: int) -> None:
    put(result, _variable(symbol)[1])


@exported("ppppip", "hipMemcpyToSymbolAsync")
def copy_to_variable_on(symbol: int, source: int, size: int, offset: int, kind: int, stream: int) -> None:
    memory.copy_on(_variable(symbol)[0] + offset, source, size, kind, stream)


@exported("ppppi", "hipMemcpyToSymbol")
def copy_to_variable(symbol: int, source: int, size: int, offset: int, kind: int) -> None:
    memory.copy(_variable(symbol)[0] + offset, source, size, kind)


@exported("ppppip", "hipMemcpyFromSymbolAsync")
def copy_from_variable_on(target: int, symbol: int, size: int, offset: int, kind: int, stream: int) -> None:
    memory.copy_on(target, _variable(symbol)[0] + offset, size, kind, stream)


@exported("ppppi", "hipMemcpyFromSymbol")
def copy_from_variable(target: int, symbol: int, size: int, offset: int, kind: int) -> None:
    memory.copy(target, _variable(symbol)[0] + offset, size, kind)


@exported("ddpp", "__hipPushCallConfiguration", needs_card=False)
def push_configuration(grid: CDim3, block: CDim3, lds: int, stream: int) -> None:
    """The first half of `<<<>>>`."""
    vars(thread).setdefault("configurations", []).append((bytes(grid), bytes(block), lds, stream))


@exported("pppp", "__hipPopCallConfiguration", needs_card=False)
def pop_configuration(*results: int) -> None:
    grid, block, *numbers = vars(thread)["configurations"].pop()
    for result, data in zip(results, (grid, block, *(struct.pack("<Q", it) for it in numbers)), strict=True):
        ctypes.memmove(result, data, len(data))


@exported("pddppp", "hipLaunchKernel", "hipLaunchKernel_spt")
def launch(function: int, grid: CDim3, block: CDim3, args: int, lds: int, stream: int) -> None:
    _launch(function, LaunchShape(stream, _dim3(grid), _dim3(block), lds), args, 0)


@exported("pddpup", "hipLaunchCooperativeKernel")
def launch_cooperatively(function: int, grid: CDim3, block: CDim3, args: int, lds: int, stream: int) -> None:
    _launch(function, LaunchShape(stream, _dim3(grid), _dim3(block), lds, is_cooperative=True), args, 0)


@exported("puuuuuuuppp", "hipModuleLaunchKernel")
def launch_loaded(function: int, *rest: int) -> None:
    x, y, z, width, height, depth, lds, stream, args, extra = rest
    _launch(function, LaunchShape(stream, (x, y, z), (width, height, depth), lds), args, extra)


@exported("puuuuuuupp", "hipModuleLaunchCooperativeKernel")
def launch_loaded_cooperatively(function: int, *rest: int) -> None:
    x, y, z, width, height, depth, lds, stream, args = rest
    _launch(function, LaunchShape(stream, (x, y, z), (width, height, depth), lds, is_cooperative=True), args, 0)


@exported("pppp", "hipDrvLaunchKernelEx")
def launch_with_attributes(configuration: int, function: int, args: int, extra: int) -> None:
    *sizes, lds, stream, attributes, count = struct.unpack("@7IPPI", ctypes.string_at(configuration, 52))
    shape = LaunchShape(stream, (sizes[0], sizes[1], sizes[2]), (sizes[3], sizes[4], sizes[5]), lds)
    for place in range(count):
        kind, x, y, z = struct.unpack("<I4x3I", ctypes.string_at(attributes + _ATTRIBUTE_BYTES * place, 20))
        if kind == _CLUSTER:
            shape = shape._replace(cluster=(x, y, z))
        elif kind == _COOPERATIVE:
            shape = shape._replace(is_cooperative=bool(x))
    _launch(function, shape, args, extra)


@exported("ppip", "hipOccupancyMaxActiveBlocksPerMultiprocessor", "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor")
@exported("ppip", "hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags")
def count_resident_blocks(result: int, function: int, threads: int, lds: int) -> None:
    if threads < 1:
        raise Refused(HipStatus.InvalidValue)
    program, used = _resources(function)
    target = target_for(program.arch)
    waves = target.unit.waves_with(used.vgprs + used.agprs, used.sgprs) * SIMDS
    by_lds = target.unit.lds_bytes // max(used.lds + lds, 1)
    put(result, min(waves // -(-threads // target.wave_size), by_lds), ctypes.c_int)


@exported("pp", "hipFuncGetAttributes")
def describe_function(result: int, function: int) -> None:
    attributes = _attributes(function)
    order = (6, 7, 2, 3, 8, 0, 4, 9, 5, 1)
    ctypes.memmove(result, struct.pack("@2i2N5iN", *(attributes[number] for number in order)), 56)


@exported("pip", "hipFuncGetAttribute")
def get_function_attribute(result: int, attribute: int, function: int) -> None:
    if attribute not in range(len(attributes := _attributes(function))):
        raise Refused(HipStatus.InvalidValue)
    put(result, attributes[attribute], ctypes.c_int)


def _attributes(function: int) -> list[int]:
    """In the order of `hipFunction_attribute`."""
    program, used = _resources(function)
    threads = (launch_bounds(program.device_ir, program.name).threads or (1, 1024))[1]
    left = target_for(program.arch).lds_bytes - used.lds
    return [threads, used.lds, 0, used.scratch, used.vgprs + used.agprs, 0, 0, 0, left, 0]


def _resources(function: int) -> tuple[Program, Resources]:
    program = _kernel(function)[1]
    return program, frontends.machine_code(program).kernels[program.name]


def _launch(function: int, shape: LaunchShape, pointers: int, extra: int) -> None:
    if hip.has_kept():
        return  # the results are lost already
    module, program = _kernel(function)
    parameters = program.payload.arguments
    if pointers:
        args = tuple(it.from_c(ctypes.string_at(word(pointers, place), it.size)) for place, it in enumerate(parameters))
    else:
        args = arguments.from_buffer(program.name, parameters, _buffer_in(extra))
    calls.submit(module, program, args, shape._replace(stream=streams.handle_of(shape.stream)))


def _buffer_in(extra: int) -> bytes:
    given: dict[int, int] = {}
    while extra and word(extra) in (_BUFFER, _BUFFER_SIZE):
        given[word(extra)], extra = word(extra, 1), extra + 16
    return ctypes.string_at(given[_BUFFER], word(given[_BUFFER_SIZE])) if len(given) == 2 else b""


def _module(handle: int) -> _CodeObject:
    if handle not in _modules:
        raise Refused(HipStatus.InvalidHandle)
    return _modules[handle]


def _kernel(function: int) -> tuple[LoadedModule, Program]:
    if function not in _symbols:
        raise ValueError(f"HIP was given the kernel {function:#x}, which no module has")
    code, symbol = _symbols[function]
    return code.loaded(), code.loaded().program(symbol)


def _variable(on_host: int) -> tuple[int, int]:
    code, symbol = _symbols.get(on_host, (None, ""))
    if code is None or (tensor := code.loaded().variable(symbol)) is None:
        raise Refused(HipStatus.InvalidSymbol)
    return tensor.data_ptr(), len(tensor)


def _dim3(sizes: CDim3) -> Dim3:
    return sizes.x, sizes.y, sizes.z
