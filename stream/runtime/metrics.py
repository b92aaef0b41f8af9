"""Every Prometheus metric. docs/operations.md lists them, and docker/ alerts on them."""

import time
from collections import Counter as Tally
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

import prometheus_client
from prometheus_client import Counter, Gauge, Histogram

from madstream.messages.errors import STREAM_REASONS
from madstream.messages.outputs import Expired
from madstream.models.roles import Mode
from madstream.stream.routing import Output, Refused, Scored

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)

POSTS = Counter(
    "madstream_posts_total", "Posts whose verdict the broker has acked", ["label", "model_version"]
)
FLAGGED = Counter(
    "madstream_flagged_posts_total", "Those of them that the policy flags", ["model_version"]
)
SCORES = Histogram(
    "madstream_abuse_score",
    "Their probability of abuse, which is 1 - scores.normal",
    ["model_version"],
    buckets=[tenths / 10 for tenths in range(1, 11)],
)
END_TO_END = Histogram(
    "madstream_end_to_end_seconds",
    "From a post's Kafka timestamp until the broker has acked its outputs",
    buckets=_SECONDS,
)
DEAD_LETTERS = Counter(
    "madstream_dead_letters_total", "Dead letters that the broker has acked", ["reason"]
)
EXPIRED = Counter(
    "madstream_expired_posts_total", "Inputs that Kafka deleted before any agent had scored them"
)
BATCH_SIZE = Histogram(
    "madstream_batch_posts", "Inputs in a batch", buckets=[2**power for power in range(11)]
)
LAG = Gauge(
    "madstream_lag_offsets",
    "Offsets from the group's commit to the end of each partition that this agent holds",
    ["topic", "partition"],
)
INFERENCE = Histogram(
    "madstream_inference_seconds",
    "A successful request to Triton, its queue included",
    ["triton"],
    buckets=_SECONDS,
)
TRITON_UP = Gauge("madstream_triton_up", "1 while this Triton can score", ["triton"])
TRITON_FAILURES = Counter(
    "madstream_triton_failures_total", "Times that this Triton went from up to down", ["triton"]
)
CANDIDATE_MISSES = Counter(
    "madstream_candidate_misses_total",
    "Posts that were meant for a canary or a shadow, and that it did not score",
    ["mode"],
)
SEND_FAILURES = Counter("madstream_send_failures_total", "Failed attempts to publish a batch")
LIVE = Gauge("madstream_live", "1 unless the agent is stuck, as /health/live says")
READY = Gauge("madstream_ready", "1 while the agent can score, as /health/ready says")

# Prometheus sees no increase in a series that it first meets above zero.
for _reason in STREAM_REASONS:
    DEAD_LETTERS.labels(_reason)
for _mode in get_args(Mode):
    CANDIDATE_MISSES.labels(_mode)


def count_published(results: Sequence[Scored | Refused], outputs: Iterable[Output]) -> None:
    """Count inputs whose outputs the broker has acked."""
    dead = {output.received: output.reason for output in outputs if output.reason}
    for reason, count in Tally(dead.values()).items():
        DEAD_LETTERS.labels(reason).inc(count)
    EXPIRED.inc(sum(one.value.offsets for one in dead if isinstance(one.value, Expired)))
    by_version: dict[int, list[Scored]] = {}
    for one in results:
        if isinstance(one, Scored) and one.received not in dead:
            by_version.setdefault(one.verdict.model.version, []).append(one)
    now = time.time()
    for version, posts in by_version.items():
        for label, count in Tally(one.verdict.label for one in posts).items():
            POSTS.labels(label, version).inc(count)
        FLAGGED.labels(version).inc(sum(one.verdict.flagged for one in posts))
        scores = SCORES.labels(version)
        for one in posts:
            scores.observe(1 - one.verdict.scores.normal)
            if one.received.timestamp > 0:  # a producer may give none
                END_TO_END.observe(max(0, now - one.received.timestamp))


def show_lag(lag: Mapping[Any, int]) -> None:
    LAG.clear()  # another agent now reports the partitions that this one gave up
    for (topic, partition), offsets in lag.items():
        LAG.labels(topic, partition).set(offsets)
