"""Gives a kernel's IR what a back end needs, such as bodies for the functions of the device library."""

import re
from collections.abc import Iterable

from irguard.ir import Module
from irguard.ir.syntax import Syntax, closing, skip_attributes, split

_DECLARATION = re.compile(
    r"^declare (?:(?:hidden|protected|dso_local) )*([^@\n]*)@(__oc[km]l_\w+|__assert_fail)(\(.*)", re.M
)
# Functions that the library itself hands straight to the back end.
_INTRINSIC = re.compile(
    r"__ocml_(?:(ceil|floor|fabs|fma|trunc|rint|sqrt)|(?:native_)?(exp|exp2|log|log2|log10))_f(16|32)"
)
_IDS = {"__ockl_get_local_id": "workitem", "__ockl_get_group_id": "workgroup"}
# Where a launch's sizes lie among the hidden kernel arguments: the offset of x, and the type of each of x, y and z.
_SIZES = {"__ockl_get_num_groups": (0, "i32"), "__ockl_get_local_size": (12, "i16")}


def with_library(llvm_ir: str, is_for_a_card: bool = False) -> str:
    """Machine code is then the same whether or not ROCm is installed. A card gets the real library instead."""
    syntax, declarations = Syntax(Module(llvm_ir).named_types), {}

    def definition(declaration: re.Match[str]) -> str:
        name, parameters = declaration[2], split(declaration[3][1 : closing(declaration[3], 0)])
        if is_for_a_card and name != "__assert_fail":
            return declaration[0]
        result, *types = (str(syntax.typed(skip_attributes(it))[0]) for it in (declaration[1], *parameters))
        body = _body(name, types, result)
        for returned, callee, operands in re.findall(r"call (.+?) (@llvm[\w.]+)\((.*)\)", body):
            declarations[callee] = f"declare {returned} {callee}({operands})\n"
        arguments = ", ".join(f"{type} %a{place}" for place, type in enumerate(types))
        end = "ret void" if result == "void" else f"ret {result} %r"
        return f"define internal {result} @{name}({arguments}) alwaysinline convergent {{\n{body}\n{end}\n}}"

    defined = _DECLARATION.sub(definition, llvm_ir)
    return defined + "".join(text for callee, text in declarations.items() if f"{callee}(" not in llvm_ir)


def math_calls(llvm_ir: str) -> list[str]:
    return sorted(match[2] for match in _DECLARATION.finditer(llvm_ir) if match[2].startswith("__ocml_"))


def with_all_used(llvm_ir: str, names: Iterable[str]) -> str:
    """For a linker that drops the rest, and that must not take a variable's first value for its only one."""
    module = Module(llvm_ir)
    spaces = {name: module.variables[name].space if name in module.variables else 0 for name in names}
    used = [
        f'ptr addrspacecast (ptr addrspace({it}) @"{name}" to ptr)' if it else f'ptr @"{name}"'
        for name, it in spaces.items()
    ]
    array = f"[{len(used)} x ptr] [{', '.join(used)}]"
    return f'{llvm_ir}@llvm.used = appending addrspace(1) global {array}, section "llvm.metadata"\n'


def _body(name: str, types: list[str], result: str) -> str:
    if name == "__assert_fail":
        return "call void @llvm.trap()"
    if name in _IDS:
        ids = "\n".join(f"%{axis} = call i32 @llvm.amdgcn.{_IDS[name]}.id.{axis}()" for axis in "xyz")
        return f"""{ids}
            %is_x = icmp eq i32 %a0, 0
            %is_y = icmp eq i32 %a0, 1
            %y_or_z = select i1 %is_y, i32 %y, i32 %z
            %id = select i1 %is_x, i32 %x, i32 %y_or_z
            %r = zext i32 %id to i64"""
    if name in ("__ockl_wfany_i32", "__ockl_wfall_i32") and result == "i1":
        test = "eq" if "all" in name else "ne"
        return f"""%a1 = icmp {test} i32 %a0, 0
            %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %a1)
            %r = icmp {test} i64 %votes, 0"""
    if name in _SIZES:
        offset, field = _SIZES[name]
        return f"""%hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
            %x = getelementptr inbounds i8, ptr addrspace(4) %hidden, i32 {offset}
            %at = getelementptr inbounds {field}, ptr addrspace(4) %x, i32 %a0
            %size = load {field}, ptr addrspace(4) %at
            %r = zext {field} %size to i64"""
    operands = ", ".join(f"{type} %a{place}" for place, type in enumerate(types))
    if intrinsic := _INTRINSIC.fullmatch(name):
        return f"%r = call {result} @llvm.{intrinsic[1] or intrinsic[2]}.f{intrinsic[3]}({operands})"
    # Anything else becomes a comment that takes the operands and gives the result, so the call still shows in the ISA.
    lines = [f"%w{place} = zext i1 %a{place} to i32" for place, type in enumerate(types) if type == "i1"]
    operands = re.sub(r"\bi1 %a", "i32 %w", operands)
    constraints = ",".join(["v"] * len(types) if result == "void" else ["=v", *["v"] * len(types)])
    registers = " ".join(f"${place}" for place in range(constraints.count("v")))
    effects = "" if name.startswith("__ocml_") and "ptr" not in operands else "sideeffect "
    call = f'asm {effects}"; {name} {registers}", "{constraints}"({operands})'
    if result == "i1":
        return "\n".join([*lines, f"%wide = call i32 {call}", "%r = trunc i32 %wide to i1"])
    return "\n".join([*lines, f"call void {call}" if result == "void" else f"%r = call {result} {call}"])
