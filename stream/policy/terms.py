"""Find listed words and phrases in a post, at a cost that does not grow with the list."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple, cast

import regex

from madstream.messages.decision import Reason
from madstream.messages.errors import MadstreamError
from madstream.messages.text import offsets
from madstream.models.text.preparation import Preparation, PreparedText, prepare

_PREPARATION = Preparation()
# A word, or any one sign but a space, a hyphen or an underscore: those only part words.
_PIECE = regex.compile(r"[^\W_]+|[^\s_\-\u2010]")
_LETTER = regex.compile(r"[^\W_]")
_LINK_OR_HANDLE_SIGN = regex.compile(r"@|:(?=//)|(?<=[wW]{3})\.")
_FULL_WIDTH = {"@": "＠", ":": "：", ".": "．"}
_EMOJI_START = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}]")
_EMOJI_STYLE = regex.compile(r"[\p{Emoji_Modifier}\p{Grapheme_Extend}\u200d]")

_MOST_REASONS = 10


class Match(NamedTuple):
    first: int  # the number of its first piece
    after: int
    term: str


class Pieces:
    """A text cut into words and signs, each with a key that is the same in any case or disguise."""

    def __init__(self, text: str) -> None:
        """It is cut only once a term is looked for."""
        self._text = text

    @cached_property
    def _prepared(self) -> PreparedText:
        # `prepare` would drop links and handles, and a term may be one or stand in one. It does
        # not know them with full-width signs, and it folds those back.
        shielded = _LINK_OR_HANDLE_SIGN.sub(lambda sign: _FULL_WIDTH[sign[0]], self._text)
        return prepare(shielded, _PREPARATION)

    @cached_property
    def _found(self) -> list[regex.Match[str]]:
        return list(_PIECE.finditer(self._prepared.text))

    @cached_property
    def keys(self) -> list[str]:
        return [self._key(number) for number in range(len(self._found))]

    def reasons(self, rule: str, matches: Iterable[Match]) -> list[Reason]:
        """Return the first few matches, as a rule's reasons."""
        found: list[Reason] = []
        for first, after, term in islice(matches, _MOST_REASONS):
            start, end = self.place(first)[0], self.place(after - 1)[1]
            found.append(placed({"rule": rule, "term": term}, self._text, start, end))
        return found

    def _key(self, number: int) -> str:
        piece = self._found[number][0]
        if piece.isascii():
            return piece.lower()
        if _EMOJI_START.match(piece):
            # `prepare` keeps only an emoji's first character, which many flags share.
            written = self._text[slice(*self.place(number))]
            return _EMOJI_STYLE.sub("", written) if written.startswith(piece) else piece
        return "'" if piece == "’" else unicodedata.normalize("NFC", piece.casefold())

    def place(self, number: int) -> tuple[int, int]:
        """Return a piece's range in the text as it was sent."""
        return self._prepared.original_range(*self._found[number].span())

    def stands_alone(self, first: int, after: int) -> bool:
        """Whether no letter or digit touches these pieces, as one does `a$$` in `a$$et`."""
        text = self._prepared.text
        start, end = self._found[first].start(), self._found[after - 1].end()
        return not (_LETTER.match(text, end) or (start > 0 and _LETTER.match(text, start - 1)))


def placed(reason: Reason, text: str, start: int, end: int) -> Reason:
    return cast(Reason, {**reason, **offsets(text, start, end)})


@dataclass(slots=True)
class _Node:
    term: str | None = None  # that ends here
    following: dict[str, "_Node"] = field(default_factory=dict)


class Terms:
    """A list of terms, as a tree of their pieces."""

    def __init__(self, terms: Iterable[str]) -> None:
        self.by_keys: dict[tuple[str, ...], str] = {}
        self._root = _Node()
        for term in terms:
            keys = _keys_of(term)
            if not keys:
                raise MadstreamError(f"the term {term!r} has no word or sign to match: remove it")
            self.by_keys[keys] = term
            node = self._root
            for key in keys:
                node = node.following.setdefault(key, _Node())
            node.term = term

    def __len__(self) -> int:
        return len(self.by_keys)

    def find(self, pieces: Pieces) -> Iterator[Match]:
        """Yield every match, overlapping ones too."""
        keys = pieces.keys if self else []
        for first, key in enumerate(keys):
            node, after = self._root.following.get(key), first + 1
            while node:
                if node.term and pieces.stands_alone(first, after):
                    yield Match(first, after, node.term)
                node = node.following.get(keys[after]) if after < len(keys) else None
                after += 1


# Every community has the common terms too, and most have no others.
shared_terms = lru_cache(maxsize=4)(Terms)


@lru_cache(maxsize=2**17)
def _keys_of(term: str) -> tuple[str, ...]:
    return tuple(Pieces(term).keys)


def read_terms(listed: Sequence[str], file: Path | None) -> list[str]:
    """Return the listed terms, and those of a file that has one a line."""
    try:
        lines = file.read_text("utf-8-sig").splitlines() if file else []
    except OSError as error:
        raise MadstreamError(f"cannot read the terms in {file}: {error.strerror}") from None
    except UnicodeError:
        raise MadstreamError(f"{file} is not UTF-8: save the terms in that encoding") from None
    return [*listed, *filter(None, map(str.strip, lines))]
