"""Rewrite a post for the tokenizer, keeping a map back to the original offsets."""

import html
import unicodedata
from bisect import bisect_right
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import regex
from pydantic import BaseModel, ConfigDict

_PICTURE = r"\p{Extended_Pictographic}"
_FLAG_HALF = r"\p{Regional_Indicator}"
_REWRITTEN = regex.compile(
    r"(?P<link>(?<![A-Za-z0-9])(?i:https?://|www\.)[!-~]+)"
    r"|(?P<handles>(?<![\w@])@[A-Za-z0-9_]+(?: +@[A-Za-z0-9_]+)*)"
    r"|(?P<entity>&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});)"
    # A whole emoji, which folds to its first character. \X takes quadratic time on a row of flags.
    rf"|{_PICTURE}(?:[\p{{Emoji_Modifier}}\p{{Grapheme_Extend}}]|\u200d{_PICTURE}?)*"
    rf"|{_FLAG_HALF}{{2}}"
    r"|[^\t\n\r -~]"
)
_INVISIBLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Default_Ignorable_Code_Point}]")
_SYMBOL = regex.compile(rf"{_PICTURE}|\p{{So}}")
# A few ligatures unfold to a whole phrase, which would multiply the cost of a post.
_LONGEST_UNFOLDING = 3


class Preparation(BaseModel):
    """The text-preparation settings that a model version was trained with."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    link: str = "URL"
    handle: str = "@USER"


class Edit(NamedTuple):
    """`original[source_start:source_end]` became `prepared[start:end]`."""

    start: int
    end: int
    source_start: int
    source_end: int


@dataclass(frozen=True, slots=True)
class PreparedText:
    """The text that the tokenizer sees, and the edits that made it."""

    text: str
    edits: list[Edit]

    def original_range(self, start: int, end: int) -> tuple[int, int]:
        """Return the part of the original that the non-empty `text[start:end]` came from."""
        return self._origin(start)[0], self._origin(end - 1)[1]

    def _origin(self, position: int) -> tuple[int, int]:
        index = bisect_right(self.edits, position, key=lambda edit: edit.start)
        if index:
            edit = self.edits[index - 1]
            if position < edit.end:
                return edit.source_start, edit.source_end
            position += edit.source_end - edit.end
        return position, position + 1


def prepare(text: str, settings: Preparation) -> PreparedText:
    """Replace links and handles, decode HTML entities and fold characters to their plain forms."""
    pieces: list[str] = []
    edits: list[Edit] = []
    copied = growth = 0
    for match in _REWRITTEN.finditer(text):
        found = match[0]
        if match.lastgroup == "link":
            replacement = settings.link
        elif match.lastgroup == "handles":
            replacement = settings.handle
        elif match.lastgroup == "entity":
            replacement = "".join(map(_fold, html.unescape(found)))
        else:
            replacement = _fold(found[0])
        if replacement != found:
            start, end = match.span()
            edits.append(Edit(start + growth, start + growth + len(replacement), start, end))
            pieces += (text[copied:start], replacement)
            copied = end
            growth += len(replacement) - len(found)
    return PreparedText("".join(pieces) + text[copied:], edits)


@lru_cache(maxsize=8192)
def _fold(character: str) -> str:
    if character.isspace():
        return " "
    if _INVISIBLE.match(character):
        return ""
    plain = unicodedata.normalize("NFKC", character)
    if len(plain) == 1 and plain.isalnum():
        return plain
    if _SYMBOL.match(character):
        # WordPiece turns a whole word into [UNK] when an unknown symbol touches it.
        return f" {character} "
    return plain if len(plain) <= _LONGEST_UNFOLDING else character
