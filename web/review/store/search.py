"""The terms by which a post is found. Filters are terms too, so that one index serves any mix."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any, Literal

from pydantic import BaseModel, Field

from madstream.messages.text import encode_text
from madstream.messages.verdict import LIKELY, Name
from madstream.web.review.store.words import forms_of, words_of

SAMPLE, _MARKED = '"kind:sample"', '"kind:marked"'

_EVERY_POST = f'"kind:flagged" OR {SAMPLE} OR "kind:unscored" OR {_MARKED}'
_PIECE = re.compile(
    r"""(?:(?P<field>[^\W\d][\w.#-]*):(?!//|\s|$))?(?:["“„](?P<quoted>[^"“”]*)["“”]?|(?P<bare>\S+))"""
)
_FEWEST_BEFORE_A_STAR = 3
_FIELDS = ("id", "author", "thread", "reply_to", "community")


class Filters(BaseModel, extra="forbid"):
    state: Literal["open", "reviewed", "all"] = "open"
    kind: Literal["flagged", "hidden", "marked", "sample", "unscored"] | None = None
    label: Name | None = None
    category: Name | None = None
    target: Name | None = None
    version: int | None = Field(default=None, ge=0)
    search: str = Field(default="", max_length=300)

    @property
    def narrows(self) -> bool:
        """Whether it asks for more than a state."""
        return self._asked() != _EVERY_POST

    def expression(self) -> str:
        """Return the query for FTS5. No term holds a quote, so no text is read as its syntax."""
        needs_review = self.state == "open" and self.kind is None
        return f"({self._asked()}) NOT {_MARKED}" if needs_review else self._asked()

    def _asked(self) -> str:
        facets = self.model_dump(exclude={"state", "search"}, exclude_none=True)
        clauses = [f'"{name}:{value}"' for name, value in facets.items()]
        if search := self.search.strip():
            pieces = " AND ".join(filter(None, map(_clause, _PIECE.finditer(search))))
            by_id = f'"{_field("id", search)}"'
            clauses.append(f"({by_id} OR ({pieces}))" if pieces else by_id)
        return " AND ".join(clauses) or _EVERY_POST


def _clause(piece: re.Match[str]) -> str | None:
    text = piece["bare"] or piece["quoted"]
    if piece["field"]:
        return f'"{_field(piece["field"], text)}"'
    if not (words := words_of(text)):
        return None
    phrase = " ".join(words)
    if piece["bare"] and text.endswith("*") and len(words[-1]) >= _FEWEST_BEFORE_A_STAR:
        return f'"{phrase}" *'
    forms = forms_of(phrase) if piece["bare"] else [phrase]
    return "(" + " OR ".join(f'"{form}"' for form in forms) + ")"


def terms_of(card: dict[str, Any]) -> str:
    kind = "unscored" if card.get("unscored") else "flagged" if card["flagged"] else "sample"
    kinds = {"mark": ["marked"], "hide": [kind, "hidden"]}.get(card.get("action", ""), [kind])
    facets = [
        *(("kind", one) for one in kinds),
        ("label", card["label"]),
        ("target", card["target"]),
    ]
    facets.append(("version", card["model"] and card["model"]["version"]))
    facets += (("category", name) for name, p in (card["categories"] or {}).items() if p >= LIKELY)
    fields = {(name, card.get(name) or "") for name in _FIELDS} | {*_named_values(card["extra"])}
    fields |= {("rule", reason["rule"]) for reason in card.get("reasons", ())}
    return " ".join(
        [
            *(f"{name}:{value}" for name, value in facets if value is not None),
            *sorted(_field(name, value) for name, value in fields if value),
            *words_of(card["text"]),
        ]
    )


def _named_values(extra: dict[str, str]) -> Iterator[tuple[str, str]]:
    """The value of `post.tags.0` goes by that path, by `post.tags`, by `post` and by `tags`."""
    for path, value in extra.items():
        steps = [step for step in path.split(".") if not step.isdecimal()]
        # `id` alone is always the post's.
        yield from ((name, value) for name in {path, ".".join(steps), *steps} - {"id"})


def _field(name: str, value: str) -> str:
    """A field is found by the whole of its value, in any letter case."""
    both = f"{name.replace(' ', '_')}:{value.strip()}".casefold()
    return "is:" + hashlib.blake2b(encode_text(both), digest_size=8).hexdigest()
