"""The compilers. This is the only package that imports one."""

import functools
import importlib.util
import pkgutil
import sys
from dataclasses import dataclass, replace
from typing import cast

from irguard.frontends.protocol import Capture, CodegenError, Frontend
from irguard.model import Call, Launch, LaunchError, MachineCode, Program


@dataclass(frozen=True)
class FrontendKind:
    """What the parent process must know of a front end without loading it."""

    implementation: str
    variables: str
    """A pattern for the environment variables that it reads. Workers never see them, so they cannot move a hash."""
    errors: tuple[str, ...] = ()
    """Names of its exceptions that give a source line only if the program is traced again with line tables."""
    limits: str = "(?!)"
    """A pattern for its errors which say that it cannot take a tile, a grid or a tensor of some shape."""
    thread_bug: str = ""
    """What breaks in the compiler itself when threads trace at once."""
    always_hooked: bool = False
    """Hook it wherever it is installed. Others are hooked only once the project's code imports them."""
    native_module: str = ""
    """A module that the real compiler loads. A project's stub under the compiler's name lacks it, and is not hooked."""


PACKAGES = {
    "flydsl": FrontendKind(
        "irguard.frontends.flydsl.frontend:FRONTEND",
        variables="FLYDSL_.*|ARCH|COMPILE_ONLY",
        errors=("DSLCompileError", "MLIRError"),
        limits="vector types must have positive constant sizes|'i' format requires|dimension must have stride 1"
        "|tensor has no axis with stride == 1",
        thread_bug="FlyDSL's own thread bug (it keeps the kernel being traced in a class global)",
        always_hooked=True,
    ),
    # Torch installs Triton, so most projects that have it do not use it.
    "triton": FrontendKind(
        "irguard.frontends.triton.frontend:FRONTEND",
        variables="TRITON_(?!LIB(CUDA|HIP)_PATH).*|AMDGCN_.*|DISABLE_(LLVM_OPT|PTXAS_OPT|MMA_V[35])|PTXAS_OPTIONS"
        "|USE_IR_LOC|LLVM_(EXTRACT_DI_LOCAL_VARIABLES|PASS_PLUGIN_PATH)|ALLOW_LHS_TMEM_LAYOUT_CONVERSION",
        limits="must be a power of 2|arange's end argument|maximum tensor numel|Input shapes should have"
        "|would take too long to compile|arange must fit|launcher takes 32-bit sizes"
        "|must be 16-byte aligned|Last dimension must be contiguous",
        native_module="triton._C.libtriton",
    ),
}
"""The front ends that hook a Python package, by its name."""
KINDS = {
    **PACKAGES,
    "ir": FrontendKind("irguard.frontends.modules.frontend:PLAIN_IR", variables="IRGUARD_CLANG"),
    "hip": FrontendKind("irguard.frontends.modules.frontend:HIP", variables="IRGUARD_CLANG"),
}


@functools.cache
def named(name: str) -> Frontend:
    return cast(Frontend, pkgutil.resolve_name(KINDS[name].implementation))


def is_in_use(name: str) -> bool:
    if name in sys.modules:
        return sys.modules.get(KINDS[name].native_module or name) is not None and sys.modules[name] is not None
    return KINDS[name].always_hooked and importlib.util.find_spec(name) is not None


def capture_of(package: str) -> Capture:
    return cast(Capture, named(package).programs)


def in_use() -> list[Capture]:
    return [capture_of(name) for name in PACKAGES if is_in_use(name)]


def with_launches(call: Call) -> Call:
    """The call with its launches worked out, which for FlyDSL means running its host function."""
    launches = named(call.program.frontend).programs.launches(call)
    if call.only_copies:
        launches = tuple(replace(launch, only_copies=True) for launch in launches)
    return replace(call, launches=launches)


@functools.lru_cache(maxsize=16)
def machine_code(program: Program) -> MachineCode:
    """For a launch, which a back end's refusal ends with `LaunchError`."""
    try:
        return named(program.frontend).back_end.machine_code(program)
    except CodegenError as error:
        raise LaunchError(error.finding) from error


def with_large_tensors(launch: Launch) -> Launch:
    """The launch with the code that it would get if its tensors were large."""
    return replace(launch, program=named(launch.program.frontend).back_end.for_large_tensors(launch.program))


def is_optimised(program: Program) -> bool:
    """Whether its IR has been through LLVM's optimiser, and so may compute a value otherwise than its source does."""
    return named(program.frontend).back_end.before_optimiser is not None


def before_optimiser(launch: Launch) -> Launch:
    """The launch with the IR that LLVM's optimiser was given. Raises `Unsupported` if that cannot be had."""
    unoptimised = named(launch.program.frontend).back_end.before_optimiser
    return replace(launch, program=unoptimised(launch.program)) if unoptimised else launch


def testing_assumptions(launch: Launch, *, keeps_stores: bool) -> Launch | None:
    """The launch with code that tests its kernel's assumptions, or None if that makes none."""
    return named(launch.program.frontend).back_end.testing_assumptions(launch, keeps_stores)
