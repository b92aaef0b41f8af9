"""Read a file of text as JSON, as a table, or as plain lines."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, dropwhile
from typing import Any, TextIO

from madstream.messages.errors import InvalidPost, MadstreamError
from madstream.messages.event import AnyEvent
from madstream.messages.inputs.rows import (
    HEAD_LINES,
    MAX_LINE,
    OVERLONG,
    Layout,
    Line,
    Rows,
    check_decoded,
    document_posts,
    posts_of,
)
from madstream.messages.inputs.settings import Format
from madstream.messages.inputs.tables import find_header, fits, other_header, read_table
from madstream.messages.jsontext import MAX_DEPTH, decode_json

# A JSON array is read whole, unlike any other format of text.
MAX_ARRAY = 100_000_000

_JSON_OBJECT = re.compile(r'\s*\{\s*["}]')
_JSON_DOCUMENT = re.compile(r'\s*(\[\s*["{\]]|[\[{]\s*$)')
_OR_LINES = "or give --format lines"


def read_text(file: TextIO, name: str, layout: Layout, paused: Callable[[], bool] = bool) -> Rows:
    """Open `file` with newline="" and errors="surrogateescape"."""
    pieces, start = iter(partial(file.readline, MAX_LINE), ""), []
    for piece in pieces:
        start.append(piece)
        if piece.strip():
            break
    else:
        return
    if "\0" in piece.rstrip("\0\r\n"):
        raise MadstreamError(
            f"{name} has zero bytes, and so is not text in {file.encoding}: export it as CSV, or "
            "name its encoding, as in --encoding utf-16-le"
        )
    if layout.format in ("auto", "jsonl") and _JSON_DOCUMENT.match(piece):
        yield from document_posts(
            _array(piece + file.read(MAX_ARRAY), name, layout), name, layout, "item"
        )
        return

    lines = _lines(chain(start, pieces))
    head = _head(lines, layout, paused)
    form = _guess_format(head, name, layout) if layout.format == "auto" else layout.format
    filled = (line for line in chain(head, lines) if line.text.strip())
    if form == "jsonl":
        documents = ((number, _document(text)) for number, text in filled)
        yield from document_posts(documents, name, layout, "line", paused)
    elif form == "lines":
        yield from posts_of(filled, partial(_plain_post, layout), "line")
    else:
        yield from read_table(head, lines, name, replace(layout, format=form), "line")


def _lines(pieces: Iterator[str]) -> Iterator[Line]:
    for number, piece in enumerate(pieces, 1):
        text = rest = piece
        while len(rest) == MAX_LINE and rest[-1] not in "\r\n":
            text, rest = OVERLONG + "\n", next(pieces, "")
        yield Line(number, text)


def _head(lines: Iterator[Line], layout: Layout, paused: Callable[[], bool]) -> list[Line]:
    """Read enough lines to tell the format, but wait on a live input only if one more is needed."""
    head: list[Line] = []
    for line in dropwhile(lambda line: not line.text.strip(), lines):
        head.append(line)
        if len(head) == HEAD_LINES or layout.format in ("jsonl", "lines"):
            break
        if paused():
            header = find_header(head, layout.texts)
            if not (header.line == line.number if header else layout.format != "auto"):
                break
    return head


def _guess_format(head: list[Line], name: str, layout: Layout) -> Format:
    """For a name that does not say. Where two readings would both make sense, take neither."""
    if _JSON_OBJECT.match(head[0].text):
        return "jsonl"
    if layout.has_columns:
        return "tsv"
    if (header := find_header(head, layout.texts)) and fits(header, head):
        if header.padded:  # as "call, text, or write" is
            raise MadstreamError(
                f"{name}, line {header.line} could be a header or a post: give --format csv, "
                f"{_OR_LINES}"
            )
        return "tsv"
    if header := other_header(head):
        raise MadstreamError(
            f"{name} looks like a table, and has no column {layout.texts[0]!r}: choose from "
            f"{[cell[:40] for cell in header.names[:20]]} with --text-column, {_OR_LINES}"
        )
    return "lines"


def _plain_post(layout: Layout, line: str, count: str) -> AnyEvent:
    check_decoded(line)
    return layout.mapping.read({layout.texts[0]: line.rstrip("\r\n")}, count)


def _document(line: str) -> Any:
    try:
        check_decoded(line)
        return decode_json(line)
    except InvalidPost as problem:
        return problem


def _array(text: str, name: str, layout: Layout) -> Iterator[tuple[int, Any]]:
    """An array may hold bare texts. An object that spreads over lines is one post."""
    cure = "write one object a line, as `jq -c '.[]'` does"
    if len(text) > MAX_ARRAY:
        raise MadstreamError(f"{name} is JSON of over {MAX_ARRAY:,} characters: {cure}")
    try:
        check_decoded(text)
        document = decode_json(text, MAX_DEPTH + 1)
    except InvalidPost as problem:
        raise MadstreamError(f"{name} starts as JSON ({problem}): {cure}, {_OR_LINES}") from None
    items = document if isinstance(document, list) else [document]
    return enumerate(({layout.texts[0]: one} if isinstance(one, str) else one for one in items), 1)
