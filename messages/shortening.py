"""Cut a message down to its topic's limit. Otherwise its author could hide a post by its size."""

from typing import Any

from madstream.messages.jsontext import encode_json
from madstream.messages.outputs import Document


def encode_within(message: Document, room: int) -> bytes:
    """Halve the largest of the spans, `extra` and the parts, again and again, and at last the text.

    The result is past `room` only if nothing is left to cut.
    """
    document = dict(message)
    while len(value := encode_json(document)) > room:
        sizes = {
            part: _size(document[part])
            for part in ("spans", "extra", "parts")
            if document.get(part)
        }
        part = max(sizes, key=sizes.__getitem__, default="text")
        if not document.get(part):
            break
        document[part] = _HALVES[part](document[part])
        document["shortened"] = sorted({*document.get("shortened", ()), part})
    return value


def _size(value: object) -> int:
    return len(encode_json(value))


def _likeliest(spans: list[dict[str, Any]]) -> list[dict[str, Any]]:
    kept = sorted(spans, key=lambda span: -span["score"])[: len(spans) // 2]
    return sorted(kept, key=lambda span: span["start"])


def _smallest(extra: dict[str, Any]) -> dict[str, Any]:
    """Keep whole fields, such as an author's name, up to half of the bytes."""
    sizes = {name: _size({name: value}) for name, value in extra.items()}
    room, kept = sum(sizes.values()) // 2, set()
    for name in sorted(sizes, key=sizes.__getitem__):
        if (room := room - sizes[name]) >= 0:
            kept.add(name)
    return {name: value for name, value in extra.items() if name in kept}


_HALVES: dict[str, Any] = {
    "spans": _likeliest,
    "extra": _smallest,
    "parts": lambda parts: parts[: len(parts) // 2],
    "text": lambda text: text[: len(text) // 2],
}
