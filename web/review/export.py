"""Posts as CSV that no spreadsheet takes for formulas."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from madstream.messages.jsontext import encode_json
from madstream.web.review.store.views import Card

_BEFORE_SCORES = ("id", "time", "text", "label", "flagged")
_AFTER_SCORES = (
    *("target", "spans", "version", "review_label", "review_spans", "reviewer", "review_time"),
    *("unscored", "author", "community", "thread", "action", "rules", "review_upheld"),
)
_MOST_FIELD_COLUMNS = 200  # the rarer fields share one more, as JSON

# A spreadsheet that splits at semicolons or tabs starts a cell there too, whatever the quotes say.
_FORMULA = re.compile(
    r"(?:^|(?<=[;\t\r\n]))(?=(?:[^\S\t\r\n]|[\"\u200b-\u200f\ufeff])*[=+\-@＝＋－＠])"
)
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


def inert(text: str) -> str:
    """Put an apostrophe wherever a formula could start."""
    return _FORMULA.sub("'", _UNWRITABLE.sub("\ufffd", text))


def csv_pieces(pages: Callable[[], Iterable[list[Card]]], scored: Sequence[str]) -> Iterator[bytes]:
    """`scored` names the labels and categories. It reads the posts twice, first for fields."""
    names = Counter(name for page in pages() for card in page for name in card["extra"])
    common = {name for name, _ in names.most_common(_MOST_FIELD_COLUMNS)}
    fields = [name for name in names if name in common]
    titles = [
        *(*_BEFORE_SCORES, *scored, *_AFTER_SCORES),
        *(f"extra.{name}" for name in fields),
        *["extra"] * (len(names) > len(fields)),
    ]

    def row(card: Card) -> list[Any]:
        others = {name: value for name, value in card["extra"].items() if name not in common}
        rest = encode_json(others).decode() if others else None
        return [*_row(card, scored), *map(card["extra"].get, fields), rest][: len(titles)]

    yield "\ufeff".encode() + _lines([titles])  # by which Excel knows UTF-8
    yield from (_lines(map(row, page)) for page in pages() if page)


def _lines(rows: Iterable[list[Any]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return buffer.getvalue().encode()


def _row(card: Card, scored: Sequence[str]) -> list[Any]:
    def words(spans: list[dict[str, int]] | None) -> str:
        return " | ".join(card["text"][span["start"] : span["end"]] for span in spans or ())

    decision = card["decision"] or {}
    return [
        card["id"],
        _date(card["time"]),
        card["text"],
        card["label"],
        card["flagged"],
        *map(((card["scores"] or {}) | (card["categories"] or {})).get, scored),
        card["target"],
        words(card["spans"]),
        (card["model"] or {}).get("version"),
        decision.get("label"),
        words(decision.get("spans")),
        decision.get("reviewer"),
        _date(card["decided_at"]) if decision else None,
        card.get("unscored"),
        *map(card.get, ("author", "community", "thread", "action")),
        " | ".join(dict.fromkeys(reason["rule"] for reason in card.get("reasons", ()))),
        " | ".join(decision.get("upheld", ())),
    ]


def _date(time: float) -> str | None:
    try:
        return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")
    except (ValueError, OverflowError):  # any producer can write any time
        return None
