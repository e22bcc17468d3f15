"""Turns each `switch` into a chain of branches, since the lanes of a wave are kept together only at those."""

import re
from collections.abc import Iterator, Mapping
from functools import partial

from irguard.ir.syntax import NAME

_FUNCTION = re.compile(r"^define .*?^}", re.M | re.S)
_LABEL = re.compile(rf"^({NAME}):", re.M)
_SWITCH = re.compile(rf"^  switch (\S+) (\S+), label %({NAME}) \[(.*?)\].*?$", re.M | re.S)
_CASE = re.compile(rf"(\S+), label %({NAME})")
_INCOMING = re.compile(rf"\[ ((?:(?!\[ ).)*?), %({NAME}) \](, )?")


def without_switches(llvm_ir: str) -> str:
    return _FUNCTION.sub(lambda function: _lowered(function[0]), llvm_ir) if "  switch " in llvm_ir else llvm_ir


def _lowered(function: str) -> str:
    sources: dict[tuple[str, str], list[str]] = {}
    """For each edge of a switch, the new blocks from which it now leaves."""

    def chain(switch: re.Match[str]) -> str:
        type, value, default, cases = switch.groups()
        own = ["0", *_LABEL.findall(function, 0, switch.start())][-1]
        names = [f"switch{switch.start()}.{place}" for place in range(len(_CASE.findall(cases)) + 1)]
        lines = [f"  br label %{names[0]}"]
        for name, following, (constant, target) in zip(names, names[1:], _CASE.findall(cases), strict=False):
            test = f"  %{name}.is = icmp eq {type} {value}, {constant}"
            lines += [f"{name}:", test, f"  br i1 %{name}.is, label %{target}, label %{following}"]
            sources.setdefault((own, target), []).append(name)
        sources.setdefault((own, default), []).append(names[-1])
        return "\n".join([*lines, f"{names[-1]}:", f"  br label %{default}"])

    lines, block = _SWITCH.sub(chain, function).split("\n"), ""
    for place, line in enumerate(lines):
        if label := _LABEL.match(line):
            block = label[1]
        elif " = phi " in line:
            # A phi has an operand for each edge, and so as many as there are new blocks.
            left = {source: iter(names) for (source, target), names in sources.items() if target == block}
            lines[place] = _INCOMING.sub(partial(_from_new_block, left), line)
    return "\n".join(lines)


def _from_new_block(left: Mapping[str, Iterator[str]], incoming: re.Match[str]) -> str:
    value, source, comma = incoming.groups()
    return f"[ {value}, %{next(left[source]) if source in left else source} ]{comma or ''}"
