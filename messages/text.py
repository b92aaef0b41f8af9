"""A post's text: its limit, and how it is counted and encoded."""

from typing_extensions import TypedDict

from madstream.messages.errors import InvalidPost

MAX_CHARACTERS = 100_000
MAX_NAME = 1000  # of an author, a thread or a community, so that none makes a message too large


def check_text(text: object) -> None:
    """Raise InvalidPost unless `text` can be scored."""
    if not isinstance(text, str):
        raise InvalidPost("text_not_string", "the text is not a string")
    if len(text) > MAX_CHARACTERS:
        raise InvalidPost(
            "text_too_long",
            f"the text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}",
        )


def encode_text(text: str) -> bytes:
    # JSON can carry half an emoji. Refusing it would let any post slip past moderation.
    return text.encode("utf-8", "surrogatepass")


def utf16_length(text: str) -> int:
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


class Offsets(TypedDict):
    start: int
    end: int
    start_utf16: int
    end_utf16: int


def offsets(text: str, start: int, end: int) -> Offsets:
    before = utf16_length(text[:start])
    until = before + utf16_length(text[start:end])
    return {"start": start, "end": end, "start_utf16": before, "end_utf16": until}
