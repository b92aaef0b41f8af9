"""The Faust app, with every correction that faust-streaming 0.15.3 needs.

They reach into its internals and aiokafka's, so the versions are pinned. test_faust_app.py
has a test for each, or names the one that does.
"""

import asyncio
from collections import Counter
from collections.abc import (
    AsyncIterator,
    Awaitable,
    Callable,
    Coroutine,
    Iterable,
    Mapping,
    Sequence,
)
from typing import Any, NamedTuple, TypeVar, cast

import faust
from aiokafka import AIOKafkaConsumer
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import GroupAuthorizationFailedError, KafkaError
from faust.app.base import BootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, EventT, Message

from madstream.messages.errors import MadstreamError
from madstream.models.wire import LONG_BYTES
from madstream.stream.kafka.aiokafka_clients import new_consumer
from madstream.stream.runtime.positions import Positions
from madstream.stream.runtime.settings import StageSettings

FaustEvent = EventT[Any]
T = TypeVar("T")

_NO_OFFSET = -1
# Of partitions that have a long post under way: what each may hold, and all of them together.
_SLOW_PARTITION_BYTES = 2**20
_SLOW_BYTES = 64 * 2**20
_QUEUE_LENGTH = 4096  # never reached: Faust lets the agent empty it after every hundred
_BUSY_INPUTS = 8
_POLL_SECONDS = 0.01
_LOOK_AGAIN_SECONDS = 0.05
_LAG_TIMEOUT_SECONDS = 10


class _Reach(NamedTuple):
    """How far a partition is fetched. Between the two lie only markers and aborted records."""

    last_record: int
    position: int


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    def __post_init__(self) -> None:
        super().__post_init__()
        self._last_fetched: dict[TP, int] = {}
        self.reach: dict[TP, _Reach] = {}

    def _create_worker_consumer(self, transport: driver.Transport) -> AIOKafkaConsumer:
        """Faust reads aborted records, and drops TLS from a login that is not set up its way."""
        settings = cast(App, self.app).settings
        consumer = new_consumer(
            settings,
            group_id=settings.group,
            auto_offset_reset="none",  # or it passes over expired posts with no word
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            max_poll_records=2 * settings.batch_size,  # or it unpacks 50 MB at once
            # An agent that left its group in a long outage of Triton would never join it again.
            max_poll_interval_ms=float("inf"),
            session_timeout_ms=int(1000 * settings.session_seconds),
            heartbeat_interval_ms=int(1000 * min(1, settings.session_seconds / 3)),
            rebalance_timeout_ms=30_000,
        )
        self.positions = Positions(consumer)
        return consumer

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self._last_fetched.clear()
        await self.positions.take_on(self._ensure_consumer().assignment())
        await super().on_partitions_assigned(assigned, generation_id)

    async def seek_to_committed(self) -> Any:
        """Rewind a partition that has no commit yet, too.

        Faust drops what it fetches during a rebalance and counts on this call to get it back.
        """
        return await self.run(lambda _: self.positions.seek_to_committed())

    async def _commit(self, offsets: Mapping[TP, int]) -> bool:
        return await self.positions.commit(offsets)

    async def _fetch_records(self, consumer: AIOKafkaConsumer, *args: Any, **kwargs: Any) -> Any:
        """Link each record to the offset fetched before it, so that `finish` sees one go missing.

        The link rides in `checksum`, which today's record format leaves empty.
        """
        if not self.consumer.flow_active:
            return {}
        fetched = await self.positions.fetch(args[0], kwargs["timeout"], kwargs["max_records"])
        for tp, records in fetched.items():
            for record in records:
                record.checksum = self._last_fetched.get(tp, _NO_OFFSET)
                self._last_fetched[tp] = record.offset
        if not consumer._subscription.reassignment_in_progress:
            assignment = consumer._subscription.subscription.assignment
            for tp in assignment.tps:
                if (state := assignment.state_value(tp)).has_valid_position:
                    self.reach[tp] = _Reach(self._last_fetched.get(tp, _NO_OFFSET), state.position)
        return fetched

    async def run(self, job: Callable[[Any], Coroutine[Any, Any, T]]) -> T:
        """Run a job on aiokafka's consumer. Faust's own way queues it behind a stuck commit."""
        running = asyncio.run_coroutine_threadsafe(job(self._ensure_consumer()), self.thread_loop)
        return await asyncio.wrap_future(running)


class _Consumer(driver.Consumer):
    """Commits up to the last input that the agent has finished, and never further.

    Faust works this out from the set of acked offsets. That stalls at the gaps of transactional
    and compacted topics, and takes a record that Faust itself dropped for such a gap.
    The agent finishes each partition in order, so its last offset is all there is to know.
    """

    _thread: _ConsumerThread

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._finished: dict[TP, int] = {}
        self._last_long: dict[TP, int] = {}

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self.settle()
        self._finished.clear()  # a partition may come back as that of a new topic
        self._last_long.clear()
        self._thread.reach.clear()
        await super().on_partitions_revoked(revoked)

    async def settle(self) -> None:
        """Stop the flow, have the agent let go, and commit what it has finished.

        Faust waits for acks without a deadline, so a Triton outage would hold up the group.
        """
        self.stop_flow()
        self.app.flow_control.suspend()
        await cast(App, self.app).let_go()
        while self._commit_fut:  # or Faust takes the one under way for this one
            await self._commit_fut
        await self.commit()

    async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:  # noqa: ASYNC109
        """Faust bounds only the messages that the agent has not taken, and not by their size."""
        if len(self.unacked) > _BUSY_INPUTS:
            # Let a batch gather: each costs the servers and the agent as much as a dozen posts.
            await asyncio.sleep(cast(App, self.app).settings.batch_wait_ms / 1000)
        while not (wanted := self._with_room(active_partitions or set())):
            if not active_partitions:  # a rebalance has taken them
                return {}
            await asyncio.sleep(_POLL_SECONDS)
        seconds = timeout if wanted == active_partitions else _LOOK_AGAIN_SECONDS
        fetched = await super()._getmany(wanted, seconds)
        for tp, records in fetched.items():
            if long := [one.offset for one in records if one.serialized_value_size > LONG_BYTES]:
                self._last_long[tp] = long[-1]
        return fetched

    def _with_room(self, partitions: set[TP]) -> set[TP]:
        """A partition with a long post under way has room of its own, and takes no other's."""
        settings = cast(App, self.app).settings
        slow = {tp for tp, at in self._last_long.items() if self._finished.get(tp, _NO_OFFSET) < at}
        held = [message for message in self.unacked if message.tp in slow] if slow else []
        weights = Counter[TP]()
        for message in held:
            weights[message.tp] += max(LONG_BYTES, message.serialized_value_size)
        most = settings.batch_size * settings.batches_in_flight
        if len(self.unacked) - len(held) > most or weights.total() > _SLOW_BYTES:
            return set()
        return {tp for tp in partitions if weights[tp] < _SLOW_PARTITION_BYTES}

    async def wait_first(self, *awaitables: Any, timeout: Any = None) -> Any:  # noqa: ASYNC109
        """Faust races each message's delivery against a rebalance, with four tasks a message.

        While the flow is on, a delivery has nothing to wait for.
        """
        if not self.app.flow_control.is_active():
            return await super().wait_first(*awaitables, timeout=timeout)
        delivery, suspension = awaitables
        suspension.close()
        return await delivery

    def on_buffer_full(self, tp: TP) -> None:
        """A full queue holds the fetcher back already. Faust would also put it to sleep for 1 s."""

    def finish(self, message: Message) -> None:
        finished = self._finished.get(message.tp, _NO_OFFSET)
        if finished < cast(int, message.checksum) < message.offset:
            raise RuntimeError(f"Faust dropped offset {message.checksum!r} of {message.tp}")
        self._finished[message.tp] = max(finished, message.offset)

    def ack(self, message: Message) -> bool:
        message.acked = True
        self.unacked.discard(message)
        return True

    def _filter_tps_with_pending_acks(self, topics: Any = None) -> Any:
        return self._finished.keys() | self._thread.reach.copy().keys()

    def _new_offset(self, tp: TP) -> int | None:
        finished = self._finished.get(tp, _NO_OFFSET)
        reach = self._thread.reach.get(tp)
        beyond = reach.position if reach and reach.last_record == finished else 0
        return max(finished + 1, beyond) or None

    async def _commit_offsets(
        self, offsets: Mapping[TP, int], start_new_transaction: bool = True
    ) -> bool:
        """Faust records a refused commit as made, and then never makes it."""
        assigned = self.assignment()
        offsets = {tp: offset for tp, offset in offsets.items() if tp in assigned}
        if done := bool(offsets) and await self._commit(offsets):
            self._committed_offset.update(offsets)
        return done

    async def _add_gap(self, tp: TP, offset_from: int, offset_to: int) -> None:
        """Gaps need no record."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's own watch raises in a rebalance. health.py does its job."""

    async def measure_lag(self, consumer: AIOKafkaConsumer) -> dict[TP, int] | None:
        try:
            # Faust never asks for these, so that its worker stays up and idle after one.
            consumer._coordinator.check_errors()
        except GroupAuthorizationFailedError:
            raise MadstreamError(
                f"Kafka denies access to the group {self.app.conf.id!r}: "
                "grant the rights that docs/guides/security.md lists"
            ) from None
        if self.app.rebalancing or not self.app.rebalancing_count:
            return None
        await self._thread.positions.check()
        done = {tp: self._committed_offset.get(tp) for tp in consumer.assignment()}
        try:
            async with asyncio.timeout(_LAG_TIMEOUT_SECONDS):
                ends = await consumer.end_offsets(list(done))
                done |= await consumer.beginning_offsets([tp for tp in done if not done[tp]])
        except (KafkaError, TimeoutError):
            return None
        return {tp: max(0, end - (done[tp] or 0)) for tp, end in ends.items()}


class _Transport(driver.Transport):
    Consumer = _Consumer


class _ConsumerOnly(BootStrategy):
    """Faust's producer lets a later send pass a rejected one. publisher.py has its own."""

    enable_kafka_producer = False


class App(faust.App):
    BootStrategy = _ConsumerOnly

    def __init__(self, settings: StageSettings) -> None:
        self.settings = settings
        # Awaited before the partitions go, once no more events arrive.
        self.let_go: Callable[[], Awaitable[None]] = lambda: asyncio.sleep(0)
        self._leaving = False
        super().__init__(
            settings.group,
            env={},  # or Faust's own variables, which other programs may set, would win
            key_serializer="raw",
            value_serializer="raw",
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            broker_commit_interval=1.0,
            stream_buffer_maxsize=_QUEUE_LENGTH,
            stream_recovery_delay=0.0,
            stream_wait_empty=False,  # `settle` does that
        )

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """Agents hold no state; Faust would make a folder for it in the working directory."""

    @property
    def _reader(self) -> _Consumer:
        return cast(_Consumer, self.consumer)

    @property
    def commits(self) -> Iterable[int | None]:
        """The committed offsets, which change as long as the agent makes progress."""
        return list(self._reader._committed_offset.values())

    async def arrivals(self, stream: Any) -> AsyncIterator[list[FaustEvent]]:
        """Yield all that is queued at once, unacked. Faust takes a turn of the loop for each."""
        stream.enable_acks = False
        queue = stream.channel.queue
        async for first in stream.events():
            # Faust has just found `first` to be of this generation, and so are those behind it.
            others = [queue.get_nowait() for _ in range(queue.qsize())]
            self._reader.unacked.update(event.message for event in others)
            yield [first, *others]

    def holds(self, event: FaustEvent) -> bool:
        """Whether an input is still this agent's to finish."""
        return not (event.message.acked or self._leaving)

    def finish(self, events: Sequence[FaustEvent]) -> None:
        """Ack inputs whose outputs the broker has. Call it in each partition's order."""
        reader = self._reader
        for event in filter(self.holds, events):
            reader.finish(event.message)
            event.ack()

    async def wait_for_acks(self) -> None:
        while self._reader.unacked:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_SECONDS)

    def give_up_unacked(self) -> int:
        """Leave every input that is not finished to its partition's next reader."""
        return sum(map(self._reader.ack, list(self._reader.unacked)))

    async def lag(self) -> dict[TP, int] | None:
        """Return each held partition's lag, or None out of the group or out of a broker's reach."""
        thread = self._reader._thread
        if thread._consumer is None or thread._consumer._coordinator is None:
            return None
        return await thread.run(self._reader.measure_lag)

    async def leave(self) -> None:
        """Let go, commit, and leave the group.

        Faust's `stop` drops its last commit if another agent leaves at the same time.
        """
        if self.rebalancing_count:
            await self._reader.settle()
            self._leaving = True  # a rebalance would start the flow again
            await self._reader.settle()  # and may have done so meanwhile
            await self._reader._thread.run(lambda consumer: consumer._coordinator.close())

    async def wait_for_crash(self) -> None:
        """Wait until a part of Faust fails, which otherwise leaves the process up and idle."""
        await self._crashed.wait()
        raise self.crash_reason or RuntimeError("Faust crashed")
