"""Record an erasure, take its reviews off their topic, and say what remains."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, KafkaProducer, TopicPartition
from kafka.admin import OffsetSpec

from madstream.messages.chunks import chunks
from madstream.messages.erasure import Erasure, author_digest, id_digest, key_of
from madstream.messages.errors import MadstreamError
from madstream.messages.outputs import LabeledPost
from madstream.ops.erasing import reviews
from madstream.ops.erasing.erasures import author_of
from madstream.ops.settings import EraseSettings
from madstream.stream.kafka.clients import follow, read_until
from madstream.stream.kafka.topics import configs_of, connect, ensure_lasting_topics


class Erased(NamedTuple):
    reviews: int
    authorless: int  # reviews that may be by one of the authors, and do not say
    retention: dict[str, int | None]  # of the other topics, in ms: -1 is for ever, None unknown


def erase(
    settings: EraseSettings,
    ids: Sequence[str],
    authors: Sequence[str],
    warn: Callable[[str], object],
) -> Erased:
    """Running it again is harmless, and finishes a run that was cut short."""
    ensure_lasting_topics(settings, settings.lasting_topics)
    others = [*settings.input_topics, settings.labeled_topic, settings.flagged_topic]
    others += [settings.spans_topic, settings.dead_topic, settings.shadow_topic]
    with connect(KafkaAdminClient, settings) as admin:
        configs = configs_of(admin, [settings.reviews_topic, *others])
        ends = _ends(admin, settings.input_topics)
    keys, authorless = _reviewed_posts(settings, set(ids), set(authors))
    digests = [*map(id_digest, ids), *filter(None, map(author_digest, authors)), *keys]
    with connect(KafkaProducer, settings, acks="all") as producer:
        for some in chunks(digests, len):
            erasure = Erasure(digests=some, time=time.time(), ends=ends)
            value = erasure.model_dump_json().encode()
            producer.send(
                settings.erasures_topic, value, f"{some[0]}:{erasure.time}".encode()
            ).get()
    if keys and "delete" not in configs[settings.reviews_topic]["cleanup.policy"]:
        raise MadstreamError(
            f"the page and refreshes forget the posts, but {settings.reviews_topic} is only "
            "compacted, so Kafka deletes no review: set its cleanup.policy to compact,delete, "
            "and run this again"
        )
    retention = {name: _retention(configs[name]) for name in others if name in configs}
    return Erased(reviews.purge(settings, warn), authorless, retention)


def _reviewed_posts(
    settings: EraseSettings, ids: set[str], authors: set[str]
) -> tuple[set[str], int]:
    """Return the keys of their reviewed posts, and the number of reviews of an unknown author."""
    keys, unknown = set(), set()
    for facts in filter(None, map(reviews.facts_of, reviews.records_of(settings))):
        identifier, text, author = facts
        if identifier in ids or author in authors:
            keys.add(key_of(identifier, text))
        elif authors and not author:
            unknown.add(key_of(identifier, text))
    for post in _flagged_posts(settings) if unknown else ():
        if (key := key_of(post.id, post.text)) in unknown and (author := author_of(post)):
            unknown.remove(key)
            if author in authors:
                keys.add(key)
    return keys, len(unknown)


def _flagged_posts(settings: EraseSettings) -> Iterator[LabeledPost]:
    with follow(settings, settings.flagged_topic, last=None) as consumer:
        for record in read_until(consumer):
            with suppress(ValueError):
                yield LabeledPost.model_validate(json.loads(record.value or b""))


def _ends(admin: Any, topics: Sequence[str]) -> dict[str, int]:
    partitions = {
        TopicPartition(topic["name"], partition["partition_index"]): OffsetSpec.LATEST
        for topic in admin.describe_topics(list(topics))
        for partition in topic["partitions"]
    }
    ends = admin.list_partition_offsets(partitions) if partitions else {}
    return {f"{tp.topic}:{tp.partition}": end.offset for tp, end in ends.items()}


def _retention(config: dict[str, str]) -> int | None:
    if not config:
        return None
    return int(config["retention.ms"]) if "delete" in config["cleanup.policy"] else -1
