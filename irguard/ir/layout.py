"""Prints valid LLVM IR as LLVM would space it, with one statement on each line. The rest of this package needs that."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

_TOKEN = re.compile(r'\s+|;.*|(?s:/\*.*?\*/)|((?<=[<\[])\d+(?=x\b)|[%@$!c]?"[^"]*":?|[%@$!#^]?[-+\w.$\\]+:?|\S)')
_NEEDLESS_QUOTES = re.compile(r'([%@$])"([-a-zA-Z._$][-\w.$]*)"|"([-a-zA-Z._$][-\w.$]*)":', re.ASCII)
_DEPTH = {**dict.fromkeys("([{<", 1), **dict.fromkeys(")]}>", -1)}
_ENTITIES = frozenset(("define", "declare", "attributes", "source_filename", "module", "uselistorder"))
_TERMINATORS = frozenset(("ret", "br", "switch", "unreachable", "indirectbr", "invoke", "resume", "callbr"))
_TAILS = frozenset(("tail", "musttail", "notail"))
_WITHOUT_RESULT = _TERMINATORS | {"store", "fence", "uselistorder"}
# fmt: off
_OPCODES = _WITHOUT_RESULT | _TAILS | {
    "add", "sub", "mul", "udiv", "sdiv", "urem", "srem", "shl", "lshr", "ashr", "and", "or", "xor", "fadd", "fsub",
    "fmul", "fdiv", "frem", "fneg", "freeze", "trunc", "zext", "sext", "fptrunc", "fpext", "fptoui", "fptosi", "uitofp",
    "sitofp", "ptrtoint", "ptrtoaddr", "inttoptr", "bitcast", "addrspacecast", "icmp", "fcmp", "select", "phi", "call",
    "extractelement", "insertelement", "shufflevector", "extractvalue", "insertvalue", "load", "atomicrmw", "cmpxchg",
    "alloca", "getelementptr",
}
_TAKES_ARGUMENTS = frozenset((
    "addrspace", "syncscope", "range", "nofpclass", "dereferenceable", "dereferenceable_or_null", "captures", "align",
    "elementtype", "initializes", "byref", "byval", "sret", "inrange", "memory", "denormal_fpenv", "alignstack",
    "allocsize", "allockind", "uwtable", "vscale_range", "comdat", "thread_local", "target", "dead_on_return",
))
# fmt: on
_BEFORE_AN_OPCODE = _TAILS | {"=", "atomicrmw", "volatile"}
_FLAGS_OF_CONSTANTS = frozenset(("inbounds", "nuw", "nsw", "nusw", "inrange"))


class NumberedLine(NamedTuple):
    number: int
    """Where it starts in the original text."""
    text: str


class _Statement(NamedTuple):
    line: int
    tokens: list[str]


def laid_out(text: str) -> list[NumberedLine]:
    """Comments and debug records are left out. Every block gets its label, and every value its name."""
    lines: list[NumberedLine] = []
    nodes = _InlineNodes(text)
    entities = list(_entities(text))
    types = {entity.tokens[0] for entity, _ in entities if entity.tokens[2:3] == ["type"]}
    for entity, body in entities:
        if body is None:
            lines.append(NumberedLine(entity.line, _printed(entity.tokens)))
            continue
        numbers = _Numbers()
        header = nodes.numbered(_with_named_parameters(entity.tokens, types, numbers))
        lines += [
            NumberedLine(entity.line, f"{_printed(header)} {{"),
            *_body(body, numbers, nodes),
            NumberedLine(entity.line, "}"),
        ]
    return lines + nodes.lines


def _tokens(text: str) -> Iterator[tuple[int, str]]:
    line = 1
    for match in _TOKEN.finditer(text):
        if token := match[1]:
            simple = '"' in token and _NEEDLESS_QUOTES.fullmatch(token)
            yield line, (f"{simple[3]}:" if simple[3] else simple[1] + simple[2]) if simple else token
        line += match[0].count("\n")


def _entities(text: str) -> Iterator[tuple[_Statement, list[_Statement] | None]]:
    """Each statement outside the functions, and each function's header with its body."""
    numbered = list(_tokens(text))
    tokens = [token for _, token in numbered]
    start = 0
    while start < len(tokens):
        end, depth, has_parameters = start + 1, 0, False
        while end < len(tokens) and (depth or not _starts_entity(tokens, end)):
            if tokens[start] == "define" and not depth:
                if tokens[end] == "{" and has_parameters and tokens[end - 1] != "!":
                    break
                has_parameters |= tokens[end][0] == "@"
            depth += _DEPTH.get(tokens[end], 0)
            end += 1
        header = _Statement(numbered[start][0], tokens[start:end])
        start = _closing(tokens, end) + 1 if tokens[start] == "define" else end
        yield header, list(_instructions(numbered[end + 1 : start - 1])) if start > end else None


def _starts_entity(tokens: list[str], place: int) -> bool:
    token, following = tokens[place], tokens[place + 1 : place + 2]
    if token == "target":
        return following in (["triple"], ["datalayout"])
    return token in _ENTITIES or (token[0] in "@%$!^" and following == ["="])


def _closing(tokens: list[str], start: int) -> int:
    depths = itertools.accumulate(_DEPTH.get(tokens[place], 0) for place in range(start, len(tokens)))
    return next((place for place, depth in enumerate(depths, start) if not depth), len(tokens))


def _instructions(numbered: list[tuple[int, str]]) -> Iterator[_Statement]:
    tokens = [token for _, token in numbered]
    starts, depth = [], 0
    for place, token in enumerate(tokens):
        if not depth and _starts_instruction(tokens, place):
            starts.append(place)
        depth += _DEPTH.get(token, 0)
    for start, end in itertools.pairwise([*starts, len(tokens)]):
        yield _Statement(numbered[start][0], tokens[start:end])


def _starts_instruction(tokens: list[str], place: int) -> bool:
    token = tokens[place]
    if token not in _OPCODES:
        is_result = token[0] == "%" and tokens[place + 1 : place + 2] == ["="]
        return is_result or token.endswith(":") or token.startswith("#dbg_")
    operands = itertools.dropwhile(_FLAGS_OF_CONSTANTS.__contains__, tokens[place + 1 : place + 6])
    is_constant = next(operands, "") == "("
    return not is_constant and not (place and tokens[place - 1] in _BEFORE_AN_OPCODE)


class _Numbers:
    """A parameter, block or value with no name takes the number after the last one."""

    def __init__(self) -> None:
        self._next = 0

    def name(self, written: str | None) -> str:
        name = str(self._next) if written is None else written
        if name.isdecimal():
            self._next = int(name) + 1
        return name


class _InlineNodes:
    """Metadata that is written out where it is attached gets a number and a line of its own."""

    def __init__(self, text: str) -> None:
        self._first = max(map(int, re.findall(r"!(\d{1,9})\s*=", text)), default=-1) + 1
        self.lines: list[NumberedLine] = []

    def numbered(self, tokens: list[str]) -> list[str]:
        for place, token in enumerate(tokens[:-2]):
            opens = (tokens[place + 1][0], tokens[place + 2])
            if token[0] == "!" and token[1:2].isalpha() and opens in (("!", "{"), ("!", "(")):
                end, name = _closing(tokens, place + 2) + 1, f"!{self._first + len(self.lines)}"
                self.lines.append(NumberedLine(0, f"{name} = {_printed(tokens[place + 1 : end])}"))
                return self.numbered([*tokens[: place + 1], name, *tokens[end:]])
        return tokens


def _with_named_parameters(header: list[str], types: set[str], numbers: _Numbers) -> list[str]:
    start = next(place for place, token in enumerate(header) if token[0] == "@") + 1
    end = _closing(header, start)
    named, first, depth = header[: start + 1], start + 1, 0
    for place in range(start + 1, end + 1):
        if not depth and header[place] in ",)" and place > first and header[first] != "...":
            last = header[place - 1]
            has_name = last[0] == "%" and (place - first > 1 or last not in types)
            name = numbers.name(last[1:] if has_name else None)
            named += [] if has_name else [f"%{name}"]
            first = place + 1
        depth += _DEPTH.get(header[place], 0)
        named.append(header[place])
    return named + header[end + 1 :]


def _body(statements: list[_Statement], numbers: _Numbers, nodes: _InlineNodes) -> Iterator[NumberedLine]:
    is_in_block = False
    for line, tokens in statements:
        if tokens[0].startswith("#dbg_") or tokens[0] == "uselistorder":
            continue
        is_label = tokens[0].endswith(":")
        if is_label or not is_in_block:
            yield NumberedLine(line, f"{numbers.name(tokens[0][:-1] if is_label else None)}:")
        if tokens[0][0] == "%":
            numbers.name(tokens[0][1:])
        elif not is_label and tokens[0] not in _WITHOUT_RESULT and "void" not in tokens:
            tokens = [f"%{numbers.name(None)}", "=", *tokens]
        if not is_label:
            yield NumberedLine(line, f"  {_printed(nodes.numbered(tokens))}")
        is_in_block = tokens[0] not in _TERMINATORS


def _printed(tokens: list[str]) -> str:
    pads_lists = tokens[0] == "switch" or tokens[2:3] == ["phi"]
    parts, is_padded = [tokens[0]], [False]
    for place, token in enumerate(tokens[1:], 1):
        before = tokens[place - 1]
        if before in ("(", "[", "{", "<"):
            is_spaced = is_padded[-1] and _DEPTH.get(token) != -1
        else:
            is_spaced = is_padded[-1] if _DEPTH.get(token) == -1 else _is_spaced(tokens, place)
        if _DEPTH.get(token) == 1:
            is_list = pads_lists and len(is_padded) == 1 and tokens[place + 2 : place + 3] != ["x"]
            is_padded.append((token == "{" and before != "!") or (token == "[" and is_list))
        elif _DEPTH.get(token) == -1 and is_padded[1:]:
            is_padded.pop()
        parts.append(f" {token}" if is_spaced else token)
    return "".join(parts)


def _is_spaced(tokens: list[str], place: int) -> bool:
    before, token = tokens[place - 1], tokens[place]
    if token == "(":
        return before[0] not in '@%!"' and before not in _TAKES_ARGUMENTS
    is_string_attribute = (token == "=" and before[0] == '"') or (before == "=" and tokens[place - 2][0] == '"')
    return not (token in (",", "*", "|") or before in ("!", "|") or is_string_attribute)
