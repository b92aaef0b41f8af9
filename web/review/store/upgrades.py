"""Bring a store to today's format. A change to its tables, cards or terms needs a new step."""

import json
import sqlite3
from pathlib import Path

from madstream.web.review.store.entries import card_entry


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
    for (number,) in db.execute("SELECT number FROM posts").fetchall():
        query = "SELECT coalesce(whole, brief), time FROM posts WHERE number = ?"
        card, time = db.execute(query, [number]).fetchone()
        entry = card_entry(json.loads(card), time)
        db.execute(
            "UPDATE posts SET brief = ?, terms = ?, whole = ? WHERE number = ?",
            [entry.brief, entry.terms, entry.whole, number],
        )
    db.execute("INSERT INTO search (rowid, terms) SELECT place, terms FROM posts ORDER BY place")


def _to_3(db: sqlite3.Connection) -> None:
    """List the names that verdicts have had. Until this format, no verdict had any but these."""
    db.execute("CREATE TABLE names (kind TEXT, name TEXT, UNIQUE (kind, name))")
    for kind, names in [
        ("label", "normal offensive hate"),
        ("category", "insult threat profanity identity_attack"),
        ("target", "untargeted individual group other"),
    ]:
        db.executemany("INSERT INTO names VALUES (?, ?)", [(kind, one) for one in names.split()])


_STEPS = [_to_1, _to_2, _to_3]
FORMAT = len(_STEPS)


def upgrade(db: sqlite3.Connection, found: int) -> None:
    """Call it inside a transaction. A new file has format 0."""
    for step in _STEPS[found:]:
        step(db)
    db.execute(f"PRAGMA user_version = {FORMAT}")
