"""Turn the posts of a user's own file, with a column of labels, into examples."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from madstream.messages.errors import MadstreamError
from madstream.messages.event import Event
from madstream.messages.jsontext import encode_json
from madstream.training.corpora.corpus import (
    ABUSIVE,
    HATE,
    NORMAL,
    NOT_HATE,
    OFFENSIVE,
    Example,
    Labels,
)

# What a user can say that a value means. Each is a flag of `madstream evaluate`.
MEANINGS = {"normal": NORMAL, "abusive": ABUSIVE, "offensive": OFFENSIVE, "hate": HATE}

_ABUSE = ("abusive", "abuse", "toxic", "harmful", "flagged")
_HATE = ("hate", "hateful", "hatespeech")
_HARMLESS = ("normal", "not", "none", "neither", "neutral", "harmless", "clean", "ok", "safe")
_WORDS: dict[str, Labels] = {
    **dict.fromkeys(_HARMLESS, NORMAL),
    **dict.fromkeys((*_ABUSE, "off", "unsafe"), ABUSIVE),
    **dict.fromkeys(("offensive", "offensivelanguage"), OFFENSIVE),
    **dict.fromkeys(_HATE, HATE),
    **{no + word: NORMAL for no in ("not", "non", "no") for word in (*_ABUSE, "offensive")},
    **{no + word: NOT_HATE for no in ("not", "non", "no") for word in _HATE},
}
_ANSWERS: dict[str, Labels] = {
    **dict.fromkeys(("0", "false", "no", "n"), NORMAL),
    **dict.fromkeys(("1", "true", "yes", "y"), ABUSIVE),
}
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+(e[+-]?\d+)?")
_CURE = "say what it means with --normal, --abusive, --offensive or --hate"
_SHOWN = 5


@dataclass(frozen=True)
class LabelledPosts:
    ids: list[str] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    # The ids of the posts left out, by their label as written; "" stands for a missing one.
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def problems(self) -> list[str]:
        """Say why posts were left out, the commonest causes first."""
        causes = sorted(self.left_out.items(), key=lambda cause: -len(cause[1]))
        lines = [
            f"{_posts(ids)}: "
            + (f"the label {value[:40]!r} is unknown: {_CURE}" if value else "no label: add one")
            for value, ids in causes[:_SHOWN]
        ]
        if rest := [post for _, ids in causes[_SHOWN:] for post in ids]:
            lines.append(f"{_posts(rest)}: other unknown or missing labels")
        return lines


def read_labels(
    posts: Iterable[Event], name: str, column: str, named: Mapping[str, Iterable[str]]
) -> LabelledPosts:
    """Read each post's label from `column`. `named` lists the user's values for any of MEANINGS."""
    meanings, found = _meanings(named), LabelledPosts()
    columns: dict[str, None] = {}
    has_column = False
    for post in posts:
        value = field_text(post.extra, column, name)
        if not (has_column := has_column or value is not None) and len(columns) < 50:
            columns |= dict.fromkeys(post.extra)
        key = _key(value or "")
        if labels := meanings.get(key):
            found.ids.append(post.id)
            found.events.append(post)
            found.examples.append(Example(post.shown, labels))
        elif _NUMBER.fullmatch(key):
            # Davidson's 0, 1 and 2 are hate, offensive and normal: to go on would misread the rest.
            raise MadstreamError(
                f"{name}, post {post.id}: the label {value} is a number with no known meaning: "
                "name every class, as in --hate 0 --offensive 1 --normal 2, or turn scores into 0 "
                "and 1"
            )
        else:
            found.left_out[value or ""].append(post.id)

    if found.examples:
        return found
    if not found.left_out:
        raise MadstreamError(f"{name} has no posts: give a table with a text and a label a row")
    if not has_column:
        cure = f"choose from {list(columns)} with --label-column" if columns else "add one"
        raise MadstreamError(f"{name} has no column {column!r}: {cure}")
    raise MadstreamError(f"{name} has no usable label: {'; '.join(found.problems())}")


def yes_or_no(value: str) -> bool | None:
    answer = _ANSWERS.get(_key(value))
    return None if answer is None else answer == ABUSIVE


def _meanings(named: Mapping[str, Iterable[str]]) -> dict[str, Labels]:
    own: dict[str, Labels] = {}
    for meaning, values in named.items():
        for value in values:
            if own.setdefault(_key(value), MEANINGS[meaning]) != MEANINGS[meaning]:
                raise MadstreamError(f"the label {value!r} is given two meanings: keep one")
    # Once 0 is said to be abusive, or 2 anything at all, 1 can no longer be taken on trust.
    recoded = any(
        (key in _ANSWERS or _NUMBER.fullmatch(key)) and _ANSWERS.get(key) != labels
        for key, labels in own.items()
    )
    return _WORDS | ({} if recoded else _ANSWERS) | own


def _key(value: str) -> str:
    """Spell a label one way: "Not_Toxic" as "nottoxic", and "1.0" as "1"."""
    value = value.strip().casefold()
    if _NUMBER.fullmatch(value):
        return f"{float(value.replace(',', '.')):.15g}"
    return re.sub(r"[\s_-]+", "", value)


def field_text(fields: Any, path: str, name: str) -> str | None:
    """Return a field as text, or None if there is none such. The path may be dotted."""
    if not isinstance(fields, dict):
        return None
    # The reader of tables numbers a repeated column, as in "label#3".
    keys = [key for key in fields if re.sub(r"#\d+$", "", key).casefold() == path.casefold()]
    keys = [key for key in keys if key.startswith(path)] or keys
    if len(keys) > 1:
        raise MadstreamError(f"{name} has {len(keys)} columns named {path!r}: rename all but one")
    if not keys:
        outer, _, inner = path.partition(".")
        return field_text(fields.get(outer), inner, name) if inner else None
    value = fields[keys[0]]
    if value is None:
        return ""
    return value.strip() if isinstance(value, str) else encode_json(value).decode()


def _posts(ids: list[str]) -> str:
    shown = ", ".join(ids[:_SHOWN])
    if len(ids) > _SHOWN:
        return f"posts {shown} and {len(ids) - _SHOWN:,} more"
    return f"posts {shown}" if len(ids) > 1 else f"post {shown}"
