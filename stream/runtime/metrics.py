"""Every Prometheus metric. docs/guides/operations.md lists them, and docker/ alerts on them."""

import time
from collections import Counter as Tally
from collections.abc import Iterable, Mapping
from typing import Any, get_args

import prometheus_client
from prometheus_client import Counter, Gauge, Histogram

from madstream.messages.dead_letter import Expired
from madstream.messages.decision import Action, Decision
from madstream.messages.errors import STREAM_REASONS, Reason
from madstream.messages.event import Delete, Skipped
from madstream.models.roles import Mode

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 1800)

POSTS = Counter(
    "madstream_posts_total", "Posts whose verdict the broker has acked", ["label", "model_version"]
)
FLAGGED = Counter(
    "madstream_flagged_posts_total", "Those of them that the policy flags", ["model_version"]
)
ACTIONS = Counter("madstream_actions_total", "The same posts, by the policy's action", ["action"])
DELETES = Counter("madstream_deletes_total", "Deletes that the broker has acked")
SKIPPED = Counter("madstream_skipped_events_total", "Events that are about no post")
POLICY_INVALID = Gauge(
    "madstream_policy_invalid", "1 while the policy's files are invalid, and the old one stays"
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
for _action in get_args(Action):
    ACTIONS.labels(_action)
for _mode in get_args(Mode):
    CANDIDATE_MISSES.labels(_mode)


def count_decisions(published: Iterable[tuple[Decision, float]]) -> None:
    """Each comes with its post's Kafka timestamp."""
    by_version: dict[int, list[Decision]] = {}
    now = time.time()
    for decision, timestamp in published:
        by_version.setdefault(decision.model.version, []).append(decision)
        if timestamp > 0:  # a producer may give none
            END_TO_END.observe(max(0, now - timestamp))
    for version, decisions in by_version.items():
        for label, count in Tally(decision.label for decision in decisions).items():
            POSTS.labels(label, version).inc(count)
        for action, count in Tally(decision.action for decision in decisions).items():
            ACTIONS.labels(action).inc(count)
        FLAGGED.labels(version).inc(sum(decision.flagged for decision in decisions))
        scores = SCORES.labels(version)
        for decision in decisions:
            scores.observe(decision.abuse)


def count_other_events(events: Iterable[Delete | Skipped]) -> None:
    counts = Tally(map(type, events))
    DELETES.inc(counts[Delete])
    SKIPPED.inc(counts[Skipped])


def count_dead_letters(inputs: Iterable[tuple[bytes, Reason]]) -> None:
    for value, reason in inputs:
        DEAD_LETTERS.labels(reason).inc()
        if isinstance(value, Expired):
            EXPIRED.inc(value.offsets)


def show_lag(lag: Mapping[Any, int]) -> None:
    LAG.clear()  # another agent now reports the partitions that this one gave up
    for (topic, partition), offsets in lag.items():
        LAG.labels(topic, partition).set(offsets)
