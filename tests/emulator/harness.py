"""Runs handwritten LLVM IR on NumPy arrays. Each launch also tests the native engine against the interpreter."""

import numpy as np

from irguard.emulator import Machine
from irguard.model import Launch, Program, Region, target_for
from irguard.sanitizers.all_checks import Sanitizers
from tests.native.both_engines import run_on_both

GUARD = 256


def program(text, arch="gfx950"):
    return Program("flydsl", "test", arch, text, "", "", text)


def dim3(extent):
    return (*extent, 1, 1)[:3] if isinstance(extent, tuple) else (extent, 1, 1)


class Bench:
    """A machine, and guarded copies of the arrays that its launches name."""

    def __init__(self, arch="gfx950", sanitize=True, **options):
        self.arch = arch
        self.machine = Machine(target_for(arch), Sanitizers if sanitize else None, **options)
        self._buffers = {}

    def buffer(self, array, initialized=True):
        if id(array) not in self._buffers:
            memory = np.zeros(array.nbytes + 3 * GUARD, np.uint8)
            skip = -memory.ctypes.data % GUARD + GUARD
            inside = memory[skip : skip + array.nbytes].view(array.dtype).reshape(array.shape)
            start, name = inside.ctypes.data, f"arg{len(self._buffers)}"
            size, end = array.nbytes + 2 * GUARD, start + array.nbytes
            self.machine.map(Region(name, str(array.dtype), start - GUARD, size, start, end, initialized))
            self._buffers[id(array)] = array, inside
        return self._buffers[id(array)][1]

    def launch(self, text, *args, grid=1, block=64, dynamic_lds=0, stream=0, kernel="k"):
        packed = tuple(map(self._pack, args))
        return Launch(program(text, self.arch), kernel, dim3(grid), dim3(block), dynamic_lds, packed, stream)

    def run(self, *launches, sampled=False):
        for array, inside in self._buffers.values():
            inside[...] = array
        findings = run_on_both(self.machine, launches, sampled)
        for array, inside in self._buffers.values():
            if array.flags.writeable:
                array[...] = inside
        return findings

    def _pack(self, arg):
        if isinstance(arg, np.ndarray):
            return self.buffer(arg).ctypes.data.to_bytes(8, "little")
        return (arg % 2**64).to_bytes(8, "little") if isinstance(arg, int) else bytes(memoryview(arg))


def run(text, *args, arch="gfx950", sanitize=True, sampled=False, **launch):
    """Launch `@k`. Arrays are passed as pointers and change in place; the findings come back."""
    bench = Bench(arch, sanitize)
    return bench.run(bench.launch(text, *args, **launch), sampled=sampled)
