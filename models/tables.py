"""Read CSV and TSV as people save them: any usual separator, a title, empty rows."""

import csv
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from madstream.models.errors import InvalidPost

_SEPARATORS = ",\t;|"
# The separator of a one-column table: one that does not occur, so that commas stay in the text.
_NO_SEPARATOR = "\x1f"


class Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    padded: bool  # a space follows each separator
    names: list[str]

    def columns(self, name: str) -> list[int]:
        """Return the columns called `name`; failing that, those so called in another case."""
        return [index for index, found in enumerate(self.names) if found == name] or [
            index for index, found in enumerate(self.names) if found.casefold() == name.casefold()
        ]


def find_header(lines: Sequence[Line], column: str) -> Header | None:
    """Return the first line that has a cell named `column`, unless it is a row of data."""
    for index, (number, text) in enumerate(lines):
        for separator in _SEPARATORS:
            names = _cells(text, separator)
            header = Header(
                line=number,
                separator=separator if len(names) > 1 else _NO_SEPARATOR,
                padded=separator + " " in text,
                names=names,
            )
            if header.columns(column):
                # Under "id,type,body", the row "1,text,hello" is no header. A title is less full.
                above = [_cells(line.text, separator) for line in lines[:index]]
                is_data = any(len(row) == len(names) > 1 and all(row[1:]) for row in above)
                return None if is_data else header
    return None


def _cells(text: str, separator: str) -> list[str]:
    reader = csv.reader([text], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def read_rows(
    lines: Iterator[Line], header: Header
) -> Iterator[tuple[int, list[str] | InvalidPost]]:
    """Yield the first line number and the cells of each row. A broken row costs only its line."""
    replay: deque[Line] = deque()
    row: list[Line] = []

    def feed() -> Iterator[str]:
        while line := replay.popleft() if replay else next(lines, None):
            row.append(line)
            yield line.text

    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=header.separator, skipinitialspace=header.padded, strict=True
            ):
                yield row[0].number, cells
                row.clear()
            return
        except csv.Error as error:
            first = row[0]
            replay.extendleft(reversed(row[1:]))
            row.clear()
            if header.separator in ("\t", _NO_SEPARATOR):
                # Such files are often written with no quoting, and then a quote is just text.
                yield first.number, first.text.rstrip("\r\n").split(header.separator)
            else:
                yield first.number, InvalidPost("invalid_row", f"a quote is unpaired ({error})")
