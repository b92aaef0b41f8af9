"""The terms by which a post is found. Filters are terms too, so that one index serves any mix."""

import hashlib
import unicodedata
from collections.abc import Iterable
from typing import Literal

import regex
from pydantic import BaseModel, ConfigDict, Field

from madstream.models.verdict import Category, Label, Target, Verdict
from madstream.models.wire import encode_text
from madstream.stream.policy import LIKELY

UNSCORED = "kind:unscored"
SAMPLE = "kind:sample"

_EVERY_POST = f'"kind:flagged" OR "{SAMPLE}" OR "{UNSCORED}"'
_MARKS = regex.compile(r"[\p{M}\p{Cf}]")
_WORD = regex.compile(r"\w{1,64}|\p{So}")


class Filters(BaseModel):
    model_config = ConfigDict(extra="forbid")

    state: Literal["open", "reviewed", "all"] = "open"
    kind: Literal["flagged", "sample", "unscored"] | None = None
    label: Label | None = None
    category: Category | None = None
    target: Target | None = None
    version: int | None = Field(default=None, ge=0)
    search: str = Field(default="", max_length=300)

    def expression(self) -> str:
        """Return the query for FTS5. No term holds a quote, so no text is read as its syntax."""
        facets = self.model_dump(exclude={"state", "search"}, exclude_none=True)
        clauses = [f'"{name}:{value}"' for name, value in facets.items()]
        if search := self.search.strip():
            words = " AND ".join(f'"{word}"' for word in _words(search))
            exact = f'"{_exact(search)}"'
            clauses.append(f"({exact} OR ({words}))" if words else exact)
        return " AND ".join(clauses) or _EVERY_POST


def facets_of(verdict: Verdict) -> list[str]:
    return [
        "kind:flagged" if verdict.flagged else SAMPLE,
        f"label:{verdict.label}",
        f"version:{verdict.model.version}",
        *([f"target:{verdict.target}"] if verdict.target else []),
        *(f"category:{name}" for name, score in verdict.categories or () if score >= LIKELY),
    ]


def terms_of(text: str, facets: Iterable[str], values: Iterable[str]) -> str:
    """`values`, such as the id and the author, are each found by the whole of it."""
    return " ".join([*facets, *map(_exact, values), *_words(text)])


def _words(text: str) -> list[str]:
    """Return each word or emoji once, without its case and accents."""
    plain = _MARKS.sub("", unicodedata.normalize("NFKD", text)).casefold()
    return list(dict.fromkeys(_WORD.findall(plain)))


def _exact(value: str) -> str:
    digest = hashlib.blake2b(encode_text(value.strip().casefold()), digest_size=8).digest()
    return f"is:{int.from_bytes(digest)}"  # digits, which the stemmer leaves alone
