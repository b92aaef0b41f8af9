"""An erasure: an order to forget posts. It names them only by digests, and is kept for ever."""

import hashlib
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from madstream.messages.outputs import SCHEMA, Source
from madstream.messages.text import encode_text

# How long an input that was waiting at the time may take to be scored. Offsets alone would not do,
# since a topic can be made anew.
_BACKLOG_SECONDS = 7 * 86_400


class Erasure(BaseModel):
    model_config = ConfigDict(serialize_by_alias=True)

    schema_version: Literal[1] = Field(default=SCHEMA, alias="schema")
    digests: list[str] = Field(description="Of ids and authors, and the keys of single posts.")
    time: float
    ends: dict[str, int] = Field(description="Each input partition's next offset, by `topic:n`.")

    def covers(self, time: float, source: Source | None = None) -> bool:
        """Whether a post or a review of this time is from before it.

        Later posts are still moderated, or asking for an erasure would make an author immune.
        """
        end = self.ends.get(f"{source.topic}:{source.partition}", 0) if source else 0
        was_waiting = source is not None and source.offset < end
        return time <= self.time + _BACKLOG_SECONDS * was_waiting


def key_of(identifier: str, text: str) -> str:
    """A post is its id and its text: a copy has the same key, and an edit another."""
    return _digest(f"{len(identifier)}:{identifier}{text}")


def id_digest(identifier: str) -> str:
    return _digest(f"id:{identifier}")


def author_digest(author: str | None) -> str | None:
    return _digest(f"author:{author}") if author else None


def _digest(text: str) -> str:
    return hashlib.blake2b(encode_text(text), digest_size=16).hexdigest()
