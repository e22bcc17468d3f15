"""A driver for Triton that answers for the session's architecture, and reports each launch to the session."""

import importlib
import operator
import struct
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from irguard.frontends import session as sessions
from irguard.frontends.triton import arguments, assumptions, codegen, internals, large_tensors, unoptimised, variants
from irguard.frontends.triton.extraction import CompiledCode, extract
from irguard.frontends.triton.internals import TRITON, internal
from irguard.model import Call, Launch, Program, Target

_MAX_THREADS = 1024
_MADE_UP_SPEEDS = {"sm_clock_rate": 2_000_000, "mem_clock_rate": 2_000_000, "mem_bus_width": 8192}
"""In kHz and bits."""
_STREAM, _GRID, _KERNEL_ARGS = 0, slice(1, 4), slice(4, None)
"""Positions in a call's arguments."""
_loading = threading.local()


class CapturingDriver:
    """Triton's `DriverBase` and its `utils` in one."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self._launchers: dict[tuple[str, str], _KernelLauncher] = {}
        self.utils = self

    def is_active(self) -> bool:
        return True

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int | None = None) -> int:
        if not internals.is_supported():
            raise TRITON.unsupported("is too old")
        return int(self.get_device_interface().current_stream().cuda_stream)

    def get_current_target(self) -> Any:
        target, (major, minor) = self._target, self._target.capability
        backend, arch = ("cuda", major * 10 + minor) if target.is_nvidia else ("hip", target.arch)
        return internal("backends.compiler", "GPUTarget")(backend, arch, target.wave_size)

    def get_device_capability(self, device: int | None = None) -> tuple[int, int]:
        return self._target.capability

    def get_device_interface(self) -> Any:
        return importlib.import_module("torch").cuda

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").device("cuda", 0)

    def get_device_properties(self, device: int) -> dict[str, Any]:
        target = self._target
        threads = 4 * target.unit.waves_per_simd * target.wave_size
        properties = {
            "max_shared_mem": target.lds_bytes,
            "max_num_regs": 65536,
            "multiprocessor_count": target.compute_units,
            "warpSize": target.wave_size,
            **_MADE_UP_SPEEDS,
        }
        # Goldens were recorded with the short name, and a wrapper may choose its code by it.
        arch = target.arch if sessions.current().tuning.is_hashed else target.full_name
        of_hip = {"arch": arch, "max_threads_per_sm": threads, "cooperativeLaunch": 1}
        return properties if target.is_nvidia else properties | of_hip

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(internal(f"backends.{'nvidia' if self._target.is_nvidia else 'amd'}.driver", "ty_to_cpp")(ty))

    def get_benchmarker(self) -> Callable[..., Any]:
        return internal("testing", "do_bench")  # type: ignore[no-any-return]

    def get_empty_cache_for_benchmark(self) -> Any:
        torch = importlib.import_module("torch")
        return torch.empty(0, dtype=torch.int, device="cuda")

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        """There is one device, and no cache to empty between timings."""

    set_current_device = clear_cache = _ignore

    def launcher_cls(self, source: Any, metadata: Any) -> "_KernelLauncher":
        """Triton calls this, then `on_kernel_load`, then `load_binary`."""
        if metadata.target != self.get_current_target():
            raise RuntimeError(f"`{metadata.name}` was compiled for {metadata.target.arch}, not {self._target.arch}")
        key = (metadata.hash, repr(source.signature))
        if key not in self._launchers:
            self._launchers[key] = _KernelLauncher(source, metadata, self._target)
        launcher = _loading.launcher = self._launchers[key]
        return launcher

    def load_binary(self, name: str, binary: bytes, shared: int, device: int) -> tuple[None, int, int, int, int]:
        """With no module, Triton has nothing to unload, and loads the kernel anew for the driver that comes next."""
        launcher: _KernelLauncher = vars(_loading).pop("launcher")
        return None, 0, *launcher.registers, _MAX_THREADS


def load_once(session: sessions.Session, original: Any, /, kernel: Any) -> None:
    """`CompiledKernel._init_handles`, which takes a kernel with no module for one that it has yet to load."""
    driver = internal("runtime.driver", "driver").active
    if vars(kernel).get("irguard_loaded_by") is not driver:
        original(kernel)
        kernel.irguard_loaded_by = driver


def on_kernel_load(module: Any, function: Any, name: str, files: Mapping[str, str], hash: str) -> None:
    """Triton's `kernel_load_start_hook`."""
    if sessions.active is not None and hasattr(_loading, "launcher"):
        _loading.launcher.load(files)


class _KernelLauncher:
    def __init__(self, source: Any, metadata: Any, target: Target) -> None:
        self._source = source
        self._metadata = metadata
        self._target = target
        self._parameters = arguments.parameters_of(source, not target.is_nvidia)
        self._program: Program | None = None
        self.registers = (0, 0)
        """Used and spilled. Persistent kernels size their grids by them."""

    def load(self, files: Mapping[str, str]) -> None:
        if self._program is None:
            session = sessions.current()
            self._program = extract(self._metadata, files, self._parameters, self._target, session.lines)
            with session.unwatched():
                metadata = variants.with_own_warps(self._metadata, files)
                large_tensors.register(self._program, self._source, metadata)
                assumptions.register(self._program, self._source, metadata, files, self._parameters)
                unoptimised.register(self._program, self._source, metadata, files, self._parameters)
                self.registers = codegen.registers(self._program)

    def __call__(self, x: Any, y: Any, z: Any, stream: int, function: int, packed: Any, *rest: Any) -> None:
        launch_metadata, enter_hook, exit_hook, *args = rest
        session, metadata, program = sessions.current(), self._metadata, self._program
        assert program is not None
        grid = [operator.index(size) for size in (x, y, z)]
        if any(abs(size) >= 1 << 31 for size in grid):
            raise OverflowError(f"`{program.name}` has the grid {tuple(grid)}; Triton's launcher takes 32-bit sizes")
        if len(args) != len(self._source.signature) and internals.is_3_6():
            count = len(self._source.signature)
            raise TypeError(f"`{program.name}` takes exactly {count} arguments, constants included ({len(args)} given)")
        layouts = getattr(metadata, "tensordesc_meta", None)
        maps = (
            tuple(arguments.tensor_maps(self._parameters, args, layouts)) if layouts and self._target.is_nvidia else ()
        )
        scratch = self._global_scratch(grid, stream)
        packed_args = (
            *(struct.pack("<q", word) for word in (stream, *grid)),
            *arguments.pack(self._parameters, args, in_hardware=bool(layouts)),
            arguments.pointer(scratch, "the allocator's scratch"),
            arguments.pointer(None, "the profiler's scratch"),
        )
        if enter_hook is not None:
            enter_hook(launch_metadata)
        session.programs.append(program)
        session.on_call(Call(program, packed_args, stream_args=(_STREAM,), structures=maps))
        if exit_hook is not None:
            exit_hook(launch_metadata)

    def _global_scratch(self, grid: Sequence[int], stream: int) -> Any:
        size = getattr(self._metadata, "global_scratch_size", 0) * self._metadata.num_ctas * grid[0] * grid[1] * grid[2]
        allocate = internal("runtime._allocation", "_allocator").get()
        return allocate(size, self._metadata.global_scratch_align, stream) if size else None


def launches_of(call: Call) -> tuple[Launch, ...]:
    code: CompiledCode = call.program.payload
    stream, x, y, z = (struct.unpack("<q", arg)[0] for arg in (call.args[_STREAM], *call.args[_GRID]))
    if 0 in (x, y, z):
        return ()  # Triton's launchers skip it
    grid, block, structures = (x * code.clusters, y, z), (code.threads, 1, 1), dict(call.structures)
    args = tuple(arg + structures.get(place, b"") for place, arg in enumerate(call.args[_KERNEL_ARGS]))
    cluster = (code.clusters, 1, 1) if code.clusters > 1 else None
    launch = Launch(call.program, call.program.name, grid, block, code.shared, args, stream, cluster)
    return (replace(launch, is_cooperative=code.is_cooperative),)
