"""An AMD GPU, through FlyDSL's own code object and its own launcher. Programs must come from a `native` session."""

from collections.abc import Mapping, Sequence

from irguard.devices.silicon import Silicon
from irguard.devices.tape import Call
from irguard.findings import Unsupported
from irguard.program import Program
from irguard.toolchain import capture, hip
from irguard.toolchain.launcher import launches_of


class Rocm(Silicon):
    name = "rocm"

    def launch(self, call: Call) -> None:
        self._call(call.program, call.args)

    def enqueue(self, call: Call, streams: Mapping[int, int]) -> None:
        args = list(call.args)
        for index in call.program.stream_parameters:
            args[index] = streams[int.from_bytes(args[index], "little")].to_bytes(len(args[index]), "little")
        for launch in launches_of(call.program, args):
            if launch.stream not in streams.values():
                reason = "a graph cannot capture it; give `.launch()` the launcher's stream"
                raise Unsupported(f"`{launch.kernel}` is launched on a stream of its own", reason=reason)
        self._call(call.program, args)

    def _call(self, program: Program, args: Sequence[bytes]) -> None:
        with self.reporting_faults(), hip.raising_errors():
            capture.call_native(program, args)
