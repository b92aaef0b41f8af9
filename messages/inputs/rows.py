"""What every reader of a file takes and gives."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeVar

from madstream.messages.chunks import chunks
from madstream.messages.errors import InvalidPost, MadstreamError
from madstream.messages.event import Event
from madstream.messages.inputs.documents import id_at, take_event
from madstream.messages.inputs.settings import FileSettings, Format, Quoting

MAX_LINE = 2_000_000
HEAD_LINES = 50
# Stands in for an overlong line. Decoding never gives this character, so no file can hold it.
OVERLONG = "\ud800"
# Python's surrogateescape puts these where bytes were not valid in the file's encoding.
_UNDECODED = re.compile("[\udc80-\udcff]")

T = TypeVar("T")


class Line(NamedTuple):
    number: int
    text: str


@dataclass(frozen=True)
class BadRow:
    number: int
    problem: InvalidPost
    unit: str = "line"

    @property
    def place(self) -> str:
        return f"{self.unit} {self.number}"


Rows = Iterator[Event | BadRow]


@dataclass(frozen=True)
class Layout:
    """What the user has said of a file."""

    format: Format = "auto"
    encoding: str = "utf-8-sig"
    quoting: Quoting = "auto"
    text: str = "text"
    id: str = "id"
    has_columns: bool = False  # whether one was asked for, so that it cannot be plain lines
    needs_id: bool = False

    @classmethod
    def of(cls, settings: FileSettings) -> Self:
        text, named_id = settings.text_column, settings.id_column
        return cls(
            *(settings.format, settings.encoding, settings.quoting),
            *(text or settings.text_path, named_id or settings.id_path),
            has_columns=bool(text or named_id),
            needs_id=settings.names_the_id if named_id is None else bool(named_id),
        )


def check_decoded(text: str) -> None:
    if OVERLONG in text:
        raise InvalidPost("text_too_long", f"the line has more than {MAX_LINE:,} characters")
    if _UNDECODED.search(text):
        raise InvalidPost(
            "invalid_utf8", "not valid UTF-8; name the file's encoding, as in --encoding cp1252"
        )


def posts_of(
    rows: Iterable[tuple[int, T | InvalidPost]], to_post: Callable[[T, str], Event], unit: str
) -> Rows:
    """`to_post` gets each row with its count from 1, which is the id of a post that has none."""
    for count, (number, row) in enumerate(rows, 1):
        try:
            if isinstance(row, InvalidPost):
                raise row
            yield to_post(row, str(count))
        except InvalidPost as problem:
            yield BadRow(number, problem, unit)


def document_posts(
    documents: Iterable[tuple[int, Any]],
    name: str,
    layout: Layout,
    unit: str,
    paused: Callable[[], bool] = bool,
) -> Rows:
    """Take posts out of JSON documents, among which an InvalidPost stands for a bad one."""

    def checked() -> Iterator[tuple[int, Any]]:
        rest = iter(documents)
        head = next(chunks(rest, lambda _: 0, most_items=HEAD_LINES, paused=paused), [])
        read = [document for _, document in head if isinstance(document, dict)]
        if layout.needs_id and read and all(id_at(one, layout.id) is None for one in read):
            raise no_ids(name, layout, list(read[0]))
        yield from head
        yield from rest

    return posts_of(checked(), lambda one, n: take_event(one, layout.id, layout.text, n), unit)


def no_ids(name: str, layout: Layout, names: list[str]) -> MadstreamError:
    return MadstreamError(
        f"{name} has no id in a column {layout.id!r}: choose from {names[:20]} with --id-column, "
        "or give --id-column '' to number the rows"
    )
