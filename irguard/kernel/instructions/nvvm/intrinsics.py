"""NVVM's intrinsics, each as the PTX that LLVM's NVPTXIntrinsics.td selects for it, and `__nvvm_reflect`."""

from itertools import product

from irguard.ir import model as ir
from irguard.ir import types
from irguard.kernel.builder import Builder
from irguard.kernel.instructions.nvvm.block import Ptx, outputs_of, result_of
from irguard.kernel.instructions.nvvm.rounding import MODES
from irguard.kernel.operations import Value
from irguard.kernel.vendors.nvidia import NVIDIA

_PREFIX = "llvm.nvvm."
_FLOATS = {"f": "f32", "ftz.f": "ftz.f32", "d": "f64"}
_INTEGERS = {"i": "s32", "ui": "u32", "ll": "s64", "ull": "u64"}
_ESTIMATES = ("div", "sqrt", "rsqrt", "lg2", "sin", "cos")
_OF_FLOATS = {
    **{f"{name}.{mode}": f"{name}.{mode}" for name in ("add", "mul", "fma", "div", "rcp", "sqrt") for mode in MODES},
    "fmin": "min",
    "fmax": "max",
}
_TO_WHOLE = {"floor": "rmi", "ceil": "rpi", "trunc": "rzi", "round": "rni"}
_FORMS = {
    **{f"{name}.{it}": f"{ptx}.{type}" for name, ptx in _OF_FLOATS.items() for it, type in _FLOATS.items()},
    **{
        f"{name}.{it}": f"cvt.{mode}.{type}.{type[-3:]}"
        for (name, mode), (it, type) in product(_TO_WHOLE.items(), _FLOATS.items())
        if not (it == "ftz.f" and name in ("trunc", "round"))
    },
    **{f"{name}.approx.{it}": f"{name}.approx.{_FLOATS[it]}" for name in (*_ESTIMATES, "ex2") for it in ("f", "ftz.f")},
    **{f"ex2.approx.{type}": f"ex2.approx.{type}" for type in ("f32", "ftz.f32")},
    **{f"fabs.{type}": f"abs.{type}" for type in _FLOATS.values()},
    **{f"saturate.{it}": f"cvt.sat.{_FLOATS[it]}.f32" for it in ("f", "ftz.f")},
    **{f"mulhi.{it}": f"mul.hi.{type}" for it, type in _INTEGERS.items()},
    **{
        f"{real}2{it}.{mode}{ftz}": f"cvt.{mode}i{ftz}.{type}.{_FLOATS[real]}"
        for (real, ftz), mode, (it, type) in product((("f", ""), ("f", ".ftz"), ("d", "")), MODES, _INTEGERS.items())
    },
    **{
        f"{it}2{real}.{mode}": f"cvt.{mode}.{_FLOATS[real]}.{type}"
        for real, mode, (it, type) in product("fd", MODES, _INTEGERS.items())
        if real == "f" or mode == "rn" or type.endswith("64")
    },
    **{f"d2f.{mode}{ftz}": f"cvt.{mode}{ftz}.f32.f64" for mode in MODES for ftz in ("", ".ftz")},
    **{f"f2bf16.{mode}": f"cvt.{mode}.bf16.f32" for mode in ("rn", "rz")},
    "div.full": "div.full.f32",
    "rcp.approx.ftz.d": "rcp.approx.ftz.f64",
    "rsqrt.approx.d": "rsqrt.approx.f64",
    "fmin.xorsign.abs.f": "min.xorsign.abs.f32",
    "prmt": "prmt.b32",
    "lohi.i2d": "mov.b64 $0, {$1, $2}",
    "d2i.lo": "mov.b64 {$0, _}, $1",
    "d2i.hi": "mov.b64 {_, $0}, $1",
    **{f"shfl.sync.{mode}.i32": f"shfl.sync.{mode}.b32 $0, $2, $3, $4, $1" for mode in ("up", "bfly", "idx")},
    **{f"redux.sync.{name}": f"redux.sync.{name}.s32" for name in ("add", "min", "max", "and", "or", "xor")},
    **{f"redux.sync.u{name}": f"redux.sync.{name}.u32" for name in ("min", "max")},
    "vote.ballot.sync": "vote.sync.ballot.b32 $0, $2, $1",
    "elect.sync": "elect.sync $0|$1, $2",
    "bar.warp.sync": "bar.warp.sync",
    **{f"barrier.cta.sync.{form}": "bar.sync" for form in ("all", "aligned.all", "aligned.count")},
    "cp.async.commit.group": "cp.async.commit_group",
    "cp.async.wait.group": "cp.async.wait_group",
    **{f"cp.async.mbarrier.arrive{it}.shared": f"cp.async.mbarrier.arrive{it}.shared.b64" for it in ("", ".noinc")},
    "cp.async.bulk.commit.group": "cp.async.bulk.commit_group",
    **{f"cp.async.bulk.wait.group{it}": f"cp.async.bulk.wait_group{it}" for it in ("", ".read")},
    "fence.proxy.async.shared_cta": "fence.proxy.async.shared::cta",
    **{f"setmaxnreg.{way}.sync.aligned.u32": "setmaxnreg" for way in ("inc", "dec")},
    **{f"wgmma.{name}.sync.aligned": f"wgmma.{name}.sync.aligned" for name in ("fence", "commit_group")},
}
"""A form with no operands has the call's results and then its arguments, in order."""


def _registers(start: int, end: int) -> str:
    return ", ".join(f"${place}" for place in range(start, end))


def _as_ptx(b: Builder, text: str) -> Value | None:
    return result_of(b, Ptx(b, outputs_of(b), b.args).run(text))


@NVIDIA.instruction(*(_PREFIX + name for name in _FORMS))
def intrinsic(b: Builder) -> Value | None:
    form = _FORMS.get(b.name.removeprefix(_PREFIX)) or b.unsupported()
    return _as_ptx(b, form if " " in form else f"{form} {_registers(0, len(outputs_of(b)) + len(b.args))}")


@NVIDIA.instruction(f"{_PREFIX}ldmatrix.sync.aligned.m8n8.*", f"{_PREFIX}stmatrix.sync.aligned.m8n8.*")
def matrices(b: Builder) -> Value | None:
    name, count = b.name.removeprefix(_PREFIX).replace(".p3", ".shared"), len(outputs_of(b))
    operands = f"{{{_registers(0, count)}}}, [${count}]" if count else f"[$0], {{{_registers(1, len(b.args))}}}"
    return _as_ptx(b, f"{name} {operands}")


@NVIDIA.instruction("__nvvm_reflect")
def reflect(b: Builder) -> Value:
    """How libdevice asks what it is compiled for. As in LLVM's NVVMReflect.cpp, an unknown name gives 0."""
    module, symbol = b.site.module, b.instruction.operands[0]
    if not isinstance(symbol, ir.Symbol):
        b.unsupported("its argument is not a string")
    variable = module.variables[symbol.name]
    major, minor = b.target.capability
    answers = {b"__CUDA_ARCH": 100 * major + 10 * minor, b"__CUDA_FTZ": module.flag("nvvm-reflect-ftz")}
    return b.constant(types.I32, answers.get(ir.initial_bytes(variable.initializer, variable.type).rstrip(b"\0"), 0))
