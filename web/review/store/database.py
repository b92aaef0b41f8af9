"""The page's SQLite file. It holds nothing that did not come from the topics."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from madstream.messages.errors import MadstreamError, Unavailable
from madstream.stream.runtime.locks import locked
from madstream.web.review.store import removal, rows
from madstream.web.review.store.intake import Intake
from madstream.web.review.store.upgrades import FORMAT, upgrade

_APPLICATION = int.from_bytes(b"MADw")
_EXPIRING_ROWS = 1000
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
_REBUILD = "delete it to rebuild it from the topics, or name another with --web-store"


class Store(ExitStack):
    """Any thread may call any method, and each blocks. Readers never wait for the writer.

    Each raises Unavailable while the file cannot be used, as on a full disk.
    """

    def __init__(self, path: Path) -> None:
        """Raises MadstreamError for a file that is in use, or is no store of this release."""
        super().__init__()
        self._path = path
        self._lock = threading.Lock()
        self._is_prepared = False
        with ExitStack() as opening:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            in_use = f"another review page is using {path}: stop it, or set --web-store"
            # SQLite gives its other files the mode of this one.
            opening.enter_context(locked(path, in_use, mode=0o600))
            self._writer = opening.enter_context(
                closing(sqlite3.connect(path, check_same_thread=False))
            )
            try:
                self._prepare()
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF not in _NO_ROOM:
                    raise self._unusable(error) from None
            self.push(opening.pop_all())

    def close(self) -> None:
        with self._lock:
            super().close()

    def _prepare(self) -> None:
        with self._writer as db:
            application, found, tables = db.execute(
                "SELECT *, (SELECT count(*) FROM sqlite_master) "
                "FROM pragma_application_id, pragma_user_version"
            ).fetchone()
            if tables and application != _APPLICATION:
                raise MadstreamError(f"{self._path} is another program's: change --web-store")
            if tables and not 1 <= found <= FORMAT:
                raise MadstreamError(
                    f"{self._path} has format {found}, and this release reads {FORMAT}: "
                    f"upgrade madstream, or {_REBUILD}"
                )
            db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
                "PRAGMA cache_size = -16000; PRAGMA journal_size_limit = 64000000;"
            )
            if found < FORMAT:
                db.execute("BEGIN")
                db.execute(f"PRAGMA application_id = {_APPLICATION}")
                upgrade(db, found)
        self._is_prepared = True

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock:
                if not self._is_prepared:
                    self._prepare()
                with self._writer:
                    yield self._writer
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Yield a connection that sees one moment of the store."""
        if not self._is_prepared:
            with self._writing():
                pass
        try:
            with closing(sqlite3.connect(f"{self._path.as_uri()}?mode=ro", uri=True)) as db:
                db.execute("BEGIN")
                yield db
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from None

    def _unusable(self, error: sqlite3.DatabaseError) -> Unavailable:
        return Unavailable(
            f"cannot use {self._path} ({error}): see that its disk has room, or {_REBUILD}"
        )

    def belong_to(self, origin: str) -> None:
        """Refuse a second origin: a review would carry one cluster's post to another."""
        with self._writing() as db:
            db.execute("INSERT OR IGNORE INTO facts VALUES ('origin', ?)", [origin])
            (first,) = db.execute("SELECT value FROM facts WHERE name = 'origin'").fetchone()
        if first != origin:
            raise MadstreamError(f"{self._path} holds {first}, not {origin}: {_REBUILD}")

    def positions(self) -> dict[tuple[str, int], int]:
        with self.reading() as db:
            return {(topic, n): next_ for topic, n, next_ in db.execute("SELECT * FROM positions")}

    def add(self, intake: Intake) -> None:
        """Add all of it or, on a failure, none. A post or a review that is there is passed over."""
        with self._writing() as db:
            changed = [key for review in intake.reviews for key in rows.apply(db, review)]
            for erasure in intake.erasures:
                removal.erase(db, erasure)
            for change in intake.changes:
                removal.note(db, change)
            entries = (entry for entry in intake.entries if not removal.is_erased(db, entry))
            changed += [entry.key for entry in entries if rows.insert(db, entry)]
            removal.drop_outdated(db, [change.id for change in intake.changes], changed)
            rows.place(db, changed)
            db.executemany("INSERT OR IGNORE INTO names VALUES (?, ?)", list(intake.names))
            db.executemany(
                "INSERT INTO traffic VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET count = count + excluded.count",
                [(*when, count) for when, count in intake.traffic.items()],
            )
            db.executemany(
                "REPLACE INTO positions VALUES (?, ?, ?)",
                [(*where, next_) for where, next_ in intake.positions.items()],
            )
            if intake.erasures:
                removal.scrub(db)

    def expire(self, horizon: float) -> bool:
        """Delete some of what came before `horizon`, and return whether there may be more."""
        with self._writing() as db:
            query = "SELECT number FROM posts WHERE time < ? ORDER BY time LIMIT ?"
            posts = rows.remove(db, [n for (n,) in db.execute(query, [horizon, _EXPIRING_ROWS])])
            changes = db.execute(
                "DELETE FROM changes WHERE id IN "
                "(SELECT id FROM changes WHERE received < ? LIMIT ?)",
                [horizon, _EXPIRING_ROWS],
            ).rowcount
            db.execute("DELETE FROM traffic WHERE minute < ?", [horizon // 60])
            # A decision goes only after its post, which would otherwise look open.
            decisions = db.execute(
                "DELETE FROM decisions WHERE revision IN (SELECT revision FROM decisions "
                "WHERE received < ? AND key NOT IN (SELECT key FROM posts) LIMIT ?)",
                [horizon, _EXPIRING_ROWS],
            ).rowcount
            removal.scrub(db)
            return _EXPIRING_ROWS in (posts, changes, decisions)
