"""Paths into a platform's JSON: find what is there, copy it, remove it, or put it there."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from madstream.messages.jsontext import Number

EVERY = "*"
MISSING: Any = object()

_UNSET = frozenset({"", "0", "false", "f", "no", "n", "null"})
_PLACEHOLDER = re.compile(r"\{([^{}]+)\}")

Document = dict[str, Any]
Finder = Callable[[Any], Any]


def finder(path: str) -> Finder:
    """Return a function that gives the value at a path, or MISSING.

    Of `a|b` it gives the first that is set. A number picks an item of a list, or a piece of a
    string between its slashes. A key may have dots of its own.
    """
    if "|" in path:
        choices = list(map(finder, path.split("|")))

        def first_set(document: Any) -> Any:
            found = document.get(path, MISSING) if isinstance(document, dict) else MISSING
            if found is MISSING:
                for choice in choices:
                    if is_set(found := choice(document)):
                        break
            return found

        return first_set
    key, _, rest = path.partition(".")
    inner = finder(rest) if rest else None
    index = int(key) if key.isdecimal() else None

    def find(value: Any) -> Any:
        if isinstance(value, dict):
            if inner is None or path in value:
                return value.get(path, MISSING)
            return inner(value[key]) if key in value else MISSING
        items = value.split("/") if index is not None and isinstance(value, str) else value
        if index is None or not isinstance(items, list) or index >= len(items):
            return MISSING
        return inner(items[index]) if inner else items[index]

    return find


def finder_of_all(path: str) -> Callable[[Any], list[tuple[str, Any]]]:
    """Return a function that gives each value at a path with its own path. `*` takes a list."""
    if EVERY not in (steps := path.split(".")):
        find = finder(path)
        return lambda value: [] if (found := find(value)) is MISSING else [(path, found)]
    before, after = ".".join(steps[: (at := steps.index(EVERY))]), ".".join(steps[at + 1 :])
    outer, inner = finder(before) if before else None, finder_of_all(after) if after else None

    def find_all(value: Any) -> list[tuple[str, Any]]:
        if not isinstance(items := outer(value) if outer else value, list):
            return []
        return [
            (f"{before}.{number}.{place}".strip("."), found)
            for number, item in enumerate(items)
            for place, found in (inner(item) if inner else [("", item)])
        ]

    return find_all


def namer(paths: Sequence[str]) -> Callable[[Document], str | None]:
    """Return a function that gives an id: the strings or numbers at these paths, with slashes.

    A path may be a template, such as `at://{did}/{rkey}`. With any of them empty there is no id.
    """
    if len(paths) == 1 and not _PLACEHOLDER.search(paths[0]):
        find = finder(paths[0])
        return lambda document: as_name(find(document))
    template = "/".join(path if _PLACEHOLDER.search(path) else f"{{{path}}}" for path in paths)
    first, *rest = _PLACEHOLDER.split(template)
    steps = list(zip(map(finder, rest[::2]), rest[1::2], strict=True))

    def name(document: Document) -> str | None:
        written: str = first
        for find, literal in steps:
            if not (found := as_name(find(document))):
                return None
            written += found + literal
        return written or None

    return name


def as_name(value: Any) -> str | None:
    if isinstance(value, str):
        return value
    return str(value.encoded_json) if isinstance(value, Number) else None


def is_set(value: Any) -> bool:
    """A table writes false as a word, and a database as 0."""
    if isinstance(value, str | Number):
        return (as_name(value) or "").lower() not in _UNSET
    return value is not MISSING and bool(value)


def picked(value: Any, paths: Iterable[str]) -> Any:
    """Return a copy that has only what is at these paths, or MISSING if nothing is."""
    if "" in (paths := list(paths)):
        return value
    steps = [path.partition(".") for path in paths]
    if isinstance(value, list):
        items = (
            picked(item, [rest for key, _, rest in steps if key in (EVERY, str(number))])
            for number, item in enumerate(value)
        )
        return [item for item in items if item is not MISSING] or MISSING
    if not isinstance(value, dict):
        return MISSING
    found = {path: value[path] for path in paths if path in value}
    for name in dict.fromkeys(key for key, _, _ in steps if key in value and key not in found):
        inner = picked(value[name], [rest for key, _, rest in steps if key == name])
        if inner is not MISSING:
            found[name] = inner
    return found or MISSING


def remove(value: Any, path: str) -> bool:
    """Take a field out of its object, and say whether it was there."""
    key, _, rest = path.partition(".")
    if isinstance(value, list):
        return key.isdecimal() and int(key) < len(value) and remove(value[int(key)], rest)
    if not isinstance(value, dict):
        return False
    return value.pop(path, MISSING) is not MISSING or remove(value.get(key), rest)


def put(document: Document, path: str, value: str) -> Document:
    """Return a copy that has this value too."""
    key, dot, rest = path.partition(".")
    inner = document.get(key, {})
    if path not in document and dot and isinstance(inner, dict):
        return {**document, key: put(inner, rest, value)}
    if document.get(path) is not None:
        # Another field already has this name; it moves aside, so that nothing is lost.
        aside = f"{path}_"
        while aside in document:
            aside += "_"
        document = {**document, aside: document[path]}
    return {**document, path: value}


def fields_in(path: str) -> list[str]:
    """Return the plain paths that a template, or a choice of several, is made of."""
    return [one for inner in _PLACEHOLDER.findall(path) or [path] for one in inner.split("|")]
