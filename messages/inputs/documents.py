"""Map a platform's JSON document to an event."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from madstream.messages.errors import InvalidPost
from madstream.messages.event import AnyEvent, Delete, Event, Skipped
from madstream.messages.inputs import paths
from madstream.messages.inputs.paths import EVERY, MISSING, Document
from madstream.messages.inputs.preset import Kind, Preset, Rule
from madstream.messages.jsontext import decode_json
from madstream.messages.readable import Markup, Part
from madstream.messages.text import MAX_NAME, utf16_length

_BETWEEN_PARTS = "\n\n"
_LAST_SECOND = 10**11  # a larger number counts milliseconds, or something finer
_NAMES = ("author", "thread", "reply_to", "community")

_Namer = Callable[[Document], str | None]
_Decoder = Callable[[str], Any]


class EventMapping:
    """Reads documents as a preset says.

    With `whole`, each event's `extra` is its document, unchanged.
    """

    def __init__(self, preset: Preset, *, whole: bool = False) -> None:
        self.preset, self.whole = preset, whole
        self._keeps_all = whole or EVERY in (preset.keep or ())
        self.text_paths, self.id_paths = preset.text_path or (), preset.id_path or ()
        plain, markup = preset.plain_path or (), preset.markup or "plain"
        self._texts: list[tuple[Callable[[Any], list[tuple[str, Any]]], Markup]] = [
            (paths.finder_of_all(path), "plain" if path in plain else markup)
            for path in self.text_paths
        ]
        first, *others = self.text_paths
        self.has_one_text = not others and EVERY not in first.split(".")
        self._has_parts = not self.has_one_text or markup != "plain"
        self._id = paths.namer(self.id_paths)
        self._names = [paths.namer(getattr(preset, f"{name}_path") or ()) for name in _NAMES]
        self._time = paths.namer(preset.time_path) if preset.time_path else None
        rules = _usual_rules(self.text_paths) if preset.events is None else preset.events
        self._rules = [
            (_tests(rule), rule.kind, paths.namer(rule.id_path or self.id_paths)) for rule in rules
        ]

    def read(self, document: Any, default_id: str, decode: _Decoder = decode_json) -> AnyEvent:
        """Raises InvalidPost. It may take the text and the id out of `document`."""
        if not isinstance(document, dict):
            raise self._no_text()
        scopes = self._scopes(document, decode)
        fields = document if len(scopes) == 1 else _merged(scopes)
        kind, name = self._kind(fields)
        if kind == "skip":
            return Skipped(document if self._keeps_all else {})
        identifier = name(fields)
        author, thread, reply_to, community = [
            (name(fields) or "")[:MAX_NAME] or None for name in self._names
        ]
        time = _seconds(self._time(fields)) if self._time else None
        if kind == "delete":
            if not identifier:
                raise InvalidPost("missing_id", "the delete has no id")
            return Delete(identifier, author, time, document if self._keeps_all else {})
        found = [(*one, markup) for find, markup in self._texts for one in find(fields)]
        if kind == "edit" and (placeholder := self.preset.unchanged):
            if not (known := [one for one in found if one[1] != placeholder]) and found:
                return Skipped(document if self._keeps_all else {})
            if len(known) < len(found):
                kind, found = "post", known  # it is too little to replace the post with
        text, parts = self._joined(found)
        taken = [path for path, value, _ in found if isinstance(value, str)]
        if identifier is not None and len(self.id_paths) == 1:
            taken += self.id_paths
        extra = document if self.whole else self._extra(scopes, fields, taken)
        return Event(
            *(identifier or default_id, text, extra, author, thread, reply_to, community),
            *(parts if self._has_parts else None, kind == "edit", time),
        )

    def lacks_id(self, document: Document) -> bool:
        """Whether it is a post with nothing where its id should be."""
        with suppress(InvalidPost):
            kind, name = self._kind(fields := _merged(self._scopes(document)))
            return kind != "skip" and name(fields) is None
        return False

    def _scopes(self, document: Document, decode: _Decoder = decode_json) -> list[Document]:
        """Return the document, and the objects that it wraps."""
        scopes = [document]
        for name in self.preset.unwrap or ():
            for scope in scopes:
                inner = scope.get(name)
                if isinstance(inner, str) and inner.startswith("{"):
                    inner = scope[name] = decode(inner)
                if isinstance(inner, dict):
                    scopes.append(inner)
                    break
        return scopes

    def _kind(self, fields: Document) -> tuple[Kind, _Namer]:
        """What no rule knows is taken for a post, so that it is a dead letter and never lost."""
        for tests, kind, name in self._rules:
            for find, wanted in tests:
                value = find(fields)
                if isinstance(wanted, bool):
                    if paths.is_set(value) is not wanted:
                        break
                elif paths.as_name(value) not in wanted:
                    break
            else:
                return kind, name
        return "post", self._id

    def _joined(self, found: list[tuple[str, Any, Markup]]) -> tuple[str, list[Part]]:
        """A field that is no string is passed over if another has text, which must be read."""
        texts, parts, start, start_utf16 = [], list[Part](), 0, 0
        for path, text, markup in found:
            if text and isinstance(text, str):
                end, end_utf16 = start + len(text), start_utf16 + utf16_length(text)
                texts.append(text)
                parts.append(
                    {
                        "path": path,
                        "markup": markup,
                        "start": start,
                        "end": end,
                        "start_utf16": start_utf16,
                        "end_utf16": end_utf16,
                    }
                )
                start, start_utf16 = end + len(_BETWEEN_PARTS), end_utf16 + len(_BETWEEN_PARTS)
        if not found:
            raise self._no_text()
        if not texts:
            values = [value for _, value, _ in found if value is not None]
            if not values or any(value != "" for value in values):
                raise InvalidPost("text_not_string", "the text is not a string")
        return _BETWEEN_PARTS.join(texts), parts

    def _no_text(self) -> InvalidPost:
        names = " or ".join(map(repr, self.text_paths[:3]))
        return InvalidPost("missing_text", f"there is no field {names}")

    def _extra(self, scopes: list[Document], fields: Document, taken: list[str]) -> Document:
        if not (keep := self.preset.keep):
            return {}
        if not self._keeps_all:
            return {} if (kept := paths.picked(fields, keep)) is MISSING else kept
        for path in taken:
            any(paths.remove(scope, path) for scope in scopes)
        return scopes[0]


def _merged(scopes: list[Document]) -> Document:
    """An outer field hides an inner one, so that no post can pass for another kind of event."""
    fields: Document = {}
    for scope in reversed(scopes):
        fields |= scope
    return fields


def _usual_rules(text_paths: Sequence[str]) -> list[Rule]:
    no_text = dict.fromkeys(text_paths, False)
    return [
        Rule(kind="delete", when={"deleted": True, **no_text}),
        Rule(kind="edit", when={"edited": True}),
    ]


def _tests(rule: Rule) -> list[tuple[paths.Finder, bool | list[str]]]:
    return [
        (paths.finder(path), [wanted] if isinstance(wanted, str) else wanted)
        for path, wanted in rule.when.items()
    ]


def _seconds(written: str | None) -> float | None:
    if not written:
        return None
    with suppress(ValueError):
        if not math.isfinite(seconds := float(written)):
            return None
        while abs(seconds) >= _LAST_SECOND:
            seconds /= 1000
        return seconds
    with suppress(ValueError):
        time = datetime.fromisoformat(written)
        return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
    return None
