"""HIP's allocations and copies, as torch's. So they are ordered, checked and put on the tape like any others."""

import ctypes
from typing import Any

import torch

from irguard.card import placement, recording, storage_index
from irguard.card.stand_ins import streams
from irguard.card.stand_ins.exports import HipStatus, Refused, exported, put
from irguard.card.tape import TensorRef
from irguard.findings import Finding, Kind, LaunchError
from irguard.frontends import swallowed

_HOST_TO_HOST, _TO_DEVICE, _TO_HOST, _DEVICE_TO_DEVICE, _BY_ADDRESS = range(5)
_UNREGISTERED, _HOST, _DEVICE = range(3)
_on_card: dict[int, torch.Tensor] = {}
_pinned: dict[int, torch.Tensor] = {}


@exported("pp", "hipMalloc", "hipExtMallocWithFlags")
def allocate(result: int, size: int) -> None:
    if size > torch.cuda.mem_get_info()[1]:
        raise Refused(HipStatus.OutOfMemory)
    tensor = torch.empty(size, dtype=torch.uint8, device="cuda")
    put(result, address := tensor.data_ptr() if size else 0)
    _on_card[address] = tensor


@exported("ppp", "hipMallocAsync")
def allocate_on(result: int, size: int, stream: int) -> None:
    with streams.on(stream):
        allocate(result, size)


@exported("pp", "hipHostMalloc", "hipHostAlloc", "hipMallocHost", "hipMemAllocHost", "hipMallocManaged")
def allocate_pinned(result: int, size: int) -> None:
    """Both sides can use it, which is all that managed memory promises."""
    tensor = torch.zeros(size, dtype=torch.uint8, pin_memory=True)
    put(result, address := tensor.data_ptr() if size else 0)
    _pinned[address] = tensor


@exported("pp", "hipHostGetDevicePointer")
def address_on_card(result: int, address: int) -> None:
    put(result, address)


@exported("p", "hipFree", "hipHostFree", "hipFreeHost")
def free(address: int) -> None:
    if address:
        streams.synchronize_all()
        free_in_order(address)


@exported("p", "hipFreeAsync")
def free_in_order(address: int) -> None:
    if address and _on_card.pop(address, None) is None and _pinned.pop(address, None) is None:
        raise Refused(HipStatus.InvalidValue)


@exported("pp", "hipPointerGetAttributes")
def describe(result: int, address: int) -> None:
    kind = _DEVICE if _is_on_card(address) else _HOST if _in_pinned(address) is not None else _UNREGISTERED
    ctypes.memset(result, 0, 32)
    put(result, kind, ctypes.c_int)
    put(result + 8, address if kind else 0)
    put(result + 16, address if kind == _HOST else 0)


@exported("ppppppip", "hipMemcpy2DAsync")
def copy_rows_on(
    target: int, pitch: int, source: int, source_pitch: int, width: int, rows: int, kind: int, stream: int
) -> None:
    if not width or not rows:
        return
    to = _bytes_at(target, rows, width, pitch, kind in (_TO_DEVICE, _DEVICE_TO_DEVICE), "a copy to")
    of = _bytes_at(source, rows, width, source_pitch, kind in (_TO_HOST, _DEVICE_TO_DEVICE), "a copy from")
    is_read_at_once = of.is_cuda and not to.is_cuda and _in_pinned(target) is None
    with streams.on(stream):
        to.copy_(of, non_blocking=not is_read_at_once)
    if is_read_at_once:
        _note_read(to)


@exported("ppppppi", "hipMemcpy2D")
def copy_rows(target: int, pitch: int, source: int, source_pitch: int, width: int, rows: int, kind: int) -> None:
    copy_rows_on(target, pitch, source, source_pitch, width, rows, kind, 0)
    streams.synchronize(0)


@exported("pppip", "hipMemcpyAsync")
def copy_on(target: int, source: int, size: int, kind: int, stream: int) -> None:
    copy_rows_on(target, size, source, size, size, 1, kind, stream)


@exported("pppip", "hipMemcpyWithStream")
def copy_and_wait(target: int, source: int, size: int, kind: int, stream: int) -> None:
    copy_on(target, source, size, kind, stream)
    if not (_is_on_card(target) and _is_on_card(source)):  # between two on the card, the host does not wait
        streams.synchronize(stream)


@exported("pppi", "hipMemcpy")
def copy(target: int, source: int, size: int, kind: int) -> None:
    copy_and_wait(target, source, size, kind, 0)


def _export_copies(name: str, kind: int) -> None:
    exported("ppp", f"hipMemcpy{name}")(lambda target, source, size: copy(target, source, size, kind))
    exported("pppp", f"hipMemcpy{name}Async")(lambda target, source, size, on: copy_on(target, source, size, kind, on))


def _export_fills(name: str, size: int) -> None:
    exported("pipp", f"hipMemset{name}Async")(lambda at, value, count, on: _fill(at, value, size, count, on))
    exported("pip", f"hipMemset{name}")(lambda at, value, count: _fill(at, value, size, count, 0))


for _name, _kind in (("HtoD", _TO_DEVICE), ("DtoH", _TO_HOST), ("DtoD", _DEVICE_TO_DEVICE)):
    _export_copies(_name, _kind)
for _name, _size in (("", 1), ("D8", 1), ("D16", 2), ("D32", 4)):
    _export_fills(_name, _size)


def _fill(address: int, value: int, size: int, count: int, stream: int) -> None:
    if count:
        with streams.on(stream):
            for place, byte in enumerate((value % 256**size).to_bytes(size, "little")):
                _bytes_at(address + place, count, 1, size, True, "a memset of").fill_(byte)


def _bytes_at(address: int, rows: int, width: int, pitch: int, is_said_on_card: bool, verb: str) -> torch.Tensor:
    size, shape = (rows - 1) * pitch + width, ((rows, width), (pitch, 1))
    if not address or width > pitch:
        raise Refused(HipStatus.InvalidValue)
    storage = placement.storage_at(address) if placement.is_present() else None
    storage = _in_pinned(address) if storage is None else storage
    if storage is not None:
        if (offset := address - storage.data_ptr()) + size > storage.nbytes():
            raise _stray(f"{verb} an allocation of {storage.nbytes()} bytes\nit takes {size} bytes at offset {offset}")
        with recording.unobserved():
            return TensorRef(storage, torch.uint8, offset, *shape).tensor()
    if is_said_on_card or _is_on_card(address):
        if placement.is_present():
            raise _stray(
                f"{verb} memory that is not on the card, or has been freed\nit takes {size} bytes at {address:#x}"
            )
        real: Any = torch._C._construct_storage_from_data_pointer(
            address, torch.device("cuda", torch.cuda.current_device()), size
        )
        with recording.unobserved():
            return TensorRef(real, torch.uint8, 0, *shape).tensor()
    with recording.unobserved():
        return torch.frombuffer((ctypes.c_ubyte * size).from_address(address), dtype=torch.uint8).as_strided(*shape)


def _is_on_card(address: int) -> bool:
    if placement.is_present():
        return placement.storage_at(address) is not None
    return any(0 <= address - each["address"] < each["total_size"] for each in torch.cuda.memory_snapshot())


def _in_pinned(address: int) -> Any:
    if placement.is_present():
        return storage_index.pinned.find(address)
    return next((it.untyped_storage() for start, it in _pinned.items() if 0 <= address - start < len(it)), None)


def _stray(message: str) -> LaunchError:
    file, line = swallowed.calling_line() or (None, None)
    return LaunchError(Finding(Kind.OUT_OF_BOUNDS, message, file, line))


def _note_read(tensor: torch.Tensor) -> None:
    """The code will look at these results with no torch operation."""
    if recorder := recording.current():
        recorder.note_direct_read(tensor)


def _note_pinned_reads() -> None:
    for tensor in _pinned.values():
        _note_read(tensor)


streams.after_waiting.append(_note_pinned_reads)
