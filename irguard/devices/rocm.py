"""An AMD GPU, through FlyDSL's own code object and its own launcher. Programs must come from a `native` session."""

from collections.abc import Mapping

from irguard.devices.silicon import Silicon
from irguard.devices.tape import Call
from irguard.toolchain import capture


class Rocm(Silicon):
    name = "rocm"

    def launch(self, call: Call) -> None:
        capture.call_native(call.program, call.args)

    def enqueue(self, call: Call, streams: Mapping[int, int]) -> None:
        args = list(call.args)
        for index in call.program.stream_parameters:
            args[index] = streams[int.from_bytes(args[index], "little")].to_bytes(len(args[index]), "little")
        capture.call_native(call.program, args)
