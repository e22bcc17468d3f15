"""The rocm device with CPU tensors, over hip_stand_in.c."""

import contextlib
import ctypes
import re

import torch

from irguard.card import placement, virtual_cuda
from irguard.card.patching import patched
from irguard.devices.native import Rocm


class Cardless(Rocm):
    torch_device = "cpu"
    allocate = staticmethod(placement.lazy_bytes)

    def wait(self):
        pass


@contextlib.contextmanager
def graphs_and_a_clock():
    """A graph holds what HIP was given during its capture, and takes 10 us for each workgroup of that."""
    noted = (ctypes.c_char * 65536).in_dll(ctypes.CDLL("libamdhip64.so.7"), "noted")
    milliseconds = 0.0

    class Graph:
        def capture_begin(self, **_):
            noted.value = b""

        def capture_end(self):
            launches = re.findall(r"\((\d+), 1, 1\) \(.*\) \d+ (\d+) ", noted.value.decode())
            self.workgroups = sum(int(grid) for grid, stream in launches if stream != "0")

        def replay(self):
            nonlocal milliseconds
            milliseconds += self.workgroups / 100

    class Event(virtual_cuda.Event):
        def record(self, stream=None):
            self.at = milliseconds

        def elapsed_time(self, end):
            return end.at - self.at

    with patched(torch.cuda, CUDAGraph=Graph, Event=Event):
        yield
