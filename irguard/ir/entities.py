"""A module's functions, variables, types and metadata by name, from which one kernel's own module is cut."""

import itertools
import re
from collections.abc import Iterable, Mapping

from irguard.ir.module import Module
from irguard.ir.syntax import NAME, unquote

_START = re.compile(
    rf"^(?:(?:define|declare) [^@\n]*(@{NAME})|(?:attributes )?([@%$!#]{NAME}) = |target |module |source_filename|;)",
    re.M,
)
_REFERENCE = re.compile(rf'([@%]{NAME}|[!#]\d+)|"[^"]*"')
_COMDAT = re.compile(rf'("[^"]*")|,? comdat(?:\(\${NAME}\))?(?=[, \n]|$)')
_KEPT_LISTS = ("!llvm.dbg.cu", "!llvm.module.flags")
_ORDER = ("%", "@", "define", "declare", "attributes", "!")


class Entities:
    """Names have their sigils. The text must be as LLVM prints it."""

    def __init__(self, text: str) -> None:
        self._preamble: list[str] = []
        self.texts: dict[str, str] = {}
        for match, following in itertools.pairwise(itertools.chain(_START.finditer(text), [None])):
            assert match is not None
            entity = text[match.start() : following and following.start()].rstrip()
            if name := match[1] or match[2]:
                self.texts[name] = entity
            elif entity.startswith(("target", "module")):
                self._preamble.append(entity)

    def header(self, name: str) -> str:
        return self.texts[name].partition("\n")[0]

    @property
    def kernels(self) -> list[str]:
        defined = (name for name, text in self.texts.items() if text.startswith("define "))
        return [name for name in defined if " amdgpu_kernel " in self.header(name).partition("@")[0]]

    def needed_by(self, roots: Iterable[str], changed: Mapping[str, str] | None = None) -> dict[str, str]:
        """In order of first use, so that their order in the source does not matter. `changed` replaces entities."""
        names = list(roots)
        found = dict.fromkeys(names, "")
        for name in names:  # it grows
            found[name] = (changed or {}).get(name) or self.texts[name]
            for used in _REFERENCE.findall(found[name]):
                if used in self.texts and used not in found:
                    found[used] = ""
                    names.append(used)
        return found

    def module_of(self, root: str, changed: Mapping[str, str] | None = None) -> str:
        """A module with nothing else. It is never linked with another, so it needs no comdats."""
        needed = self.needed_by([root, *(name for name in _KEPT_LISTS if name in self.texts)], changed).values()
        by_kind = (text for kind in _ORDER for text in needed if text.startswith(kind))
        return "\n".join([*self._preamble, *map(_without_comdat, by_kind), ""])


def with_addresses(llvm_ir: str, variables: Iterable[tuple[str, int]]) -> str:
    """Puts in the addresses of the tensors that hold shared variables, which a kernel loaded alone cannot own."""
    addresses, module, entities = dict(variables), Module(llvm_ir), Entities(llvm_ir)
    for symbol, text in entities.texts.items():
        if symbol[0] == "@" and unquote(symbol[1:]) in addresses:
            llvm_ir = llvm_ir.replace(f"\n{text}\n", "\n")

    def address(match: re.Match[str]) -> str:
        if not match[1] or (name := unquote(match[1])) not in addresses:
            return match[0]
        space = module.variables[name].space
        return f"inttoptr (i64 {addresses[name]} to ptr{f' addrspace({space})' if space else ''})"

    return re.sub(rf'@({NAME})|"[^"]*"', address, llvm_ir) if addresses else llvm_ir


def _without_comdat(entity: str) -> str:
    header, newline, body = entity.partition("\n")
    return _COMDAT.sub(r"\1", header) + newline + body if " comdat" in header else entity
