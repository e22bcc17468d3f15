"""HIP C++ to LLVM IR, with clang: the whole file through the front end, and then one kernel through the optimiser."""

import contextlib
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from irguard.findings import CompileError, NeedsHip
from irguard.frontends import session
from irguard.frontends.modules import flags as command_line
from irguard.frontends.modules.clang import Clang, Headers, find_clang, find_headers
from irguard.frontends.modules.flags import Flag
from irguard.frontends.modules.images import Image
from irguard.ir.debug import quoted
from irguard.ir.syntax import NAME, unquote
from irguard.model import Unsupported, sha256
from irguard.store import DiskStore

TAKES_TENSORS = (
    "an extension that takes at::Tensor, which irguard cannot run; pass pointers and sizes to one that does not"
)
_INCLUDED = re.compile(r'^# \d+ "([^<"][^"]*)"', re.M)
_DIAGNOSTIC = re.compile(r"^(.+?):(\d+):\d+: (?:fatal error|error|note): ", re.M)
_FILE = re.compile(r'!DIFile\(filename: ("[^"]*"), directory: ("[^"]*")[^)\n]*\)')
_SEARCHES = re.compile(r"(?:-I|-isystem|-iquote|-idirafter|--include-directory=)(.+)")
_SEARCH_VARIABLES = ("CPATH", "CPLUS_INCLUDE_PATH")
_SCRATCH = re.compile(r"/irguard-source-\w+")
_SHOWN_LINES = 30
# A path in the code would move its hash with the checkout.
_DEVICE_PASS = (
    "--offload-device-only",
    "-Wno-builtin-macro-redefined",
    "-U__FILE__",
    "-D__FILE__=__FILE_NAME__",
    "-cuid=0",
)
_TO_IR = ("-S", "-emit-llvm", "-gline-tables-only", "-fno-discard-value-names", "-Xclang", "-disable-llvm-passes")
# A local array stays one, so that an index outside it is seen. The back end still makes registers of it.
_OPTIMISER = ("-S", "-emit-llvm", "-nogpulib", "-mllvm", "-amdgpu-internalize-symbols")
_KEEPS_ARRAYS = ("-mllvm", "-disable-promote-alloca-to-vector")


class CompileTimeAssertionFailure(CompileError):
    """A `static_assert`. It has the name of Triton's, since a search takes both for a refusal."""


def language_flags(headers: Headers) -> list[str]:
    where = [f"--rocm-path={headers.root}", f"--hip-version={headers.version}", "-isystem", f"{headers.root}/include"]
    return ["-nogpulib", "-Qunused-arguments", "-D__HIP_PLATFORM_AMD__=1", *where]


def compile_file(
    source: Path,
    flags: Sequence[Flag],
    archs: Iterable[str],
    clang: Clang | None = None,
    headers: Headers | None = None,
) -> Image:
    clang, headers = clang or find_clang(), headers or find_headers()
    texts = {arch: _front_end(source.absolute(), flags, arch, clang, headers) for arch in archs}
    return Image("hip", texts, command_line.for_optimiser(flags), clang.description)


def compile_text(text: str, name: str, includes: Mapping[str, str], flags: Sequence[Flag], arch: str) -> Image:
    """For source that is in no file. A copy is kept in the cache, for findings to point to."""

    with _scratch_source(text, name, includes) as source:
        return compile_file(source, [("-I", str(source.parent)), ("-include", "hip/hip_runtime.h"), *flags], [arch])


@contextlib.contextmanager
def _scratch_source(text: str, name: str, includes: Mapping[str, str]) -> Iterator[Path]:
    """Only these files are unwatched: the source may include others, on which a cached result depends."""

    def saved(text: str, name: str) -> str:
        path = DiskStore.shared().file_with(text, Path(name).name or "source.hip")
        return f'#line 1 "{_escaped(str(path))}"\n{text}'

    with session.unwatched():
        scratch = tempfile.TemporaryDirectory(prefix="irguard-source-")
        folder = Path(scratch.name).resolve()
        for header, contents in includes.items():
            if (path := (folder / header).resolve()).is_relative_to(folder):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(saved(contents, header))
        (folder / "irguard.hip").write_text(saved(text, name))
    try:
        yield folder / "irguard.hip"
    finally:
        with session.unwatched():
            scratch.cleanup()


def naming(expressions: Sequence[str]) -> str:
    """Source that instantiates each expression, for `symbol_named`."""
    return "".join(
        f'\nextern "C" {{ __device__ const void* irguard_name_{place} = (const void*)({expression}); }}'
        for place, expression in enumerate(expressions)
    )


def symbol_named(llvm_ir: str, place: int) -> str:
    return unquote(re.findall(rf"^@irguard_name_{place} = [^@\n]*@({NAME})", llvm_ir, re.M)[0])


def _front_end(source: Path, flags: Sequence[Flag], arch: str, clang: Clang, headers: Headers) -> str:
    given = [word for word in command_line.for_clang(flags) if not re.fullmatch(r"-g(\d|gdb\d?|dwarf.*)?", word)]
    command = [*language_flags(headers), f"--offload-arch={arch}", "-O3", *given, *_DEVICE_PASS, "-o", "-"]
    preprocessed = clang.run(*command, "-E", "-x", "hip", source)
    files = list(dict.fromkeys(map(_unescaped, _INCLUDED.findall(preprocessed.stdout))))
    libraries = (f"{headers.root}/include/", "/usr/include/", "/usr/lib/", *_own_folders(files))
    _depend_on([str(source), *files], flags, libraries)
    if any(file.endswith("/ATen/core/TensorBody.h") for file in files):
        raise NeedsHip(TAKES_TENSORS)
    if preprocessed.returncode:
        raise _error(preprocessed.stderr, source, libraries, headers)

    def compiled() -> str:
        done = clang.run(*command, *_TO_IR, "-x", "hip", source)
        if done.returncode:
            raise _error(done.stderr, source, libraries, headers)
        return _FILE.sub(lambda file: _located(file, libraries), done.stdout)

    return _remembered([clang.description, os.getcwd(), *command, preprocessed.stdout], compiled)


def optimised(llvm_ir: str, arch: str, flags: Sequence[str]) -> str:
    if command_line.level(flags) == "-O0":
        return simplified(llvm_ir, arch)  # as it is, every variable is in memory
    clang = find_clang()
    return _remembered(
        [clang.description, arch, *flags, llvm_ir], lambda: _run(arch, [*flags, *_KEEPS_ARRAYS], llvm_ir)[0]
    )


def simplified(llvm_ir: str, arch: str) -> str:
    """With calls inlined and variables in registers, but with the source's own arithmetic."""

    def forced(header: re.Match[str]) -> str:
        return (
            header[0] if " amdgpu_kernel " in header[0] else re.sub(r" (#\d+)", r" alwaysinline \1", header[0], count=1)
        )

    llvm_ir = re.sub(r"(?m)^attributes .*", lambda group: re.sub(" (noinline|optnone)(?= )", "", group[0]), llvm_ir)
    inlined = _run(arch, ["-O0"], re.sub(r"(?m)^define .*", forced, llvm_ir))[0]
    # Clang takes no list of passes, but it can stop the usual ones after the one that is wanted.
    passes = _run(arch, ["-O1", "-mllvm", "-opt-bisect-limit=0"], inlined)[1]
    last = re.search(r"pass \((\d+)\) (?i:sroa)", passes)
    if last is None:
        raise Unsupported("this clang", reason="it does not say when it promotes variables to registers")
    return _run(arch, ["-O1", "-mllvm", f"-opt-bisect-limit={last[1]}"], inlined)[0]


def _run(arch: str, flags: Sequence[str], llvm_ir: str) -> tuple[str, str]:
    done = find_clang().on_ir(arch, [*_OPTIMISER, "-fno-discard-value-names", *flags], llvm_ir)
    if done.returncode:
        raise CompileError(f"clang's optimiser failed\n{_clipped(done.stderr)}")
    return done.stdout, done.stderr


def _remembered(key: Sequence[str], make: Callable[[], str]) -> str:
    """A scratch folder has a new name each time. With the variable, clang edits its own command line."""
    text = _SCRATCH.sub("", repr(["clang", os.environ.get("CCC_OVERRIDE_OPTIONS"), *key]))
    with session.unwatched():
        return DiskStore.shared().remember(sha256(text), make)


def _own_folders(files: Sequence[str]) -> list[str]:
    """Clang's own headers, wherever it is installed."""
    return [
        os.path.join(os.path.dirname(file), "") for file in files if file.endswith("/__clang_hip_runtime_wrapper.h")
    ]


def _depend_on(files: Sequence[str], flags: Sequence[Flag], libraries: tuple[str, ...]) -> None:
    """A worker notes what Python reads, for the result cache. A new file in a folder could hide a header."""
    with session.unwatched():
        copies = os.path.join(DiskStore.shared().folder, "")

    def lasting(paths: Iterable[str]) -> set[str]:
        return {os.path.abspath(it) for it in paths if not (_SCRATCH.search(it) or it.startswith(copies))}

    named = [match[1] for flag in flags if (match := _SEARCHES.fullmatch("".join(flag)))]
    named += [folder for name in _SEARCH_VARIABLES for folder in os.environ.get(name, "").split(os.pathsep) if folder]
    read = lasting(files)
    for file in filter(os.path.isfile, read):
        open(file, "rb").close()
    own = {os.path.dirname(file) for file in read if not file.startswith(libraries)}
    searched = lasting(named) | own
    # What was found as `own/step.h` in one folder is hidden by a file in `own` of another.
    below = {os.path.relpath(it, root) for root in searched for it in own if Path(it).is_relative_to(root)}
    folders = {os.path.normpath(os.path.join(root, it)) for root in searched for it in {".", *below}}
    for folder in filter(os.path.isdir, folders):
        os.listdir(folder)


def _located(file: re.Match[str], libraries: tuple[str, ...]) -> str:
    """No finding points into a header of HIP's or of the system's."""
    path = os.path.normpath(os.path.join(unquote(file[2]), unquote(file[1])))
    return f'!DIFile(filename: {quoted("" if path.startswith(libraries) else path)}, directory: "")'


def _error(printed: str, source: Path, libraries: tuple[str, ...], headers: Headers) -> Exception:
    if missing := re.search(r"'((ATen|c10|torch)/[^']*|(hip|roc|rccl|thrust)\w*/[^']*)' file not found", printed):
        if missing[2]:
            return NeedsHip(TAKES_TENSORS)
        if not (headers.are_complete and missing[1].startswith("hip/")):
            return NeedsHip(f"the header {missing[1]}, which ROCm has; install it, or set ROCM_PATH")
    start = printed.rfind("\n", 0, max(printed.find("error: "), 0)) + 1
    places = [(os.path.abspath(file), int(line)) for file, line in _DIAGNOSTIC.findall(printed, start)]
    file, line = next((place for place in places if not place[0].startswith(libraries)), (None, None))
    kind = CompileTimeAssertionFailure if "error: static assertion failed" in printed else CompileError
    return kind(f"clang refuses {source.name}\n{_clipped(printed[start:])}", file, line)


def _clipped(printed: str) -> str:
    lines = printed.rstrip().splitlines()
    return "\n".join(lines if len(lines) <= _SHOWN_LINES else [*lines[:_SHOWN_LINES], "..."])


def _escaped(path: str) -> str:
    return path.replace("\\", "\\\\").replace('"', '\\"')


def _unescaped(path: str) -> str:
    """As a C string is read."""
    return os.path.normpath(os.fsdecode(path.encode().decode("unicode_escape").encode("latin-1")))
