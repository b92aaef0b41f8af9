"""Read every erasure so far, and ask whether one covers a post."""

import json
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress

from madstream.messages.erasure import Erasure, author_digest, id_digest, key_of
from madstream.messages.outputs import LabeledPost, Source
from madstream.ops.settings import ReviewSettings
from madstream.stream.kafka.clients import follow, read_until
from madstream.web.review.store.entries import author_in


class Erasures:
    def __init__(self, erasures: Iterable[Erasure]) -> None:
        self._by_digest: dict[str | None, list[Erasure]] = defaultdict(list)
        for erasure in erasures:
            for digest in erasure.digests:
                self._by_digest[digest].append(erasure)

    def covers(
        self,
        identifier: str,
        text: str,
        author: str | None,
        time: float,
        source: Source | None = None,
    ) -> bool:
        named = self._by_digest
        return key_of(identifier, text) in named or any(
            erasure.covers(time, source)
            for digest in (id_digest(identifier), author_digest(author))
            for erasure in named.get(digest, ())
        )


def read_erasures(settings: ReviewSettings) -> Erasures:
    found = []
    with follow(settings, settings.erasures_topic, last=None) as consumer:
        for record in read_until(consumer):
            with suppress(ValueError):
                found.append(Erasure.model_validate(json.loads(record.value or b"")))
    return Erasures(found)


def author_of(post: LabeledPost) -> str | None:
    """Return the author as the review page shows it."""
    return post.author or author_in(post.extra)
