"""The figures of the overview: those of the store, and the versions' roles."""

import sqlite3
from collections import Counter
from typing import Any

from madstream.stream.triton.client import TritonClient
from madstream.web.review.store.database import Store
from madstream.web.review.store.intake import DEAD, EXPIRED, FLAGGED, POSTS, UNREADABLE
from madstream.web.review.store.rows import HARMFUL

_POINTS = 60


def figures(store: Store, minutes: int, now: float) -> dict[str, Any]:
    """Sum up the last `minutes` of traffic, and all the decisions that the store holds."""
    step, minute = max(1, minutes // _POINTS), int(now // 60)
    first = minute + 1 - step * _POINTS
    with store.reading() as db:
        rows = db.execute(
            "SELECT (minute - ?1) / ?2 AS point, kind, sum(count) FROM traffic "
            "WHERE minute >= ?1 GROUP BY point, kind",
            [first, step],
        ).fetchall()
        (recent,) = db.execute(
            "SELECT total(count) FROM traffic WHERE minute >= ? AND kind = ?", [minute - 1, POSTS]
        ).fetchone()
        agreement = _agreement(db)
    points = [Counter[str]() for _ in range(_POINTS)]
    for point, kind, count in rows:
        points[min(point, _POINTS - 1)][kind] += count  # an agent's clock may be ahead of ours
    totals = sum(points, Counter[str]())
    return {
        "per_second": recent / (60 + now % 60),
        "posts": totals[POSTS],
        "flagged": totals[FLAGGED],
        "unreadable": totals[UNREADABLE],
        "expired": totals[EXPIRED],
        "dead": {kind.removeprefix(DEAD): n for kind, n in totals.items() if kind.startswith(DEAD)},
        "step_minutes": step,
        "points": [
            {"time": 60 * (first + n * step), "posts": one[POSTS], "flagged": one[FLAGGED]}
            for n, one in enumerate(points)
        ],
        "agreement": agreement,
    }


async def roles(triton: TritonClient, latest_versions: list[int]) -> dict[str, Any]:
    """Only Triton knows the roles. A verdict's version may be the live one, or a canary."""
    found = triton.roles
    known: dict[str, Any] = found.model_dump() if found else {"live": None, "candidate": None}
    if found and (trial := found.candidate):
        known["candidate"] |= {
            "answers": trial.mode == "shadow" or await triton.answers(trial),
            "scored": latest_versions.count(trial.version),
            "of": len(latest_versions),
        }
    return known | {"can_score": triton.can_score}


def _agreement(db: sqlite3.Connection) -> list[dict[str, int]]:
    rows = db.execute(
        """SELECT CAST(version AS INTEGER) AS version,
            sum(posts) AS reviewed,
            sum(posts * (label = iif(decided = ?, 'normal', decided))) AS same_label,
            sum(posts * (flagged != 0)) AS flags,
            sum(posts * (flagged AND decided != 'normal')) AS flags_upheld,
            sum(posts * (NOT flagged)) AS samples,
            sum(posts * (NOT flagged AND decided != 'normal')) AS samples_abusive
        FROM tallies WHERE decided != '' AND version != '' AND posts
        GROUP BY version ORDER BY 1 DESC""",
        [HARMFUL],
    )
    names = [column[0] for column in rows.description]
    return [dict(zip(names, row, strict=True)) for row in rows]
