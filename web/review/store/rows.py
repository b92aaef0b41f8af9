"""Write the rows of posts and decisions, and keep the queue and the index in step with them."""

import json
import sqlite3
from collections.abc import Iterable

from madstream.web.review.store.entries import MARKED, QUEUED, SAMPLED, Entry, StoredReview
from madstream.web.review.store.intake import Tombstone
from madstream.web.review.store.moments import Moment

# Open posts have the places below this one, worst first; reviewed ones those above, latest first.
FIRST_REVIEWED = 2**61
CHOSEN = "number IN (SELECT value FROM json_each(?))"
# In the column `decided`: the label is normal, and the moderator confirmed a harm.
HARMFUL = "harmful"

_COLUMNS, _MARKS = ", ".join(Entry._fields), ", ".join("?" * len(Entry._fields))


def insert(db: sqlite3.Connection, entry: Entry, number: int | None = None) -> bool:
    """A copy replaces what there was of its post before only if it asks more of a moderator."""
    statement = (
        f"INSERT INTO posts (number, {_COLUMNS}) VALUES (?, {_MARKS}) ON CONFLICT DO NOTHING"
    )
    if db.execute(statement, [number, *entry]).rowcount:
        return True
    query = "SELECT number, flagged, version, moment FROM posts WHERE key = ?"
    number, flagged, version, moment = db.execute(query, [entry.key]).fetchone()
    if not Moment.decode(entry.moment).follows(Moment.decode(moment)):
        entry = entry._replace(moment=moment)
    if _need(entry.flagged, entry.version) > _need(flagged, version):
        _delete(db, json.dumps([number]))
        return insert(db, entry, number)
    db.execute("UPDATE posts SET moment = ? WHERE number = ?", [entry.moment, number])
    return False


def _need(flagged: int, version: str) -> int:
    return {SAMPLED: 0, MARKED: 1, QUEUED: 2}[flagged] if version else 0


def remove(db: sqlite3.Connection, numbers: Iterable[int]) -> int:
    """Delete posts, with the decisions that an undo could have put back."""
    chosen = json.dumps(list(numbers))
    db.execute(
        f"DELETE FROM replaced WHERE key IN (SELECT key FROM posts WHERE {CHOSEN})", [chosen]
    )
    return _delete(db, chosen)


def _delete(db: sqlite3.Connection, numbers: str) -> int:
    _unindex(db, numbers)
    return db.execute(f"DELETE FROM posts WHERE {CHOSEN}", [numbers]).rowcount


def apply(db: sqlite3.Connection, review: StoredReview | Tombstone) -> list[str]:
    """Let a review stand if it is the latest, and return the keys of the posts that it changes."""
    if isinstance(review, Tombstone):
        # New rows, since a revision must change with the decision.
        statement = (
            "REPLACE INTO decisions SELECT NULL, key, id, time, ?2, received, NULL, details "
            'FROM decisions WHERE id = ?1 AND label IS NOT NULL AND "offset" < ?2 RETURNING key'
        )
    else:
        db.execute(
            "INSERT OR IGNORE INTO replaced SELECT key, revision, decisions.label, details "
            "FROM decisions JOIN posts USING (key) WHERE key = ?",
            [review.key],
        )
        statement = (
            "REPLACE INTO decisions SELECT NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7 WHERE NOT EXISTS "
            '(SELECT 1 FROM decisions WHERE key = ?1 AND (time, "offset") >= (?3, ?4)) '
            "RETURNING key"
        )
    return [key for (key,) in db.execute(statement, review)]


def place(db: sqlite3.Connection, keys: list[str]) -> None:
    """Put these posts where they belong in the queue, and so in the index."""
    (numbers,) = db.execute(
        "SELECT json_group_array(number) FROM posts WHERE key IN (SELECT value FROM json_each(?))",
        [json.dumps(keys)],
    ).fetchone()
    _unindex(db, numbers)
    standing = "FROM decisions WHERE decisions.key = posts.key AND decisions.label IS NOT NULL"
    is_harm = "decisions.label = 'normal' AND json_type(CAST(details AS TEXT), '$.upheld') NOTNULL"
    decided = f"iif({is_harm}, '{HARMFUL}', decisions.label)"
    db.execute(
        f"UPDATE posts SET decided = coalesce((SELECT {decided} {standing}), ''), "
        f"place = coalesce((SELECT {2 * FIRST_REVIEWED} - revision {standing}), "
        f"(mildness << 44) + number) WHERE {CHOSEN}",
        [numbers],
    )
    # FTS5 starts a new segment whenever a row is lower than the last, hence the order.
    db.execute(
        f"INSERT INTO search (rowid, terms) SELECT place, terms FROM posts WHERE {CHOSEN} "
        "ORDER BY +place",
        [numbers],
    )


def _unindex(db: sqlite3.Connection, numbers: str) -> None:
    db.execute(
        "INSERT INTO search (search, rowid, terms) SELECT 'delete', place, terms FROM posts "
        f"WHERE {CHOSEN} AND +place IS NOT NULL ORDER BY +place",
        [numbers],
    )
