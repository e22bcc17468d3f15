"""Ids, barriers, hints and math."""

import re

from irguard.devices.cuda.routines import Refusal, Routine, immediate, routine
from irguard.ir import Instruction, types
from irguard.model import Target

_WORKGROUP_BARRIER = 0xFFFFFFFF
_REGISTERS = {
    "__ockl_get_num_groups": "nctaid",
    "__ockl_get_local_size": "ntid",
    "__ockl_get_group_id": "ctaid",
    "__ockl_get_local_id": "tid",
}
_TRANSCENDENTAL_FORMS = ("llvm.{}", "__ocml_{}_f32", "__ocml_native_{}_f32")
_EXACT_MATH = {
    **{name: name for name in ("fma", "fabs", "sqrt", "floor", "ceil", "trunc", "rint", "round", "copysign")},
    "fmin": "minnum",
    "fmax": "maxnum",
}


@routine(*(f"llvm.amdgcn.{unit}.id.{axis}" for unit in ("workitem", "workgroup") for axis in "xyz"))
def _id(call: Instruction, target: Target) -> Routine:
    register = "tid" if "workitem" in str(call.callee) else "ctaid"
    return Routine(f"%r = call i32 @llvm.nvvm.read.ptx.sreg.{register}.{str(call.callee)[-1]}()")


@routine(*_REGISTERS)
def _size_or_id(call: Instruction, target: Target) -> Routine:
    register = _REGISTERS[str(call.callee)]
    return Routine(f"""
        %size = call i32 @llvm.nvvm.read.ptx.sreg.{register}.{"xyz"[immediate(call, 0)]}()
        %r = zext i32 %size to i64""")


@routine("llvm.amdgcn.s.barrier.wait", "llvm.amdgcn.s.barrier")
def _barrier(call: Instruction, target: Target) -> Routine:
    if call.operands and immediate(call, 0) != _WORKGROUP_BARRIER & 0xFFFF:
        raise Refusal("only the workgroup's barrier is translated")
    return Routine("call void @wave.barrier(i64 %mask, i32 %site)", refuses_when="only some lanes of a wave reach it")


@routine("llvm.amdgcn.s.barrier.signal")
def _signal(call: Instruction, target: Target) -> Routine:
    """A wave both arrives and waits at the `wait` that follows."""
    if immediate(call, 0) != _WORKGROUP_BARRIER:
        raise Refusal("only the workgroup's barrier is translated")
    return Routine()


@routine(*(f"llvm.amdgcn.{name}" for name in ("sched.barrier", "sched.group.barrier", "wave.barrier", "s.setprio")))
@routine("llvm.amdgcn.s.waitcnt", *(f"llvm.amdgcn.s.wait.{counter}cnt" for counter in ("ds", "load", "store")))
def _hint(call: Instruction, target: Target) -> Routine:
    """Nothing here is asynchronous, and a wave's accesses are kept in order anyway."""
    return Routine()


@routine("llvm.amdgcn.s.sleep")
def _sleep(call: Instruction, target: Target) -> Routine:
    return Routine(f'call void asm sideeffect "nanosleep.u32 {32 * (immediate(call, 0) & 127)};", ""()')


@routine(*(form.format(name) for form in _TRANSCENDENTAL_FORMS for name in ("exp", "exp2", "log", "log2")))
def _transcendental(call: Instruction, target: Target) -> Routine:
    if types.element_of(call.type) != types.F32:
        raise Refusal("only f32 is translated")
    function = "@math." + re.findall("exp2?|log2?", str(call.callee))[0]
    if not isinstance(call.type, types.Vector):
        return Routine(f"%r = call float {function}(float %a0)")
    names = ["poison", *(f"%v{index}" for index in range(1, call.type.count)), "%r"]
    return Routine(
        "".join(
            f"""
            %x{index} = extractelement {call.type} %a0, i32 {index}
            %y{index} = call float {function}(float %x{index})
            {names[index + 1]} = insertelement {call.type} {names[index]}, float %y{index}, i32 {index}"""
            for index in range(call.type.count)
        )
    )


@routine("__assert_fail")
def _failed_assertion(call: Instruction, target: Target) -> Routine:
    return Routine("call void @llvm.trap()")


@routine(*(f"__ocml_{name}_f*" for name in _EXACT_MATH))
def _exact_math(call: Instruction, target: Target) -> Routine:
    operands = ", ".join(f"{operand.type} %a{index}" for index, operand in enumerate(call.operands))
    return Routine(f"%r = call {call.type} @llvm.{_EXACT_MATH[str(call.callee).split('_')[3]]}({operands})")


@routine("__ocml_rsqrt_f*")
def _reciprocal_root(call: Instruction, target: Target) -> Routine:
    return Routine(f"%root = call {call.type} @llvm.sqrt({call.type} %a0)\n%r = fdiv {call.type} 1.0, %root")


@routine("llvm.amdgcn.rsq", "llvm.amdgcn.rcp", "llvm.amdgcn.sqrt", "llvm.amdgcn.exp2")
def _approximation(call: Instruction, target: Target) -> Routine:
    """AMD's and NVIDIA's instructions are good to an ulp or two, and flush subnormals."""
    if call.type != types.F32:
        raise Refusal("only f32 is translated")
    name = str(call.callee).split(".")[2]
    instruction = {"rsq": "rsqrt", "exp2": "ex2"}.get(name, name)
    return Routine(f'%r = call float asm "{instruction}.approx.ftz.f32 $0, $1;", "=f,f"(float %a0)')
