"""HTML and Markdown as a reader sees them, with the way back to the text as it was sent."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Any, Literal

import pyromark
import turbohtml
from turbohtml import TokenType

from madstream.messages.text import Offsets

Markup = Literal["plain", "html", "markdown"]
Range = tuple[int, int]
# What shows, and the range that it comes from. If both are of one length, they match throughout.
_Piece = tuple[str, int, int]

_BLOCKS = "address article aside blockquote br caption center dd details div dl dt figcaption "
_BLOCKS += "figure footer form h1 h2 h3 h4 h5 h6 header hr li main nav ol option p pre section "
_BLOCKS += "summary table td th tr ul"
_BLOCK_TAGS = frozenset(_BLOCKS.split())
_UNSHOWN_TAGS = frozenset({"script", "style"})
_TEXT, _START, _END = TokenType.TEXT, TokenType.START_TAG, TokenType.END_TAG
_MARKDOWN = pyromark.Markdown(options=pyromark.Options.ENABLE_STRIKETHROUGH)
_INLINE = ("Emphasis", "Strong", "Strikethrough", "Link")
_INLINE_SIGN = re.compile(r"[\\`*_~\[<&\x00-\x1f\ud800-\udfff]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Part(Offsets):
    """One of a post's text fields, and where it lies in `text`, end exclusive."""

    path: str
    markup: Markup


class Readable:
    """A post's text without its markup. What lies outside every part is plain."""

    def __init__(self, sent: str, parts: Sequence[Part] | None) -> None:
        self._pieces: list[_Piece] = []
        done = 0
        for part in parts or ():
            if part["markup"] != "plain" and done <= (start := part["start"]) < part["end"]:
                self._pieces.append((sent[done:start], done, start))
                done = part["end"]
                self._pieces += _shown(sent[start:done], start, part["markup"])
        self._pieces.append((sent[done:], done, len(sent)))
        self.text = "".join([piece[0] for piece in self._pieces])

    @cached_property
    def _places(self) -> list[tuple[Range, Range]]:
        """Each piece's range here, and as it was sent."""
        ends = accumulate(len(text) for text, _, _ in self._pieces)
        return [
            ((end - len(text), end), (first, after))
            for (text, first, after), end in zip(self._pieces, ends, strict=True)
            if text and first < after
        ]

    def as_sent(self, ranges: Iterable[Range]) -> list[Range | None]:
        """Return the range of the sent text from which each comes, with the markup inside it."""
        found = _moved(self._places, ranges)
        return [(min(one)[0], max(end for _, end in one)) if one else None for one in found]

    def as_shown(self, ranges: Iterable[Range]) -> list[list[Range]]:
        """Return what shows of each range of the sent text."""
        return list(map(apart, _moved(sorted((b, a) for a, b in self._places), ranges)))


def apart(ranges: Iterable[Range]) -> list[Range]:
    """Put ranges in order, and join those that overlap or touch."""
    joined: list[Range] = []
    for start, end in sorted(ranges):
        if joined and start <= joined[-1][1]:
            joined[-1] = joined[-1][0], max(joined[-1][1], end)
        else:
            joined.append((start, end))
    return joined


def _moved(places: list[tuple[Range, Range]], ranges: Iterable[Range]) -> Iterator[list[Range]]:
    """`places` pairs ranges of one text, which are in order and apart, with those of another."""
    for start, end in ranges:
        first = bisect_right(places, start, key=lambda place: place[0][1])
        after = bisect_left(places, end, key=lambda place: place[0][0])
        yield [
            (c + max(0, start - a), d - max(0, b - end)) if b - a == d - c else (c, d)
            for (a, b), (c, d) in places[first:after]
        ]


def _shown(text: str, offset: int, markup: Markup) -> list[_Piece]:
    """An address that a link hides comes last, where it cuts no word and is still read."""
    if markup == "markdown" and _is_bare(text):
        return [(text, offset, offset + len(text))]
    pieces, links = (_html if markup == "html" else _markdown)(text, offset)
    if pieces and pieces[-1][0] == "\n":
        pieces.pop()
    if links:
        visible = "".join([piece[0] for piece in pieces])
        for address, (start, end) in links.items():
            if address.partition("://")[2] not in visible:
                pieces += ("\n", start, start), (address, start, end)
    return pieces


def _is_bare(text: str) -> bool:
    """Most posts have none of Markdown's signs, and need no parser."""
    return text[:1] not in " #>+-0123456789" and text[-1] != " " and not _INLINE_SIGN.search(text)


def _html(text: str, offset: int) -> tuple[list[_Piece], dict[str, Range]]:
    pieces: list[_Piece] = []
    links: dict[str, Range] = {}
    is_shown = True
    # On one line, a token's column is its offset.
    one_line = text.replace("\n", " ").replace("\r", " ")
    for token in turbohtml.tokenize(one_line, resolve_references=False):
        kind = token.type
        if kind is _START or kind is _END:
            tag, at = token.tag, offset + token.col
            if tag in _BLOCK_TAGS:
                if pieces and pieces[-1][0] != "\n":
                    pieces.append(("\n", at, at))
            elif tag in _UNSHOWN_TAGS:
                is_shown = kind is _END
            elif tag == "a" and kind is _START:
                classes = token.attr("class") or ""
                if "mention" not in classes and "hashtag" not in classes:
                    address = token.attr("href") or ""
                    links.setdefault(address, _place(address, text, token.col, offset))
            elif tag == "img" and (description := token.attr("alt")):
                place = _place(description, text, token.col, offset)
                pieces += (" ", at, at), (description, *place), (" ", at, at)
        elif kind is _TEXT and is_shown:
            start = token.col
            end = start + len(token.data or "")
            pieces.append((text[start:end], offset + start, offset + end))
        elif source := kind is TokenType.CHARACTER_REFERENCE and token.source:
            pieces.append((token.data or "", offset + token.col, offset + token.col + len(source)))
    return pieces, links


def _place(value: str, text: str, tag: int, offset: int) -> Range:
    """The tokenizer does not say where an attribute is. One with escapes gets its tag's start."""
    found = text.find(value, tag, text.find(">", tag))
    start, length = (tag, 1) if found < 0 else (found, len(value))
    return offset + start, offset + start + length


def _markdown(text: str, offset: int) -> tuple[list[_Piece], dict[str, Range]]:
    """HTML inside it stays as it is written, since many platforms show it so."""
    pieces: list[_Piece] = []
    links: dict[str, Range] = {}
    addresses: list[str] = []
    valid = text if text.isascii() else _SURROGATE.sub("\ufffd", text)
    encoded, bytes_done, at = valid.encode(), 0, offset

    def advance(to: int) -> int:
        """The parser counts bytes."""
        nonlocal bytes_done, at
        at += len(encoded[bytes_done:to].decode())
        bytes_done = max(bytes_done, to)
        return at

    event: Any
    for event, place in _MARKDOWN.events_with_range(valid):
        ((kind, value),) = event.items() if isinstance(event, dict) else [(event, None)]
        if kind == "Start":
            if isinstance(value, dict) and "Link" in value:
                addresses.append(value["Link"]["dest_url"])
        elif kind != "End" and isinstance(value, str):
            start, end = place["start"], place["end"]
            if kind == "Code" and (inside := encoded.find(value.encode(), start, end)) >= 0:
                start, end = inside, inside + len(value.encode())
            pieces.append((value, advance(start), advance(end)))
        elif value == "Link":
            links.setdefault(addresses.pop(), (at, advance(place["end"])))
        elif value not in _INLINE and pieces and pieces[-1][0] != "\n":
            pieces.append(("\n", at, at))
    return pieces, links
