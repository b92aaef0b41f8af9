"""Reduce moderators' reviews, from their topic or a file, to the one that stands on each post."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from itertools import chain
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from madstream.messages.errors import describe
from madstream.messages.event import Event
from madstream.messages.jsontext import encode_json
from madstream.messages.readable import Part
from madstream.messages.review import InvalidReview, Review, ReviewSpan, code_point_ranges
from madstream.ops.erasing.erasures import read_erasures
from madstream.ops.settings import ReviewSettings
from madstream.stream.kafka.clients import follow, read_until
from madstream.training.corpora.corpus import Example, Ranges
from madstream.training.corpora.labelled_posts import LabelledPosts, field_text

T = TypeVar("T")

# A post's id and text, the time of the decision, and the decision, which is None where it is
# withdrawn. With no time, it erases whatever was written before it under that id.
Entry = tuple[str, str, datetime | None, T | None]
Refuse = Callable[[str, str], object]  # takes the place and the fault of a bad review

_UNDATED = datetime.min.replace(tzinfo=UTC)
_TIME, _SPANS = TypeAdapter(datetime), TypeAdapter(list[ReviewSpan])
_PARTS = TypeAdapter(list[Part])


def standing(entries: Iterable[Entry[T]]) -> list[T]:
    """Return each post's latest decision, the last written among equals, oldest first.

    Two texts under one id are two posts, as the rows of two files with no ids are.
    """
    latest: dict[str, dict[str, tuple[datetime, T | None]]] = defaultdict(dict)
    for post, text, time, decision in entries:
        if time is None:
            latest[post].clear()
        elif text not in latest[post] or time >= latest[post][text][0]:
            latest[post][text] = time, decision
    decided = (entry for texts in latest.values() for entry in texts.values())
    in_order = sorted(decided, key=lambda entry: entry[0])
    return [decision for _, decision in in_order if decision is not None]


def from_topic(settings: ReviewSettings, refuse: Refuse) -> list[Example]:
    def entries() -> Iterator[Entry[Example]]:
        topic, erased = settings.reviews_topic, read_erasures(settings)
        with follow(settings, topic, last=None) as consumer:
            for record in read_until(consumer):
                if record.value is None:
                    yield (record.key or b"").decode("utf-8", "replace"), "", None, None
                    continue
                try:
                    review = Review.decode(record.value)
                except InvalidReview as error:
                    refuse(f"{topic}:{record.partition}:{record.offset}", str(error))
                    continue
                if erased.covers(review.id, review.text, review.author, record.timestamp / 1000):
                    continue
                label, (text, spans) = review.label if review.learn else None, review.as_shown()
                example = label and Example(text, frozenset({label}), spans)
                yield review.id, review.text, review.time, example

    return standing(entries())


def from_rows(
    rows: Iterable[Event],
    name: str,
    label_column: str,
    read_labels: Callable[[list[Event]], LabelledPosts],
    refuse: Refuse,
) -> list[Example]:
    """Rows need only a text and a label. They may have a `time`, and `spans` as in a review."""

    def entries() -> Iterator[Entry[tuple[Event, Ranges | None]]]:
        for post in rows:
            try:
                time, (shown, spans) = _time_of(post, name), _as_shown(post, _spans_of(post, name))
            except ValueError as error:
                cause = describe(error) if isinstance(error, ValidationError) else str(error)
                refuse(f"{name}, post {post.id}", f"its time or spans: {cause}")
                continue
            is_withdrawn = post.extra.get(label_column, "") is None
            is_withdrawn |= post.extra.get("learn") is False
            yield post.id, post.text, time, None if is_withdrawn else (shown, spans)

    if not (decided := standing(entries())):
        return []
    spans = {(post.id, post.shown): marked for post, marked in decided}
    found = read_labels([post for post, _ in decided])
    return [
        Example(example.text, example.labels, spans[post, example.text])
        for post, example in zip(found.ids, found.examples, strict=True)
    ]


def _as_shown(post: Event, spans: Ranges | None) -> tuple[Event, Ranges | None]:
    """A review from the topic says in `parts` where it has markup."""
    if isinstance(parts := post.extra.get("parts"), list):
        post = replace(post, parts=_PARTS.validate_json(encode_json(parts)))
    return post, tuple(chain(*post.readable.as_shown(spans))) if spans and post.readable else spans


def _time_of(post: Event, name: str) -> datetime:
    if not (text := field_text(post.extra, "time", name)):
        return _UNDATED
    time = _TIME.validate_python(text)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def _spans_of(post: Event, name: str) -> Ranges | None:
    text = field_text(post.extra, "spans", name)
    return code_point_ranges(post.text, _SPANS.validate_json(text)) if text else None
