"""Read CSV and TSV as people save them: any usual separator, a title, empty rows."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from madstream.messages.errors import InvalidPost, MadstreamError
from madstream.messages.event import AnyEvent
from madstream.messages.inputs.rows import (
    MAX_LINE,
    Layout,
    Line,
    Rows,
    check_decoded,
    columns_named,
    no_ids,
    posts_of,
)
from madstream.messages.inputs.settings import Quoting

_SEPARATORS = ",\t;|"
# The separator of a one-column table: one that does not occur, so that commas stay in the text.
_NO_SEPARATOR = "\x1f"
# Tables with these are often written with no quoting, and then a quote is just text.
_OFTEN_UNQUOTED = ("\t", "|", _NO_SEPARATOR)
_TITLE_LINES = 5
_COLUMN_NAME = re.compile(r"([^\W\d][\w .#/()-]{,40})?")

Cells = list[str]

csv.field_size_limit(2 * MAX_LINE)


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    padded: bool  # a space follows each separator
    names: Cells


def _headers(line: Line) -> Iterator[tuple[str, Header]]:
    """Yield the line as a header by each separator."""
    for separator in _SEPARATORS:
        names = _cells(line.text, separator)
        found = separator if len(names) > 1 else _NO_SEPARATOR
        yield separator, Header(line.number, found, separator + " " in line.text, names)


def find_header(lines: Sequence[Line], columns: Sequence[str]) -> Header | None:
    """Return the first line that has a cell with one of these names, unless it is a row of data."""
    for index, candidate in enumerate(lines):
        for separator, header in _headers(candidate):
            if any(columns_named(header.names, column) for column in columns):
                # Under "id,type,body", the row "1,text,hello" is no header. A title is less full.
                above = [_cells(line.text, separator) for line in lines[:index]]
                is_data = any(len(row) == len(header.names) > 1 and all(row[1:]) for row in above)
                return None if is_data else header
    return None


def other_header(lines: Sequence[Line]) -> Header | None:
    """Return what looks like the header of several columns, whatever their names."""
    for line in lines[:_TITLE_LINES]:
        for separator, header in _headers(line):
            has_names = not header.padded and all(map(_COLUMN_NAME.fullmatch, header.names))
            if len(header.names) > 1 and (has_names or separator == "\t") and fits(header, lines):
                return header
    return None


def fits(header: Header, lines: Sequence[Line]) -> bool:
    """Whether most rows below a header have its columns. One column has no title above it."""
    below = [line for line in lines if line.number > header.line and line.text.strip()]
    if len(header.names) == 1:
        return bool(below) and header.line == lines[0].number
    quotings: list[Quoting] = ["quoted", "none"]
    for quoting in quotings:
        rows = _read_rows(iter(below), header, quoting)
        widths = [len(cells) for _, cells in rows if isinstance(cells, list)]
        if 2 * widths.count(len(header.names)) > len(widths):
            return True
    return False


def _cells(text: str, separator: str) -> list[str]:
    reader = csv.reader([text], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def read_table(
    head: list[Line], rest: Iterator[Line], name: str, layout: Layout, unit: str
) -> Rows:
    """The header must be in `head`."""
    if (header := find_header(head, layout.texts)) is None:
        raise MadstreamError(
            f"{name} has no column {layout.texts[0]!r} (its first row is "
            f"{head[0].text.strip()[:80]!r}): name it with --text-column, or use --format lines"
        )
    body = chain((line for line in head if line.number > header.line), rest)
    read = _read_rows(body, header, layout.quoting, is_csv=layout.format == "csv")
    rows = (row for row in read if not _is_filler(row[1], header))
    return posts_of(rows, _post_reader(header, layout, name), unit)


def _read_rows(
    lines: Iterator[Line], header: Header, quoting: Quoting, *, is_csv: bool = False
) -> Iterator[tuple[int, Cells | InvalidPost]]:
    """Yield the first line number and the cells of each row. A broken row costs only its line."""
    separator, replay, row = header.separator, deque[Line](), list[Line]()
    may_be_unquoted = quoting == "auto" and separator in _OFTEN_UNQUOTED
    # In a CSV of one column, quotes are how a text gets its line breaks.
    in_doubt = may_be_unquoted and (separator != _NO_SEPARATOR or not is_csv)

    def feed() -> Iterator[str]:
        while line := replay.popleft() if replay else next(lines, None):
            row.append(line)
            yield line.text

    def unquoted(line: Line) -> Cells:
        return line.text.rstrip("\r\n").split(separator)

    if quoting == "none":
        yield from ((line.number, unquoted(line)) for line in lines)
        return
    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=header.padded, strict=True
            ):
                ends = (row[0], row[-1]) if in_doubt and len(row) > 1 else ()
                if ends and all(len(unquoted(line)) >= len(cells) for line in ends):
                    yield row[0].number, _one_row_or_several(row)
                else:
                    yield row[0].number, cells
                row.clear()
            return
        except csv.Error as error:
            first = row[0]
            replay.extendleft(reversed(row[1:]))
            row.clear()
            broken = InvalidPost("invalid_row", f"a quote is unpaired ({error})")
            yield first.number, unquoted(first) if may_be_unquoted else broken


def _one_row_or_several(lines: Sequence[Line]) -> InvalidPost:
    return InvalidPost(
        "invalid_row",
        f"the quotes from here to line {lines[-1].number} may enclose one cell, or belong to the "
        "texts of several rows: give --quoting none if they are text, or else --quoting quoted",
    )


def _is_filler(row: Cells | InvalidPost, header: Header) -> bool:
    """Whether a row is empty, or is the header again, as in files joined end to end."""
    if isinstance(row, InvalidPost):
        return False
    cells = [cell.strip() for cell in row]
    return not any(cells) or (len(cells) > 1 and cells == header.names)


def _post_reader(header: Header, layout: Layout, name: str) -> Callable[[Cells, str], AnyEvent]:
    names, mapping = header.names, layout.mapping
    known = layout.renamed(names, name)
    labels = [
        known.get(index)
        or (label if label and label not in names[:index] else f"{label}#{index + 1}")
        for index, label in enumerate(names)
    ]
    if layout.needs_id and mapping.lacks_id(dict.fromkeys(labels, "any")):
        raise no_ids(name, layout, names)
    if layout.needs_every_text and (missing := set(mapping.text_paths) - set(labels)):
        raise MadstreamError(f"{name} has no column {min(missing)!r}: choose from {names[:20]}")
    first_text = min(index for index, label in known.items() if label in layout.texts)
    padded = [index for index, label in known.items() if label not in layout.texts]

    def to_post(cells: Cells, count: str) -> AnyEvent:
        check_decoded("".join(cells))
        if len(cells) <= first_text or any(cells[len(names) :]):
            raise InvalidPost(
                "invalid_row",
                f"the row has {len(cells)} cells and the header {len(names)}; "
                "quote any cell that holds a separator or a line break",
            )
        row = zip(labels, cells, names, strict=False)
        document = {label: cell for label, cell, written in row if cell or written}
        document |= {labels[index]: cells[index].strip() for index in padded if index < len(cells)}
        return mapping.read(document, count)

    return to_post
