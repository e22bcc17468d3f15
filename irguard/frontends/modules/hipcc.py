"""Stands in for hipcc. Host code is compiled as usual, and carries the kernels' IR in place of machine code."""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from irguard.findings import CompileError, NeedsHip
from irguard.frontends.modules import builds, hip
from irguard.frontends.modules import flags as command_line
from irguard.frontends.modules.clang import Headers, find_clang
from irguard.frontends.modules.flags import Flag
from irguard.frontends.modules.images import Image
from irguard.model import TARGETS, sha256

NOTES = "lacks.txt"
"""In the emulated card's ROCm. It gets a line for each thing that a build needs and irguard has not."""
_SOURCE = re.compile(r"[^-].*\.(hip|cu|cpp|cxx|cc|C)")
_ONLY_ASKS = re.compile(r"-E|-M|-MM|-###|-fsyntax-only|--help|--?print-.*|-dump.*")
_DEVICE_ONLY = re.compile(r"--genco|--(offload|cuda)-device-only")
_FOR_ONE_STEP = re.compile(
    r"-[oxc]|-M\w*|-shared|-[lL].*|-Wl,.*|-Xlinker|[^-].*|--genco|--no-gpu-bundle-output|-xhip|-o.+"
)
"""Inputs, outputs, and what is only for the linker."""
_BINARY = re.compile(r".*\.(o|a|so[.\d]*)")
_MAY_HAVE_KERNELS = re.compile(rb"__global__|#\s*include\s*(?!\s|<(hip/.*|\w+)>)")
"""A source's own kernel, or a header that is neither HIP's nor of C++'s library."""


def main(words: Sequence[str], arch: str, rocm: str, headers_root: str, has_all_headers: bool) -> int:
    flags = command_line.grouped([*words, *shlex.split(os.environ.get("HIPCC_COMPILE_FLAGS_APPEND", ""))])
    if ("-c",) not in flags:
        flags += command_line.grouped(shlex.split(os.environ.get("HIPCC_LINK_FLAGS_APPEND", "")))
    try:
        return _Build(flags, arch, Path(rocm), Headers(Path(headers_root), has_all_headers)).run()
    except NeedsHip as lack:
        print(f"hipcc, as irguard stands in for it, needs {lack}", file=sys.stderr)
        with Path(rocm, NOTES).open("a") as notes:
            print(lack, file=notes)
    return 1


@dataclass
class _Build:
    flags: list[Flag]
    arch: str
    rocm: Path
    headers: Headers

    def run(self) -> int:
        if self._has("--version") or (self._has("-v") and not self._inputs):
            print(f"HIP version: {self.headers.version}", flush=True)
            return self._clang([("--version",)])
        if self._has(_ONLY_ASKS):
            return self._clang([*self._language, *self.flags], f"--offload-arch={self.arch}")
        if ("-",) in self.flags:
            return self._run_on_standard_input()
        error = None
        try:
            if status := self._build():
                error = CompileError(f"hipcc ended with the status {status}, and has printed why")
        except CompileError as raised:
            print(raised.irguard_finding.message, file=sys.stderr)
            status, error = 1, raised
        if not self._is_probe:
            builds.note(self.rocm, builds.Build([*self._sources, *self._inputs][0].absolute(), error))
        return status

    def _build(self) -> int:
        if self._has("-S|-emit-llvm|-save-temps.*"):
            raise NeedsHip("the real compiler, for assembly or bitcode")
        if self._has(_DEVICE_ONLY) and self._sources:
            self._output(self._sources[0], ".co").write_bytes(bytes(self._image(self._sources[0])))
            return 0
        if self._has("-c"):
            dependencies = [flag for flag in self.flags if flag[0].startswith("-M")]
            compiled = (self._compile(it, self._output(it, ".o"), dependencies) for it in self._sources)
            return next(filter(None, compiled), 0) if self._sources else self._clang(self.flags)
        if not self._has("-shared|-r"):
            raise NeedsHip("a real GPU, for a program that runs outside Python; build a shared library")
        return self._link()

    def _run_on_standard_input(self) -> int:
        """From a copy, since a source is read several times."""
        with tempfile.NamedTemporaryFile() as copy:
            copy.write(sys.stdin.buffer.read())
            copy.flush()
            flags = [(copy.name,) if flag == ("-",) else flag for flag in self.flags]
            return replace(self, flags=[*flags, ("-iquote", ".")]).run()

    @property
    def _is_probe(self) -> bool:
        """Build systems try a flag or a feature on a source with no kernel, or keep no output."""

        def may_have_kernels(path: Path) -> bool:
            if _BINARY.fullmatch(path.name) or not path.exists():
                return True
            return path.is_file() and bool(_MAY_HAVE_KERNELS.search(path.read_bytes()))

        return self._output(Path("a"), ".out") == Path(os.devnull) or not any(map(may_have_kernels, self._inputs))

    @property
    def _inputs(self) -> list[Path]:
        return [Path(flag[0]) for flag in self.flags if flag[0][:1] != "-" or flag[0] == "-"]

    @property
    def _sources(self) -> list[Path]:
        """As hipcc does, it takes C++ for HIP unless `-x` says otherwise."""
        sources, language = [], "none"
        for flag in self.flags:
            is_input = flag[0][:1] != "-" and not _BINARY.fullmatch(flag[0])
            if flag[0].startswith("-x"):
                language = flag[-1].removeprefix("-x")
            elif is_input and (language in ("hip", "cuda") or (language == "none" and _SOURCE.fullmatch(flag[0]))):
                sources.append(Path(flag[0]))
        return sources

    @property
    def _language(self) -> list[Flag]:
        return [(word,) for word in hip.language_flags(self.headers)]

    @property
    def _common(self) -> list[Flag]:
        return [it for it in self.flags if not (_FOR_ONE_STEP.fullmatch(it[0]) or _DEVICE_ONLY.fullmatch(it[0]))]

    def _has(self, pattern: str | re.Pattern[str]) -> bool:
        return any(re.fullmatch(pattern, flag[0]) for flag in self.flags)

    def _output(self, source: Path, suffix: str) -> Path:
        named = [flag[-1] if flag[1:] else flag[0][2:] for flag in self.flags if flag[0].startswith("-o")]
        return Path(named[-1] if named else source.with_suffix(suffix).name)

    def _image(self, source: Path) -> Image:
        """With IR for each architecture that was asked for and that irguard emulates, since a build may be kept."""
        asked = [self.arch if it == "native" else it for it in command_line.architectures(self.flags)] or [self.arch]
        archs = [arch for arch in dict.fromkeys(asked) if arch in TARGETS]
        return hip.compile_file(source, self._common, archs, headers=self.headers)

    def _compile(self, source: Path, output: Path, more: Sequence[Flag] = ()) -> int:
        with tempfile.NamedTemporaryFile() as image:
            image.write(bytes(self._image(source)))
            image.flush()
            # Each file needs an id of its own, or their symbols clash when they are linked.
            identity = f"-cuid={sha256(f'{source.absolute()} {output.absolute()}')[:16]}"
            embedded = ("-Xclang", "-fcuda-include-gpubinary", "-Xclang", image.name)
            host = (f"--offload-arch={self.arch}", "--offload-host-only", identity, *embedded, "-fPIC", "-c")
            return self._clang(
                [*self._language, *self._common, *more], *host, "-x", "hip", str(source), "-o", str(output)
            )

    def _link(self) -> int:
        with tempfile.TemporaryDirectory() as folder:
            objects = {source: Path(folder, f"{place}.o") for place, source in enumerate(self._sources)}
            for source, output in objects.items():
                if status := self._compile(source, output):
                    return status
            flags = [flag for flag in self.flags if flag not in (("-x", "hip"), ("-xhip",), ("-x", "cuda"))]
            inputs = [(str(objects.get(Path(flag[0]), flag[0])), *flag[1:]) for flag in flags]
            # The stand-in comes first, since the user's own -L may lead to the real runtime.
            runtime = [] if self._has("-r") else ["-Wl,--no-as-needed", "-lamdhip64"]
            return self._clang([(f"-L{self.rocm / 'lib'}",), ("-Qunused-arguments",), *inputs], *runtime)

    def _clang(self, flags: Sequence[Flag], *words: str) -> int:
        command = [find_clang().path, "--driver-mode=g++", *command_line.for_clang(flags), *words]
        return subprocess.run(command).returncode
