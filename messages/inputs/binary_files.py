"""Read workbooks and Parquet. Each library is imported only for its own files, being slow to."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, time
from itertools import islice
from typing import Any, BinaryIO

from madstream.messages.errors import MadstreamError
from madstream.messages.inputs.rows import HEAD_LINES, Layout, Line, Rows, document_posts
from madstream.messages.inputs.tables import find_header, read_table
from madstream.messages.jsontext import as_document

_PARQUET_ROWS = 1024


def read_workbook(file: BinaryIO, name: str, layout: Layout) -> Rows:
    """Read the one sheet that has the text column, as the CSV that it would be saved as."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_filelike(file)
        sheets = {n: book.get_sheet_by_name(n, load_merged_cells=False) for n in book.sheet_names}
    except CalamineError as error:
        raise MadstreamError(f"{name} is no workbook ({error}): save it again") from None
    filled = {title: sheet for title, sheet in sheets.items() if sheet.start}
    with_posts = [
        title
        for title, sheet in filled.items()
        if find_header(list(islice(_lines(sheet), HEAD_LINES)), layout.texts)
    ]
    if len(with_posts) > 1:
        raise MadstreamError(f"{name} has posts in the sheets {with_posts}: save each by itself")
    for title in with_posts or list(filled)[:1]:  # which then names the columns that it has
        lines, quoted = _lines(filled[title]), replace(layout, quoting="quoted")
        yield from read_table(list(islice(lines, HEAD_LINES)), lines, name, quoted, "row")


def _lines(sheet: Any) -> Iterator[Line]:
    for number, row in enumerate(sheet.iter_rows(), 1):
        if any(cells := [_as_text(cell) for cell in row]):
            csv.writer(buffer := io.StringIO(), quoting=csv.QUOTE_ALL).writerow(cells)
            yield Line(number, buffer.getvalue())


def read_parquet(file: BinaryIO, name: str, layout: Layout) -> Rows:
    import pyarrow.parquet

    try:
        parquet = pyarrow.parquet.ParquetFile(file)
        names: list[str] = parquet.schema_arrow.names
        known = layout.renamed(names, name)
        labels = [known.get(index, label) for index, label in enumerate(names)]
        wanted = [*layout.texts, *(layout.mapping.preset.unwrap or ())]
        if {*wanted, *(path.partition(".")[0] for path in wanted)}.isdisjoint(labels):
            raise MadstreamError(
                f"{name} has no column {wanted[0]!r}: choose from {names[:20]} with --text-column"
            )
        batches = parquet.iter_batches(_PARQUET_ROWS)
        rows = (row for batch in batches for row in batch.rename_columns(labels).to_pylist())
        documents = (
            as_document(row, lambda b: b.decode("utf-8", "backslashreplace")) for row in rows
        )
        yield from document_posts(enumerate(documents, 1), name, layout, "row")
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise MadstreamError(
            f"{name} cannot be read as Parquet ({error}): write it again"
        ) from None


def _as_text(value: object) -> str:
    if isinstance(value, date | time):
        return value.isoformat()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
