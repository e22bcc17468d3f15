"""Calls that need a loop or LDS of their own, which no handler can emit. Each is IR that the decoder inlines."""

import re

from irguard.ir import Constant, Instruction

LONGEST_UNROLLED = 512
"""A `memcpy` or `memset` of more bytes, or of a number that is not constant, is a loop."""
_PREFIX = "irguard."
_DECLARATION = re.compile(
    r"^declare [^@\n]*@(llvm\.mem(cpy|move|set)[\w.]*\.(i\d+)|__ockl_wgred_(add|and|or)_i32)\(", re.M
)

# Backwards if the target lies above the source, as `memmove` must.
_MOVE = """define void @{name}({target} %target, {source} %source, {size} %size, i1 %volatile) {{
entry:
  %from = ptrtoint {source} %source to i64
  %to = ptrtoint {target} %target to i64
  %backwards = icmp ugt i64 %to, %from
  br label %test
test:
  %done = phi {size} [ 0, %entry ], [ %next, %byte ]
  %more = icmp ult {size} %done, %size
  br i1 %more, label %byte, label %end
byte:
  %next = add {size} %done, 1
  %left = sub {size} %size, %next
  %place = select i1 %backwards, {size} %left, {size} %done
  %read = getelementptr i8, {source} %source, {size} %place
  %written = getelementptr i8, {target} %target, {size} %place
  %value = load i8, {source} %read, align 1
  store i8 %value, {target} %written, align 1
  br label %test
end:
  ret void
}}
"""
_SET = """define void @{name}({target} %target, i8 %value, {size} %size, i1 %volatile) {{
entry:
  br label %test
test:
  %done = phi {size} [ 0, %entry ], [ %next, %byte ]
  %more = icmp ult {size} %done, %size
  br i1 %more, label %byte, label %end
byte:
  %next = add {size} %done, 1
  %written = getelementptr i8, {target} %target, {size} %done
  store i8 %value, {target} %written, align 1
  br label %test
end:
  ret void
}}
"""
_BARRIER = """fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire"""
# As HIP's `__syncthreads_count`, `_and` and `_or`. Every thread stores the same first value, which is no race.
_REDUCE = """@{name}.total = internal addrspace(3) global i32 undef, align 4
define i32 @{name}(i32 %value) {{
entry:
  {barrier}
  store i32 {neutral}, ptr addrspace(3) @{name}.total, align 4
  {barrier}
  %old = atomicrmw {operation} ptr addrspace(3) @{name}.total, i32 %value syncscope("workgroup") monotonic, align 4
  {barrier}
  %total = load i32, ptr addrspace(3) @{name}.total, align 4
  ret i32 %total
}}
"""


def linked(llvm_ir: str) -> str:
    """With a routine for each function that it declares and that may need one."""
    return llvm_ir + "".join(map(_routine, _DECLARATION.finditer(llvm_ir)))


def callee_of(call: Instruction) -> str:
    """The name of its routine, if it needs one."""
    name = call.callee or ""
    if name.startswith(("llvm.memcpy", "llvm.memmove", "llvm.memset")):
        size = call.operands[2]
        is_short = isinstance(size, Constant) and isinstance(size.value, int) and size.value <= LONGEST_UNROLLED
        return name if is_short else _PREFIX + name
    return _PREFIX + name if name.startswith("__ockl_wgred_") else name


def _routine(declaration: re.Match[str]) -> str:
    name, kind, size, operation = _PREFIX + declaration[1], *declaration.groups()[1:]
    if operation:
        return _REDUCE.format(name=name, operation=operation, neutral=-1 if operation == "and" else 0, barrier=_BARRIER)
    target, *source = (f"ptr addrspace({it})" if it != "0" else "ptr" for it in re.findall(r"\.p(\d+)", name))
    if kind == "set":
        return _SET.format(name=name, target=target, size=size)
    return _MOVE.format(name=name, target=target, source=source[0], size=size)
