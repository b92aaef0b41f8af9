"""Sum up what the agents have published of a shadow."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from heapq import nlargest

import numpy as np
from pydantic import BaseModel

from madstream.stream.kafka.clients import follow, read_until
from madstream.stream.kafka.settings import BrokerSettings
from madstream.stream.kafka.topics import ensure_topics
from madstream.stream.shadow import Comparison, Disagreement, Side

_MOST_BATCHES = 20_000
_EXAMPLES = 10


class Figures(BaseModel):
    version: int
    flag_rate: float
    p50_ms: float  # of a batch
    p99_ms: float


class ShadowReport(BaseModel):
    posts: int  # that both versions scored
    batches: int
    failed_posts: int
    label_agreement: float | None = None
    flag_agreement: float | None = None
    flag_rate_change: float | None = None
    live: Figures | None = None
    shadow: Figures | None = None
    disagreements: list[Disagreement] = []


def read_comparisons(broker: BrokerSettings, topic: str) -> Iterator[Comparison]:
    ensure_topics(broker, [topic], 1)
    with follow(broker, topic, _MOST_BATCHES) as consumer:
        for record in read_until(consumer):
            with suppress(ValueError):
                yield Comparison.model_validate(json.loads((record.value or b"").decode()))


def shadow_report(comparisons: Iterable[Comparison], live: int, shadow: int) -> ShadowReport:
    ours = [c for c in comparisons if (c.live.version, c.shadow.version) == (live, shadow)]
    scored = [c for c in ours if c.shadow.seconds is not None]
    posts = sum(c.posts for c in scored)
    counts = {"posts": posts, "batches": len(scored)}
    counts["failed_posts"] = sum(c.posts for c in ours) - posts
    if not posts:
        return ShadowReport.model_validate(counts)

    def figures(sides: list[Side]) -> Figures:
        p50, p99 = 1000 * np.percentile([side.seconds or 0 for side in sides], [50, 99])
        rate = round(sum(side.flagged for side in sides) / posts, 4)
        return Figures(
            version=sides[0].version, flag_rate=rate, p50_ms=round(p50, 1), p99_ms=round(p99, 1)
        )

    before, after = figures([c.live for c in scored]), figures([c.shadow for c in scored])
    distinct = {one.text: one for c in scored for one in c.disagreements}.values()
    return ShadowReport(
        **counts,
        label_agreement=round(sum(c.same_label for c in scored) / posts, 4),
        flag_agreement=round(sum(c.same_flag for c in scored) / posts, 4),
        flag_rate_change=round(after.flag_rate - before.flag_rate, 4),
        live=before,
        shadow=after,
        disagreements=nlargest(_EXAMPLES, distinct, lambda d: abs(d.live.abuse - d.shadow.abuse)),
    )
