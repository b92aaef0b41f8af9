"""What the store keeps of a labeled post and of a review."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from madstream.messages.jsontext import encode_json
from madstream.messages.outputs import LabeledPost, Source, UnscoredPost
from madstream.messages.review import Label, Review
from madstream.messages.text import encode_text
from madstream.messages.verdict import HARMLESS, Findings
from madstream.web.review.store.search import terms_of

_EXCERPT_CHARACTERS = 240
_LEAD_CHARACTERS = 40
_BRIEF_BYTES = 2000
_MOST_FIELDS = 1000
_NAME_CHARACTERS = 200
_AUTHOR = re.compile(
    r"(.*\.)?(author|user|account)([._ ]?(screen_?|user_?)?name|[._ ]?(id|handle|acct))?", re.I
)
_DANGERS = ("self_harm", "violence")
_UNSCORED_SEVERITY = 1  # above plain insults, and below hate and threats


class Entry(NamedTuple):
    key: str
    time: float
    version: str  # empty, as the label is, for a post that has no verdict
    flagged: bool  # false only for a sample
    label: str
    mildness: int  # 0 for the worst
    brief: bytes  # the card that a list shows
    terms: str
    whole: bytes | None  # the full card, where `brief` is cut


class StoredReview(NamedTuple):
    key: str
    id: bytes  # as a record's key holds it
    time: float
    offset: int
    received: float
    label: Label | None
    details: bytes  # who decided, and the spans


def key_of(identifier: str, text: str) -> str:
    """A post is its id and its text: a copy shows once, and an edit is reviewed again."""
    both = f"{len(identifier)}:{identifier}{text}"
    return hashlib.blake2b(encode_text(both), digest_size=16).hexdigest()


def record_key(identifier: str) -> bytes:
    return identifier.encode("utf-8", "replace")


def fields_of(value: bytes) -> dict[str, Any]:
    """Raises ValueError or RecursionError. Numbers keep their digits, as strings."""
    fields = json.loads(value, parse_int=str, parse_float=str)
    if not isinstance(fields, dict) or fields.pop("schema", None) != "1":
        raise ValueError("not a message of schema 1")
    return fields


def entry_of(post: LabeledPost, time: float) -> Entry:
    """Raises ValueError for scores that no model gives."""
    card = post.model_dump(exclude={"schema_version", "spans", "extra"})
    card["spans"] = [{"start": s.start, "end": s.end, "score": s.score} for s in post.spans]
    return card_entry(card | {"extra": post.extra}, time)


def unscored_entry(post: UnscoredPost, reason: str, source: Source, time: float) -> Entry:
    card = post.model_dump(exclude={"schema_version", "extra"})
    card |= dict.fromkeys(Findings.model_fields) | {"flagged": False, "spans": []}
    card |= {"source": source.model_dump(), "unscored": reason}
    return card_entry(card | {"extra": post.extra}, time)


def card_entry(card: dict[str, Any], time: float) -> Entry:
    if not 0 <= (worst := _severity(card)) <= 2:
        raise ValueError("the scores are not probabilities")
    fields = _flattened(card["extra"])
    extra = dict(islice(fields, _MOST_FIELDS))
    author = next((value for name, value in extra.items() if _AUTHOR.fullmatch(name)), None)
    author = extra.get("author", author)
    card = card | {"extra": extra, "author": author and author[:_NAME_CHARACTERS]}
    if left_out := sum(1 for _ in fields):
        card["fields_left_out"] = left_out
    whole = encode_json(card)
    is_short = len(card["text"]) <= _EXCERPT_CHARACTERS and len(whole) <= _BRIEF_BYTES
    return Entry(
        key=key_of(card["id"], card["text"]),
        time=time,
        version=str(card["model"]["version"]) if card["model"] else "",
        flagged=card["flagged"] or not card["model"],
        label=card["label"] or "",
        mildness=round(10_000 * (2 - worst)),
        brief=whole if is_short else encode_json(excerpt(card)),
        terms=terms_of(card),
        whole=None if is_short else whole,
    )


def _severity(card: dict[str, Any]) -> float:
    """From 0 to 2. Most flagged posts are surely abusive, so hate and threats set the order.

    Danger to life ranks with the worst of those, and any other harm with a plain insult.
    """
    if not (scores := card["scores"]):
        return _UNSCORED_SEVERITY
    kinds = card["categories"] or {}
    abuse = 1 - scores[HARMLESS] + max(scores.get("hate", 0), kinds.get("threat", 0))
    harms = (kinds.get(name, 0) * (1 + (name in _DANGERS)) for name in card.get("harms", ()))
    return float(max([abuse, *harms]))


def excerpt(card: dict[str, Any]) -> dict[str, Any]:
    """Return a card cut down to the text around its first span."""
    text, spans = card["text"], card["spans"]
    start = max(0, spans[0]["start"] - _LEAD_CHARACTERS) if spans else 0
    if start:  # on to the next word, if one starts before the span
        start = max(start, text.find(" ", start, start + _LEAD_CHARACTERS) + 1)
    end = start + _EXCERPT_CHARACTERS
    before, after = "…" * (start > 0), "…" * (end < len(text))
    shift = len(before) - start
    return card | {
        "id": card["id"][:_EXCERPT_CHARACTERS],
        "text": before + text[start:end] + after,
        "spans": [
            span | {"start": span["start"] + shift, "end": min(span["end"], end) + shift}
            for span in spans
            if span["start"] < end
        ],
        "extra": {},
    }


def _flattened(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    """Flatten `extra` to dotted paths and texts."""
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(inner, f"{path}.{name}"[:_NAME_CHARACTERS])
    elif value not in (None, ""):
        yield path[1:], value if isinstance(value, str) else json.dumps(value)


def stored_review(review: Review, offset: int, received: float) -> StoredReview:
    ranges = review.ranges()
    details = {
        "reviewer": review.reviewer[:_NAME_CHARACTERS],
        "spans": None if ranges is None else _apart(ranges),
    }
    if review.restored_by:
        details["restored_by"] = review.restored_by[:_NAME_CHARACTERS]
    return StoredReview(
        key=key_of(review.id, review.text),
        id=record_key(review.id),
        time=review.time.timestamp(),
        offset=offset,
        received=received,
        label=review.label,
        details=encode_json(details),
    )


def _apart(ranges: Iterable[tuple[int, int]]) -> list[dict[str, int]]:
    """Another dashboard's spans may be in any order, and overlap."""
    spans: list[dict[str, int]] = []
    for start, end in sorted(ranges):
        if spans and start < spans[-1]["end"]:
            spans[-1]["end"] = max(spans[-1]["end"], end)
        else:
            spans.append({"start": start, "end": end})
    return spans
