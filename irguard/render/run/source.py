"""Lines of the user's source for the page, with their syntax marked."""

import itertools
import linecache
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pygments.lexers import get_lexer_by_name
from pygments.token import Token, is_token_subtype

from irguard.render.text import printable

Pieces = list[tuple[str, str]]
"""Runs of text, each after its CSS class."""

_LANGUAGES = {"py": "python", "ll": "llvm", "toml": "toml", "yaml": "yaml"}
_CLASSES = {Token.Keyword: "keyword", Token.Number: "number", Token.String: "string", Token.Comment: "remark"}
_MOST_COLUMNS = 400


@dataclass(frozen=True)
class MarkedLine:
    number: int
    pieces: Pieces
    follows_gap: bool


class SourceFiles:
    """Reads each file once."""

    def __init__(self) -> None:
        self._files: dict[str, list[Pieces]] = {}

    def around(self, file: str, lines: Iterable[int], margin: int) -> Iterator[MarkedLine]:
        """These lines and their neighbours. A line that cannot be read is empty, and has no neighbours."""
        if file not in self._files:
            self._files[file] = _marked(file)
        text, lines = self._files[file], set(lines)
        near = {each for line in lines for each in range(max(line - margin, 1), min(line + margin, len(text)) + 1)}
        numbers = sorted(near | lines)
        for before, number in zip([None, *numbers], numbers, strict=False):
            yield MarkedLine(
                number, text[number - 1] if 0 < number <= len(text) else [], before not in (None, number - 1)
            )


def _marked(file: str) -> list[Pieces]:
    """The whole file is lexed, since a line may lie inside a string or a comment."""
    language = _LANGUAGES.get(file.rpartition(".")[2], "cpp")
    lines: list[Pieces] = [[]]
    for _, token, text in get_lexer_by_name(language).get_tokens_unprocessed("".join(linecache.getlines(file))):
        name = next((name for kind, name in _CLASSES.items() if is_token_subtype(token, kind)), "")
        first, *others = text.split("\n")
        lines[-1].append((name, first))
        lines += [[(name, other)] for other in others]
    return [[*_joined(line)] for line in lines[:-1]]


def _joined(pieces: Pieces) -> Iterator[tuple[str, str]]:
    room = _MOST_COLUMNS
    for name, run in itertools.groupby(pieces, key=lambda piece: piece[0]):
        text = printable("".join(text for _, text in run).replace("\t", "    "))
        if len(text) > room:
            yield name, f"{text[:room]}…"
            return
        room -= len(text)
        yield name, text
