"""Bring a store to today's format. A change to its tables, cards or terms needs a new step."""

import json
import sqlite3
from pathlib import Path

from madstream.web.review.store.entries import Entry, card_entry
from madstream.web.review.store.rows import place


def _to_1(db: sqlite3.Connection) -> None:
    statement = ""
    for line in Path(__file__).with_name("schema.sql").read_text("utf-8").splitlines(True):
        if sqlite3.complete_statement(statement := statement + line):
            db.execute(statement)
            statement = ""


def _to_2(db: sqlite3.Connection) -> None:
    """Keep replaced decisions, for undo, and index words in order, with no stemming."""
    db.execute(
        "CREATE TABLE replaced (key TEXT, revision INTEGER, label TEXT, details BLOB NOT NULL, "
        "PRIMARY KEY (key, revision)) WITHOUT ROWID"
    )
    db.execute("DROP TABLE IF EXISTS search")
    # It yields its matches by row, which is by place, so a view stops at its last post.
    db.execute(
        "CREATE VIRTUAL TABLE search USING fts5 "
        """(terms, content = '', columnsize = 0, tokenize = "ascii tokenchars ':_'")"""
    )


def _to_3(db: sqlite3.Connection) -> None:
    """List the names that verdicts have had. Until this format, no verdict had any but these."""
    db.execute("CREATE TABLE names (kind TEXT, name TEXT, UNIQUE (kind, name))")
    for kind, names in [
        ("label", "normal offensive hate"),
        ("category", "insult threat profanity identity_attack"),
        ("target", "untargeted individual group other"),
    ]:
        db.executemany("INSERT INTO names VALUES (?, ?)", [(kind, one) for one in names.split()])


def _to_4(db: sqlite3.Connection) -> None:
    """Find posts by id and by author, and keep edits, deletes and erasures."""
    for column in ("id_digest", "author_digest", "moment", "fate"):
        db.execute(f"ALTER TABLE posts ADD COLUMN {column} TEXT")
    for statement in [
        "INDEX posts_by_id ON posts (id_digest)",
        "INDEX posts_by_author ON posts (author_digest)",
        "TABLE changes (id TEXT PRIMARY KEY, key TEXT, moment TEXT, received REAL) WITHOUT ROWID",
        "INDEX changes_by_age ON changes (received)",
        "TABLE erasures (digest TEXT, reach TEXT, PRIMARY KEY (digest, reach)) WITHOUT ROWID",
    ]:
        db.execute(f"CREATE {statement}")


def _renew_posts(db: sqlite3.Connection) -> None:
    """Give each post today's card, terms and place."""
    db.execute("INSERT INTO search (search) VALUES ('delete-all')")
    db.execute("UPDATE posts SET place = NULL")
    keys = dict(db.execute("SELECT number, key FROM posts"))
    columns = ", ".join(f"{name} = :{name}" for name in Entry._fields)
    for number in keys:
        query = "SELECT coalesce(whole, brief), time FROM posts WHERE number = ?"
        card, time = db.execute(query, [number]).fetchone()
        values = card_entry(json.loads(card), time)._asdict() | {"number": number}
        db.execute(f"UPDATE posts SET {columns} WHERE number = :number", values)
    place(db, list(keys.values()))


_STEPS = [_to_1, _to_2, _to_3, _to_4]
FORMAT = len(_STEPS)


def upgrade(db: sqlite3.Connection, found: int) -> None:
    """Call it inside a transaction. A new file has format 0."""
    for step in _STEPS[found:]:
        step(db)
    _renew_posts(db)
    db.execute(f"PRAGMA user_version = {FORMAT}")
