"""Turn the records of the topics into what the store adds."""

import re
import zlib
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from madstream.models.errors import STREAM_REASONS
from madstream.stream.messages import DEAD_HEADER_PREFIX
from madstream.stream.reviews import InvalidReview, Review
from madstream.web.entries import Decision, Entry, decision_of, entry_of, read_labeled
from madstream.web.settings import WebSettings

POSTS, FLAGGED, UNREADABLE, DEAD = "posts", "flagged", "unreadable", "dead:"

# A quote inside a string is escaped, and `extra` comes last, so the first match is the verdict's.
_FLAGGED = re.compile(rb'"flagged": ?(true)?')
_BAD_MESSAGE = (ValueError, RecursionError, InvalidReview)


class Tombstone(NamedTuple):
    id: bytes
    offset: int


@dataclass
class Intake:
    entries: list[Entry] = field(default_factory=list)
    reviews: list[Decision | Tombstone] = field(default_factory=list)
    traffic: Counter[tuple[int, str]] = field(default_factory=Counter)  # by minute and kind
    version: int | None = None  # of the latest verdict
    positions: dict[tuple[str, int], int] = field(default_factory=dict)


def take_in(records: Iterable[Any], settings: WebSettings, horizon: float) -> Intake:
    """Read the records from after `horizon`. One that makes no sense is counted and passed over.

    Every post of the stream comes by, so only the flagged and the sampled are parsed.
    """
    intake, latest = Intake(), None
    for record in records:
        if (time := record.timestamp / 1000) < horizon:
            continue
        minute = int(time // 60)
        try:
            if record.topic == settings.reviews_topic:
                intake.reviews.append(_review(record, time))
            elif record.topic == settings.dead_topic:
                intake.traffic[minute, DEAD + _reason(record)] += 1
            elif record.value is None:
                continue
            elif record.topic == settings.flagged_topic:
                intake.entries.append(entry_of(read_labeled(record.value), time))
            elif not (flagged := _FLAGGED.search(record.value)):
                intake.traffic[minute, UNREADABLE] += 1
            else:
                latest = record
                intake.traffic[minute, POSTS] += 1
                if flagged[1]:
                    intake.traffic[minute, FLAGGED] += 1
                elif _is_drawn(record.value, settings.sample_percent):
                    post = read_labeled(record.value)
                    if 1 - post.scores.normal >= settings.sample_from:
                        intake.entries.append(entry_of(post, time))
        except _BAD_MESSAGE:
            intake.traffic[minute, UNREADABLE] += 1
    if latest:
        with suppress(*_BAD_MESSAGE):
            intake.version = read_labeled(latest.value).model.version
    return intake


def _is_drawn(value: bytes, percent: float) -> bool:
    """By checksum and not by chance, so that a rebuilt store has the same sample."""
    return zlib.crc32(value) < percent / 100 * 2**32


def _review(record: Any, time: float) -> Decision | Tombstone:
    if record.value is None:
        return Tombstone(record.key or b"", record.offset)
    return decision_of(Review.decode(record.value), record.offset, time)


def _reason(record: Any) -> str:
    reason = (dict(record.headers).get(DEAD_HEADER_PREFIX + "reason") or b"").decode("latin-1")
    return reason if reason in STREAM_REASONS else "unknown"
