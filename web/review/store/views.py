"""The posts of the store, as moderators see them."""

import json
import sqlite3
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from madstream.messages.chunks import chunks
from madstream.web.review.store.database import Store
from madstream.web.review.store.entries import MARKED, SAMPLED, as_spans, excerpt, readable_of
from madstream.web.review.store.rows import FIRST_REVIEWED
from madstream.web.review.store.search import SAMPLE, Filters

Card = dict[str, Any]

_SAMPLE_EVERY = 10
_PLACES = {
    "open": (0, FIRST_REVIEWED),
    "reviewed": (FIRST_REVIEWED, 2 * FIRST_REVIEWED),
    "all": (0, 2 * FIRST_REVIEWED),
}
_FACTS = "posts.key, posts.time, fate, revision, decisions.label, decisions.time"
_WHOLE = f"{_FACTS}, coalesce(whole, brief), details"
_MATCHING = "search MATCH ? AND search.rowid >= ? AND search.rowid < ?"
_MATCHES = (
    "FROM search CROSS JOIN posts ON place = search.rowid LEFT JOIN decisions USING (key) "
    f"WHERE {_MATCHING} ORDER BY search.rowid"
)
_MOST_COUNTED = 10_000
_PAGE_POSTS = 500


def view(store: Store, filters: Filters, limit: int) -> dict[str, Any]:
    """Return the first `limit` posts that pass the filters, and the counts of all posts."""
    with store.reading() as db:
        totals = db.execute(
            f"SELECT total(posts) FILTER (WHERE decided = '' AND flagged != {MARKED}), "
            f"total(posts) FILTER (WHERE decided = '' AND flagged = {SAMPLED}), "
            f"total(posts) FILTER (WHERE decided = '' AND flagged = {MARKED}), "
            "total(posts) FILTER (WHERE decided != '') FROM tallies"
        ).fetchone()
        counts = dict(zip(("open", "samples", "marked", "reviewed"), map(int, totals), strict=True))
        versions = db.execute(
            "SELECT DISTINCT version FROM tallies WHERE posts AND version != ''"
        ).fetchall()
        if filters.state == "open" and filters.kind is None:
            flagged, sampled = (
                _first(db, f"({filters.expression()}) {joint} {SAMPLE}", "open", limit + 1)
                for joint in ("NOT", "AND")
            )
            cards = weave(flagged, sampled, counts["reviewed"])
        else:
            cards = _first(db, filters.expression(), filters.state, limit + 1)
        matches = _count(db, filters) if filters.narrows else None
        known = _names(db)
    return {
        "matches": matches and min(matches, _MOST_COUNTED),
        "more_match": (matches or 0) > _MOST_COUNTED,
        "posts": cards[:limit],
        "more": len(cards) > limit,
        "counts": counts,
        "versions": sorted(int(version) for (version,) in versions),
        "names": known,
    }


def names(store: Store) -> dict[str, list[str]]:
    """Return each `label`, `category` and `target` that a verdict has had, the oldest first."""
    with store.reading() as db:
        return _names(db)


def _names(db: sqlite3.Connection) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for kind, name in db.execute("SELECT kind, name FROM names ORDER BY rowid"):
        found.setdefault(kind, []).append(name)
    return found


def weave(flagged: list[Card], samples: list[Card], decisions: int) -> list[Card]:
    """Make every tenth post a sample, which would never be reached behind a backlog.

    Each decision moves the samples up by one, or flagged posts would refill the places above them.
    """
    cards = list(flagged)
    for number, sample in enumerate(samples):
        cards.insert((-1 - decisions) % _SAMPLE_EVERY + number * _SAMPLE_EVERY, sample)
    return cards


def _count(db: sqlite3.Connection, filters: Filters) -> int:
    query = f"SELECT count(*) FROM (SELECT 1 FROM search WHERE {_MATCHING} LIMIT ?)"
    arguments = [filters.expression(), *_PLACES[filters.state], _MOST_COUNTED + 1]
    return int(db.execute(query, arguments).fetchone()[0])


def _first(db: sqlite3.Connection, expression: str, state: str, limit: int) -> list[Card]:
    query = f"SELECT {_FACTS}, brief, details {_MATCHES} LIMIT ?"
    rows = db.execute(query, [expression, *_PLACES[state], limit]).fetchall()
    return [_as_corrected(db, _card(*row)) for row in rows]


def _as_corrected(db: sqlite3.Connection, brief: Card) -> Card:
    """A row shows a moderator's spans, if there are any, in the excerpt that they are in."""
    if not brief["decision"] or (spans := brief["decision"].pop("spans")) is None:
        return brief
    query = "SELECT coalesce(whole, brief) FROM posts WHERE key = ?"
    (whole,) = db.execute(query, [brief["key"]]).fetchone()
    card = json.loads(whole)
    return brief | excerpt(card | {"spans": _shown(card, spans)})


def _shown(card: Card, spans: list[dict[str, int]]) -> list[dict[str, int]]:
    """A decision's spans index the text as it was sent."""
    ranges = readable_of(card).as_shown((span["start"], span["end"]) for span in spans)
    return as_spans(chain(*ranges))


def _whole_card(row: Sequence[Any]) -> Card:
    card = _card(*row)
    if (decision := card["decision"]) and decision["spans"]:
        decision["spans"] = _shown(card, decision["spans"])
    return card


def find(store: Store, key: str) -> Card | None:
    with store.reading() as db:
        query = f"SELECT {_WHOLE} FROM posts LEFT JOIN decisions USING (key) WHERE key = ?"
        return next(map(_whole_card, db.execute(query, [key])), None)


def replaced_decision(store: Store, key: str, revision: int) -> Card | None:
    """Return what stood on a post at an earlier revision, if anything did."""
    with store.reading() as db:
        query = "SELECT label, details FROM replaced WHERE key = ? AND revision = ?"
        label, details = db.execute(query, [key, revision]).fetchone() or (None, b"")
    return {"label": label, **json.loads(details)} if label else None


def matching(store: Store, filters: Filters) -> Sequence[int]:
    """Return the number of every post that passes now. Decisions move posts, and not numbers."""
    with store.reading() as db:
        query = f"SELECT number {_MATCHES}"
        rows = db.execute(query, [filters.expression(), *_PLACES[filters.state]])
        return array("q", (number for (number,) in rows))


def pages(store: Store, numbers: Sequence[int]) -> Iterator[list[Card]]:
    """Yield those posts, whole, but for any that have expired. Between pages nothing is held."""
    query = (
        f"SELECT asked.key, {_WHOLE} FROM json_each(?) AS asked CROSS JOIN posts ON number = value "
        "LEFT JOIN decisions ON decisions.key = posts.key"
    )
    done = 0
    while asked := list(numbers[done : done + _PAGE_POSTS]):
        with store.reading() as db:
            page = next(chunks(db.execute(query, [json.dumps(asked)]), lambda r: len(r[-2])), [])
        done += page[-1][0] + 1 if page else len(asked)
        yield [_whole_card(row[1:]) for row in page]


def _card(
    key: str,
    time: float,
    fate: str | None,
    revision: int | None,
    label: str | None,
    decided_at: float | None,
    post: bytes,
    details: bytes,
) -> Card:
    """`decided_at` and `decided_by` are also those of a withdrawal."""
    card: Card = json.loads(post)
    about = json.loads(details) if revision else {}
    return card | {
        "key": key,
        "time": time,
        "fate": fate,
        "revision": revision or 0,
        "decided_at": decided_at,
        "decided_by": about.get("restored_by") or about.get("reviewer"),
        "decision": {"label": label, **about} if label else None,
    }
