"""The errors that users see."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal, get_args

from pydantic import ValidationError

Reason = Literal[
    "invalid_utf8",
    "invalid_json",
    "invalid_row",
    "too_deep",
    "missing_text",
    "missing_id",
    "text_not_string",
    "text_too_long",
    "invalid_record",
    "unknown_schema",
    "model_failed",
    "output_too_large",
    "expired",
]
STREAM_REASONS = [reason for reason in get_args(Reason) if reason != "invalid_row"]


class MadstreamError(Exception):
    """A failure that the user can mend. Its message is one line with the cause and the cure."""


class Unavailable(MadstreamError):
    """A server does not answer now, and may later. An agent waits; other commands give up."""


class InvalidPost(MadstreamError, ValueError):
    """One post cannot be scored. The message never quotes the post."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason: Reason = reason


def describe(error: ValidationError) -> str:
    """Name each invalid field in one line, without its value, which may be a secret."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, problem["loc"])), problem["msg"]]))
        for problem in error.errors()
    )


@contextmanager
def needs_extra(feature: str, extra: str) -> Iterator[None]:
    """Turn a failed import of an optional package into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MadstreamError(
            f"{feature} needs {error.name}: in a clone of madstream, run `pip install '.[{extra}]'`"
        ) from None
