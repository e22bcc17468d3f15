"""Takes out of a compiler's output what depends on where the source lies: paths, lines and columns."""

import re

_STRING = r'"[^"]*"'
_NODE = re.compile(r"^(!\d+) = (.*)\n", re.M)
_ATTACHMENT = re.compile(rf"({_STRING})|,? !dbg !\d+")
_REFERENCE = re.compile(rf"{_STRING}|(!\d+)")
_NAMED = re.compile(r"^(![a-z][\w.]*) = !\{(.*)\}\n", re.M)
_ISA_LINE = re.compile(r"\s*(\.(loc|file)\s|\.cfi_|\.L(tmp|func_begin)\d+:|$)")
_DEBUG_SECTION = re.compile(r"^\t\.section\t\.debug_.*\n(?:(?!\t\.(section|text|amdgpu_metadata)\b).*\n)*", re.M)


def plain_ir(ir: str) -> str:
    """The same lines of code with no line tables, and the other metadata numbered in order of use."""
    nodes = dict(_NODE.findall(ir))
    debug = {name for name, text in nodes.items() if re.match(r'(distinct )?!DI|.*!"Debug Info Version"', text)}

    def without_debug(members: str) -> str:
        return ", ".join(member for member in members.split(", ") if member not in debug)

    def named(match: re.Match[str]) -> str:
        return f"{match[1]} = !{{{members}}}\n" if (members := without_debug(match[2])) else ""

    numbers: dict[str, int] = {}
    used: list[str] = []

    def renumber(match: re.Match[str]) -> str:
        if match[1] not in nodes:
            return match[0]
        if match[1] not in numbers:
            numbers[match[1]] = len(used)
            used.append(match[1])
        return f"!{numbers[match[1]]}"

    code = _NAMED.sub(named, _ATTACHMENT.sub(lambda match: match[1] or "", _NODE.sub("", ir)))
    lines = [_REFERENCE.sub(renumber, code).rstrip("\n") + "\n"]
    for name in used:  # `renumber` appends to it
        # A loop's properties begin with the locations of its start and end.
        text = re.sub(r"(?<=!\{).*(?=\}$)", lambda members: without_debug(members[0]), nodes[name])
        lines.append(f"!{numbers[name]} = {_REFERENCE.sub(renumber, text)}")
    return "\n".join(lines) + "\n"


def plain_isa(amdgcn: str) -> str:
    lines = (re.sub(rf"({_STRING})|\s*;.*", r"\1", line) for line in _DEBUG_SECTION.sub("", amdgcn).splitlines())
    return "".join(f"{line}\n" for line in lines if not _ISA_LINE.match(line))


def with_denormal_mode(ir: str) -> str:
    """Triton's and clang's back ends obey the older attributes, so they are respelled as the emulator reads them."""

    def translated(group: re.Match[str]) -> str:
        found = re.findall(r'"denormal-fp-math(-f32)?"="([^"]*)"', group[0])
        modes = [("float: " if f32 else "") + mode.replace("-", "").replace(",", "|") for f32, mode in found]
        return f"{group[1]}denormal_fpenv({', '.join(modes)}) {group[2]}"

    return re.sub(
        r'^(attributes #\d+ = \{ )(.*"denormal-fp-math[^"]*"="[^"]*preserve-sign.*)', translated, ir, flags=re.M
    )
