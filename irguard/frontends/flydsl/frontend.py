"""FlyDSL as a `Frontend`."""

import contextlib
import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from irguard.frontends import KINDS, session
from irguard.frontends.flydsl import capture, codegen, hip, internals, llvm_text, locations, speedups, threads
from irguard.frontends.flydsl.ast_cache import cache_ast_rewrites
from irguard.frontends.flydsl.internals import internal
from irguard.frontends.flydsl.launcher import launches_of
from irguard.frontends.protocol import BackEnd, Capture, Frontend, NativeLaunch, packed
from irguard.model import Call, Unsupported

_CONSTANT = re.compile(r"^ *(%\w+) = llvm\.mlir\.constant\((\S+?)(?: : \w+)?\) : \w+\n", re.M)
_VALUE_OR_STRING = re.compile(r'%[-\w.$]+|"[^"]*"')
_ARGUMENT = re.compile(r"(?:, )?(%\w+: )")
# Listing `os.environ` counts as reading all of it for the result cache, so the names are taken once, before any
# of a worker's reads are recorded.
_INHERITED = [name for name in os.environ if re.fullmatch(KINDS["flydsl"].variables, name)]


class FlyDslCapture(Capture):
    identify = staticmethod(internals.identify)
    folder = staticmethod(internals.FLYDSL.folder)
    launches = staticmethod(launches_of)

    def load(self) -> list[Path]:
        internals.import_for_any_architecture()
        capture.install()
        internals.identify()
        speedups.create_context_before_forking()
        return internals.native_libraries()

    def capturing(self, arch: str, stream_type: type | None) -> contextlib.AbstractContextManager[None]:
        capture.install()
        if stream_type is not None:
            stream = internal("expr", "Stream")
            internal("compiler.jit_argument", "JitArgumentRegistry.registry")[stream_type] = (stream, stream)
        # The user's FlyDSL variables could move a hash. Without both of the first two, FlyDSL silently takes gfx942.
        forced = {"ARCH": arch, "FLYDSL_GPU_ARCH": arch, "FLYDSL_RUNTIME_ENABLE_CACHE": "0"}
        return session.changed_environment([*_INHERITED, "COMPILE_ONLY"], **forced)

    def take_over_process(self, lines: bool) -> None:
        capture.record_cache_keys()
        if sources := session.current().sources:
            cache_ast_rewrites(sources)
        speedups.cache_lookups()
        (locations.locate_every_operation if lines else speedups.drop_source_locations)()

    def interleave_threads(self, patched: bool) -> None:
        if patched:
            threads.make_kernel_state_thread_local()
        threads.force_interleaving(session.current())

    def launcher_lines(self, launcher: str) -> list[str]:
        """Constants are written where they are used, so that a changed grid shows in the launch itself."""
        constants = dict(_CONSTANT.findall(launcher))
        text = _VALUE_OR_STRING.sub(lambda token: constants.get(token[0], token[0]), _CONSTANT.sub("", launcher))
        text = re.sub(r"(?m) +// (\d+ )?preds?: .*", "", text)
        text = re.sub(r"(?m)^(llvm\.func|\^bb).*", lambda header: _ARGUMENT.sub(r"\n    \1", header[0]), text)
        return re.sub(r"(?m)^(  gpu\.launch_func .*) (args\()", r"\1\n      \2", text).splitlines()


def _launch_natively(call: Call, streams: Mapping[int, int] | None) -> None:
    args = list(call.args)
    if streams is not None:
        for index in call.stream_args:
            args[index] = streams[int.from_bytes(args[index], "little")].to_bytes(len(args[index]), "little")
        for launch in launches_of(replace(call, args=tuple(args))):
            if launch.stream not in streams.values():
                reason = "a graph cannot capture it; give `.launch()` the launcher's stream"
                raise Unsupported(f"`{launch.kernel}` is launched on a stream of its own", reason=reason)
    with hip.raising_errors(), packed(args) as pointers:
        capture.native_entries[call.program](pointers)


FRONTEND = Frontend(
    FlyDslCapture(), BackEnd(codegen.machine_code, llvm_text.compile_to_ptx), NativeLaunch(_launch_natively, hip.lacks)
)
