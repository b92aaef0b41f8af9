"""The Faust app, with every correction that faust-streaming 0.15.3 needs.

They reach into Faust's internals, so its version is pinned. tests/test_faust_app.py has a test
for each.
"""

from collections.abc import Mapping
from typing import Any, cast

import faust
from aiokafka import AIOKafkaConsumer
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, EventT, Message

from madstream.models.errors import MadstreamError
from madstream.stream.settings import AgentSettings
from madstream.stream.topics import TopicShape

Event = EventT[Any]

_NO_OFFSET = -1
_PRODUCER_BATCH_BYTES = 256 * 1024


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._last_fetched: dict[TP, int] = {}

    def _create_worker_consumer(self, transport: driver.Transport) -> AIOKafkaConsumer:
        """Skip aborted records. Faust does so only in its exactly-once mode, which is unsound."""
        consumer = super()._create_worker_consumer(transport)
        consumer._isolation_level = "read_committed"
        return consumer

    async def seek_to_committed(self) -> Mapping[TP, int]:
        """Rewind a partition that has no commit yet, too.

        Faust drops what it fetches during a rebalance and counts on this call to get it back.
        """
        committed = await super().seek_to_committed()
        if untouched := [tp for tp, offset in committed.items() if not offset]:
            await self.call_thread(self._ensure_consumer().seek_to_beginning, *untouched)
        return committed

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self._last_fetched.clear()
        await super().on_partitions_assigned(assigned, generation_id)

    async def _fetch_records(self, *args: Any, **kwargs: Any) -> Any:
        """Link each record to the offset fetched before it, so that `finish` sees one go missing.

        The link rides in `checksum`, which today's record format leaves empty.
        """
        fetched = await super()._fetch_records(*args, **kwargs)
        for tp, records in fetched.items():
            if records[0].offset < (cast(_Consumer, self.consumer)._committed_offset.get(tp) or 0):
                # Faust would drop every record until the offsets passed their old height.
                raise MadstreamError(f"{tp.topic} was cut back or made anew: start the agent again")
            for record in records:
                record.checksum = self._last_fetched.get(tp, _NO_OFFSET)
                self._last_fetched[tp] = record.offset
        return fetched


class _Consumer(driver.Consumer):
    """Commits up to the last input that the agent has finished, and never further.

    Faust works this out from the set of acked offsets. That stalls at the gaps of transactional
    and compacted topics, and takes a record that Faust itself dropped for such a gap.
    The agent finishes each partition in order, so its last offset is all there is to know.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._finished: dict[TP, int] = {}

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await super().on_partitions_revoked(revoked)  # waits for the batches in flight, and commits
        self._finished.clear()  # a partition may come back as that of a new topic

    def finish(self, message: Message) -> None:
        finished = self._finished.get(message.tp, _NO_OFFSET)
        if finished < cast(int, message.checksum) < message.offset:
            raise RuntimeError(f"Faust dropped offset {message.checksum!r} of {message.tp}")
        self._finished[message.tp] = max(finished, message.offset)

    def _new_offset(self, tp: TP) -> int | None:
        had_acks = bool(self._acked[tp])
        self._acked[tp].clear()
        self._acked_index[tp].clear()
        return self._finished[tp] + 1 if had_acks and tp in self._finished else None

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """Gaps need no record."""


class _Producer(driver.Producer):
    def _settings_extra(self) -> Mapping[str, Any]:
        """Without idempotence, a retried send is written twice. Faust has no setting for it."""
        return {"acks": "all", "enable_idempotence": True}


class _Transport(driver.Transport):
    Consumer = _Consumer
    Producer = _Producer


class App(faust.App):
    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Agents hold no state; Faust would make a folder for it in the working directory."""

    def finish(self, event: Event) -> None:
        """Ack an input whose outputs the broker has. Call it in each partition's order."""
        cast(_Consumer, self.consumer).finish(event.message)
        event.ack()

    async def wait_for_crash(self) -> None:
        """Wait until a part of Faust fails, which otherwise leaves the process up and idle."""
        await self._crashed.wait()
        raise self.crash_reason or RuntimeError("Faust crashed")


def create_app(settings: AgentSettings, topics: Mapping[str, TopicShape]) -> App:
    limits = [topics[name].max_message_bytes for name in settings.output_topics]
    return App(
        settings.group,
        broker=[f"kafka://{broker}" for broker in settings.brokers.split(",")],
        env={},  # or variables such as BROKER_URL, which other programs set, would win
        broker_client_id="madstream",
        key_serializer="raw",
        value_serializer="raw",
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        table_standby_replicas=0,  # selects Kafka's round-robin assignor
        consumer_auto_offset_reset="earliest",
        consumer_metadata_max_age_ms=30_000,  # how soon new partitions are noticed
        broker_commit_interval=1.0,
        broker_session_timeout=15.0,
        stream_buffer_maxsize=2 * settings.batch_size,
        stream_recovery_delay=0.0,
        producer_linger=0.005,
        producer_request_timeout=60.0,
        producer_max_batch_size=min(_PRODUCER_BATCH_BYTES, *limits),
        producer_max_request_size=max(limits),
    )
