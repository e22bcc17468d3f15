"""Configs from a tuned table, with every row accounted for."""

import enum
import hashlib
import os
import re
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from irguard.authoring.records import Record, parse_records

Config = dict[str, Any]

_MAX_ID = 64
_PLAIN = (int, float, bool, str, type(None))
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
_VALID_ID = re.compile(r"[^/*?\[\]\x00-\x1f]+")


class RowStatus(enum.Enum):
    BUILT = "built"
    DUPLICATE = "duplicate"
    FILTERED = "filtered"
    FAILED = "failed"


@dataclass(frozen=True)
class Row:
    """What became of one row."""

    line: int
    fate: RowStatus
    config_id: str | None = None
    arch: str | None = None
    reason: str = ""


@dataclass(frozen=True)
class Table:
    path: Path
    configs: tuple[tuple[str, Config], ...]
    """Ids and configs, sorted. An id occurs once, or once for each `arch` that its configs name."""
    rows: tuple[Row, ...]


def table(
    path: str | os.PathLike[str],
    config: Callable[[dict[str, Any]], Mapping[str, Any]] | None = None,
    where: Callable[[dict[str, Any]], object] | None = None,
    id: Callable[[Config], str] | None = None,
    key: str | None = None,
) -> Table:
    """Read a suite's configs from a CSV file, or from a YAML list (the one under `key`, if given).

    `where` picks rows, `config` makes a config of a row, and `id` names a config. Equal configs become one.
    A relative path is from the project root.
    """
    file = Path(path)
    distinct = _DistinctConfigs(config or dict, where, id or _default_id)
    try:
        rows = tuple(distinct.add(record) for record in parse_records(file.read_bytes(), file.suffix, key))
    except ValueError as error:
        raise ValueError(f"{file}: {error}") from None
    if not rows:
        raise ValueError(f"{file}: the table has no rows")
    return Table(file, distinct.configs(), rows)


@dataclass
class _DistinctConfigs:
    """The distinct configs among the rows so far."""

    _make: Callable[[dict[str, Any]], Mapping[str, Any]]
    _where: Callable[[dict[str, Any]], object] | None
    _name: Callable[[Config], str]
    _canonical_forms: dict[str, str] = field(default_factory=dict)
    _first: dict[str, tuple[Row, Config]] = field(default_factory=dict)
    _named: dict[str, dict[str | None, tuple[int, Config]]] = field(default_factory=dict)

    def configs(self) -> tuple[tuple[str, Config], ...]:
        return tuple(
            (name, by_arch[arch][1])
            for name, by_arch in sorted(self._named.items())
            for arch in sorted(by_arch, key=str)
        )

    def add(self, record: Record) -> Row:
        if record.fault:
            return Row(record.line, RowStatus.FAILED, reason=record.fault)
        try:
            if self._where and not self._where(record.cells):
                return Row(record.line, RowStatus.FILTERED)
            config = _checked(self._make(record.cells))
            canonical = self._canonical_form(config)
            first, earlier = self._first.get(canonical, (None, None))
            if first and earlier == config:
                return Row(record.line, RowStatus.DUPLICATE, first.config_id, first.arch, f"same as line {first.line}")
            name = self._name(config)
        except Exception as error:  # the user's functions may raise anything
            return Row(record.line, RowStatus.FAILED, reason=_cause(error, record))
        self._register_id(name, record.line, config)
        row = Row(record.line, RowStatus.BUILT, name, config.get("arch"))
        self._first[canonical] = row, config
        return row

    def _canonical_form(self, config: Config) -> str:
        # Most rows repeat an earlier one, and `repr` finds that out much sooner.
        printed = repr(config)
        if printed not in self._canonical_forms:
            self._canonical_forms[printed] = _canonical(config)
        return self._canonical_forms[printed]

    def _register_id(self, name: str, line: int, config: Config) -> None:
        if not isinstance(name, str) or not _VALID_ID.fullmatch(name):
            raise ValueError(f"line {line} has the id {name!r}; an id is a line of text with none of / * ? [ ]")
        arch = config.get("arch")
        by_arch = self._named.setdefault(name, {})
        for other_arch, (other_line, _) in by_arch.items():
            if arch is None or other_arch in (None, arch):
                raise ValueError(
                    f"lines {other_line} and {line} are different configs with one id, {name}; each needs its own"
                )
        by_arch[arch] = line, config


def _checked(config: object) -> Config:
    if not isinstance(config, Mapping):
        raise TypeError(f"the config is {config!r}; a config is a dict of the suite's arguments")
    arch = config.get("arch", "any")
    if not isinstance(arch, str) or not arch:
        raise ValueError(f"arch is {arch!r}; it names an architecture, such as gfx942")
    return dict(config)


def _cause(error: Exception, record: Record) -> str:
    cause = f"{type(error).__name__}: {error}"
    return f"{cause} (the columns are {', '.join(record.cells)})" if isinstance(error, KeyError) else cause


def _canonical(value: object) -> str:
    """Text that is the same in every process, and differs for values that could build differently, as 1 and 1.0 do."""
    if type(value) in _PLAIN:
        return repr(value)
    if isinstance(value, Mapping):
        return "{" + ",".join(sorted([f"{key!r}:{_canonical(item)}" for key, item in value.items()])) + "}"
    if isinstance(value, Set):
        return "{" + ",".join(sorted(map(_canonical, value))) + "}"
    if isinstance(value, list | tuple):
        return ("[{}]" if isinstance(value, list) else "({})").format(",".join(map(_canonical, value)))
    if " at 0x" in repr(value):
        raise TypeError(f"the config holds {value!r}, which only its address identifies; pass its name instead")
    return repr(value)


def _default_id(config: Config) -> str:
    """`block=64,dtype=bf16` if that is short and unambiguous; otherwise the values and a digest."""
    items = sorted((key, value) for key, value in config.items() if key != "arch")
    full = ",".join(f"{key}={value}" for key, value in items)
    if len(full) <= _MAX_ID and all(_WORD.fullmatch(key) and _is_unambiguous(value) for key, value in items):
        return full or "default"
    digest = hashlib.sha256(_canonical(dict(items)).encode()).hexdigest()[:8]
    words = re.findall(r"[A-Za-z0-9_.]+", " ".join(_canonical(value) for _, value in items).replace("torch.", ""))
    return f"{'-'.join(words)[: _MAX_ID - 9].rstrip('-') or 'row'}-{digest}"


def _is_unambiguous(value: object) -> bool:
    if isinstance(value, str):
        return bool(_WORD.fullmatch(value)) and value not in ("True", "False", "None", "inf", "nan")
    return type(value) in _PLAIN
