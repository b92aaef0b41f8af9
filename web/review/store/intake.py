"""Turn the records of the topics into what the store adds."""

import re
import zlib
from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from madstream.messages.errors import STREAM_REASONS
from madstream.messages.outputs import LabeledPost, UnscoredPost
from madstream.messages.review import InvalidReview, Review
from madstream.stream.kafka.dead_letters import DeadLetter
from madstream.web.review.store.entries import (
    Decision,
    Entry,
    decision_of,
    entry_of,
    read_post,
    unscored_entry,
)
from madstream.web.settings import WebSettings

POSTS, FLAGGED, UNREADABLE, EXPIRED, DEAD = "posts", "flagged", "unreadable", "expired", "dead:"
LATEST_VERDICTS = 200

# An author can bring these about, and the post must not escape moderators by that.
_FOR_REVIEW = ("text_too_long", "too_deep", "output_too_large", "model_failed")

# A quote inside a string is escaped, and `extra` comes last, so the first match is the verdict's.
_FLAGGED = re.compile(rb'"flagged": ?(true)?')
_VERSION = re.compile(rb'"version": ?(\d{1,9})')
_BAD_MESSAGE = (ValueError, RecursionError, InvalidReview)


class Tombstone(NamedTuple):
    id: bytes
    offset: int


@dataclass
class Intake:
    entries: list[Entry] = field(default_factory=list)
    reviews: list[Decision | Tombstone] = field(default_factory=list)
    traffic: Counter[tuple[int, str]] = field(default_factory=Counter)  # by minute and kind
    versions: list[int] = field(default_factory=list)  # of the latest verdicts
    positions: dict[tuple[str, int], int] = field(default_factory=dict)


def take_in(records: Iterable[Any], settings: WebSettings, horizon: float) -> Intake:
    """Read the records from after `horizon`. One that makes no sense is counted and passed over.

    Every post of the stream comes by, so only the flagged and the sampled are parsed.
    """
    intake, latest = Intake(), deque[bytes](maxlen=LATEST_VERDICTS)
    for record in records:
        if (time := record.timestamp / 1000) < horizon:
            continue
        minute = int(time // 60)
        try:
            if record.topic == settings.reviews_topic:
                intake.reviews.append(_review(record, time))
            elif record.topic == settings.dead_topic:
                _take_letter(DeadLetter.of(record), time, intake)
            elif record.value is None:
                continue
            elif record.topic == settings.flagged_topic:
                intake.entries.append(entry_of(read_post(LabeledPost, record.value), time))
            elif not (flagged := _FLAGGED.search(record.value)):
                intake.traffic[minute, UNREADABLE] += 1
            else:
                latest.append(record.value)
                intake.traffic[minute, POSTS] += 1
                if flagged[1]:
                    intake.traffic[minute, FLAGGED] += 1
                elif _is_drawn(record.value, settings.sample_percent):
                    post = read_post(LabeledPost, record.value)
                    if 1 - post.scores.normal >= settings.sample_from:
                        intake.entries.append(entry_of(post, time))
        except _BAD_MESSAGE:
            intake.traffic[minute, UNREADABLE] += 1
    intake.versions = [int(found[1]) for found in map(_VERSION.search, latest) if found]
    return intake


def _is_drawn(value: bytes, percent: float) -> bool:
    """By checksum and not by chance, so that a rebuilt store has the same sample."""
    return zlib.crc32(value) < percent / 100 * 2**32


def _review(record: Any, time: float) -> Decision | Tombstone:
    if record.value is None:
        return Tombstone(record.key or b"", record.offset)
    return decision_of(Review.decode(record.value), record.offset, time)


def _take_letter(letter: DeadLetter | None, time: float, intake: Intake) -> None:
    minute = int(time // 60)
    if not letter or letter.reason not in STREAM_REASONS:
        intake.traffic[minute, DEAD + "unknown"] += 1
    elif letter.reason == "expired":
        intake.traffic[minute, EXPIRED] += letter.count
    else:
        intake.traffic[minute, DEAD + letter.reason] += 1
        if letter.reason in _FOR_REVIEW:
            intake.entries.append(
                unscored_entry(_post_in(letter), letter.reason, letter.source, time)
            )


def _post_in(letter: DeadLetter) -> UnscoredPost:
    """Where the agent could not pass a post on, the moderator reads the input as it was sent."""
    if letter.post:
        return read_post(UnscoredPost, letter.post)
    text = letter.value.decode("utf-8", "replace")
    return UnscoredPost(
        id=letter.source.position,
        text=text,
        extra={},
        shortened=["text"] if letter.truncated else [],
    )
