"""Jobs that run inside a flavor's worker."""

import ctypes
from dataclasses import dataclass
from types import SimpleNamespace

from irguard.findings import LaunchError, Unsupported
from irguard.isolation.messages import Job
from irguard.model import Fingerprint, Program


@dataclass(frozen=True)
class BuildPtx(Job):
    """For each kernel, its `PtxKernel` or the `Unsupported` that refused it."""

    programs: tuple[Program, ...]
    chip: str = "sm_90"

    def run(self):
        from irguard.devices.cuda.ptx import build

        built = []
        for program in self.programs:
            for name in program.payload.kernel_parameter_sizes:
                try:
                    built.append(build(program, name, (1024, 1, 1), self.chip))
                except Unsupported as refusal:
                    built.append(refusal)
        return built


@dataclass(frozen=True)
class LaunchOnStandIn(Job):
    """An entry's first case on the rocm device, with CPU tensors and hip_stand_in.c."""

    suite: str
    config: str

    def run(self):
        from irguard.card import virtual
        from irguard.cases.loaded import LoadedCase
        from irguard.cases.run import steps
        from irguard.frontends import session
        from irguard.model import target_for
        from irguard.subjects.suites.cases import cases_of
        from tests.silicon.cardless import Cardless

        device = Cardless(target_for(session.current().arch))
        hip = ctypes.CDLL("libamdhip64.so.7")
        noted = (ctypes.c_char * 65536).in_dll(hip, "noted")

        def outcome(action):
            noted.value = b""
            try:
                action()
            except LaunchError as error:
                return error.finding
            return noted.value.decode().splitlines()

        with virtual.virtual_gpu(device.target):
            case = next(iter(cases_of(self.suite, self.config)))
            bench, step = LoadedCase(case, device), steps(case)[0]
            bench.prepare(step)
            calls = bench.call(step).calls
        launched = noted.value.decode().splitlines()
        stand_ins = {stream: stream + 7 for call in calls for stream in call.streams}
        captured = outcome(lambda: [device.enqueue(call, stand_ins) for call in calls])
        ctypes.c_int.in_dll(hip, "refuse_launches").value = 1
        refused = outcome(lambda: device.launch(calls[0]))
        return SimpleNamespace(
            launches=[launch for call in calls for launch in call.launches],
            fingerprint=Fingerprint.of(session.current().programs),
            launched=launched,
            captured=captured,
            refused=refused,
        )


@dataclass(frozen=True)
class TimeOnStandIn(Job):
    timing: Job

    def run(self):
        from irguard.card import virtual
        from irguard.frontends import session
        from irguard.model import target_for
        from tests.silicon.cardless import graphs_and_a_clock

        with virtual.virtual_gpu(target_for(session.current().arch)), graphs_and_a_clock():
            return self.timing.run()
