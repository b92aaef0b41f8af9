"""Open a file of posts by its extension."""

import gzip
import io
import select
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import PurePath
from typing import Any

from madstream.messages.errors import MadstreamError
from madstream.messages.inputs.binary_files import read_parquet, read_workbook
from madstream.messages.inputs.rows import Layout, Rows
from madstream.messages.inputs.settings import Format
from madstream.messages.inputs.text_file import read_text

FORMATS: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
}
# By a file's first bytes. They only word a refusal, and never choose how a file is read.
_NOT_TEXT = {
    (b"\x1f\x8b",): "is packed with gzip: end its name with .gz, or pipe it through zcat",
    (b"PK\x03\x04",): "is a workbook or a ZIP archive: end its name with .xlsx, or unpack it",
    (b"PAR1\x15",): "is Parquet: end its name with .parquet",
    (b"\xd0\xcf\x11\xe0",): "is an old or encrypted workbook: save it as .xlsx or CSV",
    (b"BZh91AY", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf"): "is packed: unpack it",
    (b"%PDF-",): "is a PDF: export the posts as CSV",
    (b"SQLite format 3\0",): "is a database: export the posts as CSV",
}
_UTF_16_MARKS = (b"\xff\xfe", b"\xfe\xff")


def name_of(path: str) -> str:
    return "standard input" if path == "-" else path


@contextmanager
def open_posts(path: str, layout: Layout) -> Iterator[tuple[Rows, Callable[[], bool]]]:
    """Yield the rows, and a function that says whether a live input has nothing more for now.

    `-` is standard input. Raises MadstreamError if the file as a whole cannot be read.
    """
    name, lower = name_of(path), PurePath(path.lower())
    is_packed = lower.suffix == ".gz"
    if layout.format == "auto":
        suffix = PurePath(lower.stem).suffix if is_packed else lower.suffix
        layout = replace(layout, format=FORMATS.get(suffix, "auto"))
    with ExitStack() as stack:
        source = sys.stdin.fileno() if path == "-" else path
        file: Any = stack.enter_context(open(source, "rb", closefd=path != "-"))
        is_live = not file.seekable()
        if is_packed:
            file = stack.enter_context(gzip.open(file))

        def paused() -> bool:
            return is_live and not select.select([file], [], [], 0)[0]

        try:
            yield _rows(file, name, layout, paused), paused
        except UnicodeError:
            raise MadstreamError(f"{name} is not {layout.encoding}: change --encoding") from None
        except (gzip.BadGzipFile, zlib.error, EOFError):
            raise MadstreamError(f"{name} is cut short, or is not gzip: pack it again") from None


def _rows(file: Any, name: str, layout: Layout, paused: Callable[[], bool]) -> Rows:
    if layout.format in ("xlsx", "parquet"):
        yield from (read_workbook if layout.format == "xlsx" else read_parquet)(file, name, layout)
        return
    start = file.peek(16)
    for marks, cause in _NOT_TEXT.items():
        if start.startswith(marks):
            raise MadstreamError(f"{name} {cause}")
    if start.startswith(_UTF_16_MARKS) and layout.encoding == "utf-8-sig":
        raise MadstreamError(f"{name} is in UTF-16: give --encoding utf-16")
    with io.TextIOWrapper(file, layout.encoding, "surrogateescape", newline="") as text:
        yield from read_text(text, name, layout, paused)
