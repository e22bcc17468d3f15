"""The few changes to Triton that its driver interface does not allow. Outside a session they pass straight through."""

import collections
import functools
import re
import tempfile
from typing import Any

from irguard.frontends import session as sessions
from irguard.frontends.session import Session, hook
from irguard.frontends.triton import autotuning, disk_cache, earlier_compiles, failures, tuner_subclasses, unoptimised
from irguard.frontends.triton.driver import load_once, on_kernel_load
from irguard.frontends.triton.internals import internal
from irguard.model import Kind

_ASSERTION = re.compile(r"^( +tt\.assert .* loc\()(#loc\d*)\)$", re.M)


@functools.cache
def install() -> None:
    internal("knobs", "runtime.kernel_load_start_hook").add(on_kernel_load)
    hook(internal("compiler", "CompiledKernel"), "_init_handles", load_once)
    internal("runtime.jit", "JITFunction").device_caches = property(_caches_of_the_architecture, _replace_caches)
    hook(internal("runtime.autotuner", "Autotuner"), "run", autotuning.run_current_config)
    tuner_subclasses.install()
    hook(internal("runtime.interpreter", "InterpretedFunction"), "run", _refuse_interpreting)
    for backend in internal("backends", "backends").values():
        for stage in {"make_hsaco", "make_cubin", "hash"} & vars(backend.compiler).keys():
            hook(backend.compiler, stage, _unwatched)
        hook(backend.compiler, "make_llir", _hide_assertion_locations)
        hook(backend.compiler, "add_stages", earlier_compiles.add_stages)
    hook(internal("_C.libtriton", "llvm"), "optimize_module", unoptimised.optimise_unless_skipped)
    for name in {"do_bench_cudagraph", "do_bench_cudagraph_proton"} & vars(internal("testing")).keys():
        hook(internal("testing"), name, _after_all_work)
    hook(internal("compiler", "ASTSource"), "make_ir", _untraced)
    hook(internal("language.core"), "validate_block_shape", _refuse_large_tile)
    disk_cache.install()
    earlier_compiles.note_stock_passes()
    failures.watch()  # last, so that it sees only what the hooks above let through


def _caches_of_the_architecture(function: Any) -> Any:
    """Triton files compiled kernels under the device's number, which is 0 for every card, emulated or real."""
    if sessions.active is None:
        return vars(function)["device_caches"]
    by_arch = vars(function).setdefault("irguard_caches", {})
    return by_arch.setdefault(sessions.active.arch, collections.defaultdict(function.create_binder))


def _replace_caches(function: Any, caches: Any) -> None:
    vars(function).update(device_caches=caches, irguard_caches={})


def _after_all_work(session: Session, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Triton warms up on a new stream that waits for nothing. That race is not the user's, and changes only a time."""
    internal("runtime.driver", "driver").active.get_device_interface().synchronize()
    return original(*args, **kwargs)


def _refuse_large_tile(session: Session, original: Any, /, shape: Any) -> Any:
    elements = original(shape)
    if session.largest_tile is not None and elements > session.largest_tile:
        raise ValueError(f"a tile of {elements:,} elements would take too long to compile")
    return elements


def _unwatched(session: Session, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    with session.unwatched():
        return original(*args, **kwargs)


def _untraced(session: Session, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    with session.untraced():
        return original(*args, **kwargs)


def _hide_assertion_locations(session: Session, original: Any, /, *args: Any) -> Any:
    """An assertion's message would hold its path and line. A fused location hides both from all but line tables."""
    ir = internal("_C.libtriton", "ir")
    (module,) = [arg for arg in args if isinstance(arg, ir.module)]
    text = module.str()
    if not (places := {place for _, place in _ASSERTION.findall(text)}):
        return original(*args)
    with session.unwatched(), tempfile.NamedTemporaryFile("w", suffix=".ttgir") as file:
        file.write(_ASSERTION.sub(r"\1\2_fused)", text))
        file.writelines(f'{place}_fused = loc(fused<"assertion">[{place}])\n' for place in sorted(places))
        file.flush()
        rewritten = ir.parse_mlir_module(file.name, module.context)
    rewritten.context = module.context
    return original(*[rewritten if arg is module else arg for arg in args])


def _refuse_interpreting(session: Session, original: Any, /, function: Any, *args: Any, **kwargs: Any) -> None:
    raise RuntimeError(
        f"`{function.fn.__name__}` was defined under TRITON_INTERPRET=1, so it would not be compiled or checked; "
        "unset that variable"
    )


@functools.cache
def shorten_errors() -> None:
    """Triton's errors quote a dozen lines before their cause, and name no file. For the rest of the process."""
    internal("runtime.errors", "OutOfResources").irguard_kind = Kind.RESOURCE_LIMIT
    error_class = internal("compiler.errors", "CompilationError")
    original = error_class.__str__

    def located(error: Any) -> str:
        chain = [error]
        while chain[-1].__cause__ is not None:
            chain.append(chain[-1].__cause__)
        placed = [each for each in chain if isinstance(each, error_class) and each.src in disk_cache.functions]
        library = internal("language").__path__[0]
        placed = [
            each for each in placed if not disk_cache.functions[each.src].fn.__code__.co_filename.startswith(library)
        ]
        if not placed or not hasattr(placed[-1].node, "lineno"):
            return str(original(error))
        function, node = disk_cache.functions[placed[-1].src], placed[-1].node
        first = function.starting_line_number + len(function.raw_src) - len(function.src.splitlines())
        cause = chain[-1].error_message if isinstance(chain[-1], error_class) else repr(chain[-1])
        place = f"{function.fn.__code__.co_filename}:{first + node.lineno - 1}:{node.col_offset}"
        return f"{cause or 'Triton cannot compile this line'}\nat {place}"

    error_class.__str__ = located
