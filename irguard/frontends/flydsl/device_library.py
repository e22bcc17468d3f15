"""Stand-ins for ROCm's device libraries, so that machine code is the same whether or not ROCm is installed."""

import re

_DECLARATION = re.compile(r"^ *llvm\.func @(__oc[km]l_\w+)\(([^()]*)\)(?: -> (\S+))?(?: attributes \{.*\})?$", re.M)
# Functions that the library itself hands straight to the back end.
_INTRINSIC = re.compile(r"__ocml_(?:(ceil|floor|fabs)_f\d+|(exp|exp2|log|log2|log10)_f(?:16|32))")
# Where a launch's sizes lie among the hidden kernel arguments: the offset of x, and the type of each of x, y and z.
_HIDDEN_ARGUMENTS = {"__ockl_get_num_groups": (0, "i32"), "__ockl_get_local_size": (12, "i16")}


def with_stand_ins(module: str) -> str:
    """The MLIR module, printed without locations, with a body for each library function that it declares."""
    return _DECLARATION.sub(_definition, module)


def math_calls(module: str) -> list[str]:
    return sorted(match[1] for match in _DECLARATION.finditer(module) if match[1].startswith("__ocml_"))


def _definition(declaration: re.Match[str]) -> str:
    name, result = declaration[1], declaration[3]
    types = declaration[2].split(", ") if declaration[2] else []
    parameters = ", ".join(f"%a{index}: {type_}" for index, type_ in enumerate(types))
    returns, end = (f" -> {result}", f"llvm.return %result : {result}") if result else ("", "llvm.return")
    body = _body(name, types, result)
    return f"llvm.func internal @{name}({parameters}){returns} attributes {{always_inline}} {{\n{body}\n{end}\n}}"


def _body(name: str, types: list[str], result: str | None) -> str:
    if name in _HIDDEN_ARGUMENTS:
        offset, field = _HIDDEN_ARGUMENTS[name]
        return f"""
            %hidden = llvm.call_intrinsic "llvm.amdgcn.implicitarg.ptr"() : () -> !llvm.ptr<4>
            %x = llvm.getelementptr inbounds %hidden[{offset}] : (!llvm.ptr<4>) -> !llvm.ptr<4>, i8
            %at = llvm.getelementptr inbounds %x[%a0] : (!llvm.ptr<4>, i32) -> !llvm.ptr<4>, {field}
            %size = llvm.load %at : !llvm.ptr<4> -> {field}
            %result = llvm.zext %size : {field} to i64"""
    operands = ", ".join(f"%a{index}" for index in range(len(types)))
    signature = f"({', '.join(types)}) -> {result or '()'}"
    if intrinsic := _INTRINSIC.fullmatch(name):
        return f"%result = llvm.intr.{intrinsic[1] or intrinsic[2]}({operands}) : {signature}"
    # Anything else becomes a comment that takes the operands and gives the result, so the call still shows in the ISA.
    assigned, outputs = ("%result = ", ["=v"]) if result else ("", [])
    constraints = outputs + ["v"] * len(types)
    registers = " ".join(f"${index}" for index in range(len(constraints)))
    effects = "" if name.startswith("__ocml_") else "has_side_effects "
    asm = f'"; {name} {registers}", "{",".join(constraints)}"'
    return f"{assigned}llvm.inline_asm {effects}{asm} {operands} : {signature}"
