"""Ask a broker for a topic's id, which changes when the topic is made anew.

Ids came with version 10 of Kafka's metadata request, and aiokafka stops at version 5.
"""

from typing import Any

from aiokafka.errors import for_code
from aiokafka.protocol.api import Request, RequestStruct, Response
from aiokafka.protocol.types import (
    Boolean,
    CompactArray,
    CompactString,
    Int16,
    Int32,
    Int64,
    Schema,
    TaggedFields,
)

from madstream.stream.kafka.aiokafka_clients import QUESTIONS

_TEXT = CompactString("utf-8")
_ID = Schema(("high", Int64), ("low", Int64))
_BROKER = ("id", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT), ("tags", TaggedFields)


class _Answer(Response):  # type: ignore[misc]
    """It is read only as far as the one topic's id."""

    API_KEY, API_VERSION = 3, 10
    SCHEMA = Schema(
        ("throttle_ms", Int32),
        ("brokers", CompactArray(*_BROKER)),
        ("cluster", _TEXT),
        ("controller", Int32),
        ("topics", CompactArray(("error", Int16), ("name", _TEXT), ("id", _ID))),
    )


class _Fields(RequestStruct):  # type: ignore[misc]
    API_KEY, API_VERSION, FLEXIBLE_VERSION, RESPONSE_TYPE = 3, 10, True, _Answer
    SCHEMA = Schema(
        ("topics", CompactArray(("id", _ID), ("name", _TEXT), ("tags", TaggedFields))),
        ("create", Boolean),
        ("with_cluster_rights", Boolean),
        ("with_topic_rights", Boolean),
        ("tags", TaggedFields),
    )


class _Question(Request[_Fields]):  # type: ignore[misc]
    API_KEY = 3

    def __init__(self, topic: str) -> None:
        self._topic = topic

    def build(self, fields: Any) -> Any:
        return fields([((0, 0), self._topic, {})], False, False, False, {})


async def topic_id(client: Any, node_id: int, topic: str) -> str:
    """Raises KafkaError. The id is empty from a broker before Kafka 2.8, which has none."""
    try:
        answer = await client.send(node_id, _Question(topic), group=QUESTIONS)
    except NotImplementedError:
        return ""
    ((error, _, halves),) = answer.topics
    if error:
        raise for_code(error)(topic)
    return "".join(f"{half % 2**64:016x}" for half in halves) if any(halves) else ""
