"""The posts of the store, as moderators see them."""

import json
import sqlite3
from collections.abc import Iterator
from typing import Any

from madstream.models.post import chunks
from madstream.web.search import SAMPLE, Filters
from madstream.web.store import FIRST_REVIEWED, Store

Card = dict[str, Any]

_SAMPLE_EVERY = 10
_PLACES = {
    "open": (0, FIRST_REVIEWED),
    "reviewed": (FIRST_REVIEWED, 2 * FIRST_REVIEWED),
    "all": (0, 2 * FIRST_REVIEWED),
}
_FACTS = "posts.key, posts.time, revision, decisions.label, decisions.time"
_WHOLE = f"{_FACTS}, coalesce(whole, brief), details"
# Without the spans, of which a long post can have thousands.
_BRIEF = f"{_FACTS}, brief, CAST(json_remove(CAST(details AS TEXT), '$.spans') AS BLOB)"
_MATCHES = (
    "FROM search CROSS JOIN posts ON place = search.rowid LEFT JOIN decisions USING (key) "
    "WHERE search MATCH ? AND search.rowid >= ? AND search.rowid < ? ORDER BY search.rowid"
)


def view(store: Store, filters: Filters, limit: int) -> dict[str, Any]:
    """Return the first `limit` posts that pass the filters, and the counts of all posts."""
    with store.reading() as db:
        open_, samples, reviewed = db.execute(
            "SELECT total(posts) FILTER (WHERE decided = ''), "
            "total(posts) FILTER (WHERE decided = '' AND NOT flagged), "
            "total(posts) FILTER (WHERE decided != '') FROM tallies"
        ).fetchone()
        versions = db.execute(
            "SELECT DISTINCT version FROM tallies WHERE posts AND version != ''"
        ).fetchall()
        if filters.state == "open" and filters.kind is None:
            flagged, sampled = (
                _first(db, f'({filters.expression()}) {joint} "{SAMPLE}"', "open", limit + 1)
                for joint in ("NOT", "AND")
            )
            cards = weave(flagged, sampled, int(reviewed))
        else:
            cards = _first(db, filters.expression(), filters.state, limit + 1)
    return {
        "posts": cards[:limit],
        "more": len(cards) > limit,
        "counts": {"open": int(open_), "samples": int(samples), "reviewed": int(reviewed)},
        "versions": sorted(int(version) for (version,) in versions),
    }


def weave(flagged: list[Card], samples: list[Card], decisions: int) -> list[Card]:
    """Make every tenth post a sample, which would never be reached behind a backlog.

    Each decision moves the samples up by one, or flagged posts would refill the places above them.
    """
    cards = list(flagged)
    for number, sample in enumerate(samples):
        cards.insert((-1 - decisions) % _SAMPLE_EVERY + number * _SAMPLE_EVERY, sample)
    return cards


def _first(db: sqlite3.Connection, expression: str, state: str, limit: int) -> list[Card]:
    arguments = [expression, *_PLACES[state], limit]
    return [_card(*row) for row in db.execute(f"SELECT {_BRIEF} {_MATCHES} LIMIT ?", arguments)]


def find(store: Store, key: str) -> Card | None:
    with store.reading() as db:
        query = f"SELECT {_WHOLE} FROM posts LEFT JOIN decisions USING (key) WHERE key = ?"
        return next((_card(*row) for row in db.execute(query, [key])), None)


def pages(store: Store, filters: Filters) -> Iterator[list[Card]]:
    """Yield every post that passes, whole. Between pages it holds nothing open."""
    start, end = _PLACES[filters.state]
    while True:
        with store.reading() as db:
            query = f"SELECT place, {_WHOLE} {_MATCHES}"
            rows = db.execute(query, [filters.expression(), start, end])
            page = next(chunks(rows, lambda row: len(row[-2]), most_items=500), None)
        if page is None:
            return
        start = page[-1][0] + 1
        yield [_card(*row[1:]) for row in page]


def _card(
    key: str,
    time: float,
    revision: int | None,
    label: str | None,
    decided_at: float | None,
    post: bytes,
    details: bytes,
) -> Card:
    """`decided_at` is also that of a withdrawal, which the next decision must come after."""
    card: Card = json.loads(post)
    return card | {
        "key": key,
        "time": time,
        "revision": revision or 0,
        "decided_at": decided_at,
        "decision": {"label": label, **json.loads(details)} if label else None,
    }
