"""A GPU that runs the compiler's own code object. Programs must come from a `native` session."""

from irguard.devices import NATIVE_CUDA
from irguard.devices.rocm import Rocm


class NativeCuda(Rocm):
    kind = NATIVE_CUDA
