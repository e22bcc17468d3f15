"""FlyDSL as a `Frontend`."""

import contextlib
import importlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from irguard.frontends import KINDS, session
from irguard.frontends.flydsl import capture, codegen, hip, internals, locations, nvptx, shortcuts, threads
from irguard.frontends.flydsl.internals import internal
from irguard.frontends.flydsl.launcher import launches_of
from irguard.frontends.flydsl.rewrites import share_rewrites
from irguard.frontends.protocol import BackEnd, Capture, Frontend, NativeLaunch, packed
from irguard.model import Call, Launch, Unsupported

_CONSTANT = re.compile(r"^ *(%\w+) = llvm\.mlir\.constant\((\S+?)(?: : \w+)?\) : \w+\n", re.M)
_VALUE_OR_STRING = re.compile(r'%[-\w.$]+|"[^"]*"')
_ARGUMENT = re.compile(r"(?:, )?(%\w+: )")
# Listing `os.environ` counts as reading all of it for the result cache, so the names are taken once, before any
# of a worker's reads are recorded.
_INHERITED = [name for name in os.environ if re.fullmatch(KINDS["flydsl"].variables, name)]


@contextlib.contextmanager
def _compiling_for(arch: str) -> Iterator[None]:
    """Hides the user's FlyDSL variables, which could move a hash."""
    # Without both names FlyDSL silently takes gfx942.
    forced = {"ARCH": arch, "FLYDSL_GPU_ARCH": arch, "FLYDSL_RUNTIME_ENABLE_CACHE": "0"}
    hidden = {name: os.environ.pop(name) for name in {*_INHERITED, *forced, "COMPILE_ONLY"} if name in os.environ}
    os.environ.update(forced)
    try:
        yield
    finally:
        for name in forced:
            os.environ.pop(name, None)
        os.environ.update(hidden)


class FlyDslCapture(Capture):
    identify = staticmethod(internals.probe)

    def load(self) -> list[Path]:
        internals.import_for_any_architecture()
        capture.install()
        internals.probe()
        shortcuts.make_a_context_ahead()
        return internals.native_libraries()

    def folder(self) -> str:
        return str(importlib.import_module("flydsl").__path__[0])

    def capturing(self, arch: str, stream_type: type | None) -> contextlib.AbstractContextManager[None]:
        capture.install()
        if stream_type is not None:
            stream = internal("expr", "Stream")
            internal("compiler.jit_argument", "JitArgumentRegistry.registry")[stream_type] = (stream, stream)
        return _compiling_for(arch)

    def take_over_process(self, lines: bool) -> None:
        capture.note_cache_keys()
        if sources := session.current().sources:
            share_rewrites(sources)
        shortcuts.remember_lookups()
        (locations.sharpen_locations if lines else shortcuts.drop_source_locations)()

    def interleave_threads(self, patched: bool) -> None:
        if patched:
            threads.make_kernel_state_thread_local()
        threads.force_interleaving(session.current())

    def launches(self, call: Call) -> tuple[Launch, ...]:
        return launches_of(call.program, call.args)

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
        for launch in launches_of(call.program, args):
            if launch.stream not in streams.values():
                reason = "a graph cannot capture it; give `.launch()` the launcher's stream"
                raise Unsupported(f"`{launch.kernel}` is launched on a stream of its own", reason=reason)
    with hip.raising_errors(), packed(args) as pointers:
        capture.native_entries[call.program](pointers)


FRONTEND = Frontend(
    FlyDslCapture(), BackEnd(codegen.machine_code, nvptx.compile_to_ptx), NativeLaunch(_launch_natively, hip.lacks)
)
