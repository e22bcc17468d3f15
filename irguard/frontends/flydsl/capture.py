"""Hooks FlyDSL's compiler, so that each launcher becomes a `Program` and each call of it comes to irguard.

FlyDSL traces and lowers as it always does. Only the last pass, which needs a linker, and the launch, which needs
HIP, are taken over. Outside a session every hook passes straight through.
"""

import contextlib
import ctypes
import functools
import re
import threading
from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

from irguard.frontends import session as sessions
from irguard.frontends.flydsl import autotuning, failures, locations
from irguard.frontends.flydsl.extraction import extract
from irguard.frontends.flydsl.internals import FLYDSL, internal, owner_and_name, replace
from irguard.frontends.session import Session
from irguard.model import Call, Program, sha256, target_for

_JIT = "compiler.jit_function"
_MODULES_THAT_LOCATE = ("expr.meta", "compiler.kernel_function", "compiler.ast_rewriter")
_PROGRAM_ATTRIBUTE = "irguard.program"
_PROGRAM_NUMBER = re.compile(rf'{_PROGRAM_ATTRIBUTE} = "(\d+)"')
_DISK_CACHE_SWITCHES = ("FLYDSL_RUNTIME_ENABLE_CACHE", "FLYDSL_RUNTIME_RUN_ONLY")
_programs: list[Program] = []
"""A compiled artifact names its program by its index here, in the module's `_PROGRAM_ATTRIBUTE`."""
_llvm_scopes: dict[int, dict[str, Any]] = {}
"""The `with llvm_options(...)` blocks that are open, outermost first. LLVM's options are the whole process's."""
native_entries: dict[Program, Callable[[Any], None]] = {}
"""Each launcher in FlyDSL's own engine, which runs on HIP."""
_tracing = threading.local()


def replace_user_location(substitute: Callable[[], Any]) -> None:
    """Call `substitute` wherever FlyDSL asks for the source location of an operation. For the rest of the process."""
    for module in _MODULES_THAT_LOCATE:
        replace(module, "capture_user_location", substitute)


@functools.cache
def install() -> None:
    _hook(_JIT, "JitFunction.__call__", _under_trace_lock)
    _hook(_JIT, "_compile_impl", _under_trace_lock)
    _hook(_JIT, "_run_pipeline", _run_pipeline)
    _hook("utils.env", "EnvOption.__get__", _without_disk_cache)
    _hook(_JIT, "_cache_invalidating_env_values", _with_session_in_key)
    _hook("compiler.jit_executor", "CompiledArtifact._get_func_exe", _entry_point)
    _hook("compiler.kernel_function", "KernelFunction._emit_kernel", _emit_kernel)
    _hook(_JIT, "MlirCompiler.compile", _compile)
    _hook("compiler.llvm_options", "llvm_options", _scope_llvm_options)
    _hook("expr.gpu", "SharedAllocator._allocate_static_shared", _allocate_lds)
    for module in _MODULES_THAT_LOCATE:
        _hook(module, "capture_user_location", lambda session, original: locations.user_location())
    _hook("autotune", "Autotuner.__call__", autotuning.run_current_config)
    if hasattr(internal("autotune", "Autotuner"), "resolve_config"):
        _hook("autotune", "Autotuner.resolve_config", autotuning.current_config)
    if hasattr(internal(_JIT), "_is_compile_placeholder"):
        # From 0.5.0 `flyc.compile` skips its launch for CPU tensors; under irguard they stand for GPU tensors.
        _hook(_JIT, "_is_compile_placeholder", _never_a_cpu_tensor)
    failures.watch()


def record_cache_keys() -> None:
    """From now on, tell the session which key FlyDSL's disk cache would give each program."""
    if hasattr(internal(_JIT), "_artifact_cache_key"):
        _hook(_JIT, "_artifact_cache_key", _key_of_the_trace)
    else:
        # This part of every key is a hash of FlyDSL's own files, which each fork would read again.
        replace(_JIT, "_flydsl_key", lambda: "")
        _hook(_JIT, "JitFunction._build_full_cache_key", _key_of_the_source)


def _hook(module: str, name: str, hook: Callable[..., Any]) -> None:
    sessions.hook(*owner_and_name(module, name), hook)


def _under_trace_lock(session: Session, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    if target_for(session.arch).is_nvidia:
        raise RuntimeError(f"FlyDSL compiles only for AMD's architectures; {session.arch} is for Triton kernels")
    with session.trace_lock:
        return original(*args, **kwargs)


def _without_disk_cache(session: Session, original: Any, option: Any, *owner: Any) -> Any:
    """User code may turn the cache on at any time, but an artifact's program number is valid in one process only."""
    return False if option.env_var in _DISK_CACHE_SWITCHES else original(option, *owner)


def _with_session_in_key(session: Session, original: Any, /, *args: Any) -> Any:
    # A launcher must not hand a GPU what it compiled for the emulator, or one architecture another's code.
    return (*original(*args), ("irguard", f"{session.arch} {session.lines}"))


@contextlib.contextmanager
def _scope_llvm_options(session: Session, original: Any, /, opts: dict[str, Any]) -> Iterator[None]:
    scope = dict(opts)
    _llvm_scopes[id(scope)] = scope
    try:
        with original(opts):
            yield
    finally:
        del _llvm_scopes[id(scope)]


def _scoped_llvm_options() -> dict[str, Any]:
    return {name: value for scope in list(_llvm_scopes.values()) for name, value in scope.items()}


def _key_of_the_trace(session: Session, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    _tracing.cache_key = original(*args, **kwargs)
    return _tracing.cache_key


def _key_of_the_source(session: Session, original: Any, /, launcher: Any, *args: Any, **kwargs: Any) -> Any:
    """Before 0.5.0 the key is made of the source, the scalars in its closures and the arguments' types."""
    key = original(launcher, *args, **kwargs)
    # 0.4 leaves this out while its disk cache is off.
    source = launcher.manager_key or internal(_JIT, "_jit_function_cache_key")(launcher.func, kwargs.get("owner_cls"))
    text = f"{source} {key}"
    # Forks give different objects the same address, which separate processes would not.
    _tracing.cache_key = None if " at 0x" in text else sha256(text)
    return key


def _never_a_cpu_tensor(session: Session, original: Any, /, value: Any, **kwargs: Any) -> bool:
    is_tensor = isinstance(value, internal("compiler.jit_argument", "MemRefJitArg"))
    return not is_tensor and bool(original(value, **kwargs))


def _allocate_lds(session: Session, original: Any, /, *args: Any) -> Any:
    return locations.allocate_named(original, *args) if session.lines else original(*args)


def _emit_kernel(
    session: Session, original: Any, /, kernel: Any, context: Any, args: Any, kwargs: Any, *more: Any, **options: Any
) -> Any:
    emitted = original(kernel, context, args, kwargs, *more, **options)
    if session.lines:
        locations.name_parameters(kernel, args, kwargs, emitted)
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
    _tracing.key = _tracing.cached = None
    if isinstance(module, str) and (traces := session.traces) is not None:
        # From 0.5.0 the trace arrives as text, so one that is known need not even be parsed.
        _tracing.key = sha256(repr((module, kwargs, _tracing.names, _scoped_llvm_options())))
        _tracing.cached = traces.get(_tracing.key)
        module = module if _tracing.cached is None else "module {}"
    return original(module, **kwargs)


def _run_pipeline(session: Session, original: Any, /, module: Any, fragments: list[str], **kwargs: Any) -> None:
    *lowering, binary_pass = fragments
    if not binary_pass.startswith("gpu-module-to-binary"):
        raise FLYDSL.lacks("`gpu-module-to-binary` at the end of its pipeline")
    hints = internal("compiler.kernel_function", "CompilationContext.get_compile_hints")()
    llvm_options = _scoped_llvm_options() | (hints.get("llvm_options") or {})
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

    def lower_or_recall() -> Program:
        if (kept := session.by_content()) is None:
            return lower()
        text = module.operation.get_asm(assume_verified=True)
        key = sha256(repr((session.arch, text, fragments, llvm_options, names, sessions.variables_of("flydsl"))))
        if isinstance(earlier := kept.get(key), Program):
            return earlier
        if "sha256:" not in (program := lower()).options:  # the key has only the path of a library that is linked
            kept.put(key, program)
        return program

    if session.traces is None:
        program = lower()
    else:
        key = _tracing.key or sha256(
            repr((module.operation.get_asm(assume_verified=True), fragments, llvm_options, names))
        )
        program = _tracing.cached or session.traces.remember(key, lower_or_recall)
    if session.native:
        original(module, [binary_pass], **kwargs)
    else:
        # FlyDSL prints the module into its artifact, and nothing will read that.
        for operation in list(module.body.operations):
            operation.operation.erase()
    _programs.append(program)
    if cache_key := vars(_tracing).pop("cache_key", None):
        session.cache_keys[cache_key] = program
    session.programs.append(program)
    module.operation.attributes[_PROGRAM_ATTRIBUTE] = internal("_mlir.ir", "StringAttr").get(str(len(_programs) - 1))


def _entry_point(session: Session, original: Any, /, artifact: Any) -> Callable[[Any], None]:
    number = _PROGRAM_NUMBER.search(artifact.ir)
    if number is None:
        raise FLYDSL.lacks("`_run_pipeline` on the way from a trace to its `CompiledArtifact`")
    program = _programs[int(number[1])]
    if session.native:
        native_entries[program] = lambda pointers: original(artifact)(pointers)
    sizes = program.payload.parameter_sizes

    def call(pointers: Any) -> None:
        args = tuple(ctypes.string_at(*pair) for pair in zip(pointers, sizes, strict=True))
        current = sessions.current()
        current.programs.append(program)
        current.on_call(Call(program, args, program.payload.stream_parameters))

    return call
