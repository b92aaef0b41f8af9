"""A moderator's decision on a post: the message of `posts.reviews`."""

import json
from bisect import bisect_left
from collections.abc import Iterable
from itertools import accumulate, chain
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    NonNegativeInt,
    ValidationError,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    model_validator,
)

from madstream.messages.errors import MadstreamError, describe
from madstream.messages.jsontext import Number, decode_json, encode_json
from madstream.messages.outputs import Message
from madstream.messages.readable import Part, Readable
from madstream.messages.text import check_text

# What a moderator can decide. It is part of the message, whichever version scored the post.
Label = Literal["normal", "offensive", "hate"]

# A copy of a review, or of a tombstone, has the offset at which that was first written.
COPY_HEADER = "madstream.copy_of"


class InvalidReview(MadstreamError):
    """The message never quotes the post."""


def _as_written(value: Any) -> Any:
    return value.encoded_json if isinstance(value, Number) else value


def _if_valid(value: Any, validate: ValidatorFunctionWrapHandler) -> Any:
    """A review may have any other field, and so one of these names with a meaning of its own."""
    try:
        return validate(json.loads(encode_json(_as_written(value))))
    except ValidationError:
        return None


def _optional(meaning: str) -> Any:
    return Field(default=None, exclude_if=lambda value: value is None, description=meaning)


_IF_VALID = WrapValidator(_if_valid)
_Offset = Annotated[NonNegativeInt, BeforeValidator(_as_written)]


class ReviewSpan(BaseModel):
    """Toxic words, end exclusive. Give one pair of offsets; with both, code points count."""

    start: _Offset | None = Field(default=None, description="In code points.")
    end: _Offset | None = None
    start_utf16: _Offset | None = Field(default=None, description="In UTF-16 units.")
    end_utf16: _Offset | None = None


class Review(Message):
    """A moderator's decision on a post. The one with the latest `time` stands."""

    model_config = ConfigDict(hide_input_in_errors=True)

    id: Annotated[str, BeforeValidator(_as_written)] = Field(description="The post's id.")
    text: str = Field(description="The post's text, exactly as it was sent.")
    label: Label | None = Field(description="Null withdraws every earlier decision on the post.")
    spans: list[ReviewSpan] | None = Field(
        default=None, description="Null or absent where the moderator did not look at the spans."
    )
    reviewer: Annotated[str, BeforeValidator(_as_written)]
    time: Annotated[AwareDatetime, BeforeValidator(_as_written)] = Field(
        description="RFC 3339 with a zone, or seconds or milliseconds since 1970."
    )
    author: Annotated[str | None, _IF_VALID] = _optional("As in the labeled post.")
    community: Annotated[str | None, _IF_VALID] = _optional("As in the labeled post.")
    parts: Annotated[list[Part] | None, _IF_VALID] = _optional(
        "As in the labeled post. A refresh needs them to read the text without its markup."
    )
    upheld: Annotated[list[str] | None, _IF_VALID] = _optional(
        "The harms or rules whose flag the moderator confirmed, on a post labelled `normal`."
    )
    restored_by: str | None = _optional(
        "Who put this earlier decision of `reviewer`'s back, by undoing a later one."
    )
    learn: bool = Field(
        default=True,
        exclude_if=bool,
        description="False keeps it out of every refresh, and lets `text` be of any length.",
    )

    @model_validator(mode="before")
    @classmethod
    def _read_the_schema_number(cls, fields: Any) -> Any:
        is_first = isinstance(fields, dict) and _as_written(fields.get("schema")) == "1"
        return fields | {"schema": 1} if is_first else fields

    @model_validator(mode="after")
    def _fit_the_text(self) -> Self:
        if self.learn:
            check_text(self.text)
        self.ranges()
        return self

    def ranges(self) -> tuple[tuple[int, int], ...] | None:
        """Return the spans in code points."""
        return None if self.spans is None else code_point_ranges(self.text, self.spans)

    def as_shown(self) -> tuple[str, tuple[tuple[int, int], ...] | None]:
        """Return the text without its markup, and the spans in that."""
        readable, ranges = Readable(self.text, self.parts), self.ranges()
        return readable.text, ranges and tuple(chain(*readable.as_shown(ranges)))

    def encode(self) -> bytes:
        return encode_json(self.model_dump() | {"time": self.time.isoformat()})

    @classmethod
    def decode(cls, value: bytes) -> Self:
        """Raises InvalidReview."""
        try:
            return cls.model_validate(decode_json(value.decode()))
        except ValidationError as error:
            raise InvalidReview(describe(error)) from None
        except UnicodeDecodeError:
            raise InvalidReview("not valid UTF-8") from None
        except MadstreamError as error:
            raise InvalidReview(str(error)) from None


def first_offset(record: Any) -> int:
    """Return the offset by which a record of the reviews topic is ordered among equals."""
    written = dict(record.headers or ()).get(COPY_HEADER) or b""
    return int(written if written.isdigit() else record.offset)


def code_point_ranges(text: str, spans: Iterable[ReviewSpan]) -> tuple[tuple[int, int], ...]:
    """Raises ValueError for a span that is not inside `text`."""
    ranges, units = [], list[int]()
    for span in spans:
        if span.start is not None and span.end is not None:
            start, end = span.start, span.end
        elif span.start_utf16 is not None and span.end_utf16 is not None:
            units = units or [0, *accumulate(1 + (point > "\uffff") for point in text)]
            start, end = bisect_left(units, span.start_utf16), bisect_left(units, span.end_utf16)
        else:
            raise ValueError("a span needs start and end, or start_utf16 and end_utf16")
        if not start < end <= len(text):
            raise ValueError("a span is empty or ends after the text")
        ranges.append((start, end))
    return tuple(ranges)
