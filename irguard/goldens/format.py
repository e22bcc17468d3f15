"""What a golden file holds, and how it is written as YAML. Formats 1 and 2 are read, and 2 is written."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from irguard import devices
from irguard.goldens import plain_yaml
from irguard.goldens.plain_yaml import Malformed
from irguard.model import FIGURES, Compiler, EntryId, FileKey, Fingerprint, LaunchHashes, Resources, Toolchain
from irguard.model.reach import Reach

FORMAT = 2
OWN_ASSERTIONS = "own-assertions"
"""A pinned test's evidence: it passed on the emulator, judged by itself and not by the numeric gate."""
EVIDENCE = (*devices.KINDS, OWN_ASSERTIONS)
_SIGNATURE = "# Written by `irguard bless --write`."
_HEADER = f"{_SIGNATURE} Do not edit or merge by hand: bless again.\n"
_HASHES = tuple(hash_field.name for hash_field in fields(Fingerprint))
_ASPECTS = tuple(aspect.name for aspect in fields(LaunchHashes))
_SHA256 = re.compile(r"[0-9a-f]{64}")
_SHORT_HASH = re.compile(r"[0-9a-f]{16}")
_CONFLICT = re.compile(r"^(<{7}|={7}|>{7})( |$)", re.MULTILINE)


@dataclass(frozen=True)
class Golden:
    fingerprint: Fingerprint
    launches: LaunchHashes | None
    """None until an entry that format 1 recorded is blessed again."""
    kernels: Mapping[str, Resources]
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    passed: tuple[str, ...] = ()
    """The evidence: where this code passed with these launches, in the order of `EVIDENCE`."""
    cases: str | None = None
    """Format 1's digest of the cases and their launches. It recorded one only with evidence."""
    specializations: Mapping[str, str] = field(default_factory=dict)
    """What each Triton kernel was compiled for. It is for the reader: the hashes pin it, less the names."""
    reach: Mapping[str, Reach] = field(default_factory=dict)
    """Of each tensor. It follows from what is hashed, and is here so that a review sees it narrow."""


@dataclass(frozen=True)
class GoldenFile:
    toolchain: Toolchain
    entries: Mapping[EntryId, Golden]


@dataclass(frozen=True)
class Damaged:
    cause: str
    line: int | None = None
    is_foreign: bool = False
    """Nothing shows that irguard wrote it, so it is nobody's orphan."""
    refusal: str = ""
    """What to do about it, if bless may neither replace it nor delete it."""
    passed: tuple[str, ...] = ()
    """The devices that its text names."""


def parse(data: bytes, key: FileKey) -> GoldenFile | Damaged:
    # Enough to recognise a golden that was saved in any encoding.
    rough = data.replace(b"\0", b"").decode("ascii", "ignore").replace("\r\n", "\n")
    if _SIGNATURE not in rough and not re.search(r"(?m)^format: \d+\ntoolchain:", rough):
        if _SIGNATURE.startswith(rough.strip()) and len(data) < len(_HEADER):
            return Damaged("it is truncated", is_foreign=True)
        return Damaged("irguard did not write it", is_foreign=True, refusal="move it, or name another goldens folder")
    if newer := [version for version in re.findall(r"(?m)^format: *(\d{1,9})\b", rough) if int(version) > FORMAT]:
        cause = f"it has format {newer[0]}, and this irguard reads formats 1 to {FORMAT}"
        return Damaged(cause, refusal="a newer irguard wrote it; upgrade irguard")
    try:
        return _file(_document_in(data), key)
    except Malformed as error:
        named = " ".join(re.findall(r"(?:passed|evidence): *\[(.*)", rough))
        return Damaged(str(error), error.line, passed=tuple(device for device in EVIDENCE if device in named))


def _document_in(data: bytes) -> Any:
    try:
        text = data.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        raise Malformed(f"it is not UTF-8 text: {error}") from error
    if conflict := _CONFLICT.search(text):
        raise Malformed("it holds git's conflict markers", text.count("\n", 0, conflict.start()) + 1)
    try:
        return plain_yaml.load(text)
    except plain_yaml.NotYaml as error:
        cause = "it is not valid YAML" if re.search(r"^end:", text, re.MULTILINE) else "it is truncated"
        raise Malformed(f"{cause}: {error}", error.line) from error


def _file(document: Any, key: FileKey) -> GoldenFile:
    if not isinstance(document, dict) or document.get("end") != "true":
        raise Malformed("it is truncated: it does not close with `end: true`")
    version, toolchain, entries, _ = _fields(document, "the file", "format", "toolchain", "entries", "end")
    if version not in ("1", "2"):
        raise Malformed(f"it has the unknown format {version!r:.80}")
    goldens = {}
    for name, entry in _mapping(entries, "`entries`").items():
        config, _, arch = name.partition("/")
        if not config or not arch or "/" in arch:
            raise Malformed(f"an entry is named `{name}`, which is not `config/arch`")
        subject = f"entry {name}"
        if "error" in _mapping(entry, subject):
            raise Malformed(f"{subject} records an error, and a golden never does")
        goldens[EntryId(key[0], config, arch, key[1])] = _golden(
            _upgraded(entry, subject) if version == "1" else entry, subject
        )
    if version == "1":
        release, llvm = _fields(toolchain, "`toolchain`", "flydsl", "llvm")
        toolchain = {"FlyDSL": {"release": release, "llvm": llvm}}
    compilers = [
        Compiler(name, *map(str, _fields(versions, f"compiler {name}", "release", "llvm")))
        for name, versions in _mapping(toolchain, "`toolchain`").items()
    ]
    return GoldenFile(Toolchain(tuple(compilers)), goldens)


def _upgraded(entry: dict[str, Any], subject: str) -> dict[str, Any]:
    """An entry of format 1, as format 2 writes one that has not been blessed since."""
    if "evidence" not in entry:
        return entry
    cases, passed = _fields(entry["evidence"], f"`evidence` of {subject}", "cases", "passed")
    return {**entry, "cases": cases, "evidence": passed}


def _golden(entry: dict[str, Any], subject: str) -> Golden:
    optional: dict[str, Any] = {"launches": None, "names": {}, "evidence": [], "cases": None, "specializations": {}}
    optional["reach"] = {}
    *hashes, kernels, launches, names, passed, cases, specializations, limits = _fields(
        optional | entry, subject, *_HASHES, "kernels", *optional
    )
    for name, value in zip((*_HASHES, "cases"), (*hashes, *filter(None, [cases])), strict=False):
        if not isinstance(value, str) or not _SHA256.fullmatch(value):
            raise Malformed(f"`{name}` of {subject} is {value!r:.80}, which is not a SHA-256")
    if launches is not None:
        aspects = _fields(launches, f"`launches` of {subject}", *_ASPECTS)
        if not all(isinstance(value, str) and _SHORT_HASH.fullmatch(value) for value in aspects):
            raise Malformed(f"`launches` of {subject} holds something that is not a hash")
        launches = LaunchHashes(*aspects)
    resources = {}
    for kernel, figures in _mapping(kernels, f"`kernels` of {subject}").items():
        values = _fields(figures, f"kernel {kernel} of {subject}", *FIGURES)
        if not all(isinstance(value, str) and value.isdecimal() and len(value) < 20 for value in values):
            raise Malformed(f"kernel {kernel} of {subject} has a figure that is not a whole number")
        resources[kernel] = Resources(**dict(zip(FIGURES, map(int, values), strict=True)))  # type: ignore[arg-type]
    if not isinstance(passed, list) or not all(isinstance(each, str) and each in EVIDENCE for each in passed):
        raise Malformed(f"{subject} has passed on {passed!r:.80}; the devices are {', '.join(devices.KINDS)}")
    if passed and not launches and not cases:
        raise Malformed(f"{subject} has evidence, but no `launches` that it is evidence of")
    codes = {name: tuple(map(str, digests)) for name, digests in _mapping(names, f"`names` of {subject}").items()}
    specializations = _mapping(specializations, f"`specializations` of {subject}")
    if not all(isinstance(text, str) for text in specializations.values()):
        raise Malformed(f"`specializations` of {subject} holds something that is not text")
    try:
        reach = {name: Reach.parse(str(limit)) for name, limit in _mapping(limits, f"`reach` of {subject}").items()}
    except ValueError as error:
        raise Malformed(f"in {subject}, {error}") from error
    return Golden(
        Fingerprint(*hashes), launches, resources, codes, tuple(passed), cases or None, specializations, reach
    )


def _mapping(value: Any, subject: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Malformed(f"{subject} is {value!r:.80}, and must be a mapping")
    return value


def _fields(value: Any, subject: str, *names: str) -> list[Any]:
    mapping = _mapping(value, subject)
    if unknown := sorted(mapping.keys() - set(names)):
        raise Malformed(f"{subject} has the unknown key `{unknown[0]}`")
    if missing := [name for name in names if name not in mapping]:
        raise Malformed(f"{subject} has no `{missing[0]}`")
    return [mapping[name] for name in names]


def render(file: GoldenFile) -> str:
    toolchain = {each.name: {"release": each.release, "llvm": each.llvm} for each in file.toolchain.compilers}
    entries = {f"{entry.config}/{entry.arch}": _document(golden) for entry, golden in sorted(file.entries.items())}
    document = {"format": FORMAT, "toolchain": toolchain, "entries": entries, "end": True}
    return _HEADER + plain_yaml.dump(document)


def _document(golden: Golden) -> dict[str, Any]:
    kernels = {
        kernel: {figure: getattr(resources, figure) for figure in FIGURES}
        for kernel, resources in sorted(golden.kernels.items())
    }
    document = {
        **asdict(golden.fingerprint),
        "launches": golden.launches and asdict(golden.launches),
        "cases": golden.cases,
        "kernels": kernels,
        "specializations": plain_yaml.OnePerLine(sorted(golden.specializations.items())),
        "reach": {name: reach.limit for name, reach in sorted(golden.reach.items())},
        "names": {name: list(digests) for name, digests in sorted(golden.names.items())},
        "evidence": list(golden.passed),
    }
    return {key: value for key, value in document.items() if value or key == "kernels"}
