"""Take out of the store what a platform has edited, deleted or erased."""

import json
import sqlite3
import time

from madstream.messages.erasure import Erasure
from madstream.web.review.store import rows
from madstream.web.review.store.entries import Entry
from madstream.web.review.store.moments import Change, Moment

# Writing the index anew takes seconds, and a large platform deletes posts all the time.
_SCRUB_DELETES_SECONDS = 3600
_ANY_OF = "IN (SELECT value FROM json_each(?))"


def note(db: sqlite3.Connection, change: Change) -> None:
    """Keep each post's latest change, since the post itself may be read after it."""
    known = db.execute("SELECT moment FROM changes WHERE id = ?", [change.id]).fetchone()
    if not (known and Moment.decode(known[0]).follows(change.moment)):
        values = change.id, change.key, change.moment.encode(), change.received
        db.execute("REPLACE INTO changes VALUES (?, ?, ?, ?)", values)


def drop_outdated(db: sqlite3.Connection, ids: list[str], keys: list[str]) -> None:
    """Of the posts with these ids or keys, remove those that a change has overtaken.

    One with a decision stays, and says what became of it.
    """
    found = db.execute(
        "SELECT number, posts.moment, changes.moment, changes.key, changes.key IS posts.key, "
        "EXISTS (SELECT 1 FROM decisions WHERE key = posts.key AND decisions.label NOTNULL) "
        f"FROM posts CROSS JOIN changes ON id = id_digest WHERE id_digest {_ANY_OF} "
        f"OR posts.key {_ANY_OF}",
        [json.dumps(ids), json.dumps(keys)],
    ).fetchall()
    gone = []
    for number, own, latest, new_key, is_current, is_decided in found:
        is_outdated = not (is_current or Moment.decode(own).follows(Moment.decode(latest)))
        if is_decided:
            fate = ("replaced" if new_key else "deleted") if is_outdated else None
            db.execute("UPDATE posts SET fate = ? WHERE number = ?", [fate, number])
        elif is_outdated:
            gone.append(number)
    if gone:
        rows.remove(db, gone)
        _scrub_by(db, time.time() + _SCRUB_DELETES_SECONDS)


def erase(db: sqlite3.Connection, erasure: Erasure) -> None:
    reach = erasure.model_copy(update={"digests": []}).model_dump_json()
    db.executemany(
        "INSERT OR IGNORE INTO erasures VALUES (?, ?)", [(d, reach) for d in erasure.digests]
    )
    found = db.execute(
        f"SELECT number, key, time, moment FROM posts WHERE key {_ANY_OF} "
        f"OR id_digest {_ANY_OF} OR author_digest {_ANY_OF}",
        [json.dumps(erasure.digests)] * 3,
    ).fetchall()
    named = set(erasure.digests)
    gone = {
        number: key
        for number, key, when, moment in found
        if key in named or erasure.covers(when, Moment.decode(moment).source)
    }
    db.execute(f"DELETE FROM decisions WHERE key {_ANY_OF}", [json.dumps([*named, *gone.values()])])
    rows.remove(db, gone)
    _scrub_by(db, 0)  # even with none, for the words of a post that was deleted before


def is_erased(db: sqlite3.Connection, entry: Entry) -> bool:
    query = "SELECT digest, reach FROM erasures WHERE digest IN (?, ?, ?)"
    return any(
        digest == entry.key
        or Erasure.model_validate_json(reach).covers(entry.time, Moment.decode(entry.moment).source)
        for digest, reach in db.execute(query, [entry.key, entry.id_digest, entry.author_digest])
    )


def _scrub_by(db: sqlite3.Connection, deadline: float) -> None:
    db.execute(
        "INSERT INTO facts VALUES ('scrub', ?1) "
        "ON CONFLICT DO UPDATE SET value = min(CAST(value AS REAL), ?1)",
        [deadline],
    )


def scrub(db: sqlite3.Connection) -> None:
    """If it is due, rid the index and the log of removed posts' words, which both would keep."""
    query = "SELECT 1 FROM facts WHERE name = 'scrub' AND CAST(value AS REAL) <= ?"
    if not db.execute(query, [time.time()]).fetchone():
        return
    db.execute("INSERT INTO search (search) VALUES ('optimize')")
    db.commit()
    is_busy, *_ = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    if not is_busy:
        db.execute("DELETE FROM facts WHERE name = 'scrub'")
