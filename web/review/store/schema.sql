-- What the store has had since format 1. upgrades.py adds the rest.

CREATE TABLE posts (
    number INTEGER PRIMARY KEY,
    key TEXT NOT NULL UNIQUE,
    place INTEGER UNIQUE, -- in the queue, and the post's row in `search`
    decided TEXT NOT NULL DEFAULT '', -- the label of the decision that stands
    time REAL NOT NULL,
    version TEXT NOT NULL,
    flagged INTEGER NOT NULL,
    label TEXT NOT NULL,
    mildness INTEGER NOT NULL,
    brief BLOB NOT NULL,
    terms TEXT NOT NULL,
    whole BLOB -- last, so that a list reads none of it
);
CREATE INDEX posts_by_time ON posts (time);

-- The latest decision on each post, which may come before the post does.
CREATE TABLE decisions (
    revision INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT NOT NULL UNIQUE,
    id BLOB NOT NULL,
    time REAL NOT NULL,
    "offset" INTEGER NOT NULL,
    received REAL NOT NULL,
    label TEXT, -- null once withdrawn
    details BLOB NOT NULL
);
CREATE INDEX decisions_by_id ON decisions (id);
CREATE INDEX decisions_by_age ON decisions (received);

-- Counts of `posts`, so that no view counts rows.
CREATE TABLE tallies (
    version TEXT, flagged INTEGER, label TEXT, decided TEXT, posts INTEGER NOT NULL,
    PRIMARY KEY (version, flagged, label, decided)
) WITHOUT ROWID;

CREATE TRIGGER count_new AFTER INSERT ON posts BEGIN
    INSERT INTO tallies VALUES (new.version, new.flagged, new.label, new.decided, 1)
        ON CONFLICT DO UPDATE SET posts = posts + excluded.posts;
END;
CREATE TRIGGER count_decided AFTER UPDATE ON posts WHEN old.decided != new.decided BEGIN
    INSERT INTO tallies VALUES
        (old.version, old.flagged, old.label, old.decided, -1),
        (new.version, new.flagged, new.label, new.decided, 1)
        ON CONFLICT DO UPDATE SET posts = posts + excluded.posts;
END;
CREATE TRIGGER count_expired AFTER DELETE ON posts BEGIN
    INSERT INTO tallies VALUES (old.version, old.flagged, old.label, old.decided, -1)
        ON CONFLICT DO UPDATE SET posts = posts + excluded.posts;
END;

CREATE TABLE traffic (
    minute INTEGER, kind TEXT, count INTEGER NOT NULL, PRIMARY KEY (minute, kind)
) WITHOUT ROWID;

-- The next offset to read. It is saved with what was read, so that nothing counts twice.
CREATE TABLE positions (
    topic TEXT, "partition" INTEGER, next INTEGER NOT NULL, PRIMARY KEY (topic, "partition")
) WITHOUT ROWID;

CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
