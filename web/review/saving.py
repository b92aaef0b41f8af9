"""Save a moderator's decision: to Kafka first, and to the store once the broker has acked it."""

import asyncio
import time
from datetime import UTC, datetime
from typing import Any, Self

import structlog
from aiokafka.errors import KafkaError
from pydantic import BaseModel, Field, model_validator

from madstream.messages.errors import Unavailable
from madstream.messages.review import Label, Review, ReviewSpan, code_point_ranges
from madstream.stream.kafka.aiokafka_clients import new_producer
from madstream.stream.kafka.topics import OUTPUT_BYTES
from madstream.web.replies import Refusal, validate
from madstream.web.review.follower import Follower
from madstream.web.review.store.database import Store
from madstream.web.review.store.entries import readable_of, record_key, stored_review
from madstream.web.review.store.intake import Intake
from madstream.web.review.store.views import Card, find, replaced_decision
from madstream.web.settings import WebSettings

log = structlog.get_logger()

_REQUEST_MS = 4000
_ACK_SECONDS = 10
_LAST_TIME = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


class Choice(BaseModel, extra="forbid"):
    label: Label | None = None
    spans: list[ReviewSpan] | None = None
    upheld: list[str] | None = Field(default=None, description="The flags that it confirms.")
    revision: int = Field(description="That of the post as the moderator saw it.")
    restore: int | None = Field(default=None, description="An earlier revision, to put back.")

    @model_validator(mode="after")
    def _say_what_to_do(self) -> Self:
        if ("label" in self.model_fields_set) == (self.restore is not None):
            raise ValueError("give either `label` or `restore`")
        return self


class ReviewSaver:
    def __init__(self, settings: WebSettings, store: Store, follower: Follower) -> None:
        self._settings = settings
        self._store = store
        self._follower = follower
        self._saving: set[str] = set()

    async def card(self, key: str) -> Card:
        if card := await asyncio.to_thread(find, self._store, key):
            return card
        raise Refusal(404, "this post was edited or deleted, or has passed the page's retention")

    async def decide(self, key: str, choice: Choice, reviewer: str) -> Card:
        """Raises Refusal: 409 if another decision came between, and 503 if Kafka refuses it.

        Only 504 leaves open whether it was saved.
        """
        if key in self._saving:
            raise Refusal(409, "another decision on this post is being saved")
        self._saving.add(key)
        try:
            card = await self.card(key)
            review = _review(card, choice.revision, await self._fields(card, choice, reviewer))
            decision = stored_review(review, await self._publish(review), time.time())
            try:
                await asyncio.to_thread(self._store.add, Intake(reviews=[decision]))
                saved = await asyncio.to_thread(find, self._store, key)
            except Unavailable as error:
                raise Refusal(504, f"Kafka has it, but the page {error}") from None
        finally:
            self._saving.remove(key)
        if saved is None:  # with no decision on it, a deleted post goes
            return card | {"decision": None, "is_gone": True}
        if saved["decided_at"] != decision.time:
            raise Refusal(409, f"{saved['decided_by']} has replaced it at once")
        return saved

    async def _fields(self, card: Card, choice: Choice, reviewer: str) -> dict[str, Any]:
        """A decision that is put back keeps the name of whoever made it."""
        if choice.restore is None:
            fields = {"label": choice.label, "upheld": choice.upheld or None, "reviewer": reviewer}
            return fields | {"spans": choice.spans and _as_sent(card, choice.spans)}
        key = card["key"]
        earlier = await asyncio.to_thread(replaced_decision, self._store, key, choice.restore)
        if not earlier:
            return {"label": None, "reviewer": reviewer}
        return earlier | {"restored_by": reviewer if earlier["reviewer"] != reviewer else None}

    async def _publish(self, review: Review) -> int:
        if not self._follower.cluster:
            raise Refusal(503, "Kafka cannot be reached")
        try:
            # A producer that is cancelled still flushes, which could outlast the deadline.
            return await asyncio.wait_for(asyncio.shield(self._send(review)), _ACK_SECONDS)
        except (KafkaError, TimeoutError) as error:
            cause = type(error).__name__
            log.warning("Kafka did not ack a review", cause=cause)
            # An error that is worth a retry may have come after the write.
            if getattr(error, "retriable", True):
                raise Refusal(504, f"Kafka did not ack it ({cause})") from None
            raise Refusal(503, f"Kafka refused it ({cause})") from None

    async def _send(self, review: Review) -> int:
        """People decide slowly, so each decision gets a new producer, which cannot be stale."""
        producer = new_producer(
            self._settings,
            acks="all",
            request_timeout_ms=_REQUEST_MS,
            max_request_size=OUTPUT_BYTES,
        )
        try:
            await producer.start()
            topic = self._settings.reviews_topic
            acked = await producer.send_and_wait(topic, review.encode(), record_key(review.id))
            return int(acked.offset)
        finally:
            await producer.stop()


def _as_sent(card: Card, spans: list[ReviewSpan]) -> list[ReviewSpan]:
    """The moderator marks words in the text without its markup."""
    if "sent" not in card:
        return spans
    try:
        ranges = readable_of(card).as_sent(code_point_ranges(card["text"], spans))
    except ValueError as error:
        raise Refusal(400, str(error)) from None
    return [ReviewSpan(start=start, end=end) for start, end in filter(None, ranges)]


def _review(card: Card, revision: int, fields: dict[str, Any]) -> Review:
    if revision != card["revision"]:
        raise Refusal(409, f"{card['decided_by'] or 'someone'} has decided on it in the meantime")
    # The latest time stands, and another dashboard's clock may be ahead of ours.
    if (when := max(time.time(), (card["decided_at"] or 0) + 0.001)) > _LAST_TIME:
        raise Refusal(409, "the decision that stands is dated too far ahead to be replaced")
    is_partial = card.get("unscored") or {"text", "parts"} & {*card.get("shortened", ())}
    return validate(
        Review,
        {
            "id": card["id"],
            "text": card.get("sent", card["text"]),
            "author": card["author"],
            "community": card.get("community"),
            "parts": card["parts"] if "sent" in card else None,
            **fields,
            "learn": not (is_partial or fields.get("upheld")),
            "time": datetime.fromtimestamp(when, UTC),
        },
    )
