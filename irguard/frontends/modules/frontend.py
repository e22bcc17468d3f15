"""Plain IR and HIP C++, each as a `Frontend`."""

from collections.abc import Callable, Mapping

from irguard.frontends.assembly import kernel_resources
from irguard.frontends.modules import calls, linking, llvm, native, programs
from irguard.frontends.modules.clang import Clang, find_clang, find_headers, named_clang
from irguard.frontends.protocol import BackEnd, CodegenError, Frontend, NativeLaunch, Programs
from irguard.frontends.rejections import has_error, rejection
from irguard.model import Call, Compiler, MachineCode, Program, Unsupported


class _ModulePrograms(Programs):
    launches = staticmethod(calls.launches_of)

    def __init__(self, identify: Callable[[], Compiler]) -> None:
        self._identify = identify

    def identify(self) -> Compiler:
        return self._identify()

    def launcher_lines(self, launcher: str) -> list[str]:
        return launcher.splitlines()


def _machine_code(program: Program, clang: Clang | None) -> MachineCode:
    llvm_ir = linking.with_library(program.device_ir)
    if clang is None:
        llvm_ir = linking.with_all_used(llvm_ir, [program.name, *program.payload.variables])
    isa, printed, status = llvm.assembly(llvm_ir, program.arch, program.payload.flags, clang)
    if not isa or has_error(printed):
        raise CodegenError(rejection(program, printed, status))
    if math := linking.math_calls(program.device_ir):
        isa += f"; links {', '.join(math)}\n"
    return MachineCode(isa, kernel_resources(isa, program.arch))


def _before_optimiser(program: Program) -> Program:
    if (make := programs.unoptimised.get(program.annotated_ir)) is None:
        raise Unsupported(f"`{program.name}` was not compiled in this process")
    return make()


def _launch_natively(call: Call, streams: Mapping[int, int] | None) -> None:
    for launch in calls.launches_of(call):
        native.launch(launch, launch.stream if streams is None else streams[launch.stream])


_NATIVE = NativeLaunch(_launch_natively, native.lacks)
PLAIN_IR = Frontend(
    _ModulePrograms(lambda: Compiler("IR", "text", llvm.version())),
    BackEnd(lambda program: _machine_code(program, named_clang()), llvm.compile_to_ptx),
    _NATIVE,
)
HIP = Frontend(
    _ModulePrograms(lambda: Compiler("HIP", find_headers().version, find_clang().version)),
    BackEnd(
        lambda program: _machine_code(program, find_clang()), llvm.compile_to_ptx, before_optimiser=_before_optimiser
    ),
    _NATIVE,
)
