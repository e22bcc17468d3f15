"""The cuda device.

Loading a module may wait for running kernels, and those may be polling for the very kernel that is being loaded.
So a launch only loads, and kernels start together when something needs their results.
"""

import functools
from collections.abc import Mapping
from ctypes import c_void_p
from dataclasses import dataclass

import torch

from irguard.devices import CUDA
from irguard.devices.cuda.driver import Driver
from irguard.devices.cuda.ptx import PtxKernel, build, dispatcher
from irguard.devices.options import DeviceOptions
from irguard.devices.silicon import Silicon
from irguard.model import Call, Dim3, Launch, Program, Target, Unsupported
from irguard.model.program import Variables

_MAX_BLOCK = (1024, 1024, 64)
_ONE = (1, 1, 1)


@dataclass(frozen=True)
class _Loaded:
    kernel: PtxKernel
    function: c_void_p
    refusal_address: int


class Cuda(Silicon):
    kind = CUDA

    def __init__(self, target: Target, options: DeviceOptions | None = None) -> None:
        super().__init__(target, options)
        self._queue: list[Launch] = []
        self._started: dict[int, _Loaded] = {}

    def launch(self, call: Call) -> None:
        self.admit(call)
        with self.reporting_faults():
            for launch in call.launches:
                _check_sizes(launch)
                _check_lds(launch, _load(launch.program, launch.kernel, launch.block, launch.variables))
        self._queue += call.launches

    def flush(self, stream: int | None = None) -> None:
        if any(stream in (None, launch.stream) for launch in self._queue):
            launches, self._queue = self._queue, []
            for launch in launches:
                self._start(launch, launch.stream)
        if stream is None:
            # The wrapper's own wait came before these kernels reached the driver.
            self.wait()

    def enqueue(self, call: Call, streams: Mapping[int, int]) -> None:
        for launch in call.launches:
            self._start(launch, streams[launch.stream])

    def synchronize(self) -> None:
        self.flush()
        started, self._started = self._started, {}
        sites = [(loaded, _driver().take(address)) for address, loaded in started.items()]
        for loaded, site in sites:
            if site:
                raise loaded.kernel.refusals[site - 1]

    def _start(self, launch: Launch, stream: int) -> None:
        loaded = _load(launch.program, launch.kernel, launch.block, launch.variables)
        self._started[loaded.refusal_address] = loaded
        args, lds = launch.args, loaded.kernel.static_lds + launch.dynamic_lds
        with self.reporting_faults():
            if loaded.kernel.reads_dispatch_id:
                args = (*args, _dispatch_ids(launch.program.frontend).draw(stream))
            _driver().launch(loaded.function, launch.grid, launch.block, lds, args, stream)


class _DispatchIds:
    """A kernel ahead of each launch draws its id on the GPU, so that a graph draws a new one at every replay."""

    def __init__(self, frontend: str) -> None:
        module = _driver().load(dispatcher(frontend, _chip()))
        self._function = _driver().function(module, "irguard_draw")
        self._first_cell = _driver().address_of(module, "irguard_cells")
        self._cells: dict[int, int] = {}

    def draw(self, stream: int) -> bytes:
        """The address at which the next kernel on this stream finds its id."""
        index = self._cells.setdefault(stream, len(self._cells) % 4096)
        cell = (self._first_cell + 8 * index).to_bytes(8, "little")
        _driver().launch(self._function, _ONE, _ONE, 0, [cell], stream)
        return cell


_dispatch_ids = functools.cache(_DispatchIds)


@functools.cache
def _driver() -> Driver:
    return Driver(torch.cuda.current_device())


def _chip() -> str:
    return "sm_90" if _driver().capability >= 90 else "sm_80"


@functools.cache
def _load(program: Program, name: str, block: Dim3, variables: Variables) -> _Loaded:
    kernel = build(program, name, block, _chip(), variables)
    module = _driver().load(kernel.ptx)
    if kernel.reads_dispatch_id:
        _dispatch_ids(program.frontend)
    function = _driver().function(module, "irguard_kernel")
    return _Loaded(kernel, function, _driver().address_of(module, "irguard_refusal"))


def _check_sizes(launch: Launch) -> None:
    if launch.cluster_size != _ONE:
        raise Unsupported("a cluster launch")
    if any(size > limit for size, limit in zip(launch.block, _MAX_BLOCK, strict=True)):
        raise Unsupported(f"`{launch.kernel}` has the block {launch.block}", reason=f"NVIDIA's limit is {_MAX_BLOCK}")


def _check_lds(launch: Launch, loaded: _Loaded) -> None:
    needed, left = loaded.kernel.static_lds + launch.dynamic_lds, _driver().shared_bytes_left(loaded.function)
    if needed > left:
        raise Unsupported(f"{needed:,} bytes of LDS in `{launch.kernel}`", reason=f"this card has room for {left:,}")
