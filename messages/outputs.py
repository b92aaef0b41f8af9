"""The messages that an agent writes. Readers and the JSON Schemas go by the classes."""

from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, ConfigDict, Field

from madstream.messages.decision import Decision
from madstream.messages.event import Delete, Event
from madstream.messages.readable import Part
from madstream.messages.verdict import ModelId, Span

SCHEMA: Final = 1
Document = dict[str, Any]
Shortened = Annotated[
    list[Literal["spans", "extra", "parts", "text"]],
    Field(
        exclude_if=lambda parts: not parts,
        description="The fields that were cut so that the message fits its topic. Absent if none.",
    ),
]


class Source(BaseModel):
    """Where the post stood on the input topic. Two messages with one source are duplicates."""

    topic: str
    partition: int
    offset: int

    @property
    def position(self) -> str:
        return f"{self.topic}:{self.partition}:{self.offset}"


class Message(BaseModel):
    model_config = ConfigDict(
        serialize_by_alias=True, json_schema_serialization_defaults_required=True
    )

    schema_version: Literal[1] = Field(default=SCHEMA, alias="schema")
    id: str


class _TextMessage(Message):
    text: str = Field(description="Exactly as it was sent.")


class _Context(BaseModel):
    """What the event said of the post."""

    author: str | None = None
    thread: str | None = None
    reply_to: str | None = Field(default=None, description="The author who is addressed.")
    community: str | None = None
    parts: list[Part] | None = Field(
        default=None, description="The text's fields, where there can be several, or markup."
    )
    edited: bool = Field(default=False, description="Whether it replaces an earlier text.")
    time: float | None = Field(default=None, description="The event's, in seconds since 1970.")


_CONTEXT = tuple(_Context.model_fields)


class LabeledPost(_Context, Decision, _TextMessage):
    """A post with its verdict, and the policy's decision."""

    source: Source | None = Field(description="Null from `madstream score`, which reads no topic.")
    shortened: Shortened = []
    extra: dict[str, Any] = Field(description="The input's fields that `--keep` names.")


class PostSpans(Message):
    """The toxic spans of a post."""

    spans: list[Span]
    model: ModelId
    source: Source
    shortened: Shortened = []


class DeletedPost(Message):
    """The platform has deleted this post."""

    author: str | None
    time: float | None = Field(default=None, description="The event's, in seconds since 1970.")
    source: Source


class UnscoredPost(_Context, _TextMessage):
    """A post that got no verdict, as a header of its dead letter holds it for moderators."""

    shortened: Shortened = []
    extra: dict[str, Any]


def labeled_post(event: Event, decision: Decision, source: Source | None = None) -> Document:
    """Return a LabeledPost's document. Making the class would check every part again."""
    head = {"schema": SCHEMA, "id": event.id, "text": event.text}
    tail = {"source": source and vars(source), "extra": event.extra}
    return head | decision.model_dump() | _context(event) | tail


def post_spans(labeled: Document) -> Document:
    return {name: labeled[name] for name in ("schema", "id", "spans", "model", "source")}


def unscored_post(event: Event) -> Document:
    head = {"schema": SCHEMA, "id": event.id, "text": event.text}
    return head | _context(event) | {"extra": event.extra}


def deleted_post(delete: Delete, source: Source) -> Document:
    facts = {"id": delete.id, "author": delete.author, "time": delete.time}
    return {"schema": SCHEMA, **facts, "source": vars(source)}


def _context(event: Event) -> Document:
    return {name: getattr(event, name) for name in _CONTEXT}
