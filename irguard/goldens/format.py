"""What a golden file holds, and how it is written as YAML."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import yaml

from irguard import devices
from irguard.model import FIGURES, Compiler, EntryId, FileKey, Fingerprint, Resources, Toolchain

FORMAT = 1
_HEADER = "# Written by `irguard bless --write`. Do not edit or merge by hand: bless again.\n"
_HASHES = tuple(hash_field.name for hash_field in fields(Fingerprint))
_SHA256 = re.compile(r"[0-9a-f]{64}")
_CONFLICT = re.compile(r"^(<{7}|={7}|>{7})( |$)", re.MULTILINE)


@dataclass(frozen=True)
class Evidence:
    cases: str
    """The digest of the cases that passed."""
    passed: tuple[str, ...]
    """Where they did, in the order of `devices.KINDS`."""


@dataclass(frozen=True)
class Golden:
    fingerprint: Fingerprint
    kernels: Mapping[str, Resources]
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    evidence: Evidence | None = None


@dataclass(frozen=True)
class GoldenFile:
    toolchain: Toolchain
    entries: Mapping[EntryId, Golden]


@dataclass(frozen=True)
class Damaged:
    cause: str
    line: int | None = None


class _Malformed(Exception):
    pass


def parse(data: bytes, key: FileKey) -> GoldenFile | Damaged:
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        return Damaged(f"it is not UTF-8 text: {error}")
    if conflict := _CONFLICT.search(text):
        return Damaged("it holds git's conflict markers", text.count("\n", 0, conflict.start()) + 1)
    try:
        document = yaml.compose(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        return _file({} if document is None else _plain(document), key)
    except yaml.YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", error)
        cause = "it is not valid YAML" if re.search(r"^end:", text, re.MULTILINE) else "it is truncated"
        return Damaged(f"{cause}: {problem}", mark and mark.line + 1)
    except RecursionError:
        return Damaged("it is nested without end")
    except _Malformed as error:
        return Damaged(*error.args)


def _plain(node: yaml.Node) -> Any:
    """Every scalar stays text, so a hash of all digits is still a hash."""
    if isinstance(node, yaml.ScalarNode):
        return node.value
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item) for item in node.value]
    mapping = {}
    for key, value in node.value:
        if (name := str(key.value)) in mapping:
            raise _Malformed(f"it holds `{name}` twice, as after a bad merge", key.start_mark.line + 1)
        mapping[name] = _plain(value)
    return mapping


def _file(document: Any, key: FileKey) -> GoldenFile:
    if not isinstance(document, dict):
        raise _Malformed("it is truncated, or is not a golden file")
    if document.get("format", "") not in ("", str(FORMAT)):
        raise _Malformed(f"it has the unknown format version {document['format']}; this irguard reads format {FORMAT}")
    if document.get("end") != "true":
        raise _Malformed("it is truncated: it does not close with `end: true`")
    _, toolchain, entries, _ = _fields(document, "the file", "format", "toolchain", "entries", "end")
    goldens = {}
    for name, entry in _mapping(entries, "`entries`").items():
        config, _, arch = name.partition("/")
        if not config or not arch or "/" in arch:
            raise _Malformed(f"an entry is named `{name}`, which is not `config/arch`")
        goldens[EntryId(key[0], config, arch, key[1])] = _golden(entry, f"entry {name}")
    compiler = Compiler("FlyDSL", *map(str, _fields(toolchain, "`toolchain`", "flydsl", "llvm")))
    return GoldenFile(Toolchain((compiler,)), goldens)


def _golden(entry: Any, subject: str) -> Golden:
    if isinstance(entry, dict) and "error" in entry:
        raise _Malformed(f"{subject} records an error, and a golden never does")
    entry = {"names": {}, "evidence": None, **_mapping(entry, subject)}
    *hashes, kernels, names, evidence = _fields(entry, subject, *_HASHES, "kernels", "names", "evidence")
    for name, value in zip(_HASHES, hashes, strict=True):
        if not isinstance(value, str) or not _SHA256.fullmatch(value):
            raise _Malformed(f"`{name}` of {subject} is {value!r}, which is not a SHA-256")
    resources = {}
    for kernel, figures in _mapping(kernels, f"`kernels` of {subject}").items():
        values = _fields(figures, f"kernel {kernel} of {subject}", *FIGURES)
        if not all(isinstance(value, str) and value.isdecimal() for value in values):
            raise _Malformed(f"kernel {kernel} of {subject} has a figure that is not a whole number")
        resources[kernel] = Resources(**dict(zip(FIGURES, map(int, values), strict=True)))  # type: ignore[arg-type]
    if evidence is not None:
        cases, passed = _fields(evidence, f"`evidence` of {subject}", "cases", "passed")
        if not isinstance(passed, list) or not all(device in devices.KINDS for device in passed):
            raise _Malformed(f"{subject} has passed on {passed!r}; the devices are {', '.join(devices.KINDS)}")
        evidence = Evidence(str(cases), tuple(passed))
    codes = {name: tuple(map(str, digests)) for name, digests in _mapping(names, f"`names` of {subject}").items()}
    return Golden(Fingerprint(*hashes), resources, codes, evidence)


def _mapping(value: Any, subject: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise _Malformed(f"{subject} is {value!r:.80}, and must be a mapping")
    return value


def _fields(value: Any, subject: str, *names: str) -> list[Any]:
    mapping = _mapping(value, subject)
    if unknown := sorted(mapping.keys() - set(names)):
        raise _Malformed(f"{subject} has the unknown key `{unknown[0]}`")
    if missing := [name for name in names if name not in mapping]:
        raise _Malformed(f"{subject} has no `{missing[0]}`")
    return [mapping[name] for name in names]


def render(file: GoldenFile) -> str:
    entries = {f"{entry.config}/{entry.arch}": _document(golden) for entry, golden in sorted(file.entries.items())}
    (compiler,) = file.toolchain.compilers
    toolchain = {"flydsl": compiler.release, "llvm": compiler.llvm}
    document = {"format": FORMAT, "toolchain": toolchain, "entries": entries, "end": True}
    return _HEADER + yaml.safe_dump(document, sort_keys=False, default_flow_style=None, width=1 << 30)


def _document(golden: Golden) -> dict[str, Any]:
    document: dict[str, Any] = asdict(golden.fingerprint)
    document["kernels"] = {
        kernel: {figure: getattr(resources, figure) for figure in FIGURES}
        for kernel, resources in sorted(golden.kernels.items())
    }
    if golden.names:
        document["names"] = {name: list(digests) for name, digests in sorted(golden.names.items())}
    if golden.evidence is not None:
        document["evidence"] = {"cases": golden.evidence.cases, "passed": list(golden.evidence.passed)}
    return document
