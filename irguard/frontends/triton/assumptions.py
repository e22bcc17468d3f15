"""A variant of a kernel in which each `tl.assume` is tested. The kernel's own optimised IR has lost the conditions."""

import copy
import itertools
import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from irguard.frontends import session as sessions
from irguard.frontends.protocol import FALSE_ASSUMPTIONS
from irguard.frontends.triton.arguments import KernelParameter
from irguard.frontends.triton.extraction import CompiledCode, by_stage
from irguard.frontends.triton.internals import internal
from irguard.frontends.triton.variants import Variants, compile_variant
from irguard.model import Launch, Program, Unsupported, sha256

_ASSUME = re.compile(r"llvm\.intr\.assume (%\S+) : i1( loc\(.*\))?$", re.M)
_TEST = """%irguard_true{n} = arith.constant true{at}
%irguard_false{n} = arith.xori {condition}, %irguard_true{n} : i1{at}
%irguard_address{n} = arith.constant {address} : i64{at}
%irguard_pointer{n} = tt.int_to_ptr %irguard_address{n} : i64 -> !tt.ptr<i64>{at}
tt.store %irguard_pointer{n}, %irguard_address{n}, %irguard_false{n} : !tt.ptr<i64>{at}"""
_SPACING = 64
"""Each has an address of its own, or LLVM could merge two stores, and their source lines."""
_STORE = re.compile(r"^ +(tt\.store|tt\.descriptor_store|amdg(pu)?\.buffer_store) .*\n", re.M)
_ATOMIC = re.compile(r"^ +(%[\w.$-]+) = tt\.atomic_rmw .*\n", re.M)
_FUNCTION = re.compile(r"^(?= +tt\.func )", re.M)
_variants = Variants()


def register(
    program: Program, source: Any, metadata: Any, files: Mapping[str, str], parameters: Sequence[KernelParameter]
) -> None:
    stages = by_stage(files)
    if "llvm.intr.assume" in (text := stages["source" if "source" in stages else source.ext].read_text()):
        _variants.register(program, partial(_compile, text, source, metadata, parameters))


def testing_assumptions(launch: Launch, keeps_stores: bool) -> Launch | None:
    if (program := _variants.of(launch.program, keeps_stores)) is None:
        return None
    code: CompiledCode = program.payload
    return replace(launch, program=program, block=(code.threads, 1, 1), dynamic_lds=code.shared)


def _compile(
    text: str, source: Any, metadata: Any, parameters: Sequence[KernelParameter], keeps_stores: bool
) -> Program:
    text = _with_tests(text if keeps_stores else _without_stores(text))
    if "llvm.intr.assume" in text:
        raise Unsupported("tl.assume", reason=f"`{metadata.name}` has one in a form that irguard cannot read")
    with sessions.current().unwatched(), tempfile.NamedTemporaryFile("w", suffix=f".{source.ext}") as file:
        file.write(text)
        file.flush()
        return compile_variant(_source_in(file.name, source, sha256(text)), metadata, parameters, ir_override=None)


def _source_in(path: str, original: Any, digest: str) -> Any:
    """Given only a path, Triton would skip the passes that it runs on what it has made from Python."""
    if not isinstance(original, internal("compiler", "ASTSource")):
        return path

    def make_ir(target: Any, options: Any, codegen_fns: Any, module_map: Any, context: Any) -> Any:
        module = internal("_C.libtriton", "ir").parse_mlir_module(path, context)
        module.context = context
        return module

    source = copy.copy(original)
    source.make_ir, source.hash = make_ir, lambda: digest
    return source


def _with_tests(text: str) -> str:
    numbers = itertools.count()

    def test(assume: re.Match[str]) -> str:
        n = next(numbers)
        return _TEST.format(n=n, condition=assume[1], at=assume[2] or "", address=FALSE_ASSUMPTIONS[n * _SPACING])

    return _ASSUME.sub(test, text)


def _without_stores(text: str) -> str:
    """The compiler then drops all that the conditions do not need, which is nearly always the whole computation."""
    return "".join(map(_without_unread_atomics, _FUNCTION.split(_STORE.sub("", text))))


def _without_unread_atomics(function: str) -> str:
    def if_read(atomic: re.Match[str]) -> str:
        return atomic[0] if len(re.findall(rf"{re.escape(atomic[1])}(?![\w.$-])", function)) > 1 else ""

    return _ATOMIC.sub(if_read, function)
