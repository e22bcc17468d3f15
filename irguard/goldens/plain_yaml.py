"""The small part of YAML that goldens are written in. Every scalar is read as text, so `1e33` is still a hash.

PyYAML is slow to import, and an unchanged `check` has its goldens from the cache, so each function imports it.
"""

import re
from collections.abc import Iterable
from typing import Any

_DEEPEST = 16
_NO_KEY = object()


class Malformed(Exception):
    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


class OnePerLine(dict[str, str]):
    pass


def dump(document: Any) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        pass

    Dumper.add_representer(OnePerLine, lambda dumper, it: dumper.represent_mapping("tag:yaml.org,2002:map", it, False))
    return yaml.dump(document, Dumper=Dumper, sort_keys=False, default_flow_style=None, width=1 << 30)


def load(text: str, if_not_yaml: str) -> Any:
    """`if_not_yaml` is the cause to give for a syntax error."""
    import yaml

    try:
        return _built(yaml.parse(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        raise Malformed(f"{if_not_yaml}: {getattr(error, 'problem', error)}", mark and mark.line + 1) from error


def _built(events: Iterable[Any]) -> Any:
    import yaml

    documents: list[Any] = []
    open_nodes: list[Any] = [documents]
    key: Any = _NO_KEY
    for event in events:
        kind = type(event)
        if kind is yaml.ScalarEvent:
            value = event.value
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            value = {} if kind is yaml.MappingStartEvent else []
        elif kind is yaml.AliasEvent:
            # A few lines of aliases can stand for gigabytes.
            raise Malformed("it holds a YAML alias, and a golden never does", event.start_mark.line + 1)
        else:
            if kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
                open_nodes.pop()
            continue
        parent = open_nodes[-1]
        if type(parent) is list:
            parent.append(value)
        elif key is not _NO_KEY:
            parent[key], key = value, _NO_KEY
        elif kind is not yaml.ScalarEvent:
            raise Malformed("it has a key that is not text", event.start_mark.line + 1)
        elif (key := value) in parent:
            raise Malformed(f"it holds `{key}` twice, as after a bad merge", event.start_mark.line + 1)
        if kind is not yaml.ScalarEvent:
            open_nodes.append(value)
            if len(open_nodes) > _DEEPEST:
                raise Malformed(f"it is nested more than {_DEEPEST} deep", event.start_mark.line + 1)
    if documents[1:]:
        raise Malformed("it holds several YAML documents")
    return documents[0] if documents else {}


def as_mapping(value: Any, subject: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise Malformed(f"{subject} is {value!r:.80}, and must be a mapping")
    return value


def values_of(value: Any, subject: str, *keys: str) -> list[Any]:
    """Of a mapping that must have these keys and no others."""
    mapping = as_mapping(value, subject)
    if unknown := sorted(mapping.keys() - set(keys)):
        raise Malformed(f"{subject} has the unknown key `{unknown[0]}`")
    if missing := [key for key in keys if key not in mapping]:
        raise Malformed(f"{subject} has no `{missing[0]}`")
    return [mapping[key] for key in keys]


def as_hash(value: Any, subject: str, digits: int = 64) -> str:
    if not isinstance(value, str) or not re.fullmatch(f"[0-9a-f]{{{digits}}}", value):
        raise Malformed(f"{subject} is {value!r:.80}, which is not a SHA-256 of {digits} digits")
    return value
