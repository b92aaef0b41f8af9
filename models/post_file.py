"""Stream posts from CSV, TSV, JSON Lines or plain lines, in constant memory."""

import csv
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, count, dropwhile
from pathlib import PurePath
from typing import Any, Literal, TextIO

from madstream.models.errors import InvalidPost, MadstreamError
from madstream.models.jsontext import decode_json
from madstream.models.post import Post, take_post
from madstream.models.tables import Header, Line, find_header, read_rows

Format = Literal["auto", "csv", "tsv", "jsonl", "lines"]

MAX_LINE = 2_000_000
_HEAD_LINES = 50
_FORMATS: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
}
_JSON_OBJECT = re.compile(r'\s*\{\s*["}]')
# Python's surrogateescape puts these where bytes were not valid in the file's encoding.
_UNDECODED = re.compile("[\udc80-\udcff]")
# Stands in for an overlong line. Decoding never gives this character, so no file can hold it.
_OVERLONG = "\ud800"


@dataclass(frozen=True)
class BadRow:
    line: int
    problem: InvalidPost


@dataclass(frozen=True)
class Columns:
    """The names of the text and the id; `required` holds those that the user asked for."""

    text: str = "text"
    id: str = "id"
    required: frozenset[str] = frozenset()


def read_posts(
    file: TextIO, name: str, form: Format, columns: Columns, paused: Callable[[], bool] = bool
) -> Iterator[Post | BadRow]:
    """Yield each non-empty row as a post, whose id defaults to its count from 1, or as a BadRow.

    Open `file` with newline="" and errors="surrogateescape". `paused` says whether a live input
    has nothing more for now. Raises MadstreamError if the file as a whole cannot be read.
    """
    csv.field_size_limit(2 * MAX_LINE)
    if form == "auto":
        form = _FORMATS.get(PurePath(name).suffix.lower(), "auto")
    lines = _lines(file)
    head = _head(lines, form, columns, paused)
    if not head:
        return
    if "\0" in head[0].text.rstrip("\0\r\n"):
        raise MadstreamError(
            f"{name} is not plain text in {file.encoding}: unpack it, export it as CSV, "
            "or name its encoding, as in --encoding utf-16"
        )

    header = find_header(head, columns.text)
    if form == "auto":
        form = _guess_format(head, header, columns)
    if form == "jsonl" and head[0].text.lstrip().startswith("["):
        raise MadstreamError(
            f"{name} is a JSON array: write one object a line, as `jq -c '.[]'` does"
        )

    rows: Iterator[tuple[int, Any]]
    if form in ("csv", "tsv"):
        if header is None:
            raise MadstreamError(
                f"{name} has no column {columns.text!r} (its first row is "
                f"{head[0].text.strip()[:80]!r}): name it with --text-column, or use --format lines"
            )
        to_post = _table_reader(header, columns, name)
        body = chain((line for line in head if line.number > header.line), lines)
        rows = (row for row in read_rows(body, header) if not _is_filler(row[1], header))
    else:
        to_post = _line_reader(form, columns)
        rows = (line for line in chain(head, lines) if line.text.strip())

    for row_number, (line_number, row) in enumerate(rows, 1):
        try:
            yield to_post(row, str(row_number))
        except InvalidPost as problem:
            yield BadRow(line_number, problem)


def _lines(file: TextIO) -> Iterator[Line]:
    for number in count(1):
        text = rest = file.readline(MAX_LINE)
        if not text:
            return
        while len(rest) == MAX_LINE and rest[-1] not in "\r\n":
            text, rest = _OVERLONG + "\n", file.readline(MAX_LINE)
        yield Line(number, text)


def _head(
    lines: Iterator[Line], form: Format, columns: Columns, paused: Callable[[], bool]
) -> list[Line]:
    """Read enough lines to tell the format, but wait on a live input only if one more is needed."""
    head: list[Line] = []
    for line in dropwhile(lambda line: not line.text.strip(), lines):
        head.append(line)
        if len(head) == _HEAD_LINES:
            break
        if paused():
            header = find_header(head, columns.text) if form not in ("jsonl", "lines") else None
            needs_more = header.line == line.number if header else form in ("csv", "tsv")
            if not needs_more:
                break
    return head


def _guess_format(head: list[Line], header: Header | None, columns: Columns) -> Format:
    if _JSON_OBJECT.match(head[0].text):
        return "jsonl"
    if columns.required:
        return "csv"
    if header is None:
        return "lines"
    # A post such as "call, text, or write" looks like a header, but few lines below have columns.
    below = [line for line in head if line.number > header.line and line.text.strip()]
    rows = [cells for _, cells in read_rows(iter(below), header) if isinstance(cells, list)]
    if len(header.names) > 1 or not rows:
        is_table = 2 * sum(len(cells) == len(header.names) for cells in rows) > len(rows)
    else:
        is_table = header.line == head[0].number
    return "csv" if is_table else "lines"


def _check_decoded(text: str) -> None:
    if _OVERLONG in text:
        raise InvalidPost("text_too_long", f"the line has more than {MAX_LINE:,} characters")
    if _UNDECODED.search(text):
        raise InvalidPost(
            "invalid_utf8", "not valid UTF-8; name the file's encoding, as in --encoding cp1252"
        )


def _line_reader(form: Format, columns: Columns) -> Callable[[Any, str], Post]:
    def to_post(line: str, row_number: str) -> Post:
        _check_decoded(line)
        if form == "jsonl":
            return take_post(decode_json(line), columns.id, columns.text, row_number)
        return Post(row_number, line.rstrip("\r\n"))

    return to_post


def _is_filler(row: list[str] | InvalidPost, header: Header) -> bool:
    """Whether a row is empty, or is the header again, as in files joined end to end."""
    if isinstance(row, InvalidPost):
        return False
    cells = [cell.strip() for cell in row]
    return not any(cells) or (len(cells) > 1 and cells == header.names)


def _table_reader(header: Header, columns: Columns, name: str) -> Callable[[Any, str], Post]:
    for wanted in (columns.text, columns.id):
        found = len(header.columns(wanted))
        if found > 1:
            raise MadstreamError(f"{name} has {found} columns named {wanted!r}: rename all but one")
        if not found and wanted in columns.required:
            raise MadstreamError(f"{name} has no column {wanted!r}: choose from {header.names}")
    text_column = header.columns(columns.text)[0]
    id_column = next(iter(header.columns(columns.id)), None)
    others = {
        index: label if label and label not in header.names[:index] else f"{label}#{index + 1}"
        for index, label in enumerate(header.names)
        if index not in (text_column, id_column)
    }

    def to_post(cells: list[str] | InvalidPost, row_number: str) -> Post:
        if isinstance(cells, InvalidPost):
            raise cells
        _check_decoded("".join(cells))
        if len(cells) <= text_column or any(cells[len(header.names) :]):
            raise InvalidPost(
                "invalid_row",
                f"the row has {len(cells)} cells and the header {len(header.names)}; "
                "quote any cell that holds a separator or a line break",
            )
        row: dict[int | None, str] = dict(enumerate(cells))
        extra = {
            label: row[index]
            for index, label in others.items()
            if index in row and (row[index] or header.names[index])
        }
        return Post(row.get(id_column, "").strip() or row_number, cells[text_column], extra)

    return to_post
