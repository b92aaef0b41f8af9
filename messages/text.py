"""A post's text: its limit, and how it is counted and encoded."""

from madstream.messages.errors import InvalidPost

MAX_CHARACTERS = 100_000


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
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
