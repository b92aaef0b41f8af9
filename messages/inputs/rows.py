"""What every reader of a file takes and gives."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

from madstream.messages.chunks import chunks
from madstream.messages.errors import InvalidPost, MadstreamError
from madstream.messages.event import AnyEvent
from madstream.messages.inputs.documents import EventMapping
from madstream.messages.inputs.paths import EVERY, fields_in
from madstream.messages.inputs.preset import preset_of
from madstream.messages.inputs.settings import FileSettings, Format, KeepSettings, Quoting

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


Rows = Iterator[AnyEvent | BadRow]


@dataclass(frozen=True)
class Layout:
    """What the user has said of a file."""

    mapping: EventMapping
    format: Format = "auto"
    encoding: str = "utf-8-sig"
    quoting: Quoting = "auto"
    has_columns: bool = False  # whether one was asked for, so that it cannot be plain lines
    needs_id: bool = False
    needs_every_text: bool = True  # a preset's are for several kinds of post

    @classmethod
    def of(cls, settings: FileSettings, *, whole: bool = False) -> Self:
        """`whole` is as for an EventMapping."""
        columns = {"text_path": settings.text_column or None, "id_path": settings.id_column}
        given = {name: value for name, value in columns.items() if value is not None}
        preset = preset_of(settings).model_copy(update=given)
        if preset.keep is None or not isinstance(settings, KeepSettings):
            preset = preset.model_copy(update={"keep": (EVERY,)})
        return cls(
            EventMapping(preset, whole=whole),
            *(settings.format, settings.encoding, settings.quoting),
            has_columns=bool(settings.text_column or settings.id_column),
            needs_id=bool(settings.id_column) or preset.names_the_id,
            needs_every_text=bool(settings.text_column or settings.text_path),
        )

    @cached_property
    def texts(self) -> list[str]:
        """The names of the columns that may hold a text."""
        return [name for path in self.mapping.text_paths for name in (path, *fields_in(path))]

    def renamed(self, names: Sequence[str], file: str) -> dict[int, str]:
        """Return, for each column that a path names in any letter case, that path."""
        found: dict[int, str] = {}
        for path in self.mapping.preset.fields():
            columns = columns_named(names, path)
            if len(columns) > 1 and path in (*self.texts, *self.mapping.id_paths):
                raise MadstreamError(
                    f"{file} has {len(columns)} columns named {path!r}: rename all but one"
                )
            found |= dict.fromkeys(columns[:1], path)
        return found


def columns_named(names: Sequence[str], name: str) -> list[int]:
    """Return the columns called `name`; failing that, those so called in another case."""
    return [index for index, found in enumerate(names) if found == name] or [
        index for index, found in enumerate(names) if found.casefold() == name.casefold()
    ]


def check_decoded(text: str) -> None:
    if OVERLONG in text:
        raise InvalidPost("text_too_long", f"the line has more than {MAX_LINE:,} characters")
    if _UNDECODED.search(text):
        raise InvalidPost(
            "invalid_utf8", "not valid UTF-8; name the file's encoding, as in --encoding cp1252"
        )


def posts_of(
    rows: Iterable[tuple[int, T | InvalidPost]], to_post: Callable[[T, str], AnyEvent], unit: str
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
        if layout.needs_id and read and all(map(layout.mapping.lacks_id, read)):
            raise no_ids(name, layout, list(read[0]))
        yield from head
        yield from rest

    return posts_of(checked(), layout.mapping.read, unit)


def no_ids(name: str, layout: Layout, names: list[str]) -> MadstreamError:
    return MadstreamError(
        f"{name} has no id in a column {', '.join(layout.mapping.id_paths)!r}: choose from "
        f"{names[:20]} with --id-column, or give --id-column '' to number the rows"
    )
