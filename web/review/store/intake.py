"""Turn the records of the topics into what the store adds."""

import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from madstream.messages.dead_letter import DeadLetter
from madstream.messages.erasure import Erasure, id_digest, key_of
from madstream.messages.errors import STREAM_REASONS
from madstream.messages.outputs import DeletedPost, LabeledPost, UnscoredPost
from madstream.messages.review import InvalidReview, Review, first_offset
from madstream.web.review.store.entries import (
    Entry,
    StoredReview,
    entry_of,
    fields_of,
    stored_review,
    unscored_entry,
)
from madstream.web.review.store.moments import Change, Moment, Step
from madstream.web.settings import WebSettings

POSTS, FLAGGED, UNREADABLE, EXPIRED, DEAD = "posts", "flagged", "unreadable", "expired", "dead:"

# An author can bring these about, and the post must not escape moderators by that.
_FOR_REVIEW = ("text_too_long", "too_deep", "output_too_large", "model_failed")

_BAD_MESSAGE = (ValueError, LookupError, TypeError, RecursionError, InvalidReview)


class Tombstone(NamedTuple):
    id: bytes
    offset: int


@dataclass
class Intake:
    entries: list[Entry] = field(default_factory=list)
    reviews: list[StoredReview | Tombstone] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)
    erasures: list[Erasure] = field(default_factory=list)
    traffic: Counter[tuple[int, str]] = field(default_factory=Counter)  # by minute and kind
    versions: list[int] = field(default_factory=list)  # of the verdicts, in order
    positions: dict[tuple[str, int], int] = field(default_factory=dict)
    names: dict[tuple[str, str], None] = field(default_factory=dict)  # each with its kind, in order

    def keep(self, entry: Entry) -> None:
        self.entries.append(entry)
        if (moment := Moment.decode(entry.moment)).step == Step.EDIT:
            self.changes.append(Change(entry.id_digest, entry.key, moment, entry.time))

    def add(self, post: LabeledPost, time: float) -> None:
        self.keep(entry_of(post, time))
        target = [post.target] if post.target else []
        found = {"label": post.scores.by_name, "category": post.category_scores, "target": target}
        self.names |= {(kind, name): None for kind, names in found.items() for name in names}


def take_in(records: Iterable[Any], settings: WebSettings, horizon: float) -> Intake:
    """Read the records from after `horizon`. One that makes no sense is counted and passed over."""
    intake = Intake()
    for record in records:
        is_erasure = record.topic == settings.erasures_topic  # which holds for ever
        if (time := record.timestamp / 1000) < horizon and not is_erasure:
            continue
        try:
            if record.topic == settings.reviews_topic:
                intake.reviews.append(_review(record, time))
            elif record.topic == settings.dead_topic:
                _take_letter(DeadLetter.of(record), time, intake)
            elif record.value is None:
                continue
            elif is_erasure:
                intake.erasures.append(Erasure.model_validate_json(record.value))
            elif record.topic == settings.deleted_topic:
                delete = DeletedPost.model_validate(fields_of(record.value))
                moment = Moment.of(Step.DELETE, delete.time, delete.source)
                intake.changes.append(Change(id_digest(delete.id), None, moment, time))
            elif record.topic == settings.flagged_topic:
                intake.add(LabeledPost.model_validate(fields_of(record.value)), time)
            else:
                _take_labeled(record.value, time, settings, intake)
        except _BAD_MESSAGE:
            intake.traffic[int(time // 60), UNREADABLE] += 1
    return intake


def _take_labeled(value: bytes, time: float, settings: WebSettings, intake: Intake) -> None:
    """Every post of the stream comes by, so only one that may be sampled is checked in full."""
    fields, minute = fields_of(value), int(time // 60)
    flagged, version = fields["flagged"], int(fields["model"]["version"])
    intake.versions.append(version)
    intake.traffic[minute, POSTS] += 1
    if flagged is True:
        intake.traffic[minute, FLAGGED] += 1
        return
    if fields.get("edited") is True:  # to something harmless, which takes the post off the queue
        post = LabeledPost.model_validate(fields)
        moment = Moment.of(Step.EDIT, post.time, post.source)
        intake.changes.append(Change(id_digest(post.id), key_of(post.id, post.text), moment, time))
    if _is_drawn(value, settings.sample_percent):
        post = LabeledPost.model_validate(fields)
        if post.abuse >= settings.sample_from:
            intake.add(post, time)


def _is_drawn(value: bytes, percent: float) -> bool:
    """By checksum and not by chance, so that a rebuilt store has the same sample."""
    return zlib.crc32(value) < percent / 100 * 2**32


def _review(record: Any, time: float) -> StoredReview | Tombstone:
    if record.value is None:
        return Tombstone(record.key or b"", first_offset(record))
    return stored_review(Review.decode(record.value), first_offset(record), time)


def _take_letter(letter: DeadLetter | None, time: float, intake: Intake) -> None:
    minute = int(time // 60)
    if not letter or letter.reason not in STREAM_REASONS:
        intake.traffic[minute, DEAD + "unknown"] += 1
    elif letter.reason == "expired":
        intake.traffic[minute, EXPIRED] += letter.count
    else:
        intake.traffic[minute, DEAD + letter.reason] += 1
        if letter.reason in _FOR_REVIEW:
            intake.keep(unscored_entry(_post_in(letter), letter.reason, letter.source, time))


def _post_in(letter: DeadLetter) -> UnscoredPost:
    """The letter's value is never read, since it has fields that `--keep` does not name."""
    if letter.post:
        return UnscoredPost.model_validate(fields_of(letter.post))
    return UnscoredPost(id=letter.source.position, text="", extra={}, shortened=["text"])
