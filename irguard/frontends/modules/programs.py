"""One module on one architecture: its kernels as programs, and the variables that they share."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from irguard.findings import CompileError, NeedsHip
from irguard.frontends import session
from irguard.frontends.debug_info import plain_ir, with_denormal_mode
from irguard.frontends.modules import hip
from irguard.frontends.modules.arguments import KernelArgument, kernel_arguments
from irguard.frontends.modules.clang import find_clang
from irguard.frontends.modules.images import ANY_ARCH, Image
from irguard.ir import DebugWriter, Module, ParseError, Variable
from irguard.ir.debug import quoted
from irguard.ir.entities import Entities
from irguard.ir.model import FROM_LIBRARY, initial_bytes
from irguard.ir.renaming import with_plain_names
from irguard.ir.syntax import NAME, unquote
from irguard.ir.types import UnsizedType
from irguard.model import Program, Unsupported, target_for

_VARIABLE = re.compile(rf"@{NAME} = ((?:[\w()]+ )*?)(global|constant) ")
_ASSERTION = re.compile(r"call void @__assert_fail\(.*\)(?: #\d+)?")
_PLAIN_SYMBOL = re.compile(r"[-a-zA-Z._$][-\w.$]*", re.ASCII)

unoptimised: dict[str, Callable[[], Program]] = {}
"""For each program of HIP C++ that this process has made, by its `annotated_ir`."""


@dataclass(frozen=True)
class ModuleKernel:
    """What only these front ends read of a program. Do not rename it: the pickles of cached programs name it."""

    arguments: tuple[KernelArgument, ...] = field(repr=False)
    variables: tuple[str, ...]
    flags: tuple[str, ...]


class LoadedModule:
    def __init__(self, image: Image, arch: str, beside: "LoadedModule | None" = None) -> None:
        """`beside` is another compilation of the same source, with which it shares its variables."""
        if target_for(arch).is_nvidia:
            raise CompileError(f"LLVM IR and HIP C++ run only on AMD's architectures; {arch} is for Triton kernels")
        text = image.texts.get(arch) or image.texts.get(ANY_ARCH)
        if text is None:
            raise CompileError(
                f"the code was compiled for {', '.join(image.texts) or 'other cards'}, and the card is {arch}"
            )
        if image.clang and image.clang != find_clang().description:
            advice = "delete that build, or keep one for each clang"
            raise CompileError(f"the code was built by {image.clang}, and this is {find_clang().description}\n{advice}")
        self.text, self._image, self._arch, self._entities = text, image, arch, Entities(text)
        self._programs: dict[tuple[str, bool], Program] = {}
        self._tensors: dict[str, Any] = beside._tensors if beside else {}

    @cached_property
    def kernels(self) -> dict[str, str]:
        """By symbol, what the source calls each kernel, with any arguments of its template."""
        return {unquote(name[1:]): self._source_name(name) for name in self._entities.kernels}

    def program(self, symbol: str) -> Program:
        key = symbol, session.active is None or session.active.lines
        if key not in self._programs:
            with _reading():
                self._programs[key] = self._program(*key)
        return self._programs[key]

    def variable(self, symbol: str) -> Any:
        """Its tensor. None if there is no such variable, or no device."""
        if self._tensors.get(symbol) is None and _is_shared(self._entities.texts.get(_reference(symbol), "")):
            with _reading():
                variable = Module(self._entities.module_of(_reference(symbol))).variables[symbol]
            allocate = session.active.allocate if session.active else _on_the_card
            self._tensors[symbol] = allocate(f"@{_last_name(symbol)}", _contents(variable))
        return self._tensors.get(symbol)

    def _source_name(self, kernel: str) -> str:
        node = re.search(r" !dbg (!\d+)", self._entities.header(kernel))
        name = node and self._image.frontend == "hip" and re.search(r'\(name: ("[^"]*")', self._entities.texts[node[1]])
        return unquote(name[1]) if name else unquote(kernel[1:])

    def _program(self, symbol: str, lines: bool) -> Program:
        image, kernel = self._image, _reference(symbol)
        text = self._entities.module_of(kernel)
        self._check_architecture(text, symbol)
        shared = [name for name, entity in Entities(text).texts.items() if _is_shared(entity)]
        name = self.kernels[symbol].partition("<")[0] if image.frontend == "hip" else symbol
        header = self._entities.module_of(kernel, {kernel: f"{self._entities.header(kernel)}\n  unreachable\n}}"})
        arguments = kernel_arguments(header, symbol)
        finish = partial(_finished, kernel=kernel, name=name, arguments=arguments, lines=lines)
        if image.frontend == "hip":
            source = _for_optimiser(text, kernel, shared)
            text = Entities(hip.optimised(source, self._arch, image.flags)).module_of(kernel)
        device_ir, annotated_ir = finish(text)
        used = Entities(device_ir).texts
        program = Program(
            frontend=image.frontend,
            name=name,
            arch=self._arch,
            device_ir=device_ir,
            launcher="".join(f"argument {place}: {argument}\n" for place, argument in enumerate(arguments)),
            options=json.dumps({"flags": image.flags}, indent=1) + "\n",
            annotated_ir=annotated_ir,
            payload=ModuleKernel(arguments, tuple(unquote(it[1:]) for it in shared if it in used), image.flags),
        )
        if image.frontend == "hip":

            def before_optimiser() -> Program:
                plain, annotated = finish(Entities(hip.simplified(source, self._arch)).module_of(kernel))
                return replace(program, device_ir=plain, annotated_ir=annotated)

            unoptimised[annotated_ir] = before_optimiser
        return program

    def _check_architecture(self, text: str, symbol: str) -> None:
        module, target = Module(text), target_for(self._arch)
        attributes = module.attributes(symbol)

        def place() -> tuple[str | None, int | None]:
            instructions = next(iter(module.function(symbol).blocks.values()))
            start = module.location(next((it.debug for it in instructions if it.debug), None))
            return start.file, start.line

        if (cpu := re.search(r'"target-cpu"="(gfx\w+)"', attributes)) and cpu[1] != self._arch:
            raise CompileError(f'`{symbol}` has "target-cpu"="{cpu[1]}", and the card is {self._arch}', *place())
        sizes = re.findall(r"\+wavefrontsize(\d+)", attributes)
        chosen = [flag for flag in self._image.flags if flag.endswith("wavefrontsize64")]
        for size in sizes or (["64"] if chosen[-1:] == ["-mwavefrontsize64"] else []):
            if int(size) != target.wave_size:
                reason = f"`{symbol}` asks for them, and irguard runs {self._arch} with waves of {target.wave_size}"
                raise Unsupported(f"waves of {size}", *place(), reason)


@contextlib.contextmanager
def _reading() -> Iterator[None]:
    """LLVM has taken the text, so what irguard cannot read is irguard's lack."""
    try:
        yield
    except ParseError as error:
        raise Unsupported("LLVM IR syntax", error.location.file, error.location.line, str(error)) from error
    except UnsizedType as error:
        raise Unsupported("a type", reason=str(error)) from error


def _reference(symbol: str) -> str:
    return f"@{symbol if _PLAIN_SYMBOL.fullmatch(symbol) or symbol.isdecimal() else quoted(symbol)}"


def _is_shared(entity: str) -> bool:
    """Whether it is a variable that another kernel or the host may write."""
    match = _VARIABLE.match(entity)
    words = match[1].split() if match else []
    if not match or {"addrspace(3)", "addrspace(15)", "external"}.intersection(words):
        return False
    return match[2] == "global" or "externally_initialized" in words


def _last_name(symbol: str) -> str:
    """Of a mangled variable, as in `_ZZ5scalePfE4tile`."""
    ends = (re.fullmatch(r"(\d+)(\D\w*?)E?(_\d+)?", symbol[start:]) for start in range(len(symbol)))
    names = (end[2] for end in ends if end and int(end[1]) == len(end[2]))
    return next(names, symbol) if symbol.startswith("_Z") else symbol


def _contents(variable: Variable) -> bytes:
    try:
        return initial_bytes(variable.initializer, variable.type)
    except ValueError as error:
        raise Unsupported(f"@{variable.name}", reason=str(error)) from error


def _on_the_card(name: str, data: bytes) -> Any:
    import torch

    return torch.frombuffer(bytearray(data), dtype=torch.uint8).cuda()


def _for_optimiser(text: str, kernel: str, shared: list[str]) -> str:
    """A failed assertion is known by its line table, so that its text and its line number are in no hash."""
    entities = Entities(_ASSERTION.sub("call void @__assert_fail() nomerge", text))
    changed = {name: entities.texts[name].replace(" = internal ", " = ", 1) for name in shared}
    changed["@__assert_fail"] = "declare void @__assert_fail() cold noreturn nounwind"
    if undefined := [it for it in entities.needed_by([kernel], changed) if _is_undefined(it, entities.texts[it])]:
        raise NeedsHip(f"the linking of device code (-fgpu-rdc): another file defines {undefined[0]}")
    return entities.module_of(kernel, changed)


def _is_undefined(name: str, entity: str) -> bool:
    return name.startswith("@_Z") and entity.startswith("declare ")


def _finished(text: str, kernel: str, name: str, arguments: tuple[KernelArgument, ...], lines: bool) -> tuple[str, str]:
    """The IR that is hashed, and the IR that runs."""
    symbols = {kernel: _reference(name)}
    for symbol, entity in Entities(text).texts.items():
        is_own = entity.startswith("define ") or (entity[0] == "@" and not _is_shared(entity))
        if is_own and symbol != kernel and (" = external " not in entity or "addrspace(3)" in entity):
            symbols[symbol] = f"@{'f' if entity[0] == 'd' else 'g'}.{len(symbols)}"
    text = with_plain_names(text, symbols)
    device_ir = plain_ir(text)
    if not lines:
        return device_ir, with_denormal_mode(device_ir)
    writer, debug = DebugWriter(text), Module(text).debug
    writer.name_parameters(name, {place: it.name for place, it in enumerate(arguments) if it.name})
    for old, new in symbols.items():
        writer.name_variable(new[1:], _last_name(unquote(old[1:])))

    def marked(conversion: re.Match[str]) -> str:
        """HIP's `__float2int_rn` and its kin rely on the card to saturate."""
        position = debug.position(conversion[1])
        is_in_header = position is not None and not position.file_name
        return f"{conversion[0]}, !{FROM_LIBRARY} {writer.empty()}" if is_in_header else conversion[0]

    text = re.sub(r"= fpto[su]i .*, !dbg (!\d+)", marked, text)
    return device_ir, with_denormal_mode(f"{text}{writer}")
