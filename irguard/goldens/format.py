"""What a golden file holds, and how it is written as YAML. `migrations` reads the older formats."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from irguard import devices
from irguard.files import decode_text
from irguard.goldens import plain_yaml
from irguard.goldens.plain_yaml import Malformed, as_hash, as_mapping, values_of
from irguard.model import (
    FIGURES,
    OWN_ASSERTIONS,
    Compiler,
    EntryId,
    FileKey,
    Fingerprint,
    FurtherHashes,
    LaunchHashes,
    Resources,
    Toolchain,
)
from irguard.model.launch_hashes import OldDigest
from irguard.model.reach import Reach

FORMAT = 3
EVIDENCE = (*devices.KINDS, OWN_ASSERTIONS)
_SIGNATURE = "# Written by `irguard bless --write`."
_HEADER = f"{_SIGNATURE} Do not edit or merge by hand: bless again.\n"
_HASHES = tuple(hash_field.name for hash_field in fields(Fingerprint))
_ASPECTS = tuple(aspect.name for aspect in fields(LaunchHashes))
_FURTHER = tuple(hash_field.name for hash_field in fields(FurtherHashes))
_CONFLICT = re.compile(r"^(<{7}|={7}|>{7})( |$)", re.MULTILINE)


@dataclass(frozen=True)
class Golden:
    fingerprint: Fingerprint
    launches: LaunchHashes | OldDigest
    kernels: Mapping[str, Resources]
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    passed: tuple[str, ...] = ()
    """The evidence: where this code passed with these launches, in the order of `EVIDENCE`."""
    specializations: Mapping[str, str] = field(default_factory=dict)
    """What each Triton kernel was compiled for. It is only for the reader, as the hashes cover it."""
    reach: Mapping[str, Reach] = field(default_factory=dict)
    """Of each tensor. It follows from what is hashed, and is here so that a review sees it narrow."""
    further: FurtherHashes | None = field(default_factory=FurtherHashes)
    """None if it was recorded in an older format."""

    @property
    def format(self) -> int:
        return 1 if isinstance(self.launches, OldDigest) else 2 if self.further is None else FORMAT


@dataclass(frozen=True)
class GoldenFile:
    toolchain: Toolchain
    entries: Mapping[EntryId, Golden]


@dataclass(frozen=True)
class Damaged:
    cause: str
    line: int | None = None
    is_foreign: bool = False
    """Nothing shows that irguard wrote it, so it is ignored unless a suite's golden belongs there."""
    refusal: str = ""
    """Set if bless may neither replace nor delete it: what the user should do about it."""
    passed: tuple[str, ...] = ()
    """The devices that its text names as evidence."""


def parse(data: bytes, key: FileKey) -> GoldenFile | Damaged:
    try:
        text, _ = decode_text(data)
    except UnicodeDecodeError as error:
        # It may be a golden with evidence, so bless must not replace it.
        is_foreign = _SIGNATURE.encode() not in data
        return Damaged(f"it is not UTF-8 text: {error}", is_foreign=is_foreign, refusal="save it as UTF-8, or move it")
    if _SIGNATURE not in text and not re.search(r"(?m)^format: \d+\ntoolchain:", text):
        if _SIGNATURE.startswith(text.strip()):
            return Damaged("it is truncated", is_foreign=True)
        cause = "irguard did not write it, or it is no longer UTF-8 text"
        return Damaged(cause, is_foreign=True, refusal="move it, or name another goldens folder")
    if newer := [version for version in re.findall(r"(?m)^format: *(\d{1,9})\b", text) if int(version) > FORMAT]:
        cause = f"it has format {newer[0]}, and this irguard reads formats 1 to {FORMAT}"
        return Damaged(cause, refusal="a newer irguard wrote it; upgrade irguard")
    try:
        return _file(text, key)
    except Malformed as error:
        named = " ".join(re.findall(r"(?:passed|evidence): *\[(.*)", text))
        return Damaged(str(error), error.line, passed=tuple(device for device in EVIDENCE if device in named))


def _file(text: str, key: FileKey) -> GoldenFile:
    if conflict := _CONFLICT.search(text):
        raise Malformed("it holds git's conflict markers", text.count("\n", 0, conflict.start()) + 1)
    document = plain_yaml.load(text, "it is not valid YAML" if re.search("(?m)^end:", text) else "it is truncated")
    if not isinstance(document, dict) or document.get("end") != "true":
        raise Malformed("it is truncated: it does not close with `end: true`")
    version, _, entries, _ = values_of(document, "the file", "format", "toolchain", "entries", "end")
    for name, entry in as_mapping(entries, "`entries`").items():
        if not re.fullmatch("[^/]+/[^/]+", name):
            raise Malformed(f"an entry is named `{name}`, which is not `config/arch`")
        if "error" in as_mapping(entry, f"entry {name}"):
            raise Malformed(f"entry {name} records an error, and a golden never does")
    if version != str(FORMAT) or any("launches" not in entry for entry in entries.values()):
        from irguard.goldens import migrations

        migrations.upgrade(document)
    if document["format"] != str(FORMAT):
        raise Malformed(f"it has the unknown format {version!r:.80}")
    goldens = {}
    for name, entry in entries.items():
        config, arch = name.split("/")
        goldens[EntryId(key[0], config, arch, key[1])] = _golden(entry, f"entry {name}")
    compilers = [
        Compiler(name, *map(str, values_of(versions, f"compiler {name}", "release", "llvm")))
        for name, versions in as_mapping(document["toolchain"], "`toolchain`").items()
    ]
    return GoldenFile(Toolchain(tuple(compilers)), goldens)


def _golden(entry: dict[str, Any], subject: str) -> Golden:
    optional: dict[str, Any] = {"names": {}, "evidence": [], "specializations": {}, "reach": {}}
    # An entry of an older format has none of the further hashes.
    newer = {"format": ""} if entry.get("format") in ("1", "2") else dict.fromkeys(_FURTHER, "")
    *_, launches, kernels, names, passed, specializations, limits = values_of(
        newer | optional | entry, subject, *newer, *_HASHES, "launches", "kernels", *optional
    )
    hashes = {name: as_hash(entry[name], f"`{name}` of {subject}", 16) for name in _FURTHER if name in entry}
    further = None if "format" in entry else FurtherHashes(**hashes)
    fingerprint = Fingerprint(*(as_hash(entry[name], f"`{name}` of {subject}") for name in _HASHES))
    if not isinstance(launches, OldDigest):
        aspects = values_of(launches, f"`launches` of {subject}", *_ASPECTS)
        launches = LaunchHashes(*(as_hash(value, f"one of the `launches` of {subject}", 16) for value in aspects))
    resources = {}
    for kernel, figures in as_mapping(kernels, f"`kernels` of {subject}").items():
        values = values_of(figures, f"kernel {kernel} of {subject}", *FIGURES)
        if not all(isinstance(value, str) and value.isdecimal() and len(value) < 20 for value in values):
            raise Malformed(f"kernel {kernel} of {subject} has a figure that is not a whole number")
        resources[kernel] = Resources(**dict(zip(FIGURES, map(int, values), strict=True)))  # type: ignore[arg-type]
    if not isinstance(passed, list) or not all(isinstance(each, str) and each in EVIDENCE for each in passed):
        raise Malformed(f"{subject} has passed on {passed!r:.80}; the devices are {', '.join(devices.KINDS)}")
    codes = {name: tuple(map(str, digests)) for name, digests in as_mapping(names, f"`names` of {subject}").items()}
    if not all(isinstance(it, str) for it in as_mapping(specializations, f"`specializations` of {subject}").values()):
        raise Malformed(f"`specializations` of {subject} holds something that is not text")
    try:
        reach = {name: Reach.parse(str(limit)) for name, limit in as_mapping(limits, f"`reach` of {subject}").items()}
    except ValueError as error:
        raise Malformed(f"in {subject}, {error}") from error
    return Golden(fingerprint, launches, resources, codes, tuple(passed), specializations, reach, further)


def render(file: GoldenFile) -> str:
    toolchain = {each.name: {"release": each.release, "llvm": each.llvm} for each in file.toolchain.compilers}
    entries = {f"{entry.config}/{entry.arch}": _document(golden) for entry, golden in sorted(file.entries.items())}
    document = {"format": FORMAT, "toolchain": toolchain, "entries": entries, "end": True}
    return _HEADER + plain_yaml.dump(document)


def _document(golden: Golden) -> dict[str, Any]:
    launches = golden.launches
    kernels = {
        kernel: {figure: getattr(resources, figure) for figure in FIGURES}
        for kernel, resources in sorted(golden.kernels.items())
    }
    document = {
        "format": golden.format if golden.format < FORMAT else None,
        **asdict(golden.fingerprint),
        **({launches.key: launches.value} if isinstance(launches, OldDigest) else {"launches": asdict(launches)}),
        **(asdict(golden.further) if golden.further else {}),
        "kernels": kernels,
        "specializations": plain_yaml.OnePerLine(sorted(golden.specializations.items())),
        "reach": {name: reach.limit for name, reach in sorted(golden.reach.items())},
        "names": {name: list(digests) for name, digests in sorted(golden.names.items())},
        "evidence": list(golden.passed),
    }
    return {key: value for key, value in document.items() if value or key == "kernels"}
