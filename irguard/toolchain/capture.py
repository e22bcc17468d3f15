"""Hooks FlyDSL's compiler, so that each launcher becomes a `Program` and each call of it comes to irguard.

FlyDSL traces and lowers as it always does. Only the last pass, which needs a linker, and the launch, which needs
HIP, are taken over. Outside a session every hook passes straight through.
"""

import contextlib
import ctypes
import functools
import re
import threading
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from irguard.program import Program, sha256
from irguard.toolchain.environment import compiling_for
from irguard.toolchain.extraction import extract
from irguard.toolchain.internals import InternalsMoved, internal, replace
from irguard.toolchain.launcher import packed
from irguard.toolchain.store import Store

_JIT = "compiler.jit_function"
_MARK = "irguard.program"


def _nobody_listens(program: Program, args: tuple[bytes, ...]) -> None:
    """A launch outside any case, at import or in a suite's body, is pinned but has nothing to run on."""


@dataclass
class Session:
    arch: str
    lines: bool = True
    """Give each program line tables, and verify after every pass."""
    native: bool = False
    """Let FlyDSL go on to a real code object, for `call_native`."""
    traces: Store | None = None
    """Where identical traces share one lowering."""
    on_call: Callable[[Program, tuple[bytes, ...]], None] = _nobody_listens
    trace_lock: contextlib.AbstractContextManager[Any] = field(default_factory=threading.RLock)
    """Held around each call of a launcher, so that IR never depends on how threads happened to interleave."""
    programs: list[Program] = field(default_factory=list)
    """Everything compiled or called, with repeats."""
    compiled: list[Program] = field(default_factory=list)
    generation: int = 0
    """A launcher compiles again, whatever it has cached, once this has changed."""

    @property
    def shared_traces(self) -> Store | None:
        return None if self.lines or self.native else self.traces


_session: Session | None = None
_programs: list[Program] = []
_native_entries: dict[Program, Callable[[Any], None]] = {}
_tracing = threading.local()


@contextlib.contextmanager
def capturing(session: Session) -> Iterator[Session]:
    global _session
    install()
    outer, _session = _session, session
    try:
        with compiling_for(session.arch):
            yield session
    finally:
        _session = outer


def current() -> Session:
    if _session is None:
        raise RuntimeError("this launcher was compiled under irguard.emulate(), so it runs only there")
    return _session


def call_native(program: Program, args: Sequence[bytes]) -> None:
    """Call the launcher in FlyDSL's own engine, on HIP."""
    with packed(args) as pointers:
        _native_entries[program](pointers)


def replace_user_location(substitute: Callable[[], Any]) -> None:
    """Call `substitute` wherever FlyDSL asks for the source location of an operation. For the rest of the process."""
    for module in ("expr.meta", "compiler.kernel_function", "compiler.ast_rewriter"):
        replace(module, "capture_user_location", substitute)


def injected_globals() -> Container[str]:
    """The names that FlyDSL adds to a module when it first rewrites one of its functions."""
    names: Container[str] = internal("compiler.ast_rewriter", "ASTRewriter.rewrite_globals")
    return names


def accept_as_stream(stream_type: type) -> None:
    registry = internal("compiler.jit_argument", "JitArgumentRegistry.registry")
    stream = internal("expr", "Stream")
    registry[stream_type] = (stream, stream)


@functools.cache
def install() -> None:
    _hook(_JIT, "JitFunction.__call__", _one_at_a_time)
    _hook(_JIT, "_compile_impl", _one_at_a_time)
    _hook(_JIT, "_run_pipeline", _run_pipeline)
    _hook(_JIT, "_create_mlir_context", _create_context)
    _hook(_JIT, "_cache_invalidating_env_values", _keyed_apart)
    _hook("compiler.jit_executor", "CompiledArtifact._get_func_exe", _entry_point)
    _hook("compiler.kernel_function", "KernelFunction._emit_kernel", _emit_kernel)
    _hook(_JIT, "MlirCompiler.compile", _compile)
    if hasattr(internal(_JIT), "_is_compile_placeholder"):
        # From 0.5.0 `flyc.compile` skips its launch for CPU tensors; ours stand for the GPU's.
        _hook(_JIT, "_is_compile_placeholder", _never_a_cpu_tensor)


def _hook(module: str, name: str, hook: Callable[..., Any]) -> None:
    original = internal(module, name)

    @functools.wraps(original)
    def hooked(*args: Any, **kwargs: Any) -> Any:
        return original(*args, **kwargs) if _session is None else hook(_session, original, *args, **kwargs)

    replace(module, name, hooked)


def _one_at_a_time(session: Session, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    with session.trace_lock:
        return original(*args, **kwargs)


def _keyed_apart(session: Session, original: Any, /, *args: Any) -> Any:
    # A launcher must not hand a GPU what it compiled for the emulator, or one architecture another's code.
    return (*original(*args), ("irguard", f"{session.arch} {session.lines} {session.generation}"))


def _create_context(session: Session, original: Any, /, **kwargs: Any) -> Any:
    # Making a context and freeing it is a tenth of a small compile. A worker's first entry gets FlyDSL's own ways.
    return _kept_context(original) if session.generation and not kwargs else original(**kwargs)


@functools.cache
def _kept_context(create: Any) -> Any:
    return create()


def _never_a_cpu_tensor(session: Session, original: Any, /, value: Any, **kwargs: Any) -> bool:
    is_tensor = isinstance(value, internal("compiler.jit_argument", "MemRefJitArg"))
    return not is_tensor and bool(original(value, **kwargs))


def _emit_kernel(session: Session, original: Any, /, kernel: Any, *args: Any, **kwargs: Any) -> Any:
    emitted = original(kernel, *args, **kwargs)
    if kernel._name is not None:
        vars(_tracing).setdefault("explicit_names", []).append(kernel._name)
    return emitted


def _compile(session: Session, original: Any, /, module: Any, **kwargs: Any) -> Any:
    if session.lines and not isinstance(module, str):
        # Before 0.5.0 the print and reparse drops locations unless debug info is on, which would change the options.
        operation = module.operation
        located = SimpleNamespace(
            verify=operation.verify, get_asm=lambda **_: operation.get_asm(enable_debug_info=True)
        )
        module = SimpleNamespace(operation=located)
    _tracing.names = tuple(sorted(set(vars(_tracing).pop("explicit_names", ()))))
    _tracing.key = _tracing.known = None
    if isinstance(module, str) and (traces := session.shared_traces) is not None:
        # From 0.5.0 the trace arrives as text, so one that is known need not even be parsed.
        _tracing.key = sha256(repr((module, kwargs, _tracing.names)))
        _tracing.known = traces.get(_tracing.key)
        module = module if _tracing.known is None else "module {}"
    return original(module, **kwargs)


def _run_pipeline(session: Session, original: Any, /, module: Any, fragments: list[str], **kwargs: Any) -> None:
    *lowering, binary_pass = fragments
    if not binary_pass.startswith("gpu-module-to-binary"):
        raise InternalsMoved("`gpu-module-to-binary` at the end of its pipeline")
    hints = internal("compiler.kernel_function", "CompilationContext.get_compile_hints")()
    llvm_options = hints.get("llvm_options") or {}
    names = _tracing.names

    def lower() -> Program:
        original(module, lowering, **{**kwargs, "verifier": session.lines})
        module.operation.verify()
        return extract(
            module,
            arch=session.arch,
            binary_pass=binary_pass,
            llvm_options=llvm_options,
            explicit_names=names,
            lines=session.lines,
        )

    if session.shared_traces is None:
        program = lower()
    else:
        key = _tracing.key or sha256(
            repr((module.operation.get_asm(assume_verified=True), fragments, llvm_options, names))
        )
        program = _tracing.known or session.shared_traces.remember(key, lower)
    if session.native:
        original(module, [binary_pass], **kwargs)
    else:
        # FlyDSL prints the module into its artifact, and nothing will read that.
        for operation in list(module.body.operations):
            operation.operation.erase()
    _programs.append(program)
    session.compiled.append(program)
    session.programs.append(program)
    module.operation.attributes[_MARK] = internal("_mlir.ir", "StringAttr").get(str(len(_programs) - 1))


def _entry_point(session: Session, original: Any, /, artifact: Any) -> Callable[[Any], None]:
    mark = re.search(rf'{_MARK} = "(\d+)"', artifact.ir)
    if mark is None:
        raise InternalsMoved("`_run_pipeline` on the way from a trace to its `CompiledArtifact`")
    program = _programs[int(mark[1])]
    if session.native:
        _native_entries[program] = lambda pointers: original(artifact)(pointers)

    def call(pointers: Any) -> None:
        args = tuple(ctypes.string_at(*pair) for pair in zip(pointers, program.parameter_sizes, strict=True))
        listening = current()
        listening.programs.append(program)
        listening.on_call(program, args)

    return call
