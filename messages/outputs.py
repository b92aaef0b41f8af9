"""The messages on each topic."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field

from madstream.messages.errors import InvalidPost
from madstream.messages.event import Post, as_document, take_post
from madstream.messages.jsontext import decode_json, encode_json
from madstream.messages.verdict import ModelId, Span, Verdict
from madstream.stream.settings import InputSettings

Headers = list[tuple[str, bytes]]  # as Faust types them; a value can also be None

DEAD_HEADER_PREFIX = "madstream."
POST_HEADER = DEAD_HEADER_PREFIX + "post"
COUNT_HEADER = DEAD_HEADER_PREFIX + "count"

Shortened = Annotated[
    list[Literal["spans", "extra", "text"]],
    Field(
        exclude_if=lambda parts: not parts,
        description="The fields that were cut so that the message fits its topic. Absent if none.",
    ),
]


class Expired(bytes):
    """An empty value that stands for inputs which Kafka deleted before they were read."""

    offsets: int

    def __new__(cls, offsets: int) -> Self:
        value = super().__new__(cls)
        value.offsets = offsets
        return value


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

    schema_version: Literal[1] = Field(default=1, alias="schema")
    id: str

    def encode(self) -> bytes:
        return encode_json(self.model_dump())


class _TextMessage(Message):
    text: str = Field(description="Exactly as it was sent.")


class LabeledPost(Verdict, _TextMessage):
    """A post with its verdict."""

    source: Source | None = Field(description="Null from `madstream score`, which reads no topic.")
    shortened: Shortened = []
    extra: dict[str, Any] = Field(description="The input's other fields, unchanged.")

    @classmethod
    def of(cls, post: Post, verdict: Verdict, source: Source | None = None) -> Self:
        return cls(id=post.id, text=post.text, source=source, extra=post.extra, **vars(verdict))


class PostSpans(Message):
    """The toxic spans of a post."""

    spans: list[Span]
    model: ModelId
    source: Source
    shortened: Shortened = []


class UnscoredPost(_TextMessage):
    """A post that got no verdict, as a header of its dead letter holds it for moderators."""

    shortened: Shortened = []
    extra: dict[str, Any]


def decode_post(value: bytes, source: Source, settings: InputSettings) -> Post:
    """Read a message of the input topic, or raise InvalidPost."""
    try:
        text = value.decode("utf-8")
    except UnicodeDecodeError as error:
        raise InvalidPost("invalid_utf8", f"not valid UTF-8 at byte {error.start + 1}") from None
    if settings.input_format == "text":
        return Post(source.position, text)
    return take_post(decode_json(text), settings.id_path, settings.text_path, source.position)


def encode_post(post: Post, settings: InputSettings) -> bytes:
    """Write a message for the input topic."""
    if settings.input_format == "text":
        return post.text.encode("utf-8", "replace")
    return encode_json(as_document(post, settings.id_path, settings.text_path))


def dead_letter_headers(problem: InvalidPost, source: Source, truncated: bool = False) -> Headers:
    """Return the headers that a dead letter has after the original's. The reason comes first."""
    facts = {"reason": problem.reason, "detail": problem, **source.model_dump()}
    if truncated:
        facts["truncated"] = "true"
    return [(DEAD_HEADER_PREFIX + name, str(value).encode()) for name, value in facts.items()]
