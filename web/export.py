"""Posts as CSV that no spreadsheet takes for formulas."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from madstream.models.verdict import CATEGORIES, LABELS
from madstream.web.queue import Card

COLUMNS = [
    *("id", "time", "text", "label", "flagged", *LABELS, *CATEGORIES, "target", "spans", "version"),
    *("review_label", "review_spans", "reviewer", "review_time", "unscored"),
]

# A spreadsheet that splits at semicolons or tabs starts a cell there too, whatever the quotes say.
_FORMULA = re.compile(
    r"(?:^|(?<=[;\t\r\n]))(?=(?:[^\S\t\r\n]|[\"\u200b-\u200f\ufeff])*[=+\-@＝＋－＠])"
)
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")


def inert(text: str) -> str:
    """Put an apostrophe wherever a formula could start."""
    return _FORMULA.sub("'", _UNWRITABLE.sub("\ufffd", text))


def csv_pieces(pages: Iterable[list[Card]]) -> Iterator[bytes]:
    yield "\ufeff".encode() + _lines([COLUMNS])  # by which Excel knows UTF-8
    for page in pages:
        yield _lines(map(_row, page))


def _lines(rows: Iterable[list[Any]]) -> bytes:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return buffer.getvalue().encode()


def _row(card: Card) -> list[Any]:
    def words(spans: list[dict[str, int]] | None) -> str:
        return " | ".join(card["text"][span["start"] : span["end"]] for span in spans or ())

    decision = card["decision"] or {}
    return [
        card["id"],
        _date(card["time"]),
        card["text"],
        card["label"],
        card["flagged"],
        *((card["scores"] or {}).get(label) for label in LABELS),
        *((card["categories"] or {}).get(category) for category in CATEGORIES),
        card["target"],
        words(card["spans"]),
        (card["model"] or {}).get("version"),
        decision.get("label"),
        words(decision.get("spans")),
        decision.get("reviewer"),
        _date(card["decided_at"]) if decision else None,
        card.get("unscored"),
    ]


def _date(time: float) -> str | None:
    try:
        return datetime.fromtimestamp(time, UTC).isoformat(timespec="seconds")
    except (ValueError, OverflowError):  # any producer can write any time
        return None
