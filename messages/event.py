"""A post, its limits, and where its id and text sit in a JSON document."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from madstream.messages.errors import InvalidPost
from madstream.messages.jsontext import Number

MAX_CHARACTERS = 100_000

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Post:
    id: str
    text: str
    extra: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        try:
            check_text(self.text)
        except InvalidPost as problem:
            if problem.reason == "text_too_long":
                raise OverlongPost(problem, self) from None
            raise


class OverlongPost(InvalidPost):
    """No model reads it, and a moderator still can."""

    def __init__(self, problem: InvalidPost, post: Post) -> None:
        super().__init__(problem.reason, str(problem))
        self.post = post


def check_text(text: object) -> None:
    """Raise InvalidPost unless `text` can be scored."""
    if not isinstance(text, str):
        raise InvalidPost("text_not_string", "the text is not a string")
    if len(text) > MAX_CHARACTERS:
        raise InvalidPost(
            "text_too_long",
            f"the text has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}",
        )


def take_post(document: Any, id_path: str, text_path: str, default_id: str) -> Post:
    """Take the id and the text out of `document`; what remains of it is the post's `extra`."""
    holder, key = _find(document, text_path)
    if key not in holder:
        raise InvalidPost("missing_text", f"there is no field {text_path!r}")
    text = holder.pop(key)
    if (identifier := id_at(document, id_path)) is not None:
        holder, key = _find(document, id_path)
        del holder[key]
    return Post(identifier or default_id, text, document)


def id_at(document: Any, path: str) -> str | None:
    """Return the string or the number at this path."""
    holder, key = _find(document, path)
    if isinstance(found := holder.get(key), Number):
        return str(found.encoded_json)
    return found if isinstance(found, str) else None


def as_document(post: Post, id_path: str, text_path: str) -> dict[str, Any]:
    """Return the document from which `take_post` gives `post`."""
    return _put(_put(post.extra, id_path, post.id), text_path, post.text)


def _find(document: Any, path: str) -> tuple[dict[str, Any], str]:
    """Follow a dotted path to the object that should hold its last key."""
    while isinstance(document, dict):
        if path in document or "." not in path:
            return document, path
        key, _, path = path.partition(".")
        document = document.get(key)
    return {}, path


def _put(document: dict[str, Any], path: str, value: str) -> dict[str, Any]:
    key, dot, rest = path.partition(".")
    inner = document.get(key, {})
    if path not in document and dot and isinstance(inner, dict):
        return {**document, key: _put(inner, rest, value)}
    if document.get(path) is not None:
        # Another field already has this name; it moves aside, so that nothing is lost.
        aside = f"{path}_"
        while aside in document:
            aside += "_"
        document = {**document, aside: document[path]}
    return {**document, path: value}


def chunks(
    items: Iterable[T],
    size: Callable[[T], int],
    *,
    most_items: int = 4096,
    most_size: int = 1_000_000,
    paused: Callable[[], bool] = bool,
) -> Iterator[list[T]]:
    """Group items in order. A chunk ends once it reaches either bound, or its source pauses."""
    chunk: list[T] = []
    total = 0
    for item in items:
        chunk.append(item)
        total += size(item)
        if len(chunk) >= most_items or total >= most_size or paused():
            yield chunk
            chunk, total = [], 0
    if chunk:
        yield chunk
