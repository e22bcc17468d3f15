"""Triton as a `Frontend`."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from irguard.frontends import session
from irguard.frontends.protocol import BackEnd, Capture, Frontend, NativeLaunch
from irguard.frontends.triton import (
    assumptions,
    autotuning,
    codegen,
    driver,
    hooks,
    internals,
    large_tensors,
    native,
    unoptimised,
)
from irguard.frontends.triton.internals import internal
from irguard.model import Call, target_for

# With these there would be no compiled code, no line tables, no IR, or code for another card.
_HIDDEN = ("TRITON_INTERPRET", "TRITON_DISABLE_LINE_INFO", "TRITON_STORE_BINARY_ONLY", "TRITON_OVERRIDE_ARCH")


class TritonCapture(Capture):
    identify = staticmethod(internals.identify)
    folder = staticmethod(internals.TRITON.folder)
    launches = staticmethod(driver.launches_of)

    def load(self) -> list[Path]:
        if internals.is_supported():
            hooks.install()
            # Each fork would otherwise read all of Triton's library for these.
            internal("runtime.cache", "triton_key")()
            internals.identify()
        return internals.native_libraries()

    @contextlib.contextmanager
    def capturing(self, arch: str, stream_type: type | None) -> Iterator[None]:
        drivers = internal("runtime.driver", "driver")
        with contextlib.ExitStack() as stack:
            # Not `active`, which would look for a GPU. A release that is too old is refused at its first launch.
            stack.callback(vars(drivers).update, dict(vars(drivers)))
            drivers.set_active(driver.CapturingDriver(target_for(arch)))
            drivers._default = drivers.active
            if internals.is_supported():
                hooks.install()
                stack.callback(autotuning.withdraw_choices, session.current())
                forget_lds_size = internal("compiler.compiler", "max_shared_mem").cache_clear
                forget_lds_size()
                stack.callback(forget_lds_size)
                stack.enter_context(session.changed_environment(_HIDDEN))
                if (folder := session.current().folder) is not None:
                    stack.enter_context(internal("knobs", "cache").scope())
                    internal("knobs", "cache").dir = str(folder / "triton")
            yield

    def take_over_process(self, lines: bool) -> None:
        if internals.is_supported():
            hooks.shorten_errors()

    def interleave_threads(self, patched: bool) -> None:
        """Triton compiles a function's source without running it, so threads share none of the project's state."""

    def launcher_lines(self, launcher: str) -> list[str]:
        return launcher.splitlines()


def _launch_natively(call: Call, streams: Mapping[int, int] | None) -> None:
    for launch in driver.launches_of(call):
        native.launch(launch, launch.stream if streams is None else streams[launch.stream])


FRONTEND = Frontend(
    TritonCapture(),
    BackEnd(
        codegen.machine_code,
        codegen.compile_to_ptx,
        large_tensors.for_large_tensors,
        assumptions.testing_assumptions,
        unoptimised.before_optimiser,
    ),
    NativeLaunch(_launch_natively),
)
