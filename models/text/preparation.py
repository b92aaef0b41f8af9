"""Rewrite a post for the tokenizer, keeping a map back to the original offsets."""

import html
import unicodedata
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import regex
from pydantic import BaseModel

from madstream.models.text.hidden_words import (
    is_a_link,
    is_written_in_handles,
    words_of_handle,
    words_of_link,
)
from madstream.models.text.markup import without_markup
from madstream.models.text.spaced_letters import Replacement
from madstream.models.text.unmasking import Unmasker

_PICTURE = r"\p{Extended_Pictographic}"
_FLAG_HALF = r"\p{Regional_Indicator}"
_FOLDED = (
    r"(?P<link>(?<![A-Za-z0-9])(?i:https?://|www\.)[!#-;=?-~]+)"
    r"|(?P<handles>(?<![\w@])@[A-Za-z0-9_]+(?: +@[A-Za-z0-9_]+)*)"
    r"|(?P<entity>&(?:[A-Za-z][A-Za-z0-9]{1,31}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});)"
    # A whole emoji, which folds to its first character. \X takes quadratic time on a row of flags.
    rf"|{_PICTURE}(?:[\p{{Emoji_Modifier}}\p{{Grapheme_Extend}}]|\u200d{_PICTURE}?)*"
    rf"|{_FLAG_HALF}{{2}}"
    r"|[^\t\n\r -~]"
)
_ENCLOSED = r"[⒜-⒵🄐-🄩🅐-🅩🅰-🆉]"
_DISGUISING = (
    rf"(?P<enclosed>(?:{_ENCLOSED}\ufe0f?){{2,}}|(?![🅰🅱🅾🅿]){_ENCLOSED}|[🅰🅱🅾🅿]\ufe0f?(?=[A-Za-z])"
    rf"|(?<=[A-Za-z])[🅰🅱🅾🅿]\ufe0f?|(?:{_FLAG_HALF}[\u200b\u200c]?)+)"
    r"|(?P<escaped>&(?:amp;){1,3}(?:[A-Za-z]{2,8}|#[0-9]{1,7}|#[xX][0-9A-Fa-f]{1,6});)"
)
# Most characters start no match, and this finds that out in one step.
_FIRST = r"(?=[hHwW@&]|[^\t\n\r -~])"
_REWRITTEN = regex.compile(rf"{_FIRST}(?:{_FOLDED})")
_REWRITTEN_TO_UNMASK = regex.compile(rf"{_FIRST}(?:{_DISGUISING}|{_FOLDED})")
_HANDLE = regex.compile(r"@\S+")
_SCHEME = regex.compile(r"^(?i:https?://|www\.)+")
_BLANKS = "\u115f\u1160\u2800\u3164\uffa0"  # letters and signs that show as a space
_QUOTES = dict.fromkeys("‘’‚‛ʼ´′", "'") | dict.fromkeys("“”„‟", '"')
_INVISIBLE = regex.compile(r"[\p{Cc}\p{Cs}\p{Default_Ignorable_Code_Point}]")
_SYMBOL = regex.compile(rf"{_PICTURE}|\p{{So}}")
# A few ligatures unfold to a whole phrase, which would multiply the cost of a post.
_LONGEST_UNFOLDING = 3


class Preparation(BaseModel, frozen=True, extra="forbid"):
    """The text-preparation settings that a model version was trained with."""

    link: str = "URL"
    handle: str = "@USER"
    unmask: bool = False
    rude_words: tuple[str, ...] = ()  # lower case, most common first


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
    earlier: "PreparedText | None" = None  # what the edits were made to, if not the original

    def original_range(self, start: int, end: int) -> tuple[int, int]:
        """Return the part of the original that the non-empty `text[start:end]` came from."""
        start, end = self._origin(start)[0], self._origin(end - 1)[1]
        return self.earlier.original_range(start, end) if self.earlier else (start, end)

    def _origin(self, position: int) -> tuple[int, int]:
        index = bisect_right(self.edits, position, key=lambda edit: edit.start)
        if index:
            edit = self.edits[index - 1]
            if position < edit.end:
                return edit.source_start, edit.source_end
            position += edit.source_end - edit.end
        return position, position + 1


def prepare(text: str, settings: Preparation, unmasker: Unmasker | None = None) -> PreparedText:
    """Replace links and handles, decode HTML entities and fold characters to their plain forms.

    With an `unmasker`, undo disguises too.
    """
    bare = None
    if unmasker and ("<" in text or "[" in text):
        bare = rewrite(text, without_markup(text))
        text = bare.text
    prepared = rewrite(text, _plain_forms(text, settings, unmasker), bare)
    steps = unmasker and (unmasker.join_letters, unmasker.join_halves, unmasker.respell_words)
    for step in steps or ():
        if replacements := step(prepared.text):
            prepared = rewrite(prepared.text, replacements, prepared)
    return prepared


def rewrite(
    text: str, replacements: Iterable[Replacement], earlier: PreparedText | None = None
) -> PreparedText:
    pieces: list[str] = []
    edits: list[Edit] = []
    copied = growth = 0
    for start, end, replacement in replacements:
        if replacement != text[start:end]:
            edits.append(Edit(start + growth, start + growth + len(replacement), start, end))
            pieces += (text[copied:start], replacement)
            copied = end
            growth += len(replacement) - (end - start)
    return PreparedText("".join(pieces) + text[copied:], edits, earlier)


def _plain_forms(
    text: str, settings: Preparation, unmasker: Unmasker | None
) -> Iterator[Replacement]:
    fold = _fold_quotes_too if unmasker else _fold
    all_are_words = bool(unmasker and is_written_in_handles(text, unmasker.dictionary))
    for match in (_REWRITTEN_TO_UNMASK if unmasker else _REWRITTEN).finditer(text):
        found, kind = match[0], match.lastgroup
        start, end = match.span()
        if kind is None:
            yield start, end, fold(found[0])
        elif kind == "link":
            yield from _link(match, settings, unmasker)
        elif kind == "handles":
            yield from _handles(match, settings, unmasker, all_are_words)
        elif kind == "enclosed" and unmasker:
            if letters := unmasker.enclosed_word(found):
                yield start, end, letters
            else:
                for at, until, flag in _plain_forms(found, settings, None):
                    yield start + at, start + until, flag
        else:
            entity = "&" + found[1:].replace("amp;", "") if kind == "escaped" else found
            yield start, end, "".join(map(fold, html.unescape(entity)))


def _link(
    match: regex.Match[str], settings: Preparation, unmasker: Unmasker | None
) -> Iterator[Replacement]:
    found, (start, end) = match[0], match.span()
    if not unmasker:
        yield start, end, settings.link
    elif is_a_link(found):
        yield start, end, " ".join([settings.link, *words_of_link(found, unmasker.dictionary)])
    else:
        yield start, start + len(found) - len(_SCHEME.sub("", found)), ""


def _handles(
    match: regex.Match[str], settings: Preparation, unmasker: Unmasker | None, all_are_words: bool
) -> Iterator[Replacement]:
    """Accounts that follow one another become one handle. Words are read as words."""
    accounts = None
    for handle in _HANDLE.finditer(match.string, *match.span()):
        name, (start, end) = handle[0][1:], handle.span()
        words = None
        if unmasker and handle[0] != settings.handle:
            if unmasker.is_a_word(handle[0]):
                words = handle[0]
            else:
                words = name if all_are_words else words_of_handle(name, unmasker.dictionary)
        if not words:
            accounts = accounts[0] if accounts else start, end
            continue
        if accounts:
            yield *accounts, settings.handle
        accounts = None
        yield start, end, words
    if accounts:
        yield *accounts, settings.handle


def _fold_quotes_too(character: str) -> str:
    return _QUOTES.get(character) or _fold(character)


@lru_cache(maxsize=8192)
def _fold(character: str) -> str:
    if character.isspace() or character in _BLANKS:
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
