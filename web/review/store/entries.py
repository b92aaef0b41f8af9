"""What the store keeps of a labeled post and of a review."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from madstream.messages.decision import SELF_HARM
from madstream.messages.erasure import author_digest, id_digest, key_of
from madstream.messages.jsontext import encode_json
from madstream.messages.outputs import LabeledPost, Source, UnscoredPost
from madstream.messages.readable import Readable, apart
from madstream.messages.review import Label, Review
from madstream.messages.text import MAX_NAME
from madstream.messages.verdict import HARMLESS, LIKELY, Findings
from madstream.web.review.store.moments import Moment, Step
from madstream.web.review.store.search import terms_of

_EXCERPT_CHARACTERS = 240
_LEAD_CHARACTERS = 40
_BRIEF_BYTES = 2000
_MOST_FIELDS = 1000
_NAME_CHARACTERS = 200
_AUTHOR = re.compile(
    r"(.*\.)?(author|user|account)([._ ]?(screen_?|user_?)?name|[._ ]?(id|handle|acct))?", re.I
)
_DANGERS = (SELF_HARM, "violence", "threat")
_UNEXPLAINED_SEVERITY = 1  # above plain insults, and below hate and threats
_WORST = 3

# What a post is in the store for.
SAMPLED, QUEUED, MARKED = 0, 1, 2


class Entry(NamedTuple):
    key: str
    time: float
    version: str  # empty, as the label is, for a post that has no verdict
    flagged: int  # SAMPLED, QUEUED or MARKED
    label: str
    mildness: int  # 0 for the worst
    brief: bytes  # the card that a list shows
    terms: str
    whole: bytes | None  # the full card, where `brief` is cut
    id_digest: str
    author_digest: str | None
    moment: str


class StoredReview(NamedTuple):
    key: str
    id: bytes  # as a record's key holds it
    time: float
    offset: int
    received: float
    label: Label | None
    details: bytes  # who decided, and the spans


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
    card = post.model_dump(exclude={"schema_version", "extra"})
    return card_entry(_as_shown(card) | {"extra": post.extra}, time)


def unscored_entry(post: UnscoredPost, reason: str, source: Source, time: float) -> Entry:
    card = post.model_dump(exclude={"schema_version", "extra"})
    card |= dict.fromkeys(Findings.model_fields) | {"flagged": False, "spans": []}
    card |= {"source": source.model_dump(), "unscored": reason, "action": "review", "reasons": []}
    return card_entry(_as_shown(card) | {"extra": post.extra}, time)


def _as_shown(card: dict[str, Any]) -> dict[str, Any]:
    """Take the markup out of the text, which stays as `sent`. A term that flagged is a span too."""
    readable = Readable(sent := card["text"], card["parts"])
    terms = [one for one in card["reasons"] if card["flagged"] and "start" in one and "end" in one]
    marks = [*card["spans"], *terms]
    places = readable.as_shown((mark["start"], mark["end"]) for mark in marks)
    spans = [
        {"start": start, "end": end}
        | {name: mark[name] for name in ("score", "term") if name in mark}
        for mark, ranges in zip(marks, places, strict=True)
        for start, end in ranges
    ]
    card |= {"text": readable.text, "spans": sorted(spans, key=lambda span: span["start"])}
    card["event_time"] = card.pop("time")
    return card if readable.text == sent else card | {"sent": sent}


def readable_of(card: dict[str, Any]) -> Readable:
    """Return the map between a card's text and the text as it was sent."""
    return Readable(card["sent"], card["parts"]) if "sent" in card else Readable(card["text"], None)


def card_entry(card: dict[str, Any], time: float) -> Entry:
    if not 0 <= (worst := _severity(card)) <= _WORST:
        raise ValueError("the scores are not probabilities")
    fields = _flattened(card["extra"])
    extra = dict(islice(fields, _MOST_FIELDS))
    card = card | {"extra": extra, "author": card.get("author") or author_in(extra)}
    if left_out := sum(1 for _ in fields):
        card["fields_left_out"] = left_out
    whole = encode_json(card)
    is_short = len(card["text"]) <= _EXCERPT_CHARACTERS and len(whole) <= _BRIEF_BYTES
    source = card.get("source") and Source.model_validate(card["source"])
    step = Step.EDIT if card.get("edited") else Step.POST
    is_queued = card["flagged"] or not card["model"]
    return Entry(
        key=key_of(card["id"], card.get("sent", card["text"])),
        time=time,
        version=str(card["model"]["version"]) if card["model"] else "",
        flagged=MARKED if card.get("action") == "mark" else QUEUED if is_queued else SAMPLED,
        label=card["label"] or "",
        mildness=round(10_000 * (_WORST - worst)),
        brief=whole if is_short else encode_json(excerpt(card)),
        terms=terms_of(card),
        whole=None if is_short else whole,
        id_digest=id_digest(card["id"]),
        author_digest=author_digest(card["author"]),
        moment=Moment.of(step, card.get("event_time"), source).encode(),
    )


def author_in(extra: dict[str, Any]) -> str | None:
    """Find the author among the kept fields of a post that names none itself."""
    fields = dict(islice(_flattened(extra), _MOST_FIELDS))
    likely = next((value for name, value in fields.items() if _AUTHOR.fullmatch(name)), "")
    return fields.get("author", likely)[:MAX_NAME] or None


def _severity(card: dict[str, Any]) -> float:
    """Danger to life comes first. Most other flagged posts are surely abusive, so hate is next.

    Any other harm ranks with a plain insult, and a platform's own term or rule above that.
    """
    if not (scores := card["scores"]):
        return _UNEXPLAINED_SEVERITY
    kinds, reasons = card["categories"] or {}, card.get("reasons", ())
    if not all(0 <= score <= 1 for score in (scores[HARMLESS], *kinds.values())):
        return -1
    abuse = 1 - scores[HARMLESS] + max(scores.get("hate", 0), kinds.get("threat", 0))
    if not card["flagged"] or card.get("action") == "mark":
        return float(abuse / 2)
    named = {reason.get("name") for reason in reasons}
    dangers = (kinds.get(n, 0) for n in _DANGERS if n in named or kinds.get(n, 0) >= LIKELY)
    if (danger := max(dangers, default=None)) is not None:
        return float(_WORST - 1 + danger)
    is_platforms = any("term" in reason for reason in reasons) or (
        card["label"] == HARMLESS and not (card.get("harms") or "abuse" in named)
    )
    harms = (kinds.get(name, 0) for name in card.get("harms", ()))
    return float(max([abuse, _UNEXPLAINED_SEVERITY * is_platforms, *harms]))


def excerpt(card: dict[str, Any]) -> dict[str, Any]:
    """Return a card cut down to the text around its first span."""
    text, spans = card["text"], card["spans"]
    start = max(0, spans[0]["start"] - _LEAD_CHARACTERS) if spans else 0
    if start:  # on to the next word, if one starts before the span
        start = max(start, text.find(" ", start, start + _LEAD_CHARACTERS) + 1)
    end = start + _EXCERPT_CHARACTERS
    before, after = "…" * (start > 0), "…" * (end < len(text))
    shift = len(before) - start
    return {name: value for name, value in card.items() if name not in ("sent", "parts")} | {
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
    details: dict[str, object] = {
        "reviewer": review.reviewer[:_NAME_CHARACTERS],
        "spans": None if ranges is None else as_spans(ranges),
    }
    if review.upheld:
        details["upheld"] = review.upheld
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


def as_spans(ranges: Iterable[tuple[int, int]]) -> list[dict[str, int]]:
    """Another dashboard's spans may be in any order, and overlap."""
    return [{"start": start, "end": end} for start, end in apart(ranges)]
