"""Map a platform's message to an event, and back. Paths say where its id and its text are."""

from typing import Any

from madstream.messages.errors import InvalidPost
from madstream.messages.event import Event
from madstream.messages.inputs.settings import InputSettings
from madstream.messages.jsontext import Number, decode_json, encode_json


def read_message(value: bytes, default_id: str, settings: InputSettings) -> Event:
    """Read JSON or plain text from an input topic, or raise InvalidPost."""
    try:
        text = value.decode("utf-8")
    except UnicodeDecodeError as error:
        raise InvalidPost("invalid_utf8", f"not valid UTF-8 at byte {error.start + 1}") from None
    if settings.input_format == "text":
        return Event(default_id, text)
    return take_event(decode_json(text), settings.id_path, settings.text_path, default_id)


def write_message(event: Event, settings: InputSettings) -> bytes:
    """Return the message from which `read_message` gives `event`."""
    if settings.input_format == "text":
        return event.text.encode("utf-8", "replace")
    document = _put(event.extra, settings.id_path, event.id)
    return encode_json(_put(document, settings.text_path, event.text))


def take_event(document: Any, id_path: str, text_path: str, default_id: str) -> Event:
    """Take the id and the text out of `document`; what remains of it is the event's `extra`."""
    holder, key = _find(document, text_path)
    if key not in holder:
        raise InvalidPost("missing_text", f"there is no field {text_path!r}")
    text = holder.pop(key)
    if (identifier := id_at(document, id_path)) is not None:
        holder, key = _find(document, id_path)
        del holder[key]
    return Event(identifier or default_id, text, document)


def id_at(document: Any, path: str) -> str | None:
    """Return the string or the number at this path."""
    holder, key = _find(document, path)
    if isinstance(found := holder.get(key), Number):
        return str(found.encoded_json)
    return found if isinstance(found, str) else None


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
