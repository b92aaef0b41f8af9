"""How the messages of the input topics hold their events."""

from madstream.messages.errors import InvalidPost
from madstream.messages.event import AnyEvent, Event, RefusedPost, bare_post
from madstream.messages.inputs.documents import EventMapping
from madstream.messages.inputs.paths import EVERY, put
from madstream.messages.inputs.preset import preset_of
from madstream.messages.inputs.settings import InputSettings
from madstream.messages.jsontext import decode_json, decode_shallow, encode_json


class TopicFormat:
    def __init__(self, settings: InputSettings) -> None:
        """Raises MadstreamError for a bad preset."""
        preset = preset_of(settings)
        self._is_text = settings.input_format == "text"
        self.mapping = EventMapping(preset)
        # Whether a message can be made of an id and a text. Otherwise it is sent as it is.
        self.is_plain = self._is_text or (
            self.mapping.has_one_text and len(self.mapping.id_paths) <= 1 and not settings.preset
        )

    def read(self, value: bytes, default_id: str) -> AnyEvent:
        """Read JSON or plain text, or raise InvalidPost."""
        try:
            text = value.decode("utf-8")
        except UnicodeDecodeError as error:
            place = error.start + 1
            raise InvalidPost("invalid_utf8", f"not valid UTF-8 at byte {place}") from None
        if self._is_text:
            return bare_post(default_id, text, self.mapping.preset.markup or "plain")
        try:
            return self.mapping.read(decode_json(text), default_id)
        except InvalidPost as problem:
            if problem.reason == "too_deep" and (post := self._shallow_post(text, default_id)):
                raise RefusedPost(problem, post) from None
            raise

    def _shallow_post(self, text: str, default_id: str) -> Event | None:
        try:
            event = self.mapping.read(decode_shallow(text), default_id, decode_shallow)
        except InvalidPost as problem:
            return problem.event if isinstance(problem, RefusedPost) else None
        return event if isinstance(event, Event) else None

    def write(self, post: Event) -> bytes:
        """Return a message with the post's `extra`, and its id and text at their first paths."""
        if self._is_text:
            return post.text.encode("utf-8", "replace")
        document = post.extra
        for path in self.mapping.id_paths[:1]:
            document = put(document, path, post.id)
        plain = self.mapping.preset.plain_path or ()
        path, *_ = sorted(self.mapping.text_paths, key=lambda p: (EVERY in p, p in plain))
        return encode_json(put(document, path, post.text))
