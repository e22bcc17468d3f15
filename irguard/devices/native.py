"""A GPU that runs the compiler's own code object. Programs must come from a `native` session."""

from collections.abc import Mapping

from irguard import frontends
from irguard.devices import NATIVE_CUDA, ROCM
from irguard.devices.silicon import Silicon
from irguard.model import Call


class Native(Silicon):
    def launch(self, call: Call) -> None:
        self.admit(call)
        self.enqueue(call, None)

    def enqueue(self, call: Call, streams: Mapping[int, int] | None) -> None:
        with self.reporting_faults():
            frontends.named(call.program.frontend).native.launch(call, streams)


class NativeCuda(Native):
    kind = NATIVE_CUDA


class Rocm(Native):
    kind = ROCM
